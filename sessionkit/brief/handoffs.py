"""A handoff, for reading."""

from typing import NamedTuple

from sessionkit.brief.lessons import origin_of
from sessionkit.discipline.handoffs import (
    Check,
    Finding,
    Findings,
    Handoff,
    Item,
    Work,
)
from sessionkit.discipline.ledger import Note, Widening
from sessionkit.discipline.scope import tasks_left
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import finding_text, view_of
from sessionkit.output.terminal import indented, one_line, section
from sessionkit.store.format_2 import default_claims_scope
from sessionkit.work.workspace import Workspace

TASKS_LEFT = "Tasks left, each to tick off with `sessionkit done --task N`:"


def handoff_lines(
    handoff: Handoff, *, with_findings: bool = True, is_beside_the_diff: bool = False
) -> list[str]:
    """Without `with_findings`, only the accepted ones are listed."""
    lines = [
        one_line(origin_of(handoff) + ("" if is_beside_the_diff else f", {handoff.sealed.at[:10]}")),
        f"  {indented(handoff.summary, '  ')}",
    ]
    listed_files = default_claims_scope(edit.path for edit in handoff.sealed.changes)
    for part in view_of(handoff, with_objections=with_findings):
        items = [", ".join(part.items)] if part.holds_paths else list(part.items)
        if not (is_beside_the_diff and items == [listed_files]):
            lines += section(f"{part.heading}:", items, "  ")
    return lines


class Exchange(NamedTuple):
    """A finding, and what became of it."""

    review: Findings
    finding: Finding
    answer: tuple[Work, Item] | None
    is_withdrawn: bool

    @property
    def words(self) -> str:
        said = finding_text(self.finding.id, self.finding)
        if self.answer:
            work, item = self.answer
            how = f"changed it: {item.changed}" if item.changed else f"did not change it: {item.not_changed}"
            return f"{said}\n{work.sealed.by} {how}"
        return f"{said}\nWithdrawn." if self.is_withdrawn else said


def exchanges_in(stream: Stream) -> list[Exchange]:
    """Oldest first, and each finding once, however often it was carried along."""
    answers = {item.finding: (work, item) for work in stream.handoffs_of(Work) for item in work.items}
    withdrawn = {name for review in stream.handoffs_of(Findings) for name in review.withdraws}
    return [
        Exchange(review, finding, answers.get(name), name in withdrawn)
        for review in stream.handoffs_of(Findings)
        for finding in review.findings
        for name in [review.reference(finding)]
        if not finding.source
    ]


def own_exchanges(workspace: Workspace, stream: Stream) -> list[Exchange]:
    return [each for each in exchanges_in(stream) if workspace.actor.goes_by(each.review.sealed.by)]


def widening_words(line: Widening) -> str:
    return f"{', '.join(line.paths)} ({line.by}): {line.reason}"


def message_words(note: Note) -> str:
    return f"{note.by} {'asks' if note.kind == 'question' else 'says'}: {note.text}"


def check_words(check: Check) -> str:
    pins = f" (pins {', '.join(check.pins)})" if check.pins else ""
    return f"{check.name}: {check.run or f'the validator confirms it. {check.manual}'}{pins}"


def task_words(stream: Stream) -> list[str]:
    return [f"{number}. {task}" for number, task in tasks_left(stream).items()]


def tasks_data(stream: Stream) -> list[dict[str, object]]:
    return [{"number": number, "text": task} for number, task in tasks_left(stream).items()]
