"""Does what is due when an agent's conversation starts or is compacted: it briefs the agent, and keeps notes.

A conversation belongs to the agent's tool, and may hold any number of sessionkit's sessions, or none.
"""

import contextlib

from sessionkit.agents import identity, memory
from sessionkit.agents.events import Event, Reply
from sessionkit.agents.lanes import remember_lanes
from sessionkit.agents.messages import last_commit_sentence, uncommitted_sentence
from sessionkit.agents.sessions import end_abandoned_sessions, open_session_of
from sessionkit.agents.unclaimed import remember_unclaimed_files
from sessionkit.brief.text import brief_text
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Note
from sessionkit.gate.branch import Branch
from sessionkit.git.repository import Repository
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request, start
from sessionkit.work.workspace import Workspace, locked


def begin_conversation(event: Event, clone: Clone) -> Reply:
    """Return the brief for a conversation that starts, having put its agent into a session if one is due."""
    notice = ""
    try:
        repo = Repository(clone.root)
        remember_lanes(event, clone, Branch(repo).policy.lanes)
        if event.cause != "compact":
            remember_unclaimed_files(event, repo)
        end_abandoned_sessions(repo)
        if not identity.is_origin_in_doubt(clone, event) and not open_session_of(event, clone):
            _reopen_mode_left_open(event, clone)
    except SessionkitError as error:  # The brief is worth having all the same.
        notice = f"sessionkit could not bind this agent to a session: {error.message} {error.fix or ''}"
    return Reply(brief=brief_for(event, clone), notice=notice.strip())


def brief_for(event: Event, clone: Clone) -> str:
    """Return the brief to give the event's caller. It is empty where the agent's prompt already holds it."""
    context = identity.likely_context_of_event(clone, event)
    is_spawned = identity.is_spawned(context)
    if is_spawned and event.cause == "startup":
        return ""
    workspace = Workspace(Repository(clone.root), context)
    brief = brief_text(workspace, is_orchestrator=not is_spawned and not event.subagent_id)
    return f"This repository uses sessionkit. Its brief:\n\n{brief}"


def log_checkpoint(event: Event, clone: Clone) -> None:
    """Note the state of the work in the caller's session, since the model gets no turn before compaction."""
    opened = open_session_of(event, clone)
    if opened is None:
        return
    workspace, session = opened
    repo = workspace.repo
    sentences = ("Before compaction.", uncommitted_sentence(repo), last_commit_sentence(repo))
    text = " ".join(sentence for sentence in sentences if sentence)
    last_line = session.lines[-1] if session.lines else None
    if not (isinstance(last_line, Note) and last_line.text == text):
        log_line(workspace, Note(kind="checkpoint", text=text), session)


def _reopen_mode_left_open(event: Event, clone: Clone) -> None:
    """Open the mode that this agent was in when it went away, if that still comes next."""
    context, store = identity.context_of_event(clone, event), KeyedFiles(clone, memory.LEFT_OPEN)
    left_open = store.get(context)
    if not left_open:
        return
    repo = Repository(clone.root)
    stream = Workspace(repo, context).current
    if stream is None or stream.name != left_open["stream"] or position(stream).next != left_open["mode"]:
        return
    store.remove(context)
    if any(session.is_open for session in stream.sessions):
        return
    # If that is refused, the brief says what comes next.
    with contextlib.suppress(Refused), locked(Workspace(repo, context, stream=stream.name)) as workspace:
        start(workspace, Request(mode=left_open["mode"], lens=left_open["lens"]))
