"""Ledger lines that wait for the next command that commits."""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.stream import Session
from sessionkit.work.desk import Desk
from sessionkit.work.writing import Writing


def note(
    desk: Desk, text: str, kind: str = "note", why: str | None = None, corrects: str | None = None
) -> Line:
    if corrects and all(line.id != corrects for line in desk.stream.lines):
        raise SessionkitError(
            f"{desk.stream.name} has no ledger line {corrects}. To see their ids:", "sessionkit log"
        )
    return log_line(
        desk, Note(text=text, kind="correction" if corrects else kind, why=why, corrects=corrects)
    )


def log_line(desk: Desk, line: Line, session: Session | None = None) -> Line:
    """In the given session, or else in the caller's if there is one."""
    writing = Writing(desk, desk.stream)
    logged = writing.log(line, session or desk.session)
    writing.wait(writing.check())
    return logged
