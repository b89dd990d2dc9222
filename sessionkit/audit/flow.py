"""This module measures how work moves through the modes: its waits, its handoffs and its rounds of review."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import product
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.audit.statistics import Spread
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.ledger import Note, Override, Refusal
from sessionkit.discipline.modes import MODES, ORDER, Mode
from sessionkit.discipline.stream import Session, Stream

Stage = Mode | Literal["landing"]  # What a stream can be waiting for.
_STAGES: tuple[Stage, ...] = (*ORDER, "landing")


class Interval(Struct, frozen=True):
    """Time that one stream spent waiting for a stage, or in a session of that stage."""

    stage: Stage
    seconds: float
    is_in_session: bool = False


class StageTimes(NamedTuple):
    """How long all streams waited for one stage, and how long its sessions took."""

    stage: Stage
    waiting: Spread
    in_session: Spread


class WaitingStream(NamedTuple):
    """An unlanded stream, and the stage that it needs next."""

    stream: Stream
    stage: Stage
    since: datetime


class Transition(Struct, frozen=True):
    """How often work passed from one mode to another, and how often the handoff fell short."""

    source: Mode | None  # None for the first session of a stream.
    target: Mode
    handoffs: int = 0
    refused: int = 0
    questions: int = 0
    consultations: int = 0


def intervals_in(stream: Stream) -> Iterator[Interval]:
    """Yield each wait from a handoff to the first session on it, and the length of each sealed session."""
    for session, handoffs in _first_pickups(stream):
        ready_at = max(parse_time(handoff.sealed.at) for handoff in handoffs)
        yield Interval(session.mode, seconds_between(ready_at, parse_time(session.opening.at)))
    for session in stream.sessions:
        if session.handoff and not session.opening.fan_in:
            seconds = seconds_between(parse_time(session.opening.at), parse_time(session.handoff.sealed.at))
            yield Interval(session.mode, seconds, is_in_session=True)


def times_by_stage(intervals: Iterable[Interval]) -> list[StageTimes]:
    """Return the times of each stage that has any, in the order of the stages."""
    waiting: defaultdict[Stage, list[float]] = defaultdict(list)
    in_session: defaultdict[Stage, list[float]] = defaultdict(list)
    for interval in intervals:
        by_stage = in_session if interval.is_in_session else waiting
        by_stage[interval.stage].append(interval.seconds)
    return [
        StageTimes(stage, Spread.of(waiting[stage]), Spread.of(in_session[stage]))
        for stage in _STAGES
        if waiting[stage] or in_session[stage]
    ]


def waiting_now(unlanded: Iterable[Stream]) -> list[WaitingStream]:
    """Return what each stream that is not dropped is waiting for, the longest wait first."""
    waits = [
        WaitingStream(stream, position(stream).next or "landing", time_of_last_step(stream))
        for stream in unlanded
        if not position(stream).drop
    ]
    return sorted(waits, key=lambda wait: wait.since)


def transitions_in(stream: Stream) -> Iterator[Transition]:
    """Yield a count for each pickup, refusal, question and consultation. `summed_by_modes` adds them up."""
    picked_up: set[str] = set()
    for session, handoffs in _first_pickups(stream):
        yield _transition(handoffs[0], session.mode, handoffs=len(handoffs))
        picked_up.update(handoff.digest for handoff in handoffs)
    for refusal in stream.lines_of(Refusal):
        yield _transition(
            stream.handoff(refusal.handoff),
            refusal.mode,
            handoffs=0 if refusal.handoff in picked_up else 1,
            refused=1,
            questions=len(refusal.questions),
        )
    for note in stream.lines_of(Note):
        if note.kind == "question":
            yield _transition(_handoff_being_read(stream, note), note.mode, questions=1)
        elif note.kind == "consultation":
            yield _transition(_handoff_being_read(stream, note), note.mode, consultations=1)


def summed_by_modes(transitions: Iterable[Transition]) -> list[Transition]:
    """Return one total for each pair of modes that occurs, in the order of the modes."""
    by_modes: defaultdict[tuple[Mode | None, Mode], list[Transition]] = defaultdict(list)
    for transition in transitions:
        by_modes[transition.source, transition.target].append(transition)
    sources: tuple[Mode | None, ...] = (None, *ORDER)
    return [
        Transition(
            source,
            target,
            handoffs=sum(part.handoffs for part in parts),
            refused=sum(part.refused for part in parts),
            questions=sum(part.questions for part in parts),
            consultations=sum(part.consultations for part in parts),
        )
        for source, target in product(sources, ORDER)
        if (parts := by_modes[source, target])
    ]


def counted_reviews(stream: Stream) -> list[Findings]:
    """Return the stream's reviews, but no fan-in, which repeats others, and none that was refused."""
    refused = {refusal.handoff for refusal in stream.lines_of(Refusal)}
    return [
        review
        for review in stream.handoffs_of(Findings)
        if not stream.session_of(review).opening.fan_in and review.digest not in refused
    ]


def rounds_of_validation(stream: Stream) -> int:
    """Return how often the stream was validated. Validators who look at the same claims are one round."""
    return len({review.sealed.receives for review in counted_reviews(stream)})


def time_of_last_step(stream: Stream) -> datetime:
    """Return the time of the stream's newest handoff, refusal or override, or else of its beginning."""
    times = [stream.header.at, *(handoff.sealed.at for handoff in stream.handoffs)]
    times += [line.at for line in stream.lines if isinstance(line, Refusal | Override)]
    return max(map(parse_time, times))


def parse_time(text: str) -> datetime:
    """Return a record's time in UTC. One with no zone is taken to be in UTC already."""
    parsed = datetime.fromisoformat(text)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def seconds_between(start: datetime, end: datetime) -> float:
    """Return the seconds from one time to the other. It is never negative, though clocks may disagree."""
    return max(0.0, (end - start).total_seconds())


def _first_pickups(stream: Stream) -> Iterator[tuple[Session, list[Handoff]]]:
    """Yield each session that was the first to open on some handoffs, with those handoffs."""
    picked_up: set[str] = set()
    for session in sorted(stream.sessions, key=lambda session: parse_time(session.opening.at)):
        new = [handoff for handoff in _received_by(stream, session) if handoff.digest not in picked_up]
        if new:
            picked_up.update(handoff.digest for handoff in new)
            yield session, new


def _received_by(stream: Stream, session: Session) -> list[Handoff]:
    if session.opening.fan_in:  # It joins handoffs of its own mode, so nothing changes hands.
        return []
    return [handoff for handoff in stream.handoffs if handoff.digest in session.opening.receives]


def _handoff_being_read(stream: Stream, note: Note) -> Handoff | None:
    """Return what the note's session received. For a note outside any, return the last handoff before it."""
    if session := stream.session(note.session):
        return next(iter(_received_by(stream, session)), None)
    noted_at = parse_time(note.at)
    earlier = [
        handoff for handoff in stream.handoffs_of(Handoff) if parse_time(handoff.sealed.at) <= noted_at
    ]
    return earlier[-1] if earlier else None


def _transition(handoff: Handoff | None, target: Mode | None, **counts: int) -> Transition:
    """Return the counts under the handoff's mode, and the `target` or else the mode that would receive it."""
    source = handoff.mode if handoff else None
    return Transition(source, target or _mode_that_receives(handoff), **counts)


def _mode_that_receives(handoff: Handoff | None) -> Mode:
    if handoff is None:
        return ORDER[0]
    if isinstance(handoff, Findings):
        is_pivot = any(finding.disposition == "pivot" for finding in handoff.findings)
        return "planning" if is_pivot else "resolution"
    return next((mode for mode, traits in MODES.items() if handoff.kind in traits.opens_on), ORDER[0])
