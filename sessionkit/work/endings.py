"""Ending a session without a handoff."""

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import ANSWER_THIS, Ending, Line, Note
from sessionkit.discipline.scope import questions_from
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count
from sessionkit.git.history import count_commits
from sessionkit.git.work_tree import status_of
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.workspace import Workspace


def end(workspace: Workspace, next: str | None = None, session: str | None = None) -> Written:
    """Ends the caller's session, or the named one. With none, it commits the lines that are waiting."""
    changeset = Changeset(workspace, workspace.stream)
    ended = workspace.stream.session(session) if session else workspace.session
    if session and (ended is None or not ended.is_open):
        raise SessionkitError(
            f"{workspace.stream.name} has no open session {session}. To see its sessions:",
            Cure("sessionkit log"),
        )
    if ended is None:
        if next:
            changeset.log(Ending(next=next, head=workspace.head, branch=workspace.branch))
        return changeset.commit("Record notes")
    if ended in workspace.actor.sessions_on(workspace.stream):
        changeset.log(Ending(next=next, head=workspace.head, branch=workspace.branch), ended)
    else:
        line = cushion_for(
            workspace, changeset.stream, ended, f"Nobody closed this session, so {workspace.actor.email} did."
        )
        changeset.log(replace(line, next=next or line.next), ended)
    return changeset.commit(f"End {workspace.policy.word_for(ended.mode)}")


def cushion(workspace: Workspace, session: Session, why: str) -> Line:
    """End a session that nobody closed, with a *cushion*: a line that says what was in flight. It waits."""
    changeset = Changeset(workspace, workspace.stream)
    line = changeset.log(cushion_for(workspace, changeset.stream, session, why), session)
    changeset.keep_pending()
    return line


def cushion_for(workspace: Workspace, stream: Stream, session: Session, why: str) -> Ending:
    """In the session's own name: whoever notices it has not taken part in it."""
    asked = questions_from(stream, session)
    if asked:  # It did not break off.
        step = f"{ANSWER_THIS} {' '.join(asked)}"
        return Ending(by=session.opening.by, next=step, head=workspace.head, branch=workspace.branch)
    return Ending(
        by=session.opening.by,
        cushion=f"{why} {_in_flight(workspace, session)}",
        head=workspace.head,
        branch=workspace.branch,
    )


def _in_flight(workspace: Workspace, session: Session) -> str:
    notes = sum(isinstance(line, Note) for line in session.lines)
    opened_at = session.opening.head and workspace.repo.commit(session.opening.head)
    commits = count_commits(workspace.repo, workspace.head, [opened_at]) if opened_at else 0
    files = len(status_of(workspace.repo).uncommitted)
    counts = {"note": notes, "commit": commits, "uncommitted file": files}
    parts = [count(number, noun) for noun, number in counts.items() if number]
    return (
        f"In flight: {workspace.policy.word_for(session.mode)}{', with ' if parts else ''}{', '.join(parts)}."
    )
