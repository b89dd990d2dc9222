"""This module logs ledger lines that leave a stream where it stands: notes, messages and finished tasks."""

from collections.abc import Sequence

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.notes import tasks_left
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.workspace import Workspace


def new_note(
    workspace: Workspace, text: str, kind: str = "note", why: str | None = None, corrects: str | None = None
) -> Note:
    """Return a note, without logging it. Raises SessionkitError if it `corrects` a line that is not there."""
    if corrects and not any(line.id == corrects for line in workspace.stream.lines):
        message = f"{workspace.stream.name} has no ledger line {corrects}. To see their ids:"
        raise SessionkitError(message, Cure("sessionkit log"))
    return Note(text=text, kind="correction" if corrects else kind, why=why, corrects=corrects)


def log_line(workspace: Workspace, line: Line, session: Session | None = None) -> Line:
    """Log a pending line in the given session, or else in the caller's if there is one.

    Return the line with its id. Raises Refused if it breaks a rule, as by holding a secret.
    """
    changeset = Changeset(workspace, workspace.stream)
    logged = changeset.log(line, session or workspace.session)
    changeset.keep_pending(changeset.check())
    return logged


def commit_notes(workspace: Workspace, notes: Sequence[Note]) -> Written:
    """Commit notes at once and outside any session, which is where the other side of a review looks."""
    changeset = Changeset(workspace, workspace.stream)
    for note in notes:
        changeset.log(note)
    return changeset.commit(count(len(notes), notes[0].kind))


def tick_off_tasks(workspace: Workspace, numbers: Sequence[int]) -> Written:
    """Log, as pending lines, that the plan's tasks with these numbers are done. They count from 1.

    Raises SessionkitError for a number that the plan lacks.
    """
    changeset = Changeset(workspace, workspace.stream)
    plan, unfinished = position(changeset.stream).plan, tasks_left(changeset.stream)
    total = len(plan.tasks) if plan else 0
    for number in dict.fromkeys(numbers):
        if not 1 <= number <= total:
            raise SessionkitError(f"There is no task {number}: the plan has {count(total, 'task')}.")
        if number in unfinished:
            changeset.log(Note(kind="task", text=unfinished[number]), workspace.session)
    return changeset.keep_pending()
