"""The one view of a handoff, which the terminal, Markdown and HTML all render.

The view decides what a handoff shows, in which order and under which headings. Its text is plain: each
renderer escapes it in its own way. Whatever shows only a piece of a handoff, such as one finding or a plan's
scope, takes the words for that from here too.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sessionkit.discipline.handoffs import (
    AT_THAT_LINE,
    Choice,
    Claims,
    Finding,
    Findings,
    Handoff,
    Item,
    Lens,
    Plan,
    Synthesis,
    Work,
)

_EVERY_PATH = ("**",)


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


def scope_in_short(plan: Plan, *, with_paths: bool = True) -> list[str]:
    """Return a plan's scope as items of one list, each of which begins with "In:", "Out:" or "Paths:"."""
    items = [f"In: {text}" for text in plan.scope.included]
    items += [f"Out: {text}" for text in plan.scope.out]
    if with_paths:
        items.append(f"Paths: {', '.join(plan.scope.paths)}")
    return items


def finding_text(name: str, finding: Finding) -> str:
    """Return a finding in a few lines: what it is, where, and on what evidence."""
    about: list[str] = [finding.disposition]
    if finding.by:
        about.append(finding.by)
    if finding.lens:
        about.append(f"{finding.lens} lens")
    lines = [f"{name} ({', '.join(about)}): {finding.what}"]
    if place := _place_text(finding):
        lines.append(place)
    if finding.evidence != AT_THAT_LINE:
        lines.append(f"Evidence: {finding.evidence}")
    if finding.paths:
        lines.append(f"Paths: {', '.join(finding.paths)}")
    return "\n".join(lines)


def finding_in_short(name: str, finding: Finding) -> str:
    """Return a finding as one item of a list: what it is and where, without its evidence."""
    text = f"Finding {name} ({finding.disposition}): {finding.what}"
    place = _place_text(finding)
    return f"{text} At {place}" if place else text


def choice_text(choice: Choice) -> str:
    """Return what was decided or rejected, with the reason."""
    return with_reason(choice.what, choice.why)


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
        yield _part("Needs validation with these lenses", map(_lens_text, handoff.lenses))
    if isinstance(handoff, Claims):
        yield Part("Does", handoff.does)
        yield Part("Does not", handoff.does_not)
        yield Part("Is about", (handoff.scope,))
    if isinstance(handoff, Work):
        yield _part("Answers to findings", map(_answer_text, handoff.items))
        yield Part("Asks for a review by", handoff.reviewers)
    if isinstance(handoff, Findings):
        findings = [
            finding for finding in handoff.findings if with_objections or finding.disposition == "accept"
        ]
        yield Part("Examined", handoff.examined)
        yield Part("Manual checks confirmed", handoff.confirmed or ())
        yield _part("Found", (finding_text(finding.id, finding) for finding in findings))
        yield Part("Findings withdrawn", handoff.withdraws)


def _parts_of_every_kind(handoff: Handoff) -> Iterator[Part]:
    yield _part("Decided", map(choice_text, handoff.decided))
    yield _part("Rejected", map(choice_text, handoff.rejected))
    yield Part("Still tentative", handoff.tentative)
    yield Part("Context", handoff.context)
    yield _part("Answers to questions", (f"{answer.question}\n{answer.answer}" for answer in handoff.answers))


def _lens_text(lens: Lens) -> str:
    text = lens.name
    if lens.paths != _EVERY_PATH:
        text += f", for {', '.join(lens.paths)}"
    if lens.reviewers:
        text += f", by {' or '.join(lens.reviewers)}"
    if lens.approvals > 1:
        text += f", {lens.approvals} people"
    return text


def _place_text(finding: Finding) -> str:
    """Return a finding's PATH:LINE and the text of that line. It is empty for a finding at no line."""
    return " | ".join(text for text in (finding.at, finding.quote) if text)


def _answer_text(item: Item) -> str:
    if item.changed:
        return f"{item.finding} changed: {item.changed}"
    return f"{item.finding} not changed: {item.not_changed}"


def _part(heading: str, items: Iterable[str]) -> Part:
    return Part(heading, tuple(items))


def _without(part: Part, text: str) -> Part:
    return part._replace(items=tuple(item for item in part.items if item != text))
