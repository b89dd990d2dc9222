"""Words a handoff for a terminal, and the checks, tasks and messages that go with one."""

from sessionkit.brief.activity import day_of
from sessionkit.discipline.handoffs import Check, Handoff
from sessionkit.discipline.ledger import Note, Widening
from sessionkit.discipline.notes import tasks_left
from sessionkit.discipline.stream import Stream
from sessionkit.output.exchanges import Exchange, exchanges_in
from sessionkit.output.handoff_view import view_of
from sessionkit.output.terminal import indented, one_line, section
from sessionkit.store.format_2 import default_claims_scope
from sessionkit.work.workspace import Workspace

TASKS_LEFT = "Tasks left, each to tick off with `sessionkit done --task N`:"


def handoff_lines(
    handoff: Handoff, *, with_objections: bool = True, is_beside_the_diff: bool = False
) -> list[str]:
    """Return the lines that show a handoff: who it is from, its summary, and the parts of its view.

    Without `with_objections`, only accepted findings are listed. Beside a diff the date is left out, and so
    is a scope that only names the changed files.
    """
    heading = origin_of(handoff)
    if not is_beside_the_diff:
        heading += f", {day_of(handoff.sealed.at)}"
    lines = [one_line(heading), f"  {indented(handoff.summary, '  ')}"]
    names_of_the_files = default_claims_scope(edit.path for edit in handoff.sealed.changes)
    for part in view_of(handoff, with_objections=with_objections):
        items = [", ".join(part.items)] if part.holds_paths else list(part.items)
        if not (is_beside_the_diff and items == [names_of_the_files]):
            lines += section(f"{part.heading}:", items, "  ")
    return lines


def origin_of(handoff: Handoff) -> str:
    """Return words such as "The plan from ann@example.com"."""
    sealed = handoff.sealed
    return f"The {handoff.kind} {'as merged by' if sealed.merges else 'from'} {sealed.by}"


def own_exchanges(workspace: Workspace, stream: Stream) -> list[Exchange]:
    """Return the findings that the workspace's actor reported on the stream, with what became of them."""
    is_actor = workspace.actor.goes_by
    return [exchange for exchange in exchanges_in(stream) if is_actor(exchange.review.sealed.by)]


def widening_words(widening: Widening) -> str:
    """Return the paths that were added to a plan's scope, who added them, and why."""
    return f"{', '.join(widening.paths)} ({widening.by}): {widening.reason}"


def message_words(note: Note) -> str:
    """Return a message between author and reviewer, after who asks or says it."""
    return f"{note.by} {'asks' if note.kind == 'question' else 'says'}: {note.text}"


def check_words(check: Check) -> str:
    """Return a check of a contract: its name, its command or what to confirm, and the files that it pins."""
    how = check.run or f"the validator confirms it. {check.manual}"
    pins = f" (pins {', '.join(check.pins)})" if check.pins else ""
    return f"{check.name}: {how}{pins}"


def task_words(stream: Stream) -> list[str]:
    """Return the plan's tasks that are not ticked off yet, each after its number."""
    return [f"{number}. {task}" for number, task in tasks_left(stream).items()]


def tasks_data(stream: Stream) -> list[dict[str, object]]:
    """Return the tasks that are not ticked off yet, as `--format json` prints them."""
    return [{"number": number, "text": task} for number, task in tasks_left(stream).items()]
