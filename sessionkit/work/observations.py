"""What the checks are seen to do before a validator looks. The gate takes nobody's word for it."""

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


def observe(changeset: Changeset, progress: Progress | None) -> None:
    """For claims: runs the checks that were red, before a validator spends time on the work."""
    workspace, stream = changeset.workspace, changeset.stream
    repo, policy = workspace.repo, workspace.policy
    facts, checks = facts_about(workspace, stream), checks_to_prove(policy, stream)
    results, proof = list[Result](), None
    try:
        results += run_commands(
            repo, checks, commit=workspace.head, setup=policy.setup, remember="passes", progress=progress
        )
        if all(each.is_green for each in results):
            proof = prove(workspace.change, facts, stream, checks, progress=progress)
    except SessionkitError as error:  # The claims hold all the same, and the gate will not pass.
        message = f"The contract could not be run. {error.message}"
        changeset.mention([Problem("contract-red", message, error.cure or Cure("sessionkit done"))])
    weakenings = weakenings_of(repo, policy, own_edits(workspace, stream))
    facts = replace(facts, results=tuple(results), proofs=(proof,) if proof else (), weakenings=weakenings)
    changeset.mention(
        each for name in ("contract-red", UNEARNED, WEAKENED) for each in RULES[name].problems(facts)
    )


def observations(
    workspace: Workspace, stream: Stream, *, is_claiming: bool = False
) -> tuple[Observation, ...]:
    """What this clone has seen of the commands on HEAD, and else what the standing claims' author saw."""
    repo, policy, claims = workspace.repo, workspace.policy, position(stream).claims
    paths = [edit.path for edit in own_edits(workspace, stream)]
    commands = checks_due(stream) + checkers_of(policy, stream, paths)
    if not commands:
        return ()
    is_standing = (
        claims and claims.sealed.observed and not is_claiming and not workspace.coverage_of(stream).loose
    )
    seen = {each.run: each for each in claims.sealed.observed} if claims and is_standing else {}
    for run, result in last_results(repo, commands, workspace.head, policy.setup).items():
        seen[run] = replace(seen.get(run, Observation(run)), passes=result.is_green)
    [(owner, due)] = to_prove(policy, [stream], paths)
    proof = prove(workspace.change, facts_about(workspace, stream), owner, due, runs=False) if due else None
    for result in proof.results if proof else ():
        run, doubt = result.command.run, proof and proof.doubt
        seen[run] = replace(
            seen.get(run, Observation(run)), passes_without=result.is_green, doubt=doubt or None
        )
    checks = {each.run for each in checks_due(stream)}
    # That a checker passes goes without saying, and would lengthen every record.
    return tuple(each for each in seen.values() if each.run in checks or each != Observation(each.run, True))


def known_to_fail(policy: Policy, stream: Stream, observed: Iterable[Observation]) -> list[Problem]:
    """Why the merge gate will refuse, as far as that has been seen."""
    seen = {each.run: each for each in observed}
    red = [
        Result(each, "failed", remembered=True)
        for each in checks_due(stream) + checkers_of(policy, stream, None)
        if each.run in seen and seen[each.run].passes is False
    ]
    without = [
        Result(each, "passed" if each.run in seen and seen[each.run].passes_without else "failed")
        for each in checks_to_prove(policy, stream)
    ]
    proof = Proof(tuple(without), next((each.doubt for each in seen.values() if each.doubt), ""))
    facts = Facts(policy=policy, results=tuple(red), proofs=(proof,) if without else ())
    return errors_in(problems_in(facts))


def own_edits(workspace: Workspace, stream: Stream | None) -> list[Fingerprint]:
    """With those to exempt files, which may be tests."""
    exempt = (edit for path, edit in workspace.change.edits.items() if not workspace.policy.governs(path))
    return [*workspace.edits_to_show(stream), *exempt]


def facts_about(workspace: Workspace, stream: Stream | None) -> Facts:
    streams = (*workspace.streams_besides(stream), stream) if stream else ()
    return Facts(
        policy=workspace.policy, streams=streams, coverage=Coverage(loose=workspace.edits_to_show(stream))
    )


def checkers_of(policy: Policy, stream: Stream | None, paths: Collection[str] | None) -> list[Command]:
    return [
        Command(each.name, each.run, each.timeout)
        for each in policy.checkers
        if not (stream and each.name in waived(stream))
        if paths is None or any(matches(each.paths, path) and policy.governs(path) for path in paths)
    ]
