"""A handoff, for reading."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.brief.lessons import origin_of, with_reason
from sessionkit.discipline.handoffs import (
    AT_THAT_LINE,
    Check,
    Claims,
    Finding,
    Findings,
    Handoff,
    Item,
    Plan,
    Synthesis,
    Work,
)
from sessionkit.discipline.ledger import Note, Widening
from sessionkit.discipline.scope import tasks_left
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import indented, one_line, section
from sessionkit.store.format_2 import scope_of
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
    # A one-line handoff repeats its summary in a list, and names its files for a scope.
    said = [handoff.summary, *[scope_of(each.path for each in handoff.sealed.changes)] * is_beside_the_diff]
    for heading, items in parts_of(handoff, with_findings=with_findings):
        lines += section(f"{heading}:", [item for item in items if item not in said], "  ")
    return lines


def parts_of(handoff: Handoff, *, with_findings: bool = True) -> Iterator[tuple[str, list[str]]]:
    if isinstance(handoff, Synthesis):
        yield "Possibilities", list(handoff.possibilities)
        yield "Tensions", list(handoff.tensions)
        yield "Unknowns", list(handoff.unknowns)
        yield "Ways to see the problem", list(handoff.frames)
    if isinstance(handoff, Plan):
        yield "In scope", list(handoff.scope.included)
        yield "Out of scope", list(handoff.scope.out)
        yield "Paths", [", ".join(handoff.scope.paths)]
        yield "Tasks", [f"{number}. {task}" for number, task in enumerate(handoff.tasks, 1)]
        yield "Assumes", list(handoff.assumptions)
        yield "No longer holds if", list(handoff.invalid_if)
        yield "Deferred", list(handoff.deferred)
        yield "Needs validation with these lenses", [lens.name for lens in handoff.lenses]
    if isinstance(handoff, Claims):
        yield "Does", list(handoff.does)
        yield "Does not", list(handoff.does_not)
        yield "Is about", [handoff.scope]
    if isinstance(handoff, Work):
        answers = [
            f"{item.finding} changed: {item.changed}"
            if item.changed
            else f"{item.finding} not changed: {item.not_changed}"
            for item in handoff.items
        ]
        yield "Answers to findings", answers
    if isinstance(handoff, Findings):
        yield "Examined", list(handoff.examined)
        listed = [each for each in handoff.findings if with_findings or each.disposition == "accept"]
        yield "Found", [finding_words(each.id, each) for each in listed]
    yield "Decided", [with_reason(each.what, each.why) for each in handoff.decided]
    yield "Rejected", [with_reason(each.what, each.why) for each in handoff.rejected]
    yield "Still tentative", list(handoff.tentative)
    yield "Context", list(handoff.context)
    yield "Answers to questions", [f"{each.question}\n{each.answer}" for each in handoff.answers]


def finding_words(name: str, finding: Finding) -> str:
    about = ", ".join(
        filter(None, (finding.disposition, finding.by, finding.lens and f"{finding.lens} lens"))
    )
    lines = [f"{name} ({about}): {finding.what}", place_words(finding)]
    lines += [f"Evidence: {finding.evidence}"] if finding.evidence != AT_THAT_LINE else []
    lines += [f"Paths: {', '.join(finding.paths)}"] if finding.paths else []
    return "\n".join(filter(None, lines))


def place_words(finding: Finding) -> str:
    """Its line, as an editor can jump to it. Empty where it has none."""
    return " | ".join(filter(None, (finding.at, finding.quote)))


class Exchange(NamedTuple):
    """A finding, and what became of it."""

    review: Findings
    finding: Finding
    answer: tuple[Work, Item] | None
    is_withdrawn: bool

    @property
    def words(self) -> str:
        said = finding_words(self.finding.id, self.finding)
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
