"""This module decides whether a session was allowed to open, judged by the records that its author had.

    the stream was waiting for    the session opened in                   the rule that it breaks
    planning                      planning                                none
    validation                    execution, for newer claims             none
    exploration                   execution, with a skip and a reason     none, if the policy allows the skip
    exploration                   execution                               undeclared-skip
    execution                     validation                              missing-handoff
    execution                     planning, with no reversion             illegal-transition
    a fan-in                      the next mode                           missing-fan-in
    a refused plan's replacement  execution                               refused-handoff

The policy has no say here. `rules.moves` holds the declared skips against it.
"""

from typing import NamedTuple

from sessionkit.discipline.fold import Position, position_at
from sessionkit.discipline.modes import MODES, Mode, is_before, modes_between
from sessionkit.discipline.stream import Session, Stream, cached_on_record


class Misstep(NamedTuple):
    """A misstep names the rule that a session broke by opening, and any modes that it jumped over."""

    rule: str
    modes: tuple[Mode, ...] = ()


@cached_on_record
def missteps_in(stream: Stream) -> list[tuple[Session, Misstep]]:
    """Return each of the stream's sessions that should not have opened, with the reason."""
    return [(session, misstep) for session in stream.sessions if (misstep := _misstep_of(stream, session))]


def _misstep_of(stream: Stream, session: Session) -> Misstep | None:
    opening, mode = session.opening, session.mode
    before = position_at(stream, opening)
    if before.drop:
        return Misstep("illegal-transition")
    if opening.fan_in:
        return None
    if before.refusals and mode != before.next:
        return Misstep("refused-handoff")
    claims_again = _claims_again(before, mode)
    # Newer claims replace parallel ones, which then need no fan-in.
    if before.unmerged and not (claims_again and MODES[before.unmerged[0].mode].stage == MODES[mode].stage):
        return Misstep("missing-fan-in")

    validates_again = mode == "validation" and before.next is None
    if mode == before.next or claims_again or validates_again:
        names_its_handoffs = all(handoff.digest in opening.receives for handoff in before.received_by(mode))
        return None if names_its_handoffs else Misstep("missing-handoff")
    if mode == "resolution" or (mode == "validation" and before.next == "resolution"):
        return Misstep("missing-handoff")
    if before.next is None or is_before(mode, before.next):
        return Misstep("illegal-transition")
    if before.pivots or before.reversion:  # The work was sent back for the very mode that would be skipped.
        return Misstep("missing-handoff")
    return _misstep_in_skipping(stream, session, modes_between(before.next, mode))


def _claims_again(before: Position, mode: Mode) -> bool:
    """Return whether this opens execution for newer claims, which needs no reversion."""
    is_past_execution = before.next in (None, "validation", "resolution")
    return mode == "execution" and before.claims is not None and is_past_execution


def _misstep_in_skipping(stream: Stream, session: Session, skipped: tuple[Mode, ...]) -> Misstep | None:
    opening, follows = session.opening, stream.history.follows
    handed_off_before = {
        handoff.mode for handoff in stream.handoffs if follows(opening.digest, handoff.digest)
    }
    if "execution" in skipped or handed_off_before.intersection(skipped):
        return Misstep("missing-handoff", skipped)
    if opening.reason and set(skipped) <= set(opening.skips):
        return None
    # A mode that someone has begun is not being skipped: it has yet to hand off.
    is_begun = any(
        other.mode in skipped and other is not session and not follows(other.opening.digest, opening.digest)
        for other in stream.sessions
    )
    return Misstep("missing-handoff" if is_begun else "undeclared-skip", skipped)
