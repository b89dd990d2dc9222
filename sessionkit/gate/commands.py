"""The half of a verdict that runs the change's code: its checkers, its contracts and their proofs."""

from collections.abc import Iterator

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
    """Return the checkers and the contracts' checks that must be green for this update."""
    due = checkers_due(facts)
    if facts.purpose == "merge":
        return due + [command for stream in _with_contracts_due(facts) for command in checks_due(stream)]
    if due and update.previous:
        pushed = differences(repo, update.previous, update.head)
        return due if any(facts.policy.governs(edit.path) for edit in pushed) else []
    return due


def with_results(
    change: Change,
    update: Update,
    facts: Facts,
    due: list[Command],
    progress: Progress | None,
    *,
    takes_earlier_passes: bool = False,
) -> Facts:
    """Run the commands and, for a merge, prove those that pass. Returns the facts with what they showed."""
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
    return replace(facts, proofs=tuple(filter(None, _proofs(change, facts, progress))))


def _with_contracts_due(facts: Facts) -> list[Stream]:
    if facts.forge.is_pull_request and facts.policy.forge.reviews:
        # No review may change this list, or an Approve would call for another run.
        return [
            stream
            for stream in facts.active
            if stream.folder not in facts.forge.carried and stream.name not in facts.backports
            if has_reached_execution(stream) and any(is_in_scope(stream, path) for path in facts.governed)
        ]
    # Work that only waits for a validator is run too, so that nobody reviews what is broken.
    ready = [each for each in facts.active if position(each).next == "validation" and facts.loose_of(each)]
    return [*(each for each in facts.landing if each.name not in facts.coverage.reverted), *ready]


def _proofs(change: Change, facts: Facts, progress: Progress | None) -> Iterator[Proof | None]:
    """Prove each check that passed: run it again without the change.

    A stream that has landed on another protected branch was proved there.
    """
    green, policy = {each.command for each in facts.results if each.is_green}, facts.policy
    streams = [each for each in facts.active if each.name not in facts.backports]
    for stream, due in to_prove(policy, streams, facts.changed):
        if stream and green.issuperset(due) and not _has_landed_elsewhere(change, policy, stream):
            yield prove(change, facts, stream, due, progress=progress)
        elif not stream and not facts.coverage.reverted:
            yield prove(change, facts, None, [each for each in due if each in green], progress=progress)


def _has_landed_elsewhere(change: Change, policy: Policy, stream: Stream) -> bool:
    if policy.protect == (stream.header.target,) or not policy.protects(stream.header.target):
        return False
    tip = Branches(change.repo).shared_tip(stream.header.target)
    return tip is not None and any(map(is_final, streams_at(change.repo, tip, [stream.folder])))
