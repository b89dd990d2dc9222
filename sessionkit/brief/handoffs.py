"""A handoff, for reading."""

from collections.abc import Iterator

from sessionkit.brief.lessons import origin_of, with_reason
from sessionkit.discipline.handoffs import Check, Claims, Finding, Findings, Handoff, Plan, Synthesis, Work
from sessionkit.output.terminal import indented, one_line, section


def handoff_lines(handoff: Handoff, *, with_findings: bool = True) -> list[str]:
    """Without `with_findings`, only the accepted ones are listed."""
    lines = [
        one_line(f"{origin_of(handoff)}, {handoff.sealed.at[:10]}"),
        f"  {indented(handoff.summary, '  ')}",
    ]
    for heading, items in parts_of(handoff, with_findings=with_findings):
        # A one-line handoff repeats its summary in a list.
        lines += section(f"{heading}:", [item for item in items if item != handoff.summary], "  ")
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
    paths = f"\nPaths: {', '.join(finding.paths)}" if finding.paths else ""
    about = ", ".join(
        filter(None, (finding.disposition, finding.by, finding.lens and f"{finding.lens} lens"))
    )
    return f"{name} ({about}): {finding.what}\nEvidence: {finding.evidence}{paths}"


def check_words(check: Check) -> str:
    pins = f" (pins {', '.join(check.pins)})" if check.pins else ""
    return f"{check.name}: {check.run or f'the validator confirms it. {check.manual}'}{pins}"
