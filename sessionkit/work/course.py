"""This module changes the current stream's course: `widen`, `refuse`, `back`, `drop` and `schedule`.

Each function commits one ledger line and returns what was written. It raises Refused if the rules forbid it.
"""

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Drop, Refusal, Reversion, Schedule, Widening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.schedules import Timing, standing_schedules, timing_of
from sessionkit.discipline.stream import Session, Stream
from sessionkit.work.actor import Actor
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.streams import stream_to_continue
from sessionkit.work.workspace import Workspace


def widen(workspace: Workspace, paths: tuple[str, ...], reason: str) -> Written:
    """Add paths to the scope of the plan in force. A validator may not."""
    stream = stream_to_continue(workspace)
    plan = position(stream).plan
    if plan is None:
        raise SessionkitError(f"{stream.name} has no plan in force, so every path is in its scope already.")
    if _is_caller_a_validator(workspace, stream):
        fix = Cure("sessionkit finding", Phrase("what must change"), "--evidence", Phrase("how you know"))
        advice = "To let a fix reach another file, name it in a finding:"
        message = "A validator judges the work against its scope, and may not widen that."
        raise Refused([Problem("read-only-mode", message, fix.plus("--path", paths[0]), advice)])
    changeset = Changeset(workspace, stream)
    changeset.log(Widening(plan=plan.digest, paths=paths, reason=reason), workspace.session)
    return changeset.commit("Widen the scope")


def refuse(workspace: Workspace, questions: tuple[str, ...]) -> Written:
    """Send a handoff back to its author, with the questions that its replacement must answer.

    It is the one that the caller's session received or, with none open, the one that the next mode would.
    """
    stream = stream_to_continue(workspace)
    standing, session = position(stream), workspace.session
    mode = session.mode if session else standing.next
    received = standing.received_by(mode) if mode else ()
    if not received or standing.refusals or standing.unmerged:
        raise workspace.not_now(stream, "There is no one handoff to refuse")
    handoff = received[-1]
    changeset = Changeset(workspace, stream)
    changeset.log(Refusal(after=standing.tips, handoff=handoff.digest, questions=questions), session)
    return changeset.commit(f"Refuse the {handoff.kind}")


def back(workspace: Workspace, mode: Mode, reason: str) -> Written:
    """Send the stream back to an earlier mode."""
    changeset = Changeset(workspace, stream_to_continue(workspace))
    changeset.log(Reversion(after=position(changeset.stream).tips, to=mode, reason=reason), workspace.session)
    return changeset.commit(f"Go back to {workspace.policy.word_for(mode)}")


def drop(workspace: Workspace, reason: str) -> Written:
    """Abandon the stream."""
    changeset = Changeset(workspace, stream_to_continue(workspace))
    changeset.log(Drop(after=position(changeset.stream).tips, reason=reason), workspace.session)
    return changeset.commit("Drop")


def schedule(workspace: Workspace, timing: Timing) -> Written:
    """Replace the stream's deadline, priority and what it waits for. If none changes, write nothing."""
    stream = stream_to_continue(workspace)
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
    return changeset.commit("Schedule")  # At once, since it is for the whole team's board.


def _is_caller_a_validator(workspace: Workspace, stream: Stream) -> bool:
    """Return whether the caller's session is a validation.

    With no session, a validator is whoever took no part in the claimed work and has added nothing to it.
    """
    if workspace.session:
        return workspace.session.mode == "validation"
    standing = position(stream)
    if not standing.claims or standing.next not in ("validation", "resolution", None):
        return False
    working_sessions = [session for session in stream.sessions if session.mode != "validation"]
    if any(_took_part(workspace.actor, session) for session in working_sessions):
        return False
    return not workspace.coverage_of(stream).loose


def _took_part(actor: Actor, session: Session) -> bool:
    if actor.context:
        return actor.context in session.contexts
    return any(map(actor.goes_by, session.people))
