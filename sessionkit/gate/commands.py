"""This module is the half of a verdict that runs the change's code: checkers, contracts and their proofs.

A checker is a command in the policy. A contract holds the checks that one stream's plan promises. A proof
runs them again without the change, to see that they then fail (see `proofs`).
"""

from msgspec.structs import replace

from sessionkit.checks.commands import run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.facts import Command, Facts, Proof
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.commands import checkers_due, checks_due, to_prove
from sessionkit.discipline.scope import has_reached_execution, is_in_scope
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.proofs import prove
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.branches import Branches
from sessionkit.store.streams import streams_at


def commands_due(repo: Repository, update: Update, facts: Facts) -> list[Command]:
    """Return the checkers and the contracts' checks that must be green for this update.

    A push needs only checkers, and none if it adds no governed edit to what was pushed before.
    """
    checkers = checkers_due(facts)
    if facts.purpose == "merge":
        return checkers + [check for stream in _streams_to_check(facts) for check in checks_due(stream)]
    if checkers and update.previous:
        pushed = differences(repo, update.previous, update.head)
        if not any(facts.policy.governs(edit.path) for edit in pushed):
            return []
    return checkers


def with_results(
    change: Change,
    update: Update,
    facts: Facts,
    due: list[Command],
    progress: Progress | None,
    *,
    takes_earlier_passes: bool = False,
) -> Facts:
    """Run the commands that are due, and return the facts with their results and, for a merge, their proofs.

    With `takes_earlier_passes`, a command that has passed on the same files is not run again.
    """
    results = run_commands(
        change.repo,
        due,
        commit=update.trial_merge or update.head,
        setup=facts.policy.setup,
        remember="passes" if takes_earlier_passes else "nothing",
        progress=progress,
    )
    facts = replace(facts, results=results)
    if update.purpose != "merge":
        return facts
    return replace(facts, proofs=_proofs(change, facts, progress))


def _streams_to_check(facts: Facts) -> list[Stream]:
    """Return the streams whose contracts must be green for a merge."""
    if facts.forge.is_pull_request and facts.policy.forge.reviews:
        return [stream for stream in facts.active if _is_work_of_this_pull_request(facts, stream)]
    landing = [stream for stream in facts.landing if stream.name not in facts.coverage.reverted]
    # Work that only waits for a validator is run too, so that nobody reviews what is broken.
    waiting = [
        stream for stream in facts.active if position(stream).next == "validation" and facts.loose_of(stream)
    ]
    return landing + waiting


def _is_work_of_this_pull_request(facts: Facts, stream: Stream) -> bool:
    """Return whether a stream may have made some of the pull request's edits.

    No review may change the answer, or an Approve would call for another run of the commands.
    """
    if stream.folder in facts.forge.carried or stream.name in facts.backports:
        return False
    return has_reached_execution(stream) and any(is_in_scope(stream, path) for path in facts.governed)


def _proofs(change: Change, facts: Facts, progress: Progress | None) -> tuple[Proof, ...]:
    """Prove each check that passed: run it again without the change.

    A stream that has landed on another protected branch was proved there.
    """
    green = {result.command for result in facts.results if result.is_green}
    streams = [stream for stream in facts.active if stream.name not in facts.backports]
    proofs = []
    for stream, commands in to_prove(facts.policy, streams, facts.changed):
        if stream is None:  # These are the policy's checkers, which a revert need not prove.
            if not facts.coverage.reverted:
                passed = [command for command in commands if command in green]
                proofs.append(prove(change, facts, None, passed, progress=progress))
        elif green.issuperset(commands) and not _has_landed_on_its_target(change, facts.policy, stream):
            proofs.append(prove(change, facts, stream, commands, progress=progress))
    return tuple(proof for proof in proofs if proof)


def _has_landed_on_its_target(change: Change, policy: Policy, stream: Stream) -> bool:
    """Return whether a stream has landed on the protected branch that it was made for, such as `develop`."""
    target = stream.header.target
    if policy.protect == (target,) or not policy.protects(target):
        return False
    tip = Branches(change.repo).shared_tip(target)
    return tip is not None and any(map(is_final, streams_at(change.repo, tip, [stream.folder])))
