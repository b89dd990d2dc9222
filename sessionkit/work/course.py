"""Changing a stream's course: widening, refusing, going back, dropping and scheduling."""

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import Timing, position, standing_schedules, timing_of
from sessionkit.discipline.ledger import Drop, Refusal, Reversion, Schedule, Widening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.stream import Stream
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.sessions import going_stream
from sessionkit.work.workspace import Workspace


def widen(workspace: Workspace, paths: tuple[str, ...], reason: str) -> Written:
    changeset = Changeset(workspace, going_stream(workspace))
    plan = position(changeset.stream).plan
    if plan is None:
        raise SessionkitError(
            f"{changeset.stream.name} has no plan in force, so every path is in its scope already."
        )
    if _only_validates(workspace, changeset.stream):
        fix = Cure("sessionkit finding", Phrase("what must change"), "--evidence", Phrase("how you know"))
        advice = "To let a fix reach another file, name it in a finding:"
        message = "A validator judges the work against its scope, and may not widen that."
        raise Refused([Problem("read-only-mode", message, fix.plus("--path", paths[0]), advice)])
    changeset.log(Widening(plan=plan.digest, paths=paths, reason=reason), workspace.session)
    return changeset.commit("Widen the scope")


def refuse(workspace: Workspace, questions: tuple[str, ...]) -> Written:
    """Returns what the caller's session received or, with none open, what the next mode would."""
    changeset = Changeset(workspace, going_stream(workspace))
    at, session = position(changeset.stream), workspace.session
    mode = session.mode if session else at.next
    received = at.opens(mode) if mode and not at.refusals else ()
    if not received or at.unmerged:
        raise workspace.not_now(changeset.stream, "There is no one handoff to refuse")
    changeset.log(Refusal(after=at.tips, handoff=received[-1].digest, questions=questions), session)
    return changeset.commit(f"Refuse the {received[-1].kind}")


def back(workspace: Workspace, mode: Mode, reason: str) -> Written:
    changeset = Changeset(workspace, going_stream(workspace))
    changeset.log(Reversion(after=position(changeset.stream).tips, to=mode, reason=reason), workspace.session)
    return changeset.commit(f"Go back to {workspace.policy.word_for(mode)}")


def drop(workspace: Workspace, reason: str) -> Written:
    changeset = Changeset(workspace, going_stream(workspace))
    changeset.log(Drop(after=position(changeset.stream).tips, reason=reason), workspace.session)
    return changeset.commit("Drop")


def schedule(workspace: Workspace, timing: Timing) -> Written:
    """Committed at once, since it is for the whole team's board. An unchanged schedule writes nothing."""
    stream = going_stream(workspace)
    if timing == timing_of(stream):
        return Written(stream, None, (), ())
    changeset = Changeset(workspace, stream)
    changeset.log(
        Schedule(
            deadline=timing.deadline,
            priority=None if timing.priority == "normal" else timing.priority,
            waits_for=timing.waits_for,
            replaces=tuple(line.id for line in standing_schedules(stream)),
        )
    )
    return changeset.commit("Schedule")


def _only_validates(workspace: Workspace, stream: Stream) -> bool:
    """With no session: someone who had no hand in the claimed work, and has added nothing to it."""
    if workspace.session:
        return workspace.session.mode == "validation"
    actor = workspace.actor
    has_a_hand = any(
        actor.context in each.contexts if actor.context else any(map(actor.goes_by, each.people))
        for each in stream.sessions
        if each.mode != "validation"
    )
    is_claimed = position(stream).claims and position(stream).next in ("validation", "resolution", None)
    return bool(is_claimed) and not has_a_hand and not workspace.coverage_of(stream).loose
