"""This module is the half of a verdict that runs the change's code: checkers, contracts and their proofs.

A checker is a command in the policy. A contract holds the checks that one stream's plan promises. A proof
shows whether they notice the change (see `proofs`).
"""

from collections.abc import Iterator

from msgspec.structs import replace

from sessionkit.checks.commands import run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import OldTests
from sessionkit.discipline.rules.commands import checkers_due, checks_due, that_run_tests, to_prove
from sessionkit.discipline.scope import has_reached_execution, is_in_scope
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.proofs import Proofs
from sessionkit.gate.repeats import repeats_in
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
    keeps_apart: bool = False,
    listing_seconds: float = 0,
) -> Facts:
    """Run the commands that are due, and return the facts with their results and, for a merge, their proofs.

    With `takes_earlier_passes`, a command that has passed on the same files is not run again. With
    `keeps_apart`, none runs in the work tree. A proof goes on for `listing_seconds`, to list the lines that
    no test notices.
    """
    results = run_commands(
        change.repo,
        due,
        commit=update.trial_merge or update.head,
        setup=facts.policy.setup,
        borrow=facts.policy.borrow,
        remember="passes" if takes_earlier_passes else "nothing",
        keeps_apart=keeps_apart,
        progress=progress,
    )
    facts = replace(facts, results=results)
    if update.purpose != "merge":
        return facts
    green = [result.command for result in results if result.is_green]
    with Proofs(change, facts.policy, progress=progress, seen=results if keeps_apart else ()) as proofs:
        proved = [
            proofs.of(commands, facts, stream, listing_seconds=listing_seconds)
            for stream, commands in _due_for_a_proof(change, facts, set(green))
        ]
        old_tests = proofs.old_tests([] if facts.coverage.reverted else that_run_tests(facts.policy, green))
    # On a pull request no stream says that the change is a revert, so its content has to.
    if old_tests.outcome == "failed" and repeats_in(change, facts.policy).new_lines == 0:
        old_tests = OldTests()
    return replace(facts, proofs=tuple(filter(None, proved)), old_tests=old_tests)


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


def _due_for_a_proof(
    change: Change, facts: Facts, green: set[Command]
) -> Iterator[tuple[Stream | None, list[Command]]]:
    """Yield each group of green commands that should notice the change, and its stream if it has one.

    A stream that has landed on another protected branch was proved there.
    """
    streams = [stream for stream in facts.active if stream.name not in facts.backports]
    for stream, commands in to_prove(facts.policy, streams, facts.changed):
        if stream is None:  # These are the policy's checkers, which a revert need not prove.
            if not facts.coverage.reverted:
                yield None, [command for command in commands if command in green]
        elif green.issuperset(commands) and not _has_landed_on_its_target(change, facts.policy, stream):
            yield stream, commands


def _has_landed_on_its_target(change: Change, policy: Policy, stream: Stream) -> bool:
    """Return whether a stream has landed on the protected branch that it was made for, such as `develop`."""
    target = stream.header.target
    if policy.protect == (target,) or not policy.protects(target):
        return False
    tip = Branches(change.repo).shared_tip(target)
    return tip is not None and any(map(is_final, streams_at(change.repo, tip, [stream.folder])))
