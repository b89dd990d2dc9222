"""Carries out `start --run COMMAND`: it gives a session to that command, and reports what came of it."""

import json
import sys

from sessionkit.agents.launch import Launch, SessionOpener, wait_for
from sessionkit.checks.process import COULD_NOT_START, unwinding_on_signals
from sessionkit.discipline.advice import Advice, advice_for, state_before
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Turn
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.notes import questions_from
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import one_line

_STDERR = 2  # The command's output goes to this descriptor, so that ours is the report alone.


def run_session(repo: Repository, command: str, open_session: SessionOpener, as_json: bool = False) -> int:
    """Run the command in a new session and print a report. Return 0 if it left a handoff, and else 1.

    Raises SessionkitError if the command could not start.
    """
    launch = Launch()
    launch.open_session(repo, open_session)
    try:
        sys.stdout.flush()
        with unwinding_on_signals(), launch.running(command, _STDERR):
            wait_for([launch])
    finally:
        launch.end_sessions()

    workspace = launch.workspace()
    policy, stream = workspace.policy, workspace.stream
    session = launch.last_session_in(stream)
    if launch.status in COULD_NOT_START and session.handoff is None:
        raise SessionkitError(
            f"The command could not start, so its session was ended: {command}",
            Cure("sessionkit start --run", Phrase("a command that reads its prompt from stdin")),
        )
    step = next_step(policy, stream)
    advice = _advice_for_the_caller(policy, step, command)
    if as_json:
        print(json.dumps(_report_data(stream, session, launch.status, step, advice)))
    else:
        print(_outcome_text(stream, session, launch.ending))
        print(f"The stream {state_before(policy, step)}. {advice.text}\n  {advice.command}")
    return 0 if session.handoff else 1


def _advice_for_the_caller(policy: Policy, step: Step, command: str) -> Advice:
    """Return the advice for the step. If that is a plain session, the caller hands it on too."""
    if step.mode is None or step.kind == "fan-in" or step.lenses:
        return advice_for(policy, step)
    return Advice("To hand it on:", Cure("sessionkit start --run", command))


def _report_data(
    stream: Stream, session: Session, status: int | None, step: Step, advice: Advice
) -> dict[str, object]:
    handoff_data = None
    if handoff := session.handoff:
        handoff_data = {"kind": handoff.kind, "path": handoff.file, "summary": handoff.summary}
    return {
        "format": 1,
        "stream": stream.name,
        "session": session.id,
        "mode": session.mode,
        "exit_status": status,
        "handoff": handoff_data,
        "questions": questions_from(stream, session),
        "next": {"mode": step.mode, "command": str(advice.command)},
    }


def _outcome_text(stream: Stream, session: Session, ending: str) -> str:
    if handoff := session.handoff:
        return f"The session left its {handoff.kind}: {one_line(handoff.summary)}\n  {handoff.file}"
    if any(isinstance(line, Turn) for line in session.lines):
        return "The session left no handoff, and changed the stream's course."
    if questions := questions_from(stream, session):
        answering = Cure("sessionkit note --kind decision", Phrase("your answer"))
        return f"The session stopped with a question: {one_line(' '.join(questions))}\n  {answering}"
    return f"The session left no handoff: its command {ending}."
