"""Ending a session without a handoff."""

from dataclasses import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Ending, Line, Note
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.store.status import status_of
from sessionkit.work.desk import Desk
from sessionkit.work.writing import Writing, Written


def end(desk: Desk, next: str | None = None, session: str | None = None) -> Written:
    """Ends the caller's session, or the named one. With none, it commits the lines that are waiting."""
    writing = Writing(desk, desk.stream)
    ended = desk.stream.session(session) if session else desk.session
    if session and (ended is None or not ended.is_open):
        raise SessionkitError(
            f"{desk.stream.name} has no open session {session}. To see its sessions:", "sessionkit log"
        )
    if ended is None:
        if next:
            writing.log(Ending(next=next, head=desk.head, branch=desk.branch))
        return writing.commit("Record notes")
    if ended in desk.sessions_on(desk.stream):
        writing.log(Ending(next=next, head=desk.head, branch=desk.branch), ended)
    else:
        writing.log(
            replace(cushion_for(desk, ended, f"Nobody closed this session, so {desk.me} did."), next=next),
            ended,
        )
    return writing.commit(f"End {desk.policy.word_for(ended.mode)}")


def cushion(desk: Desk, session: Session, why: str) -> Line:
    """End a session that nobody closed, with a *cushion*: a line that says what was in flight. It waits."""
    writing = Writing(desk, desk.stream)
    line = writing.log(cushion_for(desk, session, why), session)
    writing.wait()
    return line


def cushion_for(desk: Desk, session: Session, why: str) -> Ending:
    """In the session's own name: whoever notices it has not taken part in it."""
    return Ending(
        by=session.opening.by,
        cushion=f"{why} {_in_flight(desk, session)}",
        head=desk.head,
        branch=desk.branch,
    )


def _in_flight(desk: Desk, session: Session) -> str:
    notes = sum(isinstance(line, Note) for line in session.lines)
    commits = (
        desk.repo.ask("rev-list", "--count", desk.head, f"^{session.opening.head}")
        if session.opening.head
        else None
    )
    files = len(status_of(desk.repo).uncommitted)
    counts = {"note": notes, "commit": int(commits or 0), "uncommitted file": files}
    parts = [count(number, noun) for noun, number in counts.items() if number]
    return f"In flight: {desk.policy.word_for(session.mode)}{', with ' if parts else ''}{', '.join(parts)}."
