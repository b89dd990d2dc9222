"""The pre-commit hook. Most commits give it nothing to judge, so it imports the gate only when one does."""

import sys

from sessionkit.discipline.layout import HOME
from sessionkit.store import sessions
from sessionkit.store.git import Repository


def pre_commit(repo: Repository) -> int:
    if not _touches_records(repo) and not sessions.has_read_only_session(repo):
        return 0
    from sessionkit.gate.staged import judge_staged
    from sessionkit.hosts.git.answering import answer, unless_only_warning
    from sessionkit.work.contexts import current_context

    def judging() -> int:
        return answer(judge_staged(repo, current_context(repo)), "Commit", sys.stderr)

    return unless_only_warning(repo, None, judging)


def _touches_records(repo: Repository) -> bool:
    """Also true when git cannot tell, so that the gate gets to say why."""
    staged = repo.attempt("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "--", HOME)
    return staged.returncode != 0 or bool(staged.stdout)
