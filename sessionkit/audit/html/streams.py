"""This module draws each stream as a timeline that opens into its steps, and each step into its handoff."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sessionkit.audit.flow import parse_time, seconds_between
from sessionkit.audit.html import plots
from sessionkit.audit.html.markup import Content, Html, badge, joined, note, quoted, tag
from sessionkit.audit.metrics import Report
from sessionkit.audit.output import SHORT_ID, day_of
from sessionkit.audit.report import duration
from sessionkit.audit.summaries import StreamSummary
from sessionkit.discipline.handoffs import Finding, Handoff, Plan, Work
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
from sessionkit.output.handoff_view import Part, view_of

_PATHS_SHOWN = 30
_NEWEST_STREAMS_SHOWN = 15  # The rest are folded away, by month.


class _Step(NamedTuple):
    """One entry in the list of what happened to a stream."""

    at: datetime
    colour: str  # A class of page.css. A `plain` step gets no dot on the timeline.
    content: Html


def every_stream(report: Report) -> Iterator[Content]:
    """Yield the content of the page's last section: a legend, a search box, and the streams, newest first."""
    if not report.streams:
        yield note("No stream yet.")
        return
    meanings: dict[str, str] = {mode: report.audit.facts.policy.word_for(mode) for mode in ORDER}
    yield note("Each line runs from a stream's first step to its last. Open one to read its handoffs.")
    yield plots.legend(meanings | {"turn": "refusal, override or turn", "landed": "landed"})
    # page.js shows the search box, which would do nothing without it.
    yield tag("label.search", "Find a stream", Html('<input type="search" id="search">'), hidden="")
    yield tag("p.note", id="matches", role="status")

    older_by_month: dict[str, list[Html]] = {}
    for number, (summary, stream) in enumerate(report.streams_in_full()):
        drawn = _stream_html(report, summary, stream)
        if number < _NEWEST_STREAMS_SHOWN:
            yield drawn
        else:
            older_by_month.setdefault(f"{parse_time(summary.began_at):%Y-%m}", []).append(drawn)
    for month, streams in older_by_month.items():
        yield tag(
            "details.month", tag("summary", f"{month}: {count(len(streams), 'earlier stream')}"), streams
        )


def link_to_stream(name: str, title: str) -> Html:
    """Return the title, linked to that stream's entry in this section."""
    return tag("a", quoted(title), href=f"#stream-{name}")


def finding_html(finding: Finding) -> Html:
    """Return a finding's disposition, its text and its evidence."""
    disposition = badge(finding.disposition, finding.disposition)
    evidence = tag("small", "Evidence: ", quoted(finding.evidence))
    return joined([disposition, " ", quoted(finding.what), evidence])


def _stream_html(report: Report, summary: StreamSummary, stream: Stream) -> Html:
    header, steps = stream.header, _steps_of(report, stream)
    times = [parse_time(header.at), *(step.at for step in steps)]
    start, end = min(times), max(times)
    closed = tag(
        "summary",
        tag("span.title", quoted(header.title), " ", _badges(report, summary)),
        _timeline(stream, steps, start, end),
        tag("span.when", f"{day_of(header.at)} · {duration(seconds_between(start, end))}"),
    )
    about = [note(tag("code", stream.name), f" begun by {header.by}")]
    if header.follows:
        about.append(note("Follows ", tag("code", header.follows)))
    listed = tag("ol.steps", (tag(f"li.{step.colour}", step.content) for step in steps))
    return tag("details.stream", closed, about, listed, id=f"stream-{stream.name}")


def _badges(report: Report, summary: StreamSummary) -> Iterator[Html]:
    state = report.state_of(summary)
    yield badge(state, state)
    if summary.is_poc:
        yield badge("proof of concept", "plain")
    if summary.name in report.reverted:
        yield badge("reverted", "reverted")


def _timeline(stream: Stream, steps: list[_Step], start: datetime, end: datetime) -> Html:
    """Return a line from `start` to `end`, with a band for each session and a dot for each notable step."""
    length = seconds_between(start, end) or 1

    def position_of(moment: datetime) -> float:
        return min(1.0, seconds_between(start, moment) / length)

    bands = []
    for session in stream.sessions:
        opened = parse_time(session.opening.at)
        last_active = max(parse_time(line.at) for line in session.lines)
        bands.append(plots.Band(position_of(opened), position_of(last_active), session.mode))
    dots = [plots.Dot(position_of(step.at), step.colour) for step in steps if step.colour != "plain"]
    return plots.timeline(bands, dots)


def _steps_of(report: Report, stream: Stream) -> list[_Step]:
    """Return all that happened to the stream, oldest first."""
    policy = report.audit.facts.policy
    steps = [step for session in stream.sessions for step in _session_steps(policy, stream, session)]
    steps += [step for line in stream.lines if (step := _line_step(policy, line))]
    if landing := report.landing_of.get(stream.name):
        what = ["Landed as ", tag("code", landing.head[:SHORT_ID])]
        steps.append(_step(landing.at, "landed", what, ", ".join(landing.by)))
    return sorted(steps, key=lambda step: step.at)


def _session_steps(policy: Policy, stream: Stream, session: Session) -> Iterator[_Step]:
    opening = session.opening
    opened = parse_time(opening.at)
    if opening.skips:
        modes = " and ".join(map(policy.word_for, opening.skips))
        yield _step(opened, "plain", [f"Skipped {modes}: ", quoted(opening.reason or "")], opening.by)
    if opening.self_reason:
        yield _step(opened, "plain", ["Validated their own work: ", quoted(opening.self_reason)], opening.by)
    if session.is_open:
        yield _step(opened, session.mode, f"Opened {policy.word_for(session.mode)}", opening.by)
    if session.handoff:
        yield _handoff_step(stream, session, session.handoff)


def _handoff_step(stream: Stream, session: Session, handoff: Handoff) -> _Step:
    opening, sealed_at = session.opening, parse_time(handoff.sealed.at)
    name = handoff.kind.capitalize()
    if opening.fan_in:
        name += " (fan-in)"
    elif opening.lens:
        name += f" ({opening.lens})"
    closed = tag("summary", tag("b", name), " ", quoted(handoff.summary), _byline(sealed_at, opening.by))
    return _Step(sealed_at, session.mode, tag("details.handoff", closed, _handoff_html(stream, handoff)))


def _line_step(policy: Policy, line: Line) -> _Step | None:
    """Return the step for a line of the ledger, or None for a line that the page does not show."""
    match line:
        case Refusal():
            colour, what, text = "turn", "Refused the handoff", "\n".join(line.questions)
        case Reversion():
            colour, what, text = "turn", f"Went back to {policy.word_for(line.to)}", line.reason
        case Drop():
            colour, what, text = "turn", "Dropped", line.reason
        case Override():
            colour, what = "turn", f"Override, which {policy.powers_of(line)}"
            text = f"{line.reason}\nRisks: {'; '.join(line.risks)}"
        case OverrideReview():
            colour, what, text = "plain", "Reviewed the override", line.text or ""
        case Widening():
            colour, what, text = "plain", f"Widened the scope to {', '.join(line.paths)}", line.reason
        case Note(kind="question" | "consultation"):
            colour, what, text = "plain", line.kind.capitalize(), line.text
        case _:
            return None
    content = [what, ": ", quoted(text)] if text else [what]
    return _step(parse_time(line.at), colour, content, line.by)


def _handoff_html(stream: Stream, handoff: Handoff) -> Html:
    entries = []
    for part in (*view_of(handoff), *_parts_from_other_records(stream, handoff)):
        items = [", ".join(part.items)] if part.holds_paths else part.items
        entries += [tag("dt", part.heading), *(tag("dd", quoted(item)) for item in items)]
    return tag("dl", entries)


def _parts_from_other_records(stream: Stream, handoff: Handoff) -> Iterator[Part]:
    """Yield a plan's contract, or the paths that some work changed. The handoff alone may not hold those."""
    if isinstance(handoff, Plan) and (contract := stream.contract_of(handoff)):
        yield Part(
            "Done when", tuple(f"{check.name}: {check.run or check.manual}" for check in contract.checks)
        )
    if isinstance(handoff, Work) and (changes := stream.changes_of(handoff)):
        paths = [edit.path for edit in changes[:_PATHS_SHOWN]]
        if len(changes) > _PATHS_SHOWN:
            paths.append(f"and {len(changes) - _PATHS_SHOWN:,} more")
        yield Part("Changed", tuple(paths), holds_paths=True)


def _step(at: datetime, colour: str, what: Content, by: str) -> _Step:
    return _Step(at, colour, joined([what, _byline(at, by)]))


def _byline(at: datetime, by: str) -> Html:
    return tag("small", f"{at:%Y-%m-%d %H:%M} · {by}")
