"""Rules about checkers and contracts: which must run, and what a red one means."""

from collections.abc import Iterator

from sessionkit.discipline.cures import verbatim
from sessionkit.discipline.facts import Command, Facts, Result
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import manual_checks, sound_reviews
from sessionkit.discipline.next_steps import ACCEPT
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.rules.registry import Found, rule
from sessionkit.discipline.scope import checks_of, claimed
from sessionkit.discipline.stream import Stream


def checkers_due(facts: Facts) -> list[Command]:
    due = []
    for checker in facts.policy.checkers:
        paths = {path for path in facts.governed if matches(checker.paths, path)}
        waivers = [stream for stream in facts.active if checker.name in waived(stream)]
        # A waiver covers its own stream only, so other work in the same change still has to pass.
        excused = {edit.path for each in waivers for edit in (*claimed(each).values(), *facts.loose_of(each))}
        others = {path for stream in facts.active if stream not in waivers for path in claimed(stream)}
        paths -= excused - others
        if paths and facts.purpose in checker.when:
            due.append(Command(checker.name, checker.run, checker.timeout))
    return due


def checks_due(stream: Stream) -> list[Command]:
    """The contract's commands, without those that are waived."""
    return [
        Command(check.name, check.run, check.timeout, stream.name)
        for check in checks_of(stream)
        if check.run and check.name not in waived(stream)
    ]


def waived(stream: Stream) -> set[str]:
    return {name for override in stream.overrides for name in override.waives}


@rule(
    "checker-red",
    when="One of the policy's checkers failed, timed out or could not start.",
    why="The policy demands it of all work. It runs on the commit that is judged, not on uncommitted edits.",
    cure="Make it pass and commit. In an emergency an operator can waive it: `sessionkit override --waive`.",
)
def checker_red(facts: Facts) -> Iterator[Found]:
    for result in facts.results:
        if result.command.stream is None and not result.is_green:
            yield _red("The checker", result, None)


@rule(
    "contract-red",
    when="A check of the contract failed, or a manual one was not confirmed.",
    why="Done means that the contract passes now. A recorded green result is history.",
    cure="`sessionkit done` runs the contract. If the contract itself is wrong, go back to planning.",
)
def contract_red(facts: Facts) -> Iterator[Found]:
    streams = {stream.name: stream for stream in facts.streams}
    for result in facts.results:
        if result.command.stream is not None and not result.is_green:
            yield _red("The contract's check", result, streams.get(result.command.stream))
    for stream in facts.landing if facts.purpose == "merge" else ():
        at = position(stream)
        confirmed = {
            name for review in sound_reviews(facts, stream) or at.reviews for name in review.confirmed or ()
        }
        for check in manual_checks(stream) if at.reviews and not override_of(stream, at.claims) else ():
            if check.name not in confirmed | waived(stream):
                message = f"No validator confirmed the manual check {check.name}: {check.manual}"
                yield Found(message, "Ask a validator to check it, and then to run:", ACCEPT, None, stream)


def _red(what: str, result: Result, stream: Stream | None) -> Found:
    command = result.command
    message = f"{what} {command.name} {result.ending}: {command.run}"
    return Found(
        message,
        "Make it pass, and commit. To run it again:",
        verbatim(command.run),
        None,
        stream,
        output=result.output,
    )
