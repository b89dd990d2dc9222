"""Changing a stream's deadline, its priority and what it waits for."""

from sessionkit.discipline.ledger import Schedule
from sessionkit.discipline.schedules import Timing, standing_schedules, timing_of
from sessionkit.work.desk import Desk
from sessionkit.work.opening import going_stream
from sessionkit.work.writing import Writing, Written


def schedule(desk: Desk, timing: Timing) -> Written:
    """Committed at once, since it is for the whole team's board. An unchanged schedule writes nothing."""
    stream = going_stream(desk)
    if timing == timing_of(stream):
        return Written(stream, None, (), ())
    writing = Writing(desk, stream)
    writing.log(
        Schedule(
            deadline=timing.deadline,
            priority=None if timing.priority == "normal" else timing.priority,
            waits_for=timing.waits_for,
            replaces=tuple(line.id for line in standing_schedules(stream)),
        )
    )
    return writing.commit("Schedule")
