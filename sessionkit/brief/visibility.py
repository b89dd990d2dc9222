"""Decides which of a stream's ledger lines each role may see, and in what order.

A validator judges the work, and not anyone's account of it. So they get no other session's notes, and no
other line's text that would give those notes or earlier findings away.
"""

from itertools import dropwhile
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Ending, Line, Note, Receipt, Refusal, Reversion, Seal, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.stream import Session, Stream


class TimedLine(NamedTuple):
    """A ledger line with a time to sort it by, which is later than its own if its clock was behind."""

    time: str
    line: Line


def in_order(stream: Stream) -> list[TimedLine]:
    """Return all of the stream's lines, oldest first.

    Links outrank clocks, which may disagree. If claims were sealed at 10:00, and a validation that received
    them says that it opened at 09:55, then its opening counts as made at 10:00.
    """
    time_of_record: dict[str, str] = {}  # By the digest of a handoff or a turn.
    timed: list[TimedLine] = []
    for session in stream.sessions:
        earlier = stream.history.up_to([session.opening.digest])
        time = max((made_at for digest, made_at in time_of_record.items() if digest in earlier), default="")
        for line in session.lines:
            time = max(time, line.at)
            timed.append(TimedLine(time, line))
            if isinstance(line, Seal):
                time_of_record[line.handoff] = time
            elif isinstance(line, Turn):
                time_of_record[line.digest] = time
    session_ids = {session.id for session in stream.sessions}
    timed += [TimedLine(line.at, line) for line in stream.lines if line.session not in session_ids]
    return sorted(timed, key=lambda timed_line: timed_line.time)


def visible_lines(stream: Stream, mode: Mode | None, session: Session | None) -> list[Line]:
    """Return the lines that a reader in this mode may see, oldest first.

    `session` is the reader's own, if they have one open.
    """
    lines = [line for _, line in in_order(stream)]
    if mode != "validation":
        return lines
    own_ids = _sessions_carried_on(stream, mode, session)
    screened = (line if line.session in own_ids else _for_validator(line) for line in lines)
    return [line for line in screened if line]


def conversation(stream: Stream) -> list[Note]:
    """Return what author and reviewers have told each other since the newest claims, from the first question.

    It is empty if nobody has asked anything.
    """
    claims = position(stream).claims
    if claims is None:
        return []
    sealed = claims.sealed

    def is_a_message(note: Note) -> bool:
        is_for_others = note.mode is None or (note.mode == "validation" and note.kind == "question")
        return is_for_others and bool(note.file) and note.at >= sealed.at

    def precedes_the_conversation(note: Note) -> bool:
        came_with_the_claims = note.by == sealed.by and note.at == sealed.at
        return note.kind != "question" or came_with_the_claims

    return list(dropwhile(precedes_the_conversation, filter(is_a_message, stream.lines_of(Note))))


def lines_to_carry_on(stream: Stream, mode: Mode | None, session: Session | None) -> list[Line]:
    """Return the lines of the unfinished work that the reader carries on, oldest first.

    Those are the lines of their own session and of the ones that it continues. Unless they validate, what was
    logged outside any session since the last handoff counts too.
    """
    own_ids = _sessions_carried_on(stream, mode, session)
    last_handoff_at = max((handoff.sealed.at for handoff in stream.handoffs), default="")
    return [
        line
        for _, line in in_order(stream)
        if line.session in own_ids
        or (mode != "validation" and line.mode is None and line.at >= last_handoff_at)
    ]


def _sessions_carried_on(stream: Stream, mode: Mode | None, session: Session | None) -> set[str]:
    """Return the ids of the reader's session, and of this round's unfinished sessions in the same mode."""
    ids = {session.id} if session else set()
    if mode is None:
        return ids
    # A round begins with the handoffs that the mode receives, or with the mode's own last handoff.
    beginnings = [handoff.digest for handoff in position(stream).received_by(mode)]
    if mode != "validation":
        beginnings += [handoff.digest for handoff in stream.handoffs if handoff.mode == mode]
    for other in stream.sessions:
        if other.mode != mode or other.handoff or any(isinstance(line, Turn) for line in other.lines):
            continue
        is_in_this_round = all(stream.history.follows(other.opening.digest, digest) for digest in beginnings)
        if is_in_this_round and (mode != "validation" or _is_the_same_validation(other, session)):
            ids.add(other.id)
    return ids


def _is_the_same_validation(earlier: Session, session: Session | None) -> bool:
    """Return whether the reader continues that session. Validators side by side must not share notes."""
    if session and earlier.id in session.opening.takes_over:
        return True
    lens = session.opening.lens if session else None
    return not earlier.is_open and earlier.opening.lens == lens


def _for_validator(line: Line) -> Line | None:
    """Return another session's line without what a validator must not read, or None if that is all of it."""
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
