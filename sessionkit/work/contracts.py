"""This module prepares a contract for sealing, and runs it for `done`.

A contract is the checks that say when the work is done. Sealing records which of them are red before the
work, and the versions of the files that they pin. Done means that all of them pass now (law 9).
"""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from sessionkit.checks.commands import remember_failures, run_commands
from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Check, Contract
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.modes import may_change
from sessionkit.discipline.patterns import is_named_by, matches, pattern_for
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import WEAKENED, checks_due, that_run_tests, to_prove, waived
from sessionkit.discipline.stream import Session
from sessionkit.discipline.verdict import Verdict, green_contract_notices, verdict_on
from sessionkit.gate.proofs import Proofs, uncommitted_edits, weakenings_of
from sessionkit.git.trees import differences, versions_at
from sessionkit.git.work_tree import present_files, uncommitted_paths, versions_as_committed
from sessionkit.local.sessions import is_roles_checkout
from sessionkit.store.patches import measured
from sessionkit.work.changeset import Changeset
from sessionkit.work.observations import checkers_of, edits_with_exempt, facts_for_proving
from sessionkit.work.workspace import Workspace


def numbered_checks(commands: Iterable[str]) -> tuple[Check, ...]:
    """Return a check for each command, named check-1, check-2 and so on."""
    return tuple(Check(f"check-{number}", command) for number, command in enumerate(commands, 1))


def with_red_checks_noted(changeset: Changeset, contract: Contract, progress: Progress | None) -> Contract:
    """Run the contract, and return it with `red_before` filled in. Warn if none of its checks is red.

    It runs in the work tree, since the planner's tests may still be uncommitted.
    """
    commands = [
        Command(check.name, check.run, check.timeout, contract.stream)
        for check in contract.checks
        if check.run
    ]
    results = run_commands(changeset.workspace.repo, commands, commit=None, progress=progress)
    red = tuple(result.command.name for result in results if not result.is_green)
    if results and not red:
        red = _red_without_the_work(changeset, commands, progress)
    if results and not red:
        message = "Every check of the contract is green already, so it proves nothing about the work."
        fix = Cure("sessionkit explain thin-handoff")
        changeset.warn(Problem("thin-handoff", message, fix, "Why that matters:", "warning"))
    return replace(contract, red_before=red)


def pins_of(workspace: Workspace, checks: tuple[Check, ...]) -> tuple[Fingerprint, ...]:
    """Return a fingerprint for each pinned file, from its version on the base to that in the work tree.

    Raises Refused if a check's pins match no file.
    """
    if not any(check.pins for check in checks):
        return ()
    repo, paths = workspace.repo, _pinned_paths(workspace, checks)
    old = versions_at(repo, workspace.start, paths) if workspace.start else {}
    new = versions_as_committed(repo, paths)
    pins = [Fingerprint(path, old.get(path, ABSENT), new[path]) for path in paths if path in new]
    return tuple(measured(repo, pins))


def with_planners_tests_pinned(
    changeset: Changeset, session: Session, checks: tuple[Check, ...]
) -> tuple[Check, ...]:
    """Return the checks, of which the first also pins the tests of this session and of earlier plans."""
    workspace, repo = changeset.workspace, changeset.workspace.repo
    scripts = [check.run for check in checks if check.run]
    committed = [edit.path for edit in differences(repo, session.opening.head, workspace.head)]
    tests = {
        path
        for path in (*committed, *uncommitted_paths(repo, "all"))
        if workspace.policy.is_test(path) or (may_change("planning", path) and is_named_by(scripts, path))
    }
    tests.update(pin.path for contract in changeset.stream.contracts for pin in contract.pinned)
    unpinned = [
        pattern_for(path)
        for path in sorted(tests)
        if os.path.isfile(repo.file(path)) and not is_record(path) and not is_in_a_cache(path)
        if not any(matches(check.pins, path) for check in checks)
    ]
    return (replace(checks[0], pins=(*checks[0].pins, *unpinned)), *checks[1:])


def run_contract(workspace: Workspace, progress: Progress | None = None) -> Verdict:
    """Run every command that the merge will run, on the work tree as it is, and return the verdict."""
    repo, policy, stream = workspace.repo, workspace.policy, workspace.current
    workspace.check_whole()
    uncommitted = uncommitted_edits(workspace.change)
    edits = {edit.path: edit for edit in edits_with_exempt(workspace, stream)} | uncommitted
    checks = checks_due(stream) if stream else []
    # With no contract to run, every checker runs, whichever paths it is for.
    commands = checks + checkers_of(policy, stream, edits if checks else None)
    commit = None if uncommitted else workspace.head
    # What a role finds counts for nothing but its own work, so it can take the results that `run` has.
    is_a_role = is_roles_checkout(repo)
    results = run_commands(
        repo,
        commands,
        commit=commit,
        setup=policy.setup,
        borrow=policy.borrow,
        remember="passes" if is_a_role else "nothing",
        progress=progress,
    )
    if uncommitted and _are_all_new_files(workspace, uncommitted.values()):
        # The work tree is HEAD but for new files, such as a build's, so a failure counts as HEAD's too.
        remember_failures(repo, results, workspace.head, policy.setup)

    green = [result.command for result in results if result.is_green]
    [(proven_stream, to_be_proved)] = to_prove(policy, [stream], edits)
    facts = Facts(policy=policy, results=results)
    with Proofs(
        workspace.change,
        policy,
        uncommitted=uncommitted,
        progress=progress,
        seen=results if is_a_role else (),
    ) as proofs:
        if to_be_proved and set(green).issuperset(to_be_proved):
            proof = proofs.of(to_be_proved, facts_for_proving(workspace, stream), proven_stream)
            facts = replace(facts, proofs=(proof,) if proof else ())
        if not (stream and WEAKENED in waived(stream)):
            weakenings = weakenings_of(repo, policy, edits.values())
            facts = replace(
                facts, weakenings=weakenings, old_tests=proofs.old_tests(that_run_tests(policy, green))
            )
    verdict = verdict_on(facts)
    if stream is None:
        return verdict
    return replace(verdict, notices=(*verdict.notices, *green_contract_notices(stream)))


def _red_without_the_work(
    changeset: Changeset, commands: list[Command], progress: Progress | None
) -> tuple[str, ...]:
    """Return the names of the commands that fail once the committed work is taken out.

    This serves a plan that comes after its work, as most do on a pull request.
    """
    workspace, stream = changeset.workspace, changeset.stream
    if not workspace.edits(stream):
        return ()
    try:
        with Proofs(workspace.change, workspace.policy, progress=progress) as proofs:
            proof = proofs.of(commands, facts_for_proving(workspace, stream), stream)
    except SessionkitError:
        return ()  # The gate will say why nothing can run there.
    red_without = proof.red_without if proof else None
    return tuple(command.name for command in commands if command.run in (red_without or ()))


def _pinned_paths(workspace: Workspace, checks: tuple[Check, ...]) -> list[str]:
    repo = workspace.repo
    present = [path for path in present_files(repo) if os.path.lexists(repo.file(path))]
    pinned: set[str] = set()
    for check in checks:
        matching = {path for path in present if matches(check.pins, path)}
        if check.pins and not matching:
            message = f"done_when: {check.name} pins {', '.join(check.pins)}, and no such file exists."
            advice = "Write the test first, or take out the pin. Then:"
            raise Refused([Problem("invalid-record", message, workspace.command, advice)])
        pinned |= matching
    return sorted(pinned)


def _are_all_new_files(workspace: Workspace, edits: Iterable[Fingerprint]) -> bool:
    """Return whether neither the base nor any commit of the change has any of these files."""
    return all(edit.old == ABSENT and edit.path not in workspace.change.edits for edit in edits)
