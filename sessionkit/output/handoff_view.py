"""The one view of a handoff, which the terminal, Markdown and HTML all render.

The view decides what a handoff shows, in which order and under which headings. Its text is plain: each
renderer escapes it in its own way.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sessionkit.discipline.handoffs import (
    AT_THAT_LINE,
    Claims,
    Finding,
    Findings,
    Handoff,
    Item,
    Plan,
    Synthesis,
    Work,
)


class Part(NamedTuple):
    """One heading of a handoff, with what stands under it. An item may have several lines."""

    heading: str
    items: tuple[str, ...]
    holds_paths: bool = False  # Then the items are paths or patterns, and are best shown on one line.


def view_of(handoff: Handoff, *, with_objections: bool = True) -> list[Part]:
    """Return the parts of a handoff that come after its summary, without those that are empty.

    An item that only repeats the summary is left out, as is usual in a handoff of one line. Without
    `with_objections`, so are the findings that ask for a fix or a new plan.
    """
    parts = [*_parts_of_its_kind(handoff, with_objections), *_parts_of_every_kind(handoff)]
    shown = [_without(part, handoff.summary) for part in parts]
    return [part for part in shown if part.items]


def finding_text(name: str, finding: Finding) -> str:
    """Return a finding in a few lines: what it is, where, and on what evidence."""
    about = [finding.disposition, *filter(None, [finding.by])]
    if finding.lens:
        about.append(f"{finding.lens} lens")
    lines = [f"{name} ({', '.join(about)}): {finding.what}"]
    if place := place_text(finding):
        lines.append(place)
    if finding.evidence != AT_THAT_LINE:
        lines.append(f"Evidence: {finding.evidence}")
    if finding.paths:
        lines.append(f"Paths: {', '.join(finding.paths)}")
    return "\n".join(lines)


def place_text(finding: Finding) -> str:
    """Return a finding's PATH:LINE and the text of that line. It is empty for a finding at no line."""
    return " | ".join(filter(None, (finding.at, finding.quote)))


def with_reason(text: str, why: str | None) -> str:
    """Return the text, followed by its reason in brackets if it has one."""
    return f"{text.rstrip('.')} ({why.rstrip('.')})." if why else text


def _parts_of_its_kind(handoff: Handoff, with_objections: bool) -> Iterator[Part]:
    if isinstance(handoff, Synthesis):
        yield Part("Possibilities", handoff.possibilities)
        yield Part("Tensions", handoff.tensions)
        yield Part("Unknowns", handoff.unknowns)
        yield Part("Ways to see the problem", handoff.frames)
    if isinstance(handoff, Plan):
        yield Part("In scope", handoff.scope.included)
        yield Part("Out of scope", handoff.scope.out)
        yield Part("Paths", handoff.scope.paths, holds_paths=True)
        yield _part("Tasks", (f"{number}. {task}" for number, task in enumerate(handoff.tasks, 1)))
        yield Part("Assumes", handoff.assumptions)
        yield Part("No longer holds if", handoff.invalid_if)
        yield Part("Deferred", handoff.deferred)
        yield _part("Needs validation with these lenses", (lens.name for lens in handoff.lenses))
    if isinstance(handoff, Claims):
        yield Part("Does", handoff.does)
        yield Part("Does not", handoff.does_not)
        yield Part("Is about", (handoff.scope,))
    if isinstance(handoff, Work):
        yield _part("Answers to findings", map(_answer_text, handoff.items))
    if isinstance(handoff, Findings):
        findings = [found for found in handoff.findings if with_objections or found.disposition == "accept"]
        yield Part("Examined", handoff.examined)
        yield _part("Found", (finding_text(finding.id, finding) for finding in findings))


def _parts_of_every_kind(handoff: Handoff) -> Iterator[Part]:
    yield _part("Decided", (with_reason(choice.what, choice.why) for choice in handoff.decided))
    yield _part("Rejected", (with_reason(choice.what, choice.why) for choice in handoff.rejected))
    yield Part("Still tentative", handoff.tentative)
    yield Part("Context", handoff.context)
    yield _part("Answers to questions", (f"{answer.question}\n{answer.answer}" for answer in handoff.answers))


def _answer_text(item: Item) -> str:
    if item.changed:
        return f"{item.finding} changed: {item.changed}"
    return f"{item.finding} not changed: {item.not_changed}"


def _part(heading: str, items: Iterable[str]) -> Part:
    return Part(heading, tuple(items))


def _without(part: Part, text: str) -> Part:
    return part._replace(items=tuple(item for item in part.items if item != text))
