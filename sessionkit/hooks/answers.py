"""Turns a verdict, or a failure to reach one, into what a git hook prints and its exit status."""

import sys
from collections.abc import Callable

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import visible
from sessionkit.output.verdict import verdict_text
from sessionkit.store.branches import Branches


def answer(verdict: Verdict, action: str) -> int:
    """Print the verdict on standard error, and return 0 if it passes or 1 if it refuses.

    `action` names what was judged, as in "Push to main". A verdict with no problem or notice prints nothing.
    """
    if verdict.problems or verdict.notices:
        print(verdict_text(verdict, action, sys.stderr).rstrip("\n"), file=sys.stderr)
    return 0 if verdict.passes else 1


def run_or_warn(repo: Repository, remote: str | None, judging: Callable[[], int]) -> int:
    """Call `judging`, and return the exit status that it returns.

    An exception from it is raised again, which blocks the commit or push. But `enforce: warn` promises to
    block nothing, so under such a policy the exception is only printed, and the status is 0.
    `remote` is the one being pushed to, if any. It helps to find the policy.
    """
    try:
        return judging()
    except Exception as error:
        policy_file = Branches(repo, remote).policy_in_force()
        if policy_file is None or not policy_file.policy.only_warns:
            raise
        message = f"sessionkit could not judge this, and only warns: {error}"
        if isinstance(error, SessionkitError) and error.cure:
            message += f"\n  {error.cure}"
        print(visible(message), file=sys.stderr)
        return 0
