"""This rule is about handoffs that say too little.

`discipline.quality` finds the flaws, and this module gives each its level and its cure.
"""

from collections.abc import Iterator, Mapping

from sessionkit.discipline.advice import going_back
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Findings, Handoff, Plan
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.problems import Level
from sessionkit.discipline.prose import excerpt, is_placeholder
from sessionkit.discipline.quality import (
    copied_handoff,
    copied_plan,
    dangling_references,
    empty_phrases,
    first_fields,
    omissions,
    repeated_evidence,
    texts_of,
)
from sessionkit.discipline.rules.registry import Breach, rule
from sessionkit.discipline.rules.replacements import breach_cured_by_replacing
from sessionkit.discipline.shell_commands import cannot_fail
from sessionkit.discipline.stream import Stream

Flaw = tuple[Level, str]  # The text is the message.
# For each command, this is what to show in place of a text that was only a placeholder.
_PROMPTS = {"claim": "what you changed and why", "accept": "what you examined", "finding": "what you saw"}


@rule(
    "thin-handoff",
    when="A handoff holds placeholders (an error). Or it leaves out what the ledger knows, refers to a "
    "conversation, says next to nothing, or has a check that cannot fail (warnings).",
    why="The next session has nothing else to go on.",
    cure="Write what only you know. `[]` says that there is none, on purpose.",
)
def thin_handoff(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        handoffs = position(stream).standing
        if facts.is_worth_finding("thin-handoff") or any(
            _has_placeholder(stream, handoff) for handoff in handoffs
        ):
            yield from _thin_handoffs(facts, stream)
            yield from _thin_unplanned_contract(facts, stream)


def flaws_of_draft(draft: Handoff, checks: tuple[Check, ...] = ()) -> list[Flaw]:
    """Return the flaws that show in a handoff without its stream. If it has placeholders, return only those.

    A sealed plan no longer holds its checks, so `checks` gives those of its contract.
    """
    if not checks and isinstance(draft, Plan):
        checks = draft.done_when
    placeholders = first_fields([entry for entry in texts_of(draft, checks) if entry.is_placeholder])
    if placeholders:
        return [("error", f"{field} is a placeholder: {excerpt(text)}") for field, text in placeholders]
    messages = (
        *_checks_that_cannot_fail(checks),
        *dangling_references(draft),
        *empty_phrases(draft),
        *repeated_evidence(draft),
    )
    return [("warning", message) for message in messages]


def _thin_handoffs(facts: Facts, stream: Stream) -> Iterator[Breach]:
    handoffs = position(stream).standing
    flaws = {handoff.digest: _flaws_in_stream(facts, stream, handoff) for handoff in handoffs}
    for handoff in handoffs:
        if _is_made_up_for(stream, handoff, flaws):
            continue
        for level, message in flaws[handoff.digest]:
            yield _breach_of(facts, stream, handoff, level, message)._replace(level=level)


def _thin_unplanned_contract(facts: Facts, stream: Stream) -> Iterator[Breach]:
    contract = stream.contract_of(None)
    if contract is None:
        return
    for message in _checks_that_cannot_fail(contract.checks):
        fix = going_back(facts.policy, "planning", "The contract cannot fail.")
        yield Breach(message, "To replace the contract:", fix, stream=stream, level="warning")


def _checks_that_cannot_fail(checks: tuple[Check, ...]) -> Iterator[str]:
    for check in checks:
        if check.run and cannot_fail(check.run):
            yield f"The check {check.name} cannot fail: {excerpt(check.run)}"


def _has_placeholder(stream: Stream, handoff: Handoff) -> bool:
    return any(entry.is_placeholder for entry in texts_of(handoff, _checks_sealed_with(stream, handoff)))


def _checks_sealed_with(stream: Stream, handoff: Handoff) -> tuple[Check, ...]:
    contract = stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    return contract.checks if contract else ()


def _flaws_in_stream(facts: Facts, stream: Stream, handoff: Handoff) -> list[Flaw]:
    """Return a sealed handoff's own flaws, and those that show beside the ledger and other handoffs."""
    opening = stream.session_of(handoff).opening
    if opening.recorded_by:
        return []  # It was made from commit subjects or a pull request, which must not hold up the work.
    flaws = flaws_of_draft(handoff, _checks_sealed_with(stream, handoff))
    if opening.fan_in or any(level == "error" for level, _ in flaws):
        return flaws
    known = (*facts.streams, *facts.landed, *facts.followed, *facts.possibly_copied_from)
    others = (other for other in known if other.name != stream.name and is_whole(other))
    messages = (*omissions(stream, handoff), *copied_plan(stream, handoff), *copied_handoff(handoff, others))
    flaws.extend(("warning", message) for message in messages)
    return flaws


def _is_made_up_for(stream: Stream, handoff: Handoff, flaws: Mapping[str, list[Flaw]]) -> bool:
    """Return whether this is a recorded review, and a later or a flawless one has the same lens.

    No review replaces another, so nothing else could cure it.
    """
    if not isinstance(handoff, Findings) or not handoff.file:
        return False
    return any(
        stream.session_of(other).lens == stream.session_of(handoff).lens
        and (not flaws[other.digest] or stream.history.follows(other.digest, handoff.digest))
        for other in position(stream).reviews
    )


def _breach_of(facts: Facts, stream: Stream, handoff: Handoff, level: Level, message: str) -> Breach:
    """Return the breach of one flaw. A handoff that is refused is typed again, and any other is replaced."""
    is_an_error = (facts.policy.level_of("thin-handoff") or level) == "error"
    if is_an_error and not facts.policy.only_warns and not handoff.file:
        return Breach(
            message, "Put that right, and run it again:", _with_prompts(facts.command), stream=stream
        )
    return breach_cured_by_replacing(facts, stream, stream.session_of(handoff), message, handoff.file or None)


def _with_prompts(command: Cure) -> Cure:
    """Return the refused command, with a prompt wherever it had a placeholder."""
    if not command:
        return Cure("sessionkit handoff")
    prompt = _PROMPTS.get(command.subcommand or "")
    if prompt is None:
        return command
    # `--` ends the flags, though it looks like a placeholder.
    return Cure("", *(prompt if word != "--" and is_placeholder(word) else word for word in command.words))
