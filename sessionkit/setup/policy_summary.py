"""The table in which `init` explains the policy that it has just written, and how its checkers fared.

protects   main
checks     make test (at merge)
tried      `make test` passes.
"""

import re

from sessionkit.checks.commands import run_commands
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.policy import Policy
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import clipped, one_line

_TRIAL_SECONDS = 15
_LONGEST_QUOTED_OUTPUT = 200
# What test runners print. One run can print both, as cargo does when only some of its targets have tests.
_FOUND_NO_TEST = re.compile(
    r"no tests ran|Ran 0 tests|No tests? (files )?found|No tests to run|no test files|running 0 tests"
    r"|:test NO-SOURCE|\btests 0\b|\b0 passing"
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


def try_checkers(repo: Repository, policy: Policy) -> list[str]:
    """Run each checker briefly in the work tree, and return a row of text for each that says how it went.

    A checker that is red would refuse everyone, and one that runs no test would pass anything.
    """
    commands = [Command(checker.name, checker.run, _TRIAL_SECONDS) for checker in policy.checkers]
    results = run_commands(repo, commands, commit=None)
    return [_row("tried", f"{_how_it_went(result)} {result.note}".strip()) for result in results]


def _how_it_went(result: Result) -> str:
    command = result.command.run
    if result.outcome == "timed-out":
        return f"`{command}` takes over {_TRIAL_SECONDS} s, so it was not tried to its end."
    if _FOUND_NO_TEST.search(result.output) and not _FOUND_TESTS.search(result.output):
        return f"`{command}` runs no test. Change it in the policy before you commit."
    if not result.is_green:
        last_line = clipped(result.output.strip().split("\n")[-1], _LONGEST_QUOTED_OUTPUT)
        return f"`{command}` {result.ending}, and would refuse every merge. It said: {last_line}"
    return f"`{command}` passes."


def _row(label: str, text: str) -> str:
    return f"  {label:<10} {one_line(text)}"
