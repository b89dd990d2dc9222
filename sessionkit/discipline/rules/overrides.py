"""This rule says what makes an override valid (law 8), and who may review one afterwards."""

from collections.abc import Iterator

from sessionkit.discipline.advice import COMMAND_WORD, Advice, override_review_command
from sessionkit.discipline.cures import Cure, verbatim
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.handoffs import is_a_login
from sessionkit.discipline.ledger import Merge, Override, OverrideReview
from sessionkit.discipline.modes import boundaries_of
from sessionkit.discipline.prose import is_placeholder
from sessionkit.discipline.rules.registry import Breach, rule
from sessionkit.discipline.stream import Stream


@rule(
    "invalid-override",
    when="An override is not an operator's, has a placeholder for its reason, or is used outside its stream.",
    why="It sets a law aside, so it must say who did that, why, and at what risk.",
    cure="An operator of the base's policy gives it in person. `sessionkit override --end` withdraws one.",
)
def invalid_override(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        for override in stream.overrides:
            for fault in _faults(facts, stream, override):
                if override.file:
                    yield Breach(
                        fault, "Withdraw it:", Cure("sessionkit override --end"), override.file, stream
                    )
                else:
                    fix = Cure("sessionkit explain invalid-override")
                    yield Breach(fault, "What an override needs:", fix, stream=stream)
    for stream in (*facts.streams, *facts.landed):
        for review in stream.lines_of(OverrideReview):
            # One that is recorded already does no harm: it just does not count.
            if review.file is None and not _is_independent(facts, stream, review):
                message = "An override is reviewed by another person, and not by an agent."
                yield Breach(message, "Ask someone else to run:", override_review_command(stream.name))


def awaiting_review(facts: Facts, stream: Stream) -> list[Override]:
    """Return the stream's overrides, ended or not, that no other person has reviewed."""
    reviewed = {
        line.override for line in stream.lines_of(OverrideReview) if _is_independent(facts, stream, line)
    }
    return [override for override in stream.lines_of(Override) if override.digest not in reviewed]


def how_to_review(stream: Stream, override: Override) -> Advice:
    """Return the words, without a colon, and the command with which another person reviews the override."""
    if not is_a_login(override.by):
        return Advice("Someone else runs", override_review_command(stream.name))
    place = next((merge.url for merge in stream.lines_of(Merge)), "its pull request")
    return Advice(f"On {place}, someone else writes", verbatim(f"{COMMAND_WORD} reviewed"))


def stands_in_for_validation(spans: tuple[str, ...]) -> bool:
    """Return whether one of these spans `FROM:TO` takes in a boundary before validation."""
    return any(boundary.endswith(":validation") for span in spans for boundary in boundaries_of(span))


def _is_independent(facts: Facts, stream: Stream, review: OverrideReview) -> bool:
    """Return whether the review is by a person, and not by the one who gave the override.

    A login cannot be told apart from its own email, so an override is reviewed where it was given.
    """
    operators = [line.by for line in stream.lines_of(Override) if line.digest == review.override]
    if any(is_a_login(operator) != is_a_login(review.by) for operator in operators):
        return False
    return not review.context and facts.person(review.by) not in facts.people(operators)


def _faults(facts: Facts, stream: Stream, override: Override) -> Iterator[str]:
    """Yield a message for each thing that makes the override invalid."""
    if override.stream != stream.name:
        yield f"The override was given for {override.stream}, and covers no other stream."
    if not facts.is_by_an_operator(override):
        listed = ", ".join(facts.policy.operators) or "none"
        yield f"{override.by} is not an operator. The base's policy lists: {listed}."
    if override.context:
        yield f"An override is a person's decision, and this one is from an agent: {override.context}."
    if is_placeholder(override.reason):
        yield "The reason is a placeholder. Say what is broken, and why it cannot wait."
    if any(map(is_placeholder, override.risks)):
        yield "A risk is a placeholder. Say what could go wrong."
    if not (override.collapses or override.waives) or not all(map(boundaries_of, override.collapses)):
        yield "An override names a checker to waive or boundaries to collapse, such as execution:validation."
    if override.covers and not stands_in_for_validation(override.collapses):
        yield "The override covers claims, and does not collapse the boundary before validation."
