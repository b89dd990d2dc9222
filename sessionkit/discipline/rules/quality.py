"""Whether a handoff says anything."""

from collections.abc import Iterator, Mapping

from sessionkit.discipline.advice import going_back
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Findings, Handoff, Plan
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.problems import Level
from sessionkit.discipline.quality import (
    cannot_fail,
    copied_handoff,
    copied_plan,
    dangling_references,
    empty_phrases,
    excerpt,
    is_placeholder,
    omissions,
    repeated_evidence,
    texts_of,
)
from sessionkit.discipline.rules.registry import Found, rule
from sessionkit.discipline.rules.replacements import to_be_replaced
from sessionkit.discipline.stream import Stream

Flaw = tuple[Level, str]
_PROMPTS = {"claim": "what you changed and why", "accept": "what you examined", "finding": "what you saw"}


@rule(
    "thin-handoff",
    when="A handoff holds placeholders (an error). Or it leaves out what the ledger knows, refers to a "
    "conversation, says next to nothing, or has a check that cannot fail (warnings).",
    why="The next session has nothing else to go on.",
    cure="Write what only you know. `[]` says that there is none, on purpose.",
)
def thin_handoff(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        standing = position(stream).standing
        if not facts.is_worth_finding("thin-handoff") and not any(
            _has_placeholder(stream, each) for each in standing
        ):
            continue
        flaws = {handoff.digest: list(_flaws(facts, stream, handoff)) for handoff in standing}
        for handoff in (each for each in standing if not _has_twin(stream, each, flaws)):
            for level, message in flaws[handoff.digest]:
                yield _with_its_cure(facts, stream, handoff, level, message)._replace(level=level)
        unplanned = stream.contract_of(None)
        for message in _toothless(unplanned.checks if unplanned else ()):
            fix = going_back(facts.policy, "planning", "The contract cannot fail.")
            yield Found(message, "To replace the contract:", fix, None, stream, "warning")


def flaws_of_draft(draft: Handoff, checks: tuple[Check, ...] = ()) -> list[Flaw]:
    """What can be said of a handoff without its stream. A sealed plan's `checks` are its contract's."""
    checks = checks or (draft.done_when if isinstance(draft, Plan) else ())
    held = {each.text: each.field for each in reversed(texts_of(draft, checks)) if each.is_placeholder}
    if held:
        return [
            ("error", f"{field} is a placeholder: {excerpt(text)}") for text, field in reversed(held.items())
        ]
    messages = (
        *_toothless(checks),
        *dangling_references(draft),
        *empty_phrases(draft),
        *repeated_evidence(draft),
    )
    return [("warning", message) for message in messages]


def _toothless(checks: tuple[Check, ...]) -> Iterator[str]:
    for check in checks:
        if check.run and cannot_fail(check.run):
            yield f"The check {check.name} cannot fail: {excerpt(check.run)}"


def _has_placeholder(stream: Stream, handoff: Handoff) -> bool:
    contract = stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    return any(each.is_placeholder for each in texts_of(handoff, contract.checks if contract else ()))


def _flaws(facts: Facts, stream: Stream, handoff: Handoff) -> Iterator[Flaw]:
    opening = stream.session_of(handoff).opening
    if opening.recorded_by:
        return  # Commit subjects, which must not hold up an override.
    contract = stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    flaws = flaws_of_draft(handoff, contract.checks if contract else ())
    yield from flaws
    if opening.fan_in or any(level == "error" for level, _ in flaws):
        return
    known = (*facts.streams, *facts.landed, *facts.followed, *facts.namesakes)
    others = (each for each in known if each.name != stream.name and is_whole(each))
    for message in (
        *omissions(stream, handoff),
        *copied_plan(stream, handoff),
        *copied_handoff(handoff, others),
    ):
        yield "warning", message


def _has_twin(stream: Stream, handoff: Handoff, flaws: Mapping[str, list[Flaw]]) -> bool:
    """Findings are never replaced, so later or better ones through the same lens make up for them."""
    return (
        isinstance(handoff, Findings)
        and bool(handoff.file)
        and any(
            stream.session_of(other).lens == stream.session_of(handoff).lens
            and (not flaws[other.digest] or stream.history.follows(other.digest, handoff.digest))
            for other in position(stream).reviews
        )
    )


def _with_its_cure(facts: Facts, stream: Stream, handoff: Handoff, level: Level, message: str) -> Found:
    is_refused = dict(facts.policy.rules).get("thin-handoff", level) == "error"
    if is_refused and not facts.policy.only_warns and not handoff.file:
        return Found(message, "Put that right, and run it again:", _retyped(facts.command), None, stream)
    return to_be_replaced(facts, stream, stream.session_of(handoff), message, handoff.file or None)


def _retyped(command: Cure) -> Cure:
    """The refused command, with a prompt where it had a placeholder."""
    words = (command or Cure("sessionkit handoff")).words
    prompt = _PROMPTS.get(words[1])
    return Cure("", *(prompt if prompt and word != "--" and is_placeholder(word) else word for word in words))
