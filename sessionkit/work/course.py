"""Changing a stream's course: widening, refusing, going back, dropping and scheduling."""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import Timing, position, standing_schedules, timing_of
from sessionkit.discipline.ledger import Drop, Refusal, Reversion, Schedule, Widening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.work.changeset import Writing, Written
from sessionkit.work.sessions import going_stream
from sessionkit.work.workspace import Desk


def widen(desk: Desk, paths: tuple[str, ...], reason: str) -> Written:
    writing = Writing(desk, going_stream(desk))
    plan = position(writing.stream).plan
    if plan is None:
        raise SessionkitError(
            f"{writing.stream.name} has no plan in force, so every path is in its scope already."
        )
    writing.log(Widening(plan=plan.digest, paths=paths, reason=reason), desk.session)
    return writing.commit("Widen the scope")


def refuse(desk: Desk, questions: tuple[str, ...]) -> Written:
    """Returns what the caller's session received or, with none open, what the next mode would."""
    writing = Writing(desk, going_stream(desk))
    at, session = position(writing.stream), desk.session
    mode = session.mode if session else at.next
    received = at.opens(mode) if mode and not at.refusals else ()
    if not received or at.unmerged:
        step = next_step(desk.policy, writing.stream)
        raise SessionkitError(
            f"There is no one handoff to refuse: {writing.stream.name} {step.state}. {step.advice}",
            step.command,
        )
    writing.log(Refusal(after=at.tips, handoff=received[-1].digest, questions=questions), session)
    return writing.commit(f"Refuse the {received[-1].kind}")


def back(desk: Desk, mode: Mode, reason: str) -> Written:
    writing = Writing(desk, going_stream(desk))
    writing.log(Reversion(after=position(writing.stream).tips, to=mode, reason=reason), desk.session)
    return writing.commit(f"Go back to {desk.policy.word_for(mode)}")


def drop(desk: Desk, reason: str) -> Written:
    writing = Writing(desk, going_stream(desk))
    writing.log(Drop(after=position(writing.stream).tips, reason=reason), desk.session)
    return writing.commit("Drop")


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
