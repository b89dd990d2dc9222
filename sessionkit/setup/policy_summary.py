"""The table in which `init` explains the policy that it has just written, and how its checkers fared.

protects   main
checks     make test (at merge)
tried      `make test` passes.
"""

import re
import sys

from msgspec.structs import replace

from sessionkit.checks.commands import run_commands
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import uncommitted_paths
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import clipped, one_line

_TRIAL_SECONDS = 15
_LONGEST_QUOTED_OUTPUT = 200
# What test runners print. One run can print both, as cargo does when only some of its targets have tests.
_FOUND_NO_TEST = re.compile(
    r"(?m)no tests ran|Ran 0 tests|No tests? (files )?found|No tests to run|no test files|running 0 tests"
    r"|:test NO-SOURCE|\btests 0\b|\b0 passing|^0 (examples|runs|tests),"
    r"|No tests executed|There are no tests to run"
)
_FOUND_TESTS = re.compile(r"(?m)^ok\s|running [1-9]|Tests run: [1-9]|\b[1-9]\d* (passed|passing)|:test$")


def describe_policy(policy: Policy, change_sizes: list[int]) -> list[str]:
    """Return a row of text for each main setting. `change_sizes` holds the lines of each recent change."""
    plans = f"for changes of over {policy.small_change:,} lines"
    if change_sizes:
        small_count = sum(size <= policy.small_change for size in change_sizes)
        plans += f"; {small_count} of the last {len(change_sizes)} changes here would have needed none"
    checks = "; ".join(f"{checker.run} (at merge)" for checker in policy.checkers)

    rows = [
        _row("protects", ", ".join(policy.protect)),
        _row("plans", plans),
        _row("checks", checks or "nothing yet: no test command was found"),
    ]
    if policy.exempt:
        rows.append(_row("exempts", ", ".join(policy.exempt)))
    if policy.routine:
        rows.append(_row("routine", "Dependabot's updates"))
    if policy.fresh_context.validator == "person":
        rows.append(_row("validator", "a second person, since the history has several authors"))
    else:
        rows.append(_row("validator", "anyone; you too, if you say so"))
    rows.append(_row("operators", ", ".join(policy.operators)))
    return rows


def with_checkers_tried(repo: Repository, policy: Policy) -> tuple[Policy, list[str]]:
    """Run each checker briefly. Return the policy without those that run no test, and a row on each trial.

    They run as the gate will run them, in a checkout of HEAD, unless some of the project is not committed.
    """
    commands = [Command(checker.name, checker.run, _TRIAL_SECONDS) for checker in policy.checkers]
    commit = None if uncommitted_paths(repo, "normal") else repo.commit("HEAD")
    try:
        results = run_commands(
            repo, commands, commit=commit, keeps_apart=True, progress=progress_on(sys.stderr)
        )
    except SessionkitError as error:
        return policy, [_row("not tried", f"{error.message} {error.fix or ''}")]
    empty = {result.command.name for result in results if _runs_no_test(result)}
    kept = tuple(checker for checker in policy.checkers if checker.name not in empty)
    return replace(policy, checkers=kept), list(map(_how_it_went, results))


def _runs_no_test(result: Result) -> bool:
    has_ended = result.outcome in ("passed", "failed")
    return has_ended and bool(_FOUND_NO_TEST.search(result.output)) and not _FOUND_TESTS.search(result.output)


def _how_it_went(result: Result) -> str:
    command = f"`{result.command.run}`"
    last_line = clipped(result.output.strip().split("\n")[-1], _LONGEST_QUOTED_OUTPUT)
    if result.outcome == "timed-out":
        return _row("not tried", f"{command} takes over {_TRIAL_SECONDS} s, so it was not tried to its end.")
    if result.outcome == "could-not-start":
        return _row("not tried", f"{command} could not start here, and must where the gate runs: {last_line}")
    if _runs_no_test(result):
        outcome = "runs no test, so it is left out of the policy."
    elif result.is_green:
        outcome = "passes."
    else:
        outcome = f"{result.ending}, and would refuse every merge. It said: {last_line}"
    return _row("tried", f"{command} {outcome} {result.note}".strip())


def _row(label: str, text: str) -> str:
    return f"  {label:<10} {one_line(text)}"
