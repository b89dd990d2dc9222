"""Law 2: who may not sit on both sides of a boundary."""

from datetime import datetime
from typing import Literal, NamedTuple

from sessionkit.discipline.case import Case
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.modes import ORDER, Mode, boundaries_of
from sessionkit.discipline.stream import Session, Stream


class Conflict(NamedTuple):
    """`unsaid` is a builder who validates without saying so, where the policy would let them."""

    kind: Literal["context", "person", "unsaid"]
    who: str
    other_mode: Mode


def conflict(case: Case, stream: Stream, session: Session) -> Conflict | None:
    if session.opening.fan_in:
        return None
    shared = _shared_context(stream, session)
    if shared:
        return shared
    if session.mode == "resolution":
        return _resolves_own_findings(case, stream, session)
    own = own_work(case, stream, session)
    if not own or _is_collapsed(stream, "execution", "validation"):
        return None
    if case.policy.fresh_context.validator == "person":
        return None if _has_rested(case, stream, session) else Conflict("person", own[0], "execution")
    return (
        None if session.opening.self_reason or session.contexts else Conflict("unsaid", own[0], "execution")
    )


def own_work(case: Case, stream: Stream, session: Session) -> list[str]:
    """The validators of this session who also built the change."""
    if session.mode != "validation" or session.opening.fan_in:
        return []
    builders = [
        person
        for other in stream.sessions
        # Opening the mode by mistake and leaving again builds nothing.
        if other.mode in ("execution", "resolution") and (other.handoff or other.opening.participants)
        if not other.opening.fan_in
        for person in other.people
    ]
    if case.policy.fresh_context.validator == "person":
        builders += [author for work in _received(stream, session) for author in work.sealed.authors]
        builders += case.authors.get(stream.name, ())
    return sorted(case.people(session.people) & case.people(builders))


def collapsed(stream: Stream) -> set[str]:
    return {
        each for override in stream.overrides for span in override.collapses for each in boundaries_of(span)
    }


def _shared_context(stream: Stream, session: Session) -> Conflict | None:
    for other in stream.sessions:
        shared = session.contexts & other.contexts
        is_later = stream.history.follows(other.opening.digest, session.opening.digest)
        if not shared or other is session or other.opening.fan_in or is_later:
            continue
        revalidates = (
            other.handoff
            and other.mode == "validation"
            and other.opening.receives != session.opening.receives
        )
        if (other.mode != session.mode or revalidates) and not _is_collapsed(
            stream, other.mode, session.mode
        ):
            return Conflict("context", min(shared), other.mode)
    return None


def _resolves_own_findings(case: Case, stream: Stream, session: Session) -> Conflict | None:
    if case.policy.fresh_context.validator != "person" or _is_collapsed(stream, "validation", "resolution"):
        return None
    finders = [
        person
        for other in stream.sessions
        if other.handoff and not other.opening.fan_in and _objected(stream, session, other.handoff)
        for person in other.people
    ]
    own = sorted(case.people(session.people) & case.people(finders))
    return (
        Conflict("person", own[0], "validation") if own and not _has_rested(case, stream, session) else None
    )


def _objected(stream: Stream, session: Session, handoff: Handoff) -> bool:
    """Whether the handoff holds fixes that the session received, itself or through a fan-in."""
    answering = {
        digest for each in _received(stream, session) for digest in (each.digest, *each.sealed.merges)
    }
    return handoff.digest in answering and isinstance(handoff, Findings) and handoff.objects


def _has_rested(case: Case, stream: Stream, session: Session) -> bool:
    rest, opened = case.policy.fresh_context.rest_needed, datetime.fromisoformat(session.opening.at)
    return rest is not None and all(
        opened - datetime.fromisoformat(handoff.sealed.at) >= rest for handoff in _received(stream, session)
    )


def _received(stream: Stream, session: Session) -> list[Handoff]:
    return [handoff for handoff in stream.handoffs if handoff.digest in session.opening.receives]


def _is_collapsed(stream: Stream, one: Mode, other: Mode) -> bool:
    first, last = sorted((one, other), key=ORDER.index)
    gone = collapsed(stream)
    if last == "validation" and first in ("execution", "validation") and "resolution:validation" in gone:
        return True
    return first != last and gone.issuperset(boundaries_of(f"{first}:{last}"))
