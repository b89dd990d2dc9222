"""A stream's deadline, its priority and what it waits for, as a fold over its schedule lines."""

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.ledger import Priority, Schedule
from sessionkit.discipline.stream import Stream

PRIORITIES: tuple[Priority, ...] = ("urgent", "high", "normal", "low")


@frozen
class Timing:
    deadline: str | None = None
    priority: Priority = "normal"
    waits_for: tuple[str, ...] = ()


def timing_of(stream: Stream) -> Timing:
    """Where two people rescheduled without seeing each other's line, the more demanding value holds."""
    lines = standing_schedules(stream)
    return Timing(
        min((line.deadline for line in lines if line.deadline), default=None),
        min((line.priority or "normal" for line in lines), key=PRIORITIES.index, default="normal"),
        tuple(dict.fromkeys(thing for line in lines for thing in line.waits_for)),
    )


def standing_schedules(stream: Stream) -> list[Schedule]:
    lines = stream.lines_of(Schedule)
    replaced = {name for line in lines for name in line.replaces}
    return [line for line in lines if line.id not in replaced]
