"""Whether a handoff says anything."""

import shlex
from collections.abc import Iterator

from sessionkit.discipline.case import Case
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Findings, Handoff, Plan
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.problems import Level
from sessionkit.discipline.quality.emptiness import (
    copied_handoff,
    copied_plan,
    empty_phrases,
    repeated_evidence,
)
from sessionkit.discipline.quality.omissions import omissions
from sessionkit.discipline.quality.references import dangling_references
from sessionkit.discipline.quality.texts import excerpt, is_placeholder, texts_of
from sessionkit.discipline.quality.toothless import cannot_fail
from sessionkit.discipline.replacing import replacing
from sessionkit.discipline.rules.registry import Found, rule
from sessionkit.discipline.stream import Stream

_PROMPTS = {"claim": "what you changed and why", "accept": "what you examined", "finding": "what you saw"}


@rule(
    "thin-handoff",
    when="A handoff holds placeholders (an error). Or it leaves out what the ledger knows, refers to a "
    "conversation, says next to nothing, or has a check that cannot fail (warnings).",
    why="The next session has nothing else to go on.",
    cure="Write what only you know. `[]` says that there is none, on purpose.",
)
def thin_handoff(case: Case) -> Iterator[Found]:
    level = dict(case.policy.rules).get("thin-handoff")
    for stream in case.active:
        for handoff in _read_by_others(case, stream):
            errors = list(_placeholders(stream, handoff))
            for message in errors or _warnings(case, stream, handoff):
                is_refused = (level == "error" or (errors and not level)) and case.policy.enforce == "refuse"
                if is_refused and not handoff.file:
                    advice, fix = "Put that right, and run it again:", _retyped(case.command)
                else:
                    advice, fix = replacing(case.policy, stream, stream.session_of(handoff))
                yield Found(message, advice, fix, handoff.file or None, stream, None if errors else "warning")


def flaws_of_draft(draft: Handoff) -> Iterator[tuple[Level, str]]:
    """What can be said of a handoff that belongs to no stream yet."""
    checks = draft.done_when if isinstance(draft, Plan) else ()
    held = [each for each in texts_of(draft, checks) if each.is_placeholder]
    yield from (("error", f"{each.field} is a placeholder: {excerpt(each.text)}") for each in held)
    toothless = [
        f"The check {each.name} cannot fail: {excerpt(each.run)}"
        for each in checks
        if each.run and cannot_fail(each.run)
    ]
    for message in (
        *toothless,
        *dangling_references(draft),
        *empty_phrases(draft),
        *repeated_evidence(draft),
    ):
        yield "warning", message


def _read_by_others(case: Case, stream: Stream) -> list[Handoff]:
    """Records cannot be edited, so one that has been replaced is not held against anyone."""
    at = position(stream)
    reviews = [each for each in at.reviews if not any(_replaces(stream, other, each) for other in at.reviews)]
    return [*at.syntheses, *at.plans, *at.works, *reviews]


def _replaces(stream: Stream, later: Findings, earlier: Findings) -> bool:
    lens, earlier_lens = (stream.session_of(each).opening.lens for each in (later, earlier))
    return lens == earlier_lens and stream.history.follows(later.digest, earlier.digest)


def _checks(stream: Stream, handoff: Handoff) -> tuple[Check, ...]:
    contract = stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    return contract.checks if contract else ()


def _placeholders(stream: Stream, handoff: Handoff) -> Iterator[str]:
    held = [each for each in texts_of(handoff, _checks(stream, handoff)) if each.is_placeholder]
    for text in dict.fromkeys(each.text for each in held):
        field = next(each.field for each in held if each.text == text)
        yield f"{field} is a placeholder: {excerpt(text)}"


def _warnings(case: Case, stream: Stream, handoff: Handoff) -> Iterator[str]:
    for check in _checks(stream, handoff):
        if check.run and cannot_fail(check.run):
            yield f"The check {check.name} cannot fail: {excerpt(check.run)}"
    if stream.session_of(handoff).opening.fan_in:
        return  # Its words are other people's.
    others = (*case.streams, *case.landed, *case.followed)
    yield from omissions(stream, handoff)
    yield from dangling_references(handoff)
    yield from empty_phrases(handoff)
    yield from repeated_evidence(handoff)
    yield from copied_plan(stream, handoff)
    yield from copied_handoff(
        handoff, (each for each in others if each.name != stream.name and is_whole(each))
    )


def _retyped(command: str) -> str:
    """The refused command, with a prompt where it had a placeholder."""
    words = shlex.split(command) or ["sessionkit", "handoff"]
    prompt = _PROMPTS.get(words[1])
    retyped = [prompt if prompt and word != "--" and is_placeholder(word) else word for word in words]
    return shlex.join(retyped)
