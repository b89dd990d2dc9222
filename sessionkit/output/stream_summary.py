"""Writes one stream's section of the job summary: its diagram, plan, claims, reviews and contract."""

from collections.abc import Iterable

from sessionkit.discipline.advice import state_before
from sessionkit.discipline.commands import Result
from sessionkit.discipline.contracts import checks_of, red_before
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Check, Claims, Finding, Findings, Remediation
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.notes import users_decisions
from sessionkit.discipline.rules.commands import waived
from sessionkit.discipline.scope import widenings
from sessionkit.discipline.stream import Stream
from sessionkit.output.diagram import diagram
from sessionkit.output.exchanges import exchanges_in
from sessionkit.output.handoff_view import Part, choice_text, view_of
from sessionkit.output.markdown import blocks, bullets, code, fenced, path, table, text, titled


def stream_section(facts: Facts, stream: Stream) -> str:
    """Return the Markdown for a stream, whose records must be whole."""
    decisions = (text(choice_text(choice)) for choice in users_decisions(stream))
    return blocks(
        f"### {text(stream.header.title)}",
        f"{path(stream.name)} {text(_state(facts, stream))}.",
        fenced(diagram(facts.policy, stream), "mermaid"),
        titled("Asked for", text(stream.header.request or "")),
        titled("Plan", _plan(stream)),
        titled("Decided beforehand", bullets(decisions)),
        titled("Claims", _claims(stream)),
        titled("Validation", _validations(stream)),
        titled("Findings", _findings(stream)),
        titled("Contract", _contract(facts, stream)),
    )


def result_cell(result: Result) -> str:
    """Return how a command ended, for a table's cell."""
    if not result.is_green:
        return f"❌ {result.ending}"
    return "✅ passed" if result.is_from_earlier_run else f"✅ passed in {result.seconds:.1f} s"


def _state(facts: Facts, stream: Stream) -> str:
    stale = facts.stale_paths_of(stream) if stream in facts.landing else ()
    return state_before(facts.policy, next_step(facts.policy, stream, stale))


def _plan(stream: Stream) -> str:
    plan = position(stream).plan
    if plan is None:
        return ""
    added_patterns = tuple(pattern for widening in widenings(stream, plan) for pattern in widening.paths)
    parts = [*view_of(plan), Part("Widened to", added_patterns, holds_paths=True)]
    return blocks(text(plan.summary), _as_list(parts))


def _claims(stream: Stream) -> str:
    """Return the standing work. Remediation only adds to the claims before it, so those are shown too."""
    paragraphs = []
    for work in position(stream).works:
        history = stream.history.up_to([work.digest])
        if earlier := [claims for claims in stream.handoffs_of(Claims) if claims.digest in history]:
            claims = earlier[-1]
            paragraphs += [f"{text(claims.sealed.by)}: {text(claims.summary)}", _as_list(view_of(claims))]
        if isinstance(work, Remediation):
            paragraphs.append(f"Then {text(work.sealed.by)}: {text(work.summary)}")
    return blocks(*paragraphs)


def _validations(stream: Stream) -> str:
    standing = {review.digest for review in position(stream).reviews}
    rows = []
    for review in stream.handoffs_of(Findings):
        session = stream.session_of(review)
        if session.opening.fan_in:
            continue
        validators = ", ".join(session.people)
        if session.opening.lens:
            validators += f" ({session.opening.lens})"
        version = "the current claims" if review.digest in standing else "an earlier version"
        rows.append((text(validators), version, "<br>".join(map(text, review.examined))))
    return table(("By", "Of", "Examined"), rows)


def _findings(stream: Stream) -> str:
    standing = position(stream)
    still_open = {finding.reference for finding in (*standing.fixes, *standing.pivots)}
    rows = [
        (
            f"{text(exchange.finding.id)} {text(exchange.finding.what)}",
            _evidence(exchange.finding),
            text(exchange.finder),
            exchange.finding.disposition,
            "**open**" if exchange.reference in still_open else text(exchange.outcome),
        )
        for exchange in exchanges_in(stream)
    ]
    return table(("Finding", "Evidence", "By", "Disposition", "Answer"), rows)


def _evidence(finding: Finding) -> str:
    return path(finding.at) if finding.at and finding.evidence == AT_THAT_LINE else text(finding.evidence)


def _contract(facts: Facts, stream: Stream) -> str:
    rows = []
    for check in checks_of(stream):
        if check.run:
            done_when, before = code(check.run), "red" if check.run in red_before(stream) else "green"
        else:
            done_when, before = text(check.manual or ""), ""
        rows.append((text(check.name), done_when, before, _result_of(facts, stream, check)))
    return table(("Check", "Done when", "Before the work", "Result"), rows)


def _result_of(facts: Facts, stream: Stream, check: Check) -> str:
    if check.name in waived(stream):
        return "⚠️ waived"
    if check.manual:
        reviews = position(stream).reviews
        people = [review.sealed.by for review in reviews if check.name in (review.confirmed or ())]
        return f"✅ confirmed by {text(', '.join(people))}" if people else "for the validator to confirm"
    for result in facts.results:
        if (result.command.stream, result.command.name) == (stream.name, check.name):
            return result_cell(result)
    return "not run"


def _as_list(parts: Iterable[Part]) -> str:
    """Return the parts of a handoff as a list, with a list inside it for a part that has several items."""
    points = []
    for part in parts:
        items = [", ".join(map(path, part.items))] if part.holds_paths else list(map(text, part.items))
        if len(items) > 1:
            points.append(f"{part.heading}:" + "".join(f"\n  - {item}" for item in items))
        elif part.items:
            points.append(f"{part.heading}: {items[0]}")
    return bullets(points)
