"""What each role may see of a stream. A validator judges the work, and not anyone's account of it."""

from itertools import dropwhile

from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Ending, Line, Note, Receipt, Refusal, Reversion, Seal, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.stream import Session, Stream


def in_order(stream: Stream) -> list[tuple[str, Line]]:
    """Oldest first, each with a time to sort by. Links outrank clocks, which may disagree."""
    closed_at: dict[str, str] = {}
    timed: list[tuple[str, Line]] = []
    for session in stream.sessions:
        earlier = stream.history.up_to([session.opening.digest])
        time = max((at for step, at in closed_at.items() if step in earlier), default="")
        for line in session.lines:
            time = max(time, line.at)
            timed.append((time, line))
            if isinstance(line, Seal | Turn):
                closed_at[line.handoff if isinstance(line, Seal) else line.digest] = time
    sessions = {session.id for session in stream.sessions}
    timed += [(line.at, line) for line in stream.lines if line.session not in sessions]
    return sorted(timed, key=lambda pair: pair[0])


def visible_lines(stream: Stream, mode: Mode | None, session: Session | None) -> list[Line]:
    """Oldest first. `session` is the reader's own, if they have one open."""
    lines = [line for _, line in in_order(stream)]
    if mode != "validation":
        return lines
    own = {each.id for each in sitting(stream, mode, session)}
    screened = (line if line.session in own else _for_validator(line) for line in lines)
    return [line for line in screened if line]


def conversation(stream: Stream) -> list[Note]:
    """What the two sides have told each other since the newest claims, from the first question on."""
    claims = position(stream).claims
    if claims is None:
        return []
    said = [
        note
        for note in stream.lines_of(Note)
        if note.file and note.at >= claims.sealed.at
        if note.mode is None or (note.mode, note.kind) == ("validation", "question")
    ]
    sealing = claims.sealed.by, claims.sealed.at  # What was committed with the claims is the builder's own.
    return list(dropwhile(lambda note: note.kind != "question" or (note.by, note.at) == sealing, said))


def lines_in_hand(stream: Stream, mode: Mode | None, session: Session | None) -> list[Line]:
    """Those of the reader's sitting, and what was logged outside any session since the last handoff."""
    own = {each.id for each in sitting(stream, mode, session)}
    since = max((handoff.sealed.at for handoff in stream.handoffs), default="")
    return [
        line
        for _, line in in_order(stream)
        if line.session in own or (line.mode is None and mode != "validation" and line.at >= since)
    ]


def sitting(stream: Stream, mode: Mode | None, session: Session | None) -> list[Session]:
    """The reader's session, after those that it carries on: same mode, same round, nothing handed off."""
    taken_over = session.opening.takes_over if session else ()
    # A handoff in this mode, or in one that feeds it, ends the round that a session was part of.
    rounds = [
        handoff.digest
        for handoff in stream.handoffs
        if mode and mode != "validation" and handoff.mode == mode
    ]
    rounds += [handoff.digest for handoff in position(stream).opens(mode)] if mode else []
    earlier = [
        each
        for each in stream.sessions
        if each.mode == mode and not each.handoff and not (session and each.id == session.id)
        if not any(isinstance(line, Turn) for line in each.lines)
        if all(stream.history.follows(each.opening.digest, step) for step in rounds)
        # Validators who work side by side must not read each other's notes.
        if mode != "validation"
        or each.id in taken_over
        or (not each.is_open and each.opening.lens == (session.opening.lens if session else None))
    ]
    return [*earlier, session] if session else earlier


def _for_validator(line: Line) -> Line | None:
    if isinstance(line, Note):
        return None
    if isinstance(line, Ending):
        return replace(line, next=None, cushion=None)
    if isinstance(line, Receipt):
        return replace(line, commission=None)
    if isinstance(line, Reversion) and line.mode not in ("execution", "planning", "resolution"):
        return replace(line, reason="")
    if isinstance(line, Refusal) and line.mode != "validation":
        return replace(line, questions=())  # A resolver's questions would give the findings away.
    return line
