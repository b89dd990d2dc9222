"""This module does the work of `sessionkit prove`, which needs no policy, hooks or records."""

import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.checks.suites import find_suites
from sessionkit.discipline.commands import Command
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.durations import seconds_in
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import OldTests, Proof
from sessionkit.gate.change import Change
from sessionkit.gate.proofs import Proofs, uncommitted_edits
from sessionkit.git.work_tree import present_files
from sessionkit.store.policy import policy_at

DEFAULT_BUDGET = 180  # In seconds.
_NAME = "the tests"
_LINES_OF_OUTPUT = 25
_WITH_A_COMMAND = Cure("sessionkit prove --run", Phrase("the command that runs your tests"))


class Request(NamedTuple):
    """This says how to prove a change. `run` defaults to the policy's test checkers, or what `init` finds."""

    run: str | None = None
    budget: float = DEFAULT_BUDGET
    borrow: tuple[str, ...] = ()
    takes_uncommitted: bool = False


def budget_in(typed: str | None) -> float:
    """Return the seconds in a budget, or the default for none. Raises SessionkitError if it is no time."""
    if seconds := seconds_in(typed) if typed else DEFAULT_BUDGET:
        return seconds
    raise SessionkitError(f"{typed!r} is no budget. Give a time such as 45s, 10m or 1h.")


def prove(change: Change, request: Request, progress: Progress | None) -> tuple[Proof, OldTests]:
    """Return whether the tests notice the change, and how the base's tests fare on it.

    Raises SessionkitError if there is no test command, if it is red, or if it does not end within the budget.
    """
    deadline = time.monotonic() + request.budget
    if change.start is None:
        raise SessionkitError(
            "The change shares no history with its base. Give another:",
            Cure("sessionkit prove --base HEAD~1"),
        )
    policy_file = policy_at(change.repo, change.head)
    policy = policy_file.policy if policy_file else Policy()
    policy = replace(policy, borrow=(*policy.borrow, *request.borrow))
    commands = _test_commands(change, policy, request)
    uncommitted = uncommitted_edits(change) if request.takes_uncommitted else {}
    with Proofs(change, policy, uncommitted=uncommitted, progress=progress) as proofs:
        # They come first, since the list of unnoticed lines takes whatever time is left.
        old_tests = proofs.old_tests(
            [replace(command, timeout=max(1, int(request.budget / 3))) for command in commands]
        )
        seconds_left = max(1, deadline - time.monotonic())
        proof = proofs.of(commands, listing_seconds=seconds_left, budget=seconds_left)
    assert proof  # There are commands and a start.
    if proof.cannot_tell:
        raise _why_it_cannot_tell(proof, request)
    return proof, old_tests


def _test_commands(change: Change, policy: Policy, request: Request) -> list[Command]:
    scripts = [request.run] if request.run else [checker.run for checker in policy.test_checkers]
    if not scripts:
        suites = find_suites(Path(change.repo.root), set(present_files(change.repo)))
        scripts = [suite.run for suite in suites if suite.kind == "tests"]
    if not scripts:
        raise SessionkitError("No test command was found for this project. Give yours:", _WITH_A_COMMAND)
    return [Command(_NAME, script, int(request.budget) + 1) for script in scripts]


def _why_it_cannot_tell(proof: Proof, request: Request) -> SessionkitError:
    scripts = " and ".join(f"`{command.run}`" for command in proof.commands)
    if proof.basis == "no-time":
        return SessionkitError(
            f"{scripts} could not be run twice in {request.budget:.0f} s. Give a larger --budget, or run "
            "only the change's own tests, for which {tests} stands in a command. For example:",
            Cure("sessionkit prove --run", "pytest {tests}"),
        )
    end_of_output = "\n".join(f"  | {line}".rstrip() for line in proof.output.split("\n")[-_LINES_OF_OUTPUT:])
    return SessionkitError(
        f"{scripts} fails on the change as it is, so another failure would prove nothing.\n{end_of_output}\n"
        "Make it pass. If it needs a file that git ignores, add --borrow PATTERN. If the command is wrong:",
        _WITH_A_COMMAND,
    )
