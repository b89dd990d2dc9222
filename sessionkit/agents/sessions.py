"""An agent's session: finding it, and following the start, compaction and end of its conversation."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.agents import identity
from sessionkit.agents.events import Event, Reply
from sessionkit.agents.identity import context_of
from sessionkit.agents.presence import Presence
from sessionkit.agents.reports import last_commit_said, unclaimed_files, uncommitted_said
from sessionkit.agents.tool_calls import remember_lanes
from sessionkit.brief.text import brief_text
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Joining, Note
from sessionkit.discipline.stream import Session
from sessionkit.gate.branch import Branch
from sessionkit.git.repository import Repository
from sessionkit.local.agents import Shelf
from sessionkit.local.clone import Clone
from sessionkit.local.sessions import local_sessions
from sessionkit.work import endings
from sessionkit.work.actor import sessions_here
from sessionkit.work.changeset import Changeset
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request, start
from sessionkit.work.workspace import Workspace, locked


class OpenSession(NamedTuple):
    workspace: Workspace
    session: Session


def open_sessions(repo: Repository, context: str | None) -> Iterator[OpenSession]:
    """Every session that was opened in this work tree, is still open, and is on this branch's streams."""
    whole = Workspace(repo, context)
    for stream in whole.streams if local_sessions(repo) else ():
        for session in sessions_here(repo, stream):
            workspace = copy.copy(whole)  # With all that it has already read from git.
            workspace.named = stream.name
            yield OpenSession(workspace, session)


def open_session_of(event: Event, clone: Clone, *, or_parents: bool = False) -> OpenSession | None:
    """The caller's own. A main agent that has none joins the one that its user opened."""
    context = identity.context(clone, event)
    sessions = list(open_sessions(Repository(clone.root), context))
    holders = [context, *([context_of(clone, event.session)] if or_parents else [])]
    held = next(
        (opened for holder in holders for opened in sessions if holder in opened.session.contexts), None
    )
    return held or (None if event.subagent_id else next(filter(_join, sessions), None))


def session_just_left(event: Event, clone: Clone) -> OpenSession | None:
    """The session in which the caller sealed claims that nobody has validated yet."""
    workspace = Workspace(Repository(clone.root), identity.context(clone, event))
    for stream in filter(is_whole, workspace.streams):
        at = position(stream)
        for session in map(stream.session_of, at.works if at.next == "validation" else ()):
            if workspace.actor.context in session.contexts:
                workspace.named = stream.name
                return OpenSession(workspace, session)
    return None


def begin(event: Event, clone: Clone) -> Reply:
    notice = ""
    try:
        repo = Repository(clone.root)
        remember_lanes(event, clone, Branch(repo).policy.lanes)
        if event.cause != "compact":
            Shelf(clone, "unclaimed").put(event.session, {"at_start": unclaimed_files(Workspace(repo, None))})
        cushion_the_absent(repo)
        if not identity.is_in_doubt(clone, event) and not open_session_of(event, clone):
            _resume(event, clone)
    except SessionkitError as error:  # The brief is worth having all the same.
        notice = (
            f"sessionkit could not bind this agent to a session: {error.message} {error.fix or ''}".strip()
        )
    return Reply(brief=brief(event, clone), notice=notice)


def brief(event: Event, clone: Clone) -> str:
    context = identity.likely_context(clone, event)
    if identity.is_spawned(context) and event.cause == "startup":
        return ""  # It is in the prompt.
    workspace = Workspace(Repository(clone.root), context)
    text = brief_text(workspace, is_orchestrator=not identity.is_spawned(context) and not event.subagent_id)
    return f"This repository uses sessionkit. Its brief:\n\n{text}"


def bank(event: Event, clone: Clone) -> None:
    """The model gets no turn before compaction, so the hook writes down what it can see."""
    if opened := open_session_of(event, clone):
        repo = opened.workspace.repo
        text = " ".join(filter(None, ("Before compaction.", uncommitted_said(repo), last_commit_said(repo))))
        if not any(isinstance(line, Note) and line.text == text for line in opened.session.lines[-1:]):
            log_line(opened.workspace, Note(kind="checkpoint", text=text), opened.session)


def cushion_the_absent(clone: Clone) -> None:
    """End each session here whose agents have all gone."""
    presence = Presence(clone)
    for opened in open_sessions(Repository(clone.root), None):
        absences = [presence.absence(context) for context in sorted(opened.session.contexts)]
        if absences and all(absences):
            cushion(opened, str(absences[0]))


def cushion(opened: OpenSession, why: str) -> None:
    workspace, session = opened
    endings.cushion(workspace, session, f"{why} {uncommitted_said(workspace.repo)}".strip())
    left = {"stream": workspace.stream.name, "mode": session.mode, "lens": session.opening.lens}
    for context in session.contexts:
        Shelf(workspace.repo, "cushioned").put(context, left)


def _join(opened: OpenSession) -> bool:
    workspace, session = opened
    if session.contexts or not any(map(workspace.actor.goes_by, session.people)):
        return False
    changeset = Changeset(workspace, workspace.stream)
    changeset.log(Joining(), session)
    try:
        changeset.check()
    except Refused:  # Joining would spoil the session, as when this context built what it validates.
        return False
    changeset.keep_pending()
    return True


def _resume(event: Event, clone: Clone) -> None:
    """A conversation that comes back takes up the mode that its leaving ended, if that still comes next."""
    context, cushioned = identity.context(clone, event), Shelf(clone, "cushioned")
    left = cushioned.get(context)
    if not left:
        return
    repo = Repository(clone.root)
    stream = Workspace(repo, context).current
    if stream is None or (stream.name, position(stream).next) != (left["stream"], left["mode"]):
        return
    cushioned.remove(context)
    if not any(session.is_open for session in stream.sessions):
        try:
            with locked(Workspace(repo, context, stream=stream.name)) as workspace:
                start(workspace, Request(mode=left["mode"], lens=left["lens"]))
        except Refused:
            return  # The brief says what comes next.
