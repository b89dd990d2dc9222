"""Which mode may open where a stream stands."""

from typing import NamedTuple

from sessionkit.discipline.fold import position_at
from sessionkit.discipline.modes import MODES, Mode, is_before, modes_between
from sessionkit.discipline.stream import Session, Stream


class Misstep(NamedTuple):
    """`modes` are the ones that the rule is about: skipped, or lacking a handoff."""

    rule: str
    modes: tuple[Mode, ...] = ()


def misstep(stream: Stream, session: Session) -> Misstep | None:
    """The law that the session broke by opening, judged by what it could see."""
    opening, mode = session.opening, session.mode
    at = position_at(stream, opening)
    if at.drop:
        return Misstep("illegal-transition")
    if opening.fan_in:
        return None
    reopens = mode == "execution" and at.claims and at.next in (None, "validation", "resolution")
    if at.refusals and mode != at.next:
        return Misstep("refused-handoff")
    if at.unmerged and not (reopens and MODES[at.unmerged[0].mode].stage == MODES[mode].stage):
        return Misstep("missing-fan-in")
    if mode == at.next or reopens or (mode == "validation" and at.next is None):
        named = all(handoff.digest in opening.receives for handoff in at.opens(mode))
        return None if named else Misstep("missing-handoff")
    if mode == "resolution" or (mode == "validation" and at.next == "resolution"):
        return Misstep("missing-handoff")
    if at.next is None or is_before(mode, at.next):
        return Misstep("illegal-transition")
    if at.pivots or at.reversion:  # The work was sent back for that very mode.
        return Misstep("missing-handoff")
    return _skip(stream, session, modes_between(at.next, mode))


def _skip(stream: Stream, session: Session, skipped: tuple[Mode, ...]) -> Misstep | None:
    opening = session.opening
    held = {
        handoff.mode for handoff in stream.handoffs if stream.history.follows(opening.digest, handoff.digest)
    }
    if "execution" in skipped or held.intersection(skipped):
        return Misstep("missing-handoff", skipped)
    if opening.reason and set(skipped) <= set(opening.skips):
        return None
    begun = any(other.mode in skipped for other in stream.sessions if _is_earlier(stream, other, session))
    return Misstep("missing-handoff" if begun else "undeclared-skip", skipped)


def _is_earlier(stream: Stream, other: Session, session: Session) -> bool:
    return other is not session and not stream.history.follows(other.opening.digest, session.opening.digest)
