"""Logging a line that moves nothing: a note, a message, or a task that is done."""

from collections.abc import Sequence

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.scope import tasks_left
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.workspace import Workspace


def note(
    workspace: Workspace, text: str, kind: str = "note", why: str | None = None, corrects: str | None = None
) -> Note:
    """A line to log."""
    if corrects and all(line.id != corrects for line in workspace.stream.lines):
        raise SessionkitError(
            f"{workspace.stream.name} has no ledger line {corrects}. To see their ids:",
            Cure("sessionkit log"),
        )
    return Note(text=text, kind="correction" if corrects else kind, why=why, corrects=corrects)


def tell(workspace: Workspace, notes: Sequence[Note]) -> Written:
    """Commits them at once, outside any session, which is where the other side looks."""
    changeset = Changeset(workspace, workspace.stream)
    for each in notes:
        changeset.log(each)
    return changeset.commit(count(len(notes), notes[0].kind))


def tick(workspace: Workspace, numbers: Sequence[int]) -> Written:
    """The lines wait for the next handoff."""
    changeset = Changeset(workspace, workspace.stream)
    plan, left = position(changeset.stream).plan, tasks_left(changeset.stream)
    tasks = plan.tasks if plan else ()
    for number in dict.fromkeys(numbers):
        if not 0 < number <= len(tasks):
            raise SessionkitError(f"There is no task {number}: the plan has {count(len(tasks), 'task')}.")
        if number in left:
            changeset.log(Note(kind="task", text=left[number]), workspace.session)
    return changeset.keep_pending()


def log_line(workspace: Workspace, line: Line, session: Session | None = None) -> Line:
    """In the given session, or else in the caller's if there is one."""
    changeset = Changeset(workspace, workspace.stream)
    logged = changeset.log(line, session or workspace.session)
    changeset.keep_pending(changeset.check())
    return logged
