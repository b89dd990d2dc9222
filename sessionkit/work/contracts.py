"""Sealing a contract, and running it. Law 9: done means that it passes now."""

import contextlib
import os
from collections.abc import Iterable

from msgspec.structs import replace

from sessionkit.checks.commands import remember_failures, run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Command, Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Check, Contract
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import (
    WEAKENED,
    checks_due,
    to_prove,
    waived,
)
from sessionkit.discipline.verdict import Verdict, on_a_green_contract, verdict_on
from sessionkit.gate.proofs import bears_on_tests, prove, weakenings_of
from sessionkit.git.trees import versions_at
from sessionkit.git.work_tree import (
    paths_outside_records,
    present_files,
    uncommitted_paths,
    versions_as_committed,
)
from sessionkit.store.patches import measured
from sessionkit.work.changeset import Changeset
from sessionkit.work.observations import checkers_of, facts_about, own_edits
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
        red = _red_without_the_work(changeset, commands, progress)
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


def _red_without_the_work(
    changeset: Changeset, commands: list[Command], progress: Progress | None
) -> tuple[str, ...]:
    """For a plan that comes after its work, as most do on a pull request."""
    workspace, stream, proof = changeset.workspace, changeset.stream, None
    if workspace.edits(stream):
        with contextlib.suppress(SessionkitError):  # Then the gate will say why nothing can run there.
            proof = prove(
                workspace.change, facts_about(workspace, stream), stream, commands, progress=progress
            )
    return tuple(each.command.name for each in proof.results if each.outcome == "failed") if proof else ()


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
    """All that the merge will run, on the work tree as it is."""
    repo, policy, stream = workspace.repo, workspace.policy, workspace.current
    workspace.check_whole()
    uncommitted = _uncommitted(workspace)
    edits = {edit.path: edit for edit in own_edits(workspace, stream)} | uncommitted
    checks = checks_due(stream) if stream else []
    commands = checks + checkers_of(policy, stream, edits if checks else None)
    commit = None if uncommitted else workspace.head
    results = run_commands(repo, commands, commit=commit, setup=policy.setup, progress=progress)
    if uncommitted and all(
        e.old == ABSENT and path not in workspace.change.edits for path, e in uncommitted.items()
    ):
        remember_failures(repo, results, workspace.head, policy.setup)
    [(owner, due)], proof = to_prove(policy, [stream], edits), None
    if {each.command for each in results if each.is_green}.issuperset(due):
        facts = facts_about(workspace, stream)
        proof = prove(workspace.change, facts, owner, due, uncommitted=uncommitted, progress=progress)
    found = Facts(
        policy=policy,
        results=results,
        proofs=(proof,) if proof else (),
        weakenings=()
        if stream and WEAKENED in waived(stream)
        else weakenings_of(repo, policy, edits.values()),
    )
    verdict = verdict_on(found)
    return replace(verdict, notices=(*verdict.notices, *(on_a_green_contract(stream) if stream else ())))


def _uncommitted(workspace: Workspace) -> dict[str, Fingerprint]:
    """From the change's start. Git is given no untracked file but those of tests."""
    repo = workspace.repo
    paths = [
        each for each in uncommitted_paths(repo, "all", paths_outside_records(repo)) if not is_record(each)
    ]
    old, head = (
        versions_at(repo, each or workspace.head, paths) for each in (workspace.start, workspace.head)
    )
    present = [path for path in paths if os.path.isfile(repo.file(path))]
    read = [
        path
        for path in present
        if head[path] != ABSENT or workspace.policy.is_test(path) or bears_on_tests(path)
    ]
    new = dict.fromkeys(present, "unread") | (versions_as_committed(repo, read) if read else {})
    return {path: Fingerprint(path, old[path], new.get(path, ABSENT)) for path in paths}
