"""This module ends a session without a handoff: at its owner's wish, or because nobody closed it.

The ending of a session that nobody closed says what was in flight, for whoever resumes the work. The ledger
keeps that text in the field `cushion`.
"""

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import ANSWER_THIS, Ending, Line, Note
from sessionkit.discipline.notes import questions_from
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count
from sessionkit.git.history import count_commits
from sessionkit.git.work_tree import status_of
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.visits import Visit
from sessionkit.work.workspace import Workspace


def end(workspace: Workspace, next_step: str | None = None, session_id: str | None = None) -> Written:
    """End the named session, or else the caller's, and commit that. With none, commit the pending lines.

    `next_step` is for whoever resumes. Raises SessionkitError if the named session is not open.
    """
    stream = workspace.stream
    changeset = Changeset(workspace, stream)
    session = _open_session_called(stream, session_id) if session_id else workspace.session
    ending = Ending(next=next_step, head=workspace.head, branch=workspace.branch)
    if session is None:
        if next_step:
            changeset.log(ending)
        return changeset.commit("Record notes")
    if session not in workspace.actor.sessions_on(stream):
        why = f"Nobody closed this session, so {workspace.actor.email} did."
        ending = ending_of_abandoned(workspace, stream, session, why)
        ending = replace(ending, next=next_step or ending.next)
    changeset.log(ending, session)
    return changeset.commit(f"End {workspace.policy.word_for(session.mode)}")


def end_abandoned_session(workspace: Workspace, session: Session, why: str) -> Line:
    """End a session that nobody closed, and return the line that ends it. The line is left pending."""
    changeset = Changeset(workspace, workspace.stream)
    line = changeset.log(ending_of_abandoned(workspace, changeset.stream, session, why), session)
    changeset.keep_pending()
    return line


def ending_of_abandoned(workspace: Workspace, stream: Stream, session: Session, why: str) -> Ending:
    """Return the line that would end a session which nobody closed.

    It is in the name of the session's owner, since whoever notices the session has taken no part in it.
    """
    ending = Ending(by=session.opening.by, head=workspace.head, branch=workspace.branch)
    if questions := questions_from(stream, session):  # It stopped to ask, and did not break off.
        return replace(ending, next=f"{ANSWER_THIS} {' '.join(questions)}")
    return replace(ending, cushion=f"{why} {_in_flight(workspace, session)}")


def _open_session_called(stream: Stream, session_id: str) -> Session:
    session = stream.session(session_id)
    if session is None or not session.is_open:
        message = f"{stream.name} has no open session {session_id}. To see its sessions:"
        raise SessionkitError(message, Cure("sessionkit log"))
    return session


def _in_flight(workspace: Workspace, session: Session) -> str:
    """Return a sentence such as "In flight: execution, with 2 notes, 1 commit."."""
    repo = workspace.repo
    opened_at = repo.commit(session.opening.head) if session.opening.head else None
    is_checked_out = not isinstance(workspace, Visit)  # Else the uncommitted files are other work.
    numbers = {
        "note": sum(isinstance(line, Note) for line in session.lines),
        "commit": count_commits(repo, workspace.head, [opened_at]) if opened_at else 0,
        "uncommitted file": len(status_of(repo).uncommitted) if is_checked_out else 0,
    }
    things = ", ".join(count(number, noun) for noun, number in numbers.items() if number)
    mode = workspace.policy.word_for(session.mode)
    return f"In flight: {mode}, with {things}." if things else f"In flight: {mode}."
