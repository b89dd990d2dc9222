"""The commit hook, which judges what is staged. It runs none of the policy's commands.

Each function prints what it finds, and returns the hook's exit status: 0 passes, and 1 refuses.
"""

from sessionkit.gate.uncommitted import judge_records, judge_staged
from sessionkit.git.repository import Repository
from sessionkit.hooks.answers import answer, run_or_warn


def pre_commit(repo: Repository, agent_context: str | None) -> int:
    """Judge the staged change. `agent_context` identifies the agent that commits, or is None for a person."""
    return run_or_warn(repo, None, lambda: answer(judge_staged(repo, agent_context), "Commit"))


def check_all_records(repo: Repository) -> int:
    """Judge every record, for a hook that is run with nothing staged, as by `pre-commit run --all-files`."""
    return answer(judge_records(repo), "Check")
