"""What a reviewer needs to know of one stream, as Markdown."""

from collections.abc import Iterable, Sequence

from sessionkit.discipline.case import Case
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Claims, Finding, Findings, Remediation, Work
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.results import Result
from sessionkit.discipline.rules.commands import waived
from sessionkit.discipline.scope import checks_of, widenings
from sessionkit.discipline.stream import Stream
from sessionkit.views.markdown import blocks, bullets, code, fenced, path, table, text, titled
from sessionkit.views.summary_diagram import diagram


def stream_section(case: Case, stream: Stream) -> str:
    """Only for a stream whose records are whole."""
    return blocks(
        f"### {text(stream.header.title)}",
        f"{path(stream.name)} {text(_state(case, stream))}.",
        fenced(diagram(case.policy, stream), "mermaid"),
        titled("Plan", _plan(stream)),
        titled("Claims", _claims(stream)),
        titled("Validation", _validations(stream)),
        titled("Findings", _findings(stream)),
        titled("Contract", _contract(case, stream)),
    )


def outcome(result: Result) -> str:
    return f"✅ passed in {result.seconds:.1f} s" if result.is_green else f"❌ {result.ending}"


def _state(case: Case, stream: Stream) -> str:
    state = next_step(case.policy, stream).state
    is_stale = case.loose_of(stream) or any(name == stream.name for name, _ in case.coverage.left_out)
    if position(stream).is_finished and is_stale:
        return f"{state}, but the change is no longer the one that it claimed"
    return state


def _plan(stream: Stream) -> str:
    plan = position(stream).plan
    if plan is None:
        return ""
    widened = [each for line in widenings(stream, plan) for each in line.paths]
    return blocks(
        text(plan.summary),
        _facts(
            ("In scope", map(text, plan.scope.included)),
            ("Out of scope", map(text, plan.scope.out)),
            ("Paths", [", ".join(map(path, plan.scope.paths))]),
            ("Widened to", [", ".join(map(path, widened))]),
            ("Assumes", map(text, plan.assumptions)),
            ("Invalid if", map(text, plan.invalid_if)),
            ("Deferred", map(text, plan.deferred)),
        ),
    )


def _claims(stream: Stream) -> str:
    parts = []
    for work in position(stream).works:
        # Remediation only adds to the claims before it.
        claims = [
            each for each in stream.handoffs_of(Claims) if each.digest in stream.history.up_to([work.digest])
        ]
        for each in claims[-1:]:
            facts = _facts(
                ("Does", (text(line) for line in each.does if line != each.summary)),
                ("Does not", map(text, each.does_not)),
                ("About", [text(each.scope)]),
            )
            parts += [f"{text(each.sealed.by)}: {text(each.summary)}", facts]
        if isinstance(work, Remediation):
            parts.append(f"Then {text(work.sealed.by)}: {text(work.summary)}")
    return blocks(*parts)


def _validations(stream: Stream) -> str:
    standing = {review.digest for review in position(stream).reviews}
    rows = []
    for review in stream.handoffs_of(Findings):
        session = stream.session_of(review)
        if not session.opening.fan_in:
            lens = f" ({session.opening.lens})" if session.opening.lens else ""
            rows.append(
                (
                    text(", ".join(session.people) + lens),
                    "the current claims" if review.digest in standing else "an earlier version",
                    "<br>".join(map(text, review.examined)),
                )
            )
    return table(("By", "Of", "Examined"), rows)


def _findings(stream: Stream) -> str:
    first_seen: dict[str, tuple[Findings, Finding]] = {}
    for review in stream.handoffs_of(Findings):
        for finding in review.findings:
            first_seen.setdefault(review.reference(finding), (review, finding))
    at = position(stream)
    still_open = {each.reference for each in (*at.fixes, *at.pivots)}
    answers = {
        item.finding: f"Changed: {item.changed}" if item.changed else f"Not changed: {item.not_changed}"
        for work in stream.handoffs_of(Work)
        for item in work.items
    }
    rows = [
        (
            f"{text(finding.id)} {text(finding.what)}",
            text(finding.evidence),
            text(finding.by or review.sealed.by),
            finding.disposition,
            "**open**" if reference in still_open else text(answers.get(reference, "")),
        )
        for reference, (review, finding) in first_seen.items()
    ]
    return table(("Finding", "Evidence", "By", "Disposition", "Answer"), rows)


def _contract(case: Case, stream: Stream) -> str:
    rows = [
        (
            text(check.name),
            code(check.run) if check.run else text(check.manual or ""),
            _result(case, stream, check),
        )
        for check in checks_of(stream)
    ]
    return table(("Check", "Done when", "Result"), rows)


def _result(case: Case, stream: Stream, check: Check) -> str:
    if check.name in waived(stream):
        return "⚠️ waived"
    if check.manual:
        people = [each.sealed.by for each in position(stream).reviews if check.name in (each.confirmed or ())]
        return f"✅ confirmed by {text(', '.join(people))}" if people else "for the validator to confirm"
    for result in case.results:
        if (result.command.stream, result.command.name) == (stream.name, check.name):
            return outcome(result)
    return "not run"


def _facts(*facts: tuple[str, Iterable[str]]) -> str:
    listed: Sequence[tuple[str, list[str]]] = [(name, list(filter(None, values))) for name, values in facts]
    return bullets(
        f"{name}: {values[0]}"
        if len(values) == 1
        else f"{name}:" + "".join(f"\n  - {each}" for each in values)
        for name, values in listed
        if values
    )
