"""The two ids in .pre-commit-hooks.yaml, as pre-commit and prek run them."""

import os
import sys

from sessionkit.hosts.git.committing import pre_commit
from sessionkit.store.git import Repository, decode


def check(repo: Repository) -> int:
    if "GIT_INDEX_FILE" in os.environ:
        return pre_commit(repo)
    # Not in a commit, as with `pre-commit run --all-files` in CI, where nothing is staged.
    from sessionkit.gate.records import judge_records
    from sessionkit.hosts.git.answering import answer

    return answer(judge_records(repo), "Check", sys.stderr)


def gate(repo: Repository) -> int:
    from sessionkit.gate.judge import judge
    from sessionkit.gate.updates import for_head
    from sessionkit.hosts.git.answering import answer, unless_only_warning
    from sessionkit.hosts.git.pushing import PushedRef, judge_push
    from sessionkit.hosts.git.routes import Route, route_of

    name, source, remote = (_told(each) for each in ("REMOTE_BRANCH", "LOCAL_BRANCH", "REMOTE_NAME"))
    if not name:  # Run by hand.
        return answer(judge(repo, for_head(repo, "push"), commands="unless-refused"), "Push", sys.stderr)
    if route_of(repo, "pre-push") not in (None, Route.FRAMEWORK):
        return 0  # Our own hook has this push too, and it sees every ref.

    def judging() -> int:
        new = repo.commit(_told("TO_REF") or source)
        return judge_push(repo, remote, [PushedRef(name, _remote_value(repo, remote, name), new, source)])

    status = unless_only_warning(repo, remote, judging)
    if status == 0:
        print(
            f"Judged only {name}. To have every ref of a push judged:\n  sessionkit install", file=sys.stderr
        )
    return status


def _told(name: str) -> str:
    return os.environ.get(f"PRE_COMMIT_{name}", "")


def _remote_value(repo: Repository, remote: str, name: str) -> str | None:
    """FROM_REF is the remote's value only at times. At others it is the last commit of any pushed branch."""
    address = _told("REMOTE_URL") or remote
    listing = decode(repo.run("ls-remote", "--", address, name))
    rows = (line.partition("\t") for line in listing.split("\n"))
    return next((value for value, _, listed in rows if listed == name), None)
