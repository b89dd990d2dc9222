"""Each stream as a timeline that opens into its steps, and each step into its handoff."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice
from typing import NamedTuple

from sessionkit.audit.flow import moment
from sessionkit.audit.html import plots
from sessionkit.audit.html.markup import Content, Html, badge, joined, tag
from sessionkit.audit.metrics import Report
from sessionkit.audit.report import duration
from sessionkit.audit.summaries import Summary
from sessionkit.discipline.handoffs import (
    Answer,
    Check,
    Choice,
    Finding,
    Handoff,
    Item,
    Lens,
    Plan,
    Scope,
    Work,
)
from sessionkit.discipline.ledger import (
    Drop,
    Line,
    Note,
    Override,
    OverrideReview,
    Refusal,
    Reversion,
    Widening,
)
from sessionkit.discipline.modes import ORDER
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count

_NOT_PROSE = {"extra", "summary", "sealed", "digest", "file"}
_LABELS = {"items": "answers to findings", "confirmed": "manual checks confirmed"}
_PATHS_SHOWN = 30
_SHOWN_AT_FIRST = 15


class _Step(NamedTuple):
    at: datetime
    kind: str  # A colour's class.
    content: Html


def streams_part(report: Report) -> Content:
    if not report.streams:
        return tag("p.note", "No stream yet.")
    policy = report.audit.facts.policy
    drawn = ((each.began_at[:7], _stream(report, each, stream)) for each, stream in report.whole_streams())
    newest = [html for _, html in islice(drawn, _SHOWN_AT_FIRST)]
    months = ((month, [html for _, html in own]) for month, own in groupby(drawn, key=lambda each: each[0]))
    words: dict[str, str] = {mode: policy.word_for(mode) for mode in ORDER}
    return [
        tag(
            "p.note", "Each line runs from a stream's first step to its last. Open one to read its handoffs."
        ),
        plots.legend(words | {"turn": "refusal, override or turn", "landed": "landed"}),
        tag("label.search", "Find a stream", Html('<input type="search" id="search">'), hidden=""),
        tag("p.note", id="matches", role="status"),
        newest,
        (
            tag(
                "details.month",
                tag("summary", f"{month}: {count(len(streams), 'earlier stream')}"),
                streams,
            )
            for month, streams in months
        ),
    ]


def _stream(report: Report, summed: Summary, stream: Stream) -> Html:
    policy, header = report.audit.facts.policy, stream.header
    steps = [step for session in stream.sessions for step in _session_steps(policy, stream, session)]
    steps += [step for line in stream.lines for step in _line_steps(policy, line)]
    if landing := report.landing_of.get(stream.name):
        said = ["Landed as ", tag("code", landing.head[:10])]
        steps.append(_event(landing.at, "landed", said, ", ".join(landing.by)))
    steps.sort(key=lambda step: step.at)
    times = [moment(header.at), *(step.at for step in steps)]
    start, length = min(times), (max(times) - min(times)).total_seconds()

    def along(at: datetime) -> float:
        return min(1.0, max(0.0, (at - start).total_seconds() / (length or 1)))

    spans = [
        (along(moment(each.opening.at)), along(max(moment(line.at) for line in each.lines)), str(each.mode))
        for each in stream.sessions
    ]
    dots = [(along(step.at), step.kind) for step in steps if step.kind != "plain"]
    state = report.word_for(summed)
    badges = [badge(state, state)]
    badges += [badge("proof of concept", "plain")] if header.poc else []
    badges += [badge("reverted", "reverted")] if stream.name in report.reverted else []
    summary = tag(
        "summary",
        tag("span.title", tag("bdi", header.title), " ", badges),
        plots.timeline(spans, dots),
        tag("span.when", f"{header.at[:10]} · {duration(length)}"),
    )
    about = tag("p.note", tag("code", stream.name), f" begun by {header.by}")
    follows = tag("p.note", "Follows ", tag("code", header.follows)) if header.follows else None
    listed = tag("ol.steps", (tag(f"li.{step.kind}", step.content) for step in steps))
    return tag("details.stream", summary, about, follows, listed, id=f"stream-{stream.name}")


def _session_steps(policy: Policy, stream: Stream, session: Session) -> Iterator[_Step]:
    opening, handoff = session.opening, session.handoff
    opened = moment(opening.at)
    if opening.skips:
        modes = " and ".join(map(policy.word_for, opening.skips))
        yield _event(opened, "plain", [f"Skipped {modes}: ", _said(opening.reason or "")], opening.by)
    if opening.self_reason:
        yield _event(opened, "plain", ["Validated their own work: ", _said(opening.self_reason)], opening.by)
    if session.is_open:
        yield _event(opened, session.mode, f"Opened {policy.word_for(session.mode)}", opening.by)
    if handoff:
        at = moment(handoff.sealed.at)
        how = " (fan-in)" if opening.fan_in else f" ({opening.lens})" if opening.lens else ""
        head = [
            tag("b", handoff.kind.capitalize(), how),
            " ",
            _said(handoff.summary),
            _byline(at, opening.by),
        ]
        yield _Step(at, session.mode, tag("details.handoff", tag("summary", head), _handoff(stream, handoff)))


def _line_steps(policy: Policy, line: Line) -> Iterator[_Step]:
    kind = "turn"
    match line:
        case Refusal():
            what, text = "Refused the handoff", "\n".join(line.questions)
        case Reversion():
            what, text = f"Went back to {policy.word_for(line.to)}", line.reason
        case Drop():
            what, text = "Dropped", line.reason
        case Override():
            what, text = (
                f"Override, which {policy.powers_of(line)}",
                f"{line.reason}\nRisks: {'; '.join(line.risks)}",
            )
        case OverrideReview():
            kind, what, text = "plain", "Reviewed the override", line.text or ""
        case Widening():
            kind, what, text = "plain", f"Widened the scope to {', '.join(line.paths)}", line.reason
        case Note(kind="question" | "consultation"):
            kind, what, text = "plain", line.kind.capitalize(), line.text
        case _:
            return
    yield _event(moment(line.at), kind, [what, ": " if text else None, _said(text)], line.by)


def _handoff(stream: Stream, handoff: Handoff) -> Html:
    own = [name for name in handoff.__struct_fields__ if name not in Handoff.__struct_fields__]
    names = dict.fromkeys(name for name in (*own, *handoff.__struct_fields__) if name not in _NOT_PROSE)
    parts = {name: getattr(handoff, name) for name in names}
    if isinstance(handoff, Plan) and (contract := stream.contract_of(handoff)):
        parts["done_when"] = contract.checks
    if isinstance(scope := parts.get("scope"), Scope):
        parts |= {"scope": scope.included, "out_of_scope": scope.out, "paths": scope.paths}
    if isinstance(handoff, Work):
        paths = [edit.path for edit in stream.changes_of(handoff)]
        more = [f"and {len(paths) - _PATHS_SHOWN:,} more"] if paths[_PATHS_SHOWN:] else []
        parts["changed"] = (*paths[:_PATHS_SHOWN], *more)
    if parts.get("findings") == ():
        parts["findings"] = "None."
    return tag(
        "dl",
        (
            [
                tag("dt", _LABELS.get(name, name.replace("_", " "))),
                (tag("dd", _entry(each)) for each in entries),
            ]
            for name, value in parts.items()
            if (entries := (value,) if isinstance(value, str) else value)
        ),
    )


def _entry(entry: object) -> Content:
    match entry:
        case Choice():
            return [_said(entry.what), _aside("Why: ", entry.why)]
        case Answer():
            return [_said(entry.question), _aside("", entry.answer)]
        case Check():
            return [entry.name, ": ", tag("code", entry.run) if entry.run else _said(entry.manual or "")]
        case Lens():
            return f"{entry.name}: {', '.join(entry.paths)}"
        case Finding():
            return [entry.id, " ", finding(entry)]
        case Item():
            how = "Changed: " if entry.changed else "Not changed: "
            return [
                entry.finding.rpartition("/")[2],
                " ",
                how,
                _said(entry.changed or entry.not_changed or ""),
            ]
    return _said(str(entry))


def finding(found: Finding) -> Html:
    head = [badge(found.disposition, found.disposition), " ", _said(found.what)]
    return joined([head, _aside("Evidence: ", found.evidence)])


def _event(at: datetime, kind: str, what: Content, by: str) -> _Step:
    return _Step(at, kind, joined([what, _byline(at, by)]))


def _byline(at: datetime, by: str) -> Html:
    return tag("small", f"{at:%Y-%m-%d %H:%M} · {by}")


def _aside(label: str, text: str) -> Html:
    return tag("small", label, _said(text))


def _said(text: str) -> Html:
    return tag("bdi", text)
