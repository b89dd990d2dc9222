"""How work moves through the modes: its waits, the handoffs that fall short, and what validation finds."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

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


class Transition(Struct, frozen=True, gc=False):
    source: Mode | None  # None for the first session of a stream.
    target: Mode
    handoffs: int = 0
    refused: int = 0
    questions: int = 0
    consultations: int = 0


class Gap(Struct, frozen=True, gc=False):
    """Time that one stream spent before a stage, or in it."""

    stage: Stage
    seconds: float
    is_in_session: bool = False


def gaps_in(stream: Stream) -> Iterator[Gap]:
    for session, received in receptions(stream):
        since = max(moment(each.sealed.at) for each in received)
        yield Gap(session.mode, _gap(since, session.opening.at))
    for session in stream.sessions:
        if session.handoff and not session.opening.fan_in:
            yield Gap(session.mode, _gap(moment(session.opening.at), session.handoff.sealed.at), True)


def waits(gaps: Iterable[Gap]) -> list[Wait]:
    seconds: dict[Stage, tuple[list[float], list[float]]] = {stage: ([], []) for stage in _STAGES}
    for gap in gaps:
        seconds[gap.stage][gap.is_in_session].append(gap.seconds)
    return [
        Wait(stage, *(Spread(tuple(sorted(each))) for each in both))
        for stage, both in seconds.items()
        if any(both)
    ]


def waiting_now(unlanded: Sequence[Stream]) -> list[Waiting]:
    """Longest first."""
    going = [stream for stream in unlanded if not position(stream).drop]
    found = [Waiting(stream, position(stream).next or "landing", last_step(stream)) for stream in going]
    return sorted(found, key=lambda each: each.since)


def transitions_in(stream: Stream) -> list[Transition]:
    found, seen = list[Transition](), set[str]()
    for session, received in receptions(stream):
        found.append(_after(received[0], session.mode, handoffs=len(received)))
        seen.update(each.digest for each in received)
    for line in stream.lines_of(Refusal):
        counts = {"handoffs": line.handoff not in seen, "refused": 1, "questions": len(line.questions)}
        found.append(_after(stream.handoff(line.handoff), line.mode, **counts))
    for note in stream.lines_of(Note):
        if note.kind in ("question", "consultation"):
            found.append(_after(_being_read(stream, note), note.mode, **{f"{note.kind}s": 1}))
    return found


def added_up(transitions: Iterable[Transition]) -> list[Transition]:
    """One for each pair of modes, in their order."""
    counts: dict[tuple[Mode | None, Mode], list[tuple[int, ...]]] = {}
    for each in transitions:
        counts.setdefault((each.source, each.target), []).append(astuple(each)[2:])
    return [
        Transition(source, target, *map(sum, zip(*counts[source, target], strict=True)))
        for source in (None, *ORDER)
        for target in ORDER
        if (source, target) in counts
    ]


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


def _after(handoff: Handoff | None, target: Mode | None, **counts: int) -> Transition:
    return Transition(handoff.mode if handoff else None, target or _receiver(handoff), **counts)


def _receiver(handoff: Handoff | None) -> Mode:
    if isinstance(handoff, Findings):
        return "planning" if any(each.disposition == "pivot" for each in handoff.findings) else "resolution"
    return next((mode for mode, row in MODES.items() if handoff and handoff.kind in row.opens_on), ORDER[0])


def _gap(start: datetime, end: str) -> float:
    return max(0.0, (moment(end) - start).total_seconds())  # Two people's clocks may disagree.
