"""This module gathers what a stream's commands were seen to do, so that nobody validates red work unawares.

An observation says whether a command passed with the change, and whether it passed without. Claims record
their author's observations. These only inform people: the gate runs the commands itself.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from sessionkit.checks.commands import last_results, run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Command, Coverage, Facts, Proof, Result
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import RULES, problems_in
from sessionkit.discipline.rules.commands import (
    UNEARNED,
    WEAKENED,
    checks_due,
    checks_to_prove,
    to_prove,
    waived,
)
from sessionkit.discipline.stream import Stream
from sessionkit.gate.proofs import prove, weakenings_of
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace


def run_checks_for_claims(changeset: Changeset, progress: Progress | None) -> None:
    """Run the checks that were red before the work, and warn of what the merge gate will refuse.

    If they pass, they run again without the work. The clone remembers the results, for `observations`.
    """
    workspace, stream = changeset.workspace, changeset.stream
    repo, policy = workspace.repo, workspace.policy
    facts, checks = facts_for_proving(workspace, stream), checks_to_prove(policy, stream)
    results: tuple[Result, ...] = ()
    proof = None
    try:
        results = run_commands(
            repo, checks, commit=workspace.head, setup=policy.setup, remember="passes", progress=progress
        )
        if all(result.is_green for result in results):
            proof = prove(workspace.change, facts, stream, checks, progress=progress)
    except SessionkitError as error:  # The claims hold all the same, and the gate will not pass.
        message = f"The contract could not be run. {error.message}"
        changeset.mention([Problem("contract-red", message, error.cure or Cure("sessionkit done"))])
    weakenings = weakenings_of(repo, policy, edits_with_exempt(workspace, stream))
    facts = replace(facts, results=results, proofs=(proof,) if proof else (), weakenings=weakenings)
    for rule in ("contract-red", UNEARNED, WEAKENED):
        changeset.mention(RULES[rule].problems(facts))


def observations(
    workspace: Workspace, stream: Stream, *, is_claiming: bool = False
) -> tuple[Observation, ...]:
    """Return what is known of the stream's checks and checkers on HEAD. No command is run.

    What this clone has seen outranks what the standing claims record. With `is_claiming`, those claims are
    about to be replaced, and do not count.
    """
    repo, policy = workspace.repo, workspace.policy
    paths = [edit.path for edit in edits_with_exempt(workspace, stream)]
    checks = checks_due(stream)
    commands = checks + checkers_of(policy, stream, paths)
    if not commands:
        return ()
    by_command = {} if is_claiming else _observed_by_the_claims(workspace, stream)
    for run, result in last_results(repo, commands, workspace.head, policy.setup).items():
        by_command[run] = replace(by_command.get(run, Observation(run)), passes=result.is_green)
    if proof := _remembered_proof(workspace, stream, paths):
        for result in proof.results:
            run = result.command.run
            known = by_command.get(run, Observation(run))
            by_command[run] = replace(known, passes_without=result.is_green, doubt=proof.doubt or None)
    # That a checker passes goes without saying, and would lengthen every record.
    check_commands = {check.run for check in checks}
    return tuple(
        observation
        for run, observation in by_command.items()
        if run in check_commands or observation != Observation(run, passes=True)
    )


def known_to_fail(policy: Policy, stream: Stream, observed: Iterable[Observation]) -> list[Problem]:
    """Return the errors that the merge gate will report, as far as these observations show them."""
    observed = list(observed)
    failing = {observation.run for observation in observed if observation.passes is False}
    passing_without = {observation.run for observation in observed if observation.passes_without}
    doubt = next((observation.doubt for observation in observed if observation.doubt), "")
    commands = checks_due(stream) + checkers_of(policy, stream, None)
    red = tuple(
        Result(command, "failed", is_from_earlier_run=True) for command in commands if command.run in failing
    )
    without_the_work = tuple(
        Result(check, "passed" if check.run in passing_without else "failed")
        for check in checks_to_prove(policy, stream)
    )
    proofs = (Proof(without_the_work, doubt),) if without_the_work else ()
    return errors_in(problems_in(Facts(policy=policy, results=red, proofs=proofs)))


def edits_with_exempt(workspace: Workspace, stream: Stream | None) -> list[Fingerprint]:
    """Return the stream's governed edits, and the change's edits to exempt files, which may be tests."""
    exempt = [edit for edit in workspace.change.edits.values() if not workspace.policy.governs(edit.path)]
    return [*workspace.edits_to_show(stream), *exempt]


def facts_for_proving(workspace: Workspace, stream: Stream | None) -> Facts:
    """Return the facts from which `prove` tells this stream's work from that of the branch's others."""
    streams = (*workspace.streams_besides(stream), stream) if stream else ()
    coverage = Coverage(loose=workspace.edits_to_show(stream))
    return Facts(policy=workspace.policy, streams=streams, coverage=coverage)


def checkers_of(policy: Policy, stream: Stream | None, paths: Collection[str] | None) -> list[Command]:
    """Return the policy's checkers that these paths call for, or with None all, less any that are waived."""
    checkers = [checker for checker in policy.checkers if not (stream and checker.name in waived(stream))]
    if paths is not None:
        checkers = [
            checker
            for checker in checkers
            if any(matches(checker.paths, path) and policy.governs(path) for path in paths)
        ]
    return [Command(checker.name, checker.run, checker.timeout) for checker in checkers]


def _observed_by_the_claims(workspace: Workspace, stream: Stream) -> dict[str, Observation]:
    """Return the standing claims' observations by command, unless the work has changed since."""
    claims = position(stream).claims
    if not claims or not claims.sealed.observed or workspace.coverage_of(stream).loose:
        return {}
    return {observation.run: observation for observation in claims.sealed.observed}


def _remembered_proof(workspace: Workspace, stream: Stream, paths: list[str]) -> Proof | None:
    """Return what this clone has seen the commands do without the work, if anything."""
    [(proven_stream, commands)] = to_prove(workspace.policy, [stream], paths)
    if not commands:
        return None
    return prove(workspace.change, facts_for_proving(workspace, stream), proven_stream, commands, runs=False)
