"""Finds the session that an agent is in, and ends the sessions that agents have left open."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.agents import memory
from sessionkit.agents.events import Event
from sessionkit.agents.identity import context_of_caller, context_of_event
from sessionkit.agents.messages import uncommitted_sentence
from sessionkit.agents.presence import Presence
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Joining
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.repository import Repository
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone
from sessionkit.local.sessions import local_sessions
from sessionkit.work import endings
from sessionkit.work.actor import sessions_here
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace


class FoundSession(NamedTuple):
    """A session, with a workspace whose current stream is the session's."""

    workspace: Workspace
    session: Session


def open_sessions(repo: Repository, context: str | None) -> Iterator[FoundSession]:
    """Yield every session on this branch's streams that was opened in this work tree and is still open.

    The sessions may be anyone's. `context` is only the one that acts in their workspaces.
    """
    if not local_sessions(repo):
        return
    branch_workspace = Workspace(repo, context)
    for stream in branch_workspace.streams:
        for session in sessions_here(repo, stream):
            workspace = copy.copy(branch_workspace)  # With all that it has already read from git.
            workspace.named = stream.name
            yield FoundSession(workspace, session)


def open_session_of(event: Event, clone: Clone, *, or_its_parents: bool = False) -> FoundSession | None:
    """Return the caller's open session, or None. With `or_its_parents`, the main agent's will do too.

    A main agent that has none joins a session that its user opened, if it may. That adds a ledger line.
    """
    context = context_of_event(clone, event)
    candidates = list(open_sessions(Repository(clone.root), context))
    holders = [context]
    if or_its_parents:
        holders.append(context_of_caller(clone, event.conversation))
    for holder in holders:
        for candidate in candidates:
            if holder in candidate.session.contexts:
                return candidate
    if event.subagent_id:
        return None
    for candidate in candidates:
        if _try_to_join(candidate):
            return candidate
    return None


def session_just_claimed(event: Event, clone: Clone) -> FoundSession | None:
    """Return the session in which the caller sealed claims that wait for a validator, or None."""
    workspace = Workspace(Repository(clone.root), context_of_event(clone, event))
    for stream in workspace.streams:
        if not is_whole(stream) or position(stream).next != "validation":
            continue
        for claims in position(stream).works:
            session = stream.session_of(claims)
            if workspace.actor.context in session.contexts:
                workspace.named = stream.name
                return FoundSession(workspace, session)
    return None


def sessions_of(stream: Stream, context: str) -> list[Session]:
    """Return the stream's sessions that the context has taken part in, oldest first."""
    return [session for session in stream.sessions if context in session.contexts]


def end_abandoned_sessions(clone: Clone) -> None:
    """End each open session of this work tree whose agents have all gone."""
    presence = Presence(clone)
    for workspace, session in open_sessions(Repository(clone.root), None):
        reasons = [presence.why_gone(context) for context in sorted(session.contexts)]
        if reasons and all(reasons):
            end_session_left_open(workspace, session, why=str(reasons[0]))


def end_session_left_open(workspace: Workspace, session: Session, *, why: str) -> None:
    """End the session with a line that says why, and what is uncommitted.

    Its mode is remembered, so that its agent can take that up again if it comes back.
    """
    endings.end_abandoned_session(workspace, session, f"{why} {uncommitted_sentence(workspace.repo)}".strip())
    left_open = {"stream": workspace.stream.name, "mode": session.mode, "lens": session.opening.lens}
    for context in session.contexts:
        KeyedFiles(workspace.repo, memory.LEFT_OPEN).put(context, left_open)


def _try_to_join(candidate: FoundSession) -> bool:
    """Join a session that the agent's user opened and that has no agent yet. Return whether that was done."""
    workspace, session = candidate
    is_the_users = any(workspace.actor.goes_by(email) for email in session.people)
    if session.contexts or not is_the_users:
        return False
    changeset = Changeset(workspace, workspace.stream)
    changeset.log(Joining(), session)
    try:
        changeset.check()
    except Refused:  # Joining would spoil the session, as when this context built what it validates.
        return False
    changeset.keep_pending()
    return True
