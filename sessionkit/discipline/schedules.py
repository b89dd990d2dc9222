"""This module works out a stream's deadline, priority and what it waits for, from its schedule lines."""

from msgspec import Struct

from sessionkit.discipline.ledger import Priority, Schedule
from sessionkit.discipline.stream import Stream

PRIORITIES: tuple[Priority, ...] = ("urgent", "high", "normal", "low")  # The most demanding is first.


class Timing(Struct, frozen=True):
    """A timing says when a stream is due, how urgent it is, and what it waits for."""

    deadline: str | None = None
    priority: Priority = "normal"
    waits_for: tuple[str, ...] = ()


def timing_of(stream: Stream) -> Timing:
    """Return the timing that the stream's schedule lines give it.

    Where two people rescheduled without seeing each other's line, the more demanding value holds.
    """
    lines = standing_schedules(stream)
    return Timing(
        deadline=min((line.deadline for line in lines if line.deadline), default=None),
        priority=min((line.priority or "normal" for line in lines), key=PRIORITIES.index, default="normal"),
        waits_for=tuple(dict.fromkeys(awaited for line in lines for awaited in line.waits_for)),
    )


def standing_schedules(stream: Stream) -> list[Schedule]:
    """Return the stream's schedule lines that no other has replaced."""
    lines = stream.lines_of(Schedule)
    replaced = {line_id for line in lines for line_id in line.replaces}
    return [line for line in lines if line.id not in replaced]
