"""Sealing a contract, and running it. Law 9: done means that it passes now."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from sessionkit.checks.commands import run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.facts import Command, Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Check, Contract
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import checks_due, waived
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.git.trees import versions_at
from sessionkit.git.work_tree import present_files, versions_as_committed
from sessionkit.store.patches import measured
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace


def numbered_checks(commands: Iterable[str]) -> tuple[Check, ...]:
    return tuple(Check(f"check-{number}", run) for number, run in enumerate(commands, 1))


def tried(changeset: Changeset, contract: Contract, progress: Progress | None) -> Contract:
    """The contract after one run in the work tree, where the planner's tests may still be uncommitted."""
    commands = [
        Command(each.name, each.run, each.timeout, contract.stream) for each in contract.checks if each.run
    ]
    results = run_commands(changeset.workspace.repo, commands, commit=None, progress=progress)
    red = tuple(result.command.name for result in results if not result.is_green)
    if results and not red:
        message = "Every check of the contract is green already, so it proves nothing about the work."
        changeset.warn(
            Problem(
                "thin-handoff",
                message,
                Cure("sessionkit explain thin-handoff"),
                "Why that matters:",
                "warning",
            )
        )
    return replace(contract, red_before=red)


def pins_of(workspace: Workspace, checks: tuple[Check, ...]) -> tuple[Fingerprint, ...]:
    """Each pinned file, from its version on the base to the one in the work tree."""
    if not any(check.pins for check in checks):
        return ()
    present = [path for path in present_files(workspace.repo) if os.path.lexists(workspace.repo.file(path))]
    pinned: set[str] = set()
    for check in checks:
        found = {path for path in present if matches(check.pins, path)}
        if check.pins and not found:
            message = f"done_when: {check.name} pins {', '.join(check.pins)}, and no such file exists."
            advice = "Write the test first, or take out the pin. Then:"
            raise Refused([Problem("invalid-record", message, workspace.command, advice)])
        pinned |= found
    paths = sorted(pinned)
    old = versions_at(workspace.repo, workspace.start, paths) if workspace.start else {}
    new = versions_as_committed(workspace.repo, paths)
    return tuple(
        measured(
            workspace.repo,
            [Fingerprint(path, old.get(path, ABSENT), new[path]) for path in paths if path in new],
        )
    )


def run_contract(workspace: Workspace, progress: Progress | None = None) -> Verdict:
    """In the work tree as it is. Without a contract, the policy's checkers stand in."""
    policy, stream = workspace.policy, workspace.current
    workspace.check_whole()
    skipped = waived(stream) if stream else set()
    checkers = [
        Command(each.name, each.run, each.timeout) for each in policy.checkers if each.name not in skipped
    ]
    commands = (checks_due(stream) if stream else []) or checkers
    return verdict_on(
        Facts(policy=policy, results=run_commands(workspace.repo, commands, commit=None, progress=progress))
    )
