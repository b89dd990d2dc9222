"""This module gathers what a stream's commands were seen to do, so that nobody validates red work unawares.

An observation says whether a command passed with the change, and whether it noticed that change. Claims
record their author's observations. These only inform people: the gate runs the commands itself.
"""

import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from sessionkit.checks.commands import last_results, run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.proofs import OldTests, Proof
from sessionkit.discipline.rules import RULES, problems_in
from sessionkit.discipline.rules.commands import (
    UNEARNED,
    WEAKENED,
    checks_due,
    checks_to_prove,
    that_run_tests,
    to_prove,
    waived,
)
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.stream import Stream
from sessionkit.gate.proofs import Proofs, weakenings_of
from sessionkit.local.sessions import is_roles_checkout
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace

_LISTING_SECONDS = 10  # For this long `claim` looks for unnoticed lines, which the validator is shown.
_MOST_UNNOTICED = 20
_LINES_OF_OUTPUT, _LONGEST_LINE = 10, 200


def run_checks_for_claims(changeset: Changeset, progress: Progress | None) -> None:
    """Run the checks that were red before the work, and warn of what the merge gate will refuse.

    If they pass, they are proved. The clone remembers the results, for `observations`.
    """
    workspace, stream = changeset.workspace, changeset.stream
    repo, policy = workspace.repo, workspace.policy
    facts, checks = facts_for_proving(workspace, stream), checks_to_prove(policy, stream)
    results: tuple[Result, ...] = ()
    proof, old_tests = None, OldTests()
    try:
        results = run_commands(
            repo,
            checks,
            commit=workspace.head,
            setup=policy.setup,
            borrow=policy.borrow,
            remember="passes",
            progress=progress,
        )
        if checks and all(result.is_green for result in results):
            seen = results if is_roles_checkout(repo) else ()
            with Proofs(workspace.change, policy, progress=progress, seen=seen) as proofs:
                proof = proofs.of(checks, facts, stream, listing_seconds=_LISTING_SECONDS)
                old_tests = proofs.old_tests(_test_commands(workspace, stream))
    except SessionkitError as error:  # The claims hold all the same, and the gate will not pass.
        message = f"The contract could not be run. {error.message}"
        changeset.mention([Problem("contract-red", message, error.cure or Cure("sessionkit done"))])
    weakenings = weakenings_of(repo, policy, edits_with_exempt(workspace, stream))
    facts = replace(
        facts, results=results, proofs=(proof,) if proof else (), weakenings=weakenings, old_tests=old_tests
    )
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
    remembered = Proofs(workspace.change, policy, runs=False)
    [(proven_stream, to_be_proved)] = to_prove(policy, [stream], paths)
    if to_be_proved and (
        proof := remembered.of(to_be_proved, facts_for_proving(workspace, stream), proven_stream)
    ):
        for command in proof.commands:
            by_command[command.run] = _with_proof(
                by_command.get(command.run, Observation(command.run)), proof
            )
    old_tests = remembered.old_tests(that_run_tests(policy, commands))
    for command in commands:
        if old_tests.outcome == "failed" and command.name == old_tests.command:
            known = by_command.get(command.run, Observation(command.run))
            by_command[command.run] = replace(known, old_tests=_end_of(old_tests.output))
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
    checks = checks_to_prove(policy, stream)
    of_checks = [seen for seen in observed if seen.run in {check.run for check in checks}]
    proofs: tuple[Proof, ...] = ()
    if checks and sum(bool(seen.passes_without and not seen.doubt) for seen in of_checks) == len(checks):
        proofs = (Proof(tuple(checks), "passes-without"),)
    elif any(seen.earned is False for seen in of_checks):
        proofs = (Proof(tuple(checks), "no-break-noticed"),)
    commands = checks_due(stream) + checkers_of(policy, stream, None)
    red = tuple(
        Result(command, "failed", is_from_earlier_run=True) for command in commands if command.run in failing
    )
    return errors_in(problems_in(Facts(policy=policy, results=red, proofs=proofs)))


def edits_with_exempt(workspace: Workspace, stream: Stream | None) -> list[Fingerprint]:
    """Return the stream's governed edits, and the change's edits to exempt files, which may be tests."""
    exempt = [edit for edit in workspace.change.edits.values() if not workspace.policy.governs(edit.path)]
    return [*workspace.edits_to_show(stream), *exempt]


def facts_for_proving(workspace: Workspace, stream: Stream | None) -> Facts:
    """Return the facts from which a proof tells this stream's work from that of the branch's others."""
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


def _test_commands(workspace: Workspace, stream: Stream) -> list[Command]:
    paths = [edit.path for edit in edits_with_exempt(workspace, stream)]
    return that_run_tests(workspace.policy, checks_due(stream) + checkers_of(workspace.policy, stream, paths))


def _with_proof(known: Observation, proof: Proof) -> Observation:
    """Return the observation with what the proof says of its command. The first command has the lines."""
    is_first = known.run == proof.commands[0].run
    lines = tuple(redact(str(line)) for line in proof.unnoticed[:_MOST_UNNOTICED]) if is_first else ()
    return replace(
        known,
        passes_without=None if proof.red_without is None else known.run not in proof.red_without,
        doubt="no code changed" if proof.basis == "no-code" else None,
        earned=False if proof.basis == "no-break-noticed" else None,
        unnoticed=lines or None,
    )


def _end_of(output: str) -> str:
    """Return the last lines of a command's output as a record may hold them: with no secret or colour."""
    lines = redact(re.sub(r"\x1b\[[\d;]*m", "", output)).strip().splitlines()[-_LINES_OF_OUTPUT:]
    printable = ("".join(filter(str.isprintable, line))[:_LONGEST_LINE].rstrip() for line in lines)
    return "\n".join(printable) or "It printed nothing."
