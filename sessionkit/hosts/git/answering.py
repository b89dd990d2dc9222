"""What a git hook prints, and how it exits."""

import sys
from collections.abc import Callable
from typing import TextIO

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.targets import Branches
from sessionkit.store.git import Repository
from sessionkit.views.terminal import visible
from sessionkit.views.verdict import verdict_text


def answer(verdict: Verdict, action: str, stream: TextIO) -> int:
    """A hook with nothing to say says nothing."""
    if verdict.problems or verdict.notices:
        print(verdict_text(verdict, action, stream).rstrip("\n"), file=stream)
    return 0 if verdict.passes else 1


def unless_only_warning(repo: Repository, remote: str | None, judging: Callable[[], int]) -> int:
    """A gate that cannot judge blocks, except under `enforce: warn`, which promises to block nothing."""
    try:
        return judging()
    except Exception as error:
        file = Branches(repo, remote).policy_file
        if file is None or file.policy.enforce != "warn":
            raise
        fix = f"\n  {error.fix}" if isinstance(error, SessionkitError) and error.fix else ""
        print(visible(f"sessionkit could not judge this, and only warns: {error}{fix}"), file=sys.stderr)
        return 0
