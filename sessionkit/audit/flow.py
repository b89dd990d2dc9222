"""How work moves through the modes: its waits, the handoffs that fall short, and what validation finds."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.audit.statistics import Spread
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Disposition, Findings, Handoff
from sessionkit.discipline.ledger import Note, Override, Refusal
from sessionkit.discipline.modes import MODES, ORDER, Mode
from sessionkit.discipline.stream import Session, Stream

Stage = Mode | Literal["landing"]
_STAGES: tuple[Stage, ...] = (*ORDER, "landing")
DISPOSITIONS: tuple[Disposition, ...] = ("fix", "pivot", "accept")


class Wait(NamedTuple):
    stage: Stage
    waiting: Spread
    in_session: Spread


class Waiting(NamedTuple):
    """An unlanded stream, and what it needs next."""

    stream: Stream
    stage: Stage
    since: datetime


class Transition(Struct):
    source: Mode | None  # None for the first session of a stream.
    target: Mode
    handoffs: int = 0
    refused: int = 0
    questions: int = 0
    consultations: int = 0


class Waits:
    """Seconds by stage, gathered a stream at a time."""

    def __init__(self) -> None:
        self._waiting: dict[Stage, list[float]] = {stage: [] for stage in _STAGES}
        self._working: dict[Stage, list[float]] = {stage: [] for stage in _STAGES}

    def add(self, stream: Stream) -> None:
        for session, received in receptions(stream):
            since = max(moment(each.sealed.at) for each in received)
            self._waiting[session.mode].append(_gap(since, session.opening.at))
        for session in stream.sessions:
            if session.handoff and not session.opening.fan_in:
                self._working[session.mode].append(
                    _gap(moment(session.opening.at), session.handoff.sealed.at)
                )

    def with_landings(self, seconds: Iterable[float]) -> list[Wait]:
        waiting = self._waiting | {"landing": list(seconds)}
        return [
            Wait(stage, Spread(tuple(sorted(waiting[stage]))), Spread(tuple(sorted(self._working[stage]))))
            for stage in _STAGES
            if waiting[stage] or self._working[stage]
        ]


def waiting_now(unlanded: Sequence[Stream]) -> list[Waiting]:
    """Longest first."""
    going = [stream for stream in unlanded if not position(stream).drop]
    found = [Waiting(stream, position(stream).next or "landing", last_step(stream)) for stream in going]
    return sorted(found, key=lambda each: each.since)


class Transitions:
    """Gathered a stream at a time."""

    def __init__(self) -> None:
        self._found: dict[tuple[Mode | None, Mode], Transition] = {}

    def add(self, stream: Stream) -> None:
        seen: set[str] = set()
        for session, received in receptions(stream):
            self._after(received[0], session.mode).handoffs += len(received)
            seen.update(each.digest for each in received)
        for refusal in stream.lines_of(Refusal):
            transition = self._after(stream.handoff(refusal.handoff), refusal.mode)
            transition.handoffs += refusal.handoff not in seen
            transition.refused += 1
            transition.questions += len(refusal.questions)
        for note in stream.lines_of(Note):
            if note.kind in ("question", "consultation"):
                transition = self._after(_being_read(stream, note), note.mode)
                transition.questions += note.kind == "question"
                transition.consultations += note.kind == "consultation"

    def in_order(self) -> list[Transition]:
        order = (None, *ORDER)
        return sorted(
            self._found.values(), key=lambda each: (order.index(each.source), order.index(each.target))
        )

    def _after(self, handoff: Handoff | None, target: Mode | None = None) -> Transition:
        key = handoff.mode if handoff else None, target or _receiver(handoff)
        return self._found.setdefault(key, Transition(*key))


def reviews(stream: Stream) -> list[Findings]:
    """A fan-in only repeats them, and refused findings are written again."""
    refused = {line.handoff for line in stream.lines_of(Refusal)}
    return [
        review
        for review in stream.handoffs_of(Findings)
        if not stream.session_of(review).opening.fan_in and review.digest not in refused
    ]


def rounds(stream: Stream) -> int:
    """Validators who work side by side on the same claims are one round."""
    return len({review.sealed.receives for review in reviews(stream)})


def receptions(stream: Stream) -> Iterator[tuple[Session, list[Handoff]]]:
    """Each session that was the first to open on a handoff, with those handoffs."""
    seen: set[str] = set()
    for session in sorted(stream.sessions, key=lambda session: moment(session.opening.at)):
        if fresh := [each for each in _received(stream, session) if each.digest not in seen]:
            seen.update(each.digest for each in fresh)
            yield session, fresh


def last_step(stream: Stream) -> datetime:
    times = [stream.header.at, *(each.sealed.at for each in stream.handoffs)]
    times += [line.at for line in stream.lines if isinstance(line, Refusal | Override)]
    return max(map(moment, times))


def moment(text: str) -> datetime:
    found = datetime.fromisoformat(text)
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def _received(stream: Stream, session: Session) -> list[Handoff]:
    digests = () if session.opening.fan_in else session.opening.receives
    return [each for each in stream.handoffs if each.digest in digests]


def _being_read(stream: Stream, note: Note) -> Handoff | None:
    """What the note's session received. Someone who opened none had the newest handoff before them."""
    if session := stream.session(note.session):
        return next(iter(_received(stream, session)), None)
    earlier = [each for each in stream.handoffs_of(Handoff) if moment(each.sealed.at) <= moment(note.at)]
    return earlier[-1] if earlier else None


def _receiver(handoff: Handoff | None) -> Mode:
    if isinstance(handoff, Findings):
        return "planning" if any(each.disposition == "pivot" for each in handoff.findings) else "resolution"
    return next((mode for mode, row in MODES.items() if handoff and handoff.kind in row.opens_on), ORDER[0])


def _gap(start: datetime, end: str) -> float:
    return max(0.0, (moment(end) - start).total_seconds())  # Two people's clocks may disagree.
