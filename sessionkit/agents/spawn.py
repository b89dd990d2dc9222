"""`start --run COMMAND`: a session in a new process, which gets the role's brief and nothing of ours."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable

from sessionkit.agents.identity import CONTEXT_VARIABLE, MODE_VARIABLE, spawned_context
from sessionkit.agents.instructions import commission
from sessionkit.agents.presence import Presence
from sessionkit.agents.sessions import OpenSession, cushion
from sessionkit.agents.tools import TOOLS
from sessionkit.checks.process import COULD_NOT_START, unwinding_on_signals
from sessionkit.discipline.advice import Advice, advice_for, state_before
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import questions_from
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.environment import TOKEN
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import one_line
from sessionkit.work.changeset import Written
from sessionkit.work.workspace import Workspace


def run_session(
    repo: Repository, command: str, open_session: Callable[[str], tuple[Written, str]], as_json: bool = False
) -> int:
    """0 when the process left a handoff, else 1. Raises SessionkitError when it could not start."""
    context = spawned_context()
    Presence(repo).watch(context, os.getpid())
    written, brief = open_session(context)
    assert written.session
    name, opened = written.stream.name, written.session
    ending = "was interrupted"
    try:
        with unwinding_on_signals():
            sys.stdout.flush()
            status = subprocess.run(
                command,
                shell=True,
                cwd=repo.root,
                env=environment_for(context, opened.mode),
                input=prompt_for(opened.mode, brief),
                stdout=2,  # Our own output is the report alone.
            ).returncode
        ending = f"exited with status {status}"
    finally:
        end_sessions(Workspace(repo, context, stream=name), context, ending)
    workspace = Workspace(repo, context, stream=name)
    last = sessions_of(workspace.stream, context)[-1]
    if status in COULD_NOT_START and last.handoff is None:
        raise SessionkitError(
            f"The command could not start, so its session was ended: {command}",
            Cure("sessionkit start --run", Phrase("a command that reads its prompt from stdin")),
        )
    stream, step = workspace.stream, next_step(workspace.policy, workspace.stream)
    advice = _advice_for_the_caller(workspace.policy, step, command)
    if as_json:
        print(json.dumps(_data(stream, last, status, step, advice)))
    else:
        print(_outcome(stream, last, ending))
        print(f"The stream {state_before(workspace.policy, step)}. {advice.text}\n  {advice.command}")
    return 0 if last.handoff else 1


def environment_for(context: str, mode: Mode) -> dict[str, str]:
    """The caller's conversation stays behind, as does a forge's token. Its account and settings go along."""
    tools = TOOLS.values()
    names = {TOKEN, *(name for tool in tools for name in (tool.id_variable, tool.marker_variable))}
    starts = tuple(name for tool in tools for name in tool.conversation_variables)
    env = {
        name: value for name, value in os.environ.items() if name not in names and not name.startswith(starts)
    }
    if not shutil.which("sessionkit"):
        env["PATH"] = os.pathsep.join((env.get("PATH", os.defpath), os.path.dirname(sys.executable)))
    return env | {CONTEXT_VARIABLE: context, MODE_VARIABLE: mode}


def prompt_for(mode: Mode, brief: str) -> bytes:
    return f"{commission(mode)}\n{brief}\n".encode(errors="replace")


def end_sessions(workspace: Workspace, context: str, ending: str) -> None:
    """Those that the process has left open."""
    for session in sessions_of(workspace.stream, context):
        if session.is_open:
            cushion(OpenSession(workspace, session), f"Its process {ending}, and left no handoff.")


def _advice_for_the_caller(policy: Policy, step: Step, command: str) -> Advice:
    """Return the advice for the step. If that is a plain session, the caller hands it on too."""
    if step.mode is None or step.kind == "fan-in" or step.lenses:
        return advice_for(policy, step)
    return Advice("To hand it on:", Cure("sessionkit start --run", command))


def sessions_of(stream: Stream, context: str) -> list[Session]:
    return [session for session in stream.sessions if context in session.contexts]


def _data(stream: Stream, session: Session, status: int, step: Step, advice: Advice) -> dict[str, object]:
    left = session.handoff
    return {
        "format": 1,
        "stream": stream.name,
        "session": session.id,
        "mode": session.mode,
        "exit_status": status,
        "handoff": left and {"kind": left.kind, "path": left.file, "summary": left.summary},
        "questions": questions_from(stream, session),
        "next": {"mode": step.mode, "command": str(advice.command)},
    }


def _outcome(stream: Stream, session: Session, ending: str) -> str:
    if left := session.handoff:
        outcome = f"The session left its {left.kind}: {one_line(left.summary)}\n  {left.file}"
    elif any(isinstance(line, Turn) for line in session.lines):
        outcome = "The session left no handoff, and changed the stream's course."
    elif asked := questions_from(stream, session):
        answer = Cure("sessionkit note --kind decision", Phrase("your answer"))
        outcome = f"The session stopped with a question: {one_line(' '.join(asked))}\n  {answer}"
    else:
        outcome = f"The session left no handoff: its command {ending}."
    return outcome
