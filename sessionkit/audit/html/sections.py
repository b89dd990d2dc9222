"""This module writes the sections of the report's page. Each public function yields the content of one."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sessionkit.audit.flow import WaitingStream, seconds_between
from sessionkit.audit.html import plots
from sessionkit.audit.html.markup import (
    Content,
    Html,
    badge,
    folded,
    joined,
    listing,
    note,
    quoted,
    table,
    tag,
)
from sessionkit.audit.html.plots import Bar
from sessionkit.audit.html.streams import finding_html, link_to_stream
from sessionkit.audit.landings import Landing
from sessionkit.audit.metrics import Cohort, Report, ReportedOverride
from sessionkit.audit.output import BREACHES_SHOWN, SHORT_ID, day_of
from sessionkit.audit.report import (
    comparisons_in,
    cost_sentence,
    duration,
    share_words,
    stage_word,
    transition_words,
)
from sessionkit.audit.rulings import Outcome
from sessionkit.audit.summaries import StreamSummary
from sessionkit.brief.spend import KINDS, NO_MODE, Total, amount
from sessionkit.discipline.modes import ORDER
from sessionkit.discipline.rules.overrides import how_to_review
from sessionkit.discipline.wording import count

_MOST_COLUMNS = 60
_MOST_STREAMS_BY_SPEND = 10
_MOST_LISTED = 100  # Of findings and of skips. Older ones are still shown in their streams.
_FEW = 3  # How many overrides and skips are shown before the fold.
_MEANINGS: dict[Outcome, str] = {
    "gated": "planned and validated",
    "reviewed": "validated, and needed no plan",
    "unreviewed": "a declared skip of validation",
    "overridden": "an operator's override",
    "routine": "needs no stream",
    "reverted": "undoes a stream",
    "exempt": "nothing governed",
    "unrecorded": "a pull request that is still to be recorded",
    "warned": "unlawful, but not enforced",
    "bypassed": "the gate would have refused",
}


class _TimeUnit(NamedTuple):
    name: str
    least_days: int
    period_of: Callable[[date], str]  # The label of the period that holds a day.


_TIME_UNITS = (
    _TimeUnit("day", 1, date.isoformat),
    _TimeUnit("week", 7, lambda day: (day - timedelta(days=day.weekday())).isoformat()),
    _TimeUnit("month", 28, lambda day: f"{day:%Y-%m}"),
    _TimeUnit("year", 365, lambda day: str(day.year)),
)


def landings(report: Report) -> Iterator[Content]:
    """Yield a chart of the landings over time, by outcome."""
    audit = report.audit
    if not audit.landings:
        yield note("Nothing landed in this range.")
        return
    unit, periods = _counts_by_period(audit.landings)
    counts = audit.counts
    meanings: dict[str, str] = {
        outcome: f"{counts[outcome]:,} {outcome}: {meaning}"
        for outcome, meaning in _MEANINGS.items()
        if counts[outcome]
    }
    yield note(f"Landings per {unit}, each judged by the policy of its day.")
    yield plots.stacked_columns(periods, f"Landings per {unit}. The totals follow.")
    yield plots.legend(meanings)


def waits(report: Report) -> Iterator[Content]:
    """Yield how long streams waited for each stage, and which are waiting now."""
    policy = report.audit.facts.policy
    spreads = {
        f"for {stage_word(policy, stage)}": waiting
        for stage, waiting, _ in report.stage_times
        if waiting.count
    }
    if spreads:
        yield note(
            "From a handoff until someone opens the next mode. The line and the figure are the median. "
            "Work that is done before a one-line claim or validation counts as waiting."
        )
        yield plots.histograms(spreads)
        rows = []
        for stage, waiting, in_session in report.stage_times:
            figures = (waiting.median, waiting.p90, waiting.longest, in_session.median)
            rows.append([stage_word(policy, stage), *map(duration, figures)])
        heads = ["Stage", "Median wait", "9 in 10 within", "Longest", "Median session"]
        yield folded("The figures", table("Waits", heads, rows))
    else:
        yield note("No handoff has been picked up yet.")
    if report.waiting_now:
        yield tag("h3", "Open now")
        yield listing([_waiting_item(report, waiting) for waiting in report.waiting_now])


def handoffs(report: Report) -> Iterator[Content]:
    """Yield a table of refusals, questions and consultations, by transition."""
    if not report.transitions:
        yield note("No handoff has been picked up yet.")
        return
    rows = []
    for transition in report.transitions:
        figures = (transition.handoffs, transition.refused, transition.questions, transition.consultations)
        rows.append([transition_words(report.audit.facts.policy, transition), *map(_figure, figures)])
    yield note("What the receiver of a handoff had to refuse, ask, or find out elsewhere.")
    yield table("Transitions", ["Transition", "Handoffs", "Refused", "Questions", "Consulted"], rows)


def validation(report: Report) -> Iterator[Content]:
    """Yield how often validators objected, how many rounds that took, and their newest findings."""
    figures = report.validation
    if not figures.objected.of:
        yield note("Nothing has been validated yet.")
        return
    text = f"A validator wanted a fix or a new plan in {share_words(figures.objected, 'validated streams')}."
    if report.self_validated:
        text += f" Builders validated their own work in {len(report.self_validated):,}."
    yield tag("p", text)

    charts = []
    if figures.rounds:
        bars = [Bar(count(rounds, "round"), streams) for rounds, streams in figures.rounds.items()]
        charts.append(tag("div", tag("h3", "Finished streams, by rounds"), plots.bar_chart(bars)))
    bars = [Bar(name, number, colour=name) for name, number in figures.dispositions.items()]
    charts.append(tag("div", tag("h3", "Findings, by disposition"), plots.bar_chart(bars)))
    yield tag("div.pair", charts)

    if figures.findings:
        items = [
            joined([finding_html(finding), tag("small", _link(stream))])
            for stream, finding in figures.findings[:_MOST_LISTED]
        ]
        yield tag("h3", "Newest findings")
        yield listing(items)


def exceptions(report: Report) -> Iterator[Content]:
    """Yield the bypasses, warnings, overrides, proofs of concept and skips."""
    audit = report.audit
    bypassed = [_unlawful_item(landing) for landing in audit.landings if landing.outcome == "bypassed"]
    warned = [_unlawful_item(landing) for landing in audit.landings if landing.outcome == "warned"]
    in_report = {stream.name for stream in report.streams}
    overrides = [_override_item(report, override, in_report) for override in report.overrides]

    yield _counted_list("Bypasses", bypassed)
    if warned:
        yield _counted_list("Let through with a warning", warned)
    yield _counted_list("Overrides", overrides, shown=max(_FEW, len(audit.unreviewed_overrides)))
    yield _counted_list("Proofs of concept", [_link(stream) for stream in report.proofs_of_concept])
    yield from _skips(report)


def comparisons(report: Report) -> Iterator[Content]:
    """Yield how the planned and validated streams fared, beside the others."""
    yield note(
        "Landed streams that were planned and validated, beside those that were not. "
        "A band is a 95% interval. "
        "Teams choose which work to skip, so a difference is not proof of a cause."
    )
    for comparison in comparisons_in(report):
        yield tag("h3", comparison.name)
        yield tag("p.conclusion", comparison.conclusion)
        yield plots.interval_chart(
            [("gated", comparison.planned, "gated"), ("the others", comparison.others, "others")]
        )
    heads = ["Streams", "Landed", "Validated", "Objected", "Followed up", "Reverted"]
    rows = [_cohort_row("gated", report.planned), _cohort_row("the others", report.others)]
    yield folded("The counts", table("Comparison", heads, rows))


def cost(report: Report) -> Iterator[Content]:
    """Yield the share of commits that hold only records."""
    yield tag("p", cost_sentence(report))
    yield plots.meter(report.record_commits)
    yield note("Merge commits are not counted. A squash leaves no trace of such commits.")


def agents(report: Report) -> Iterator[Content]:
    """Yield the tokens that subagents spent, by model, by mode and by stream."""
    spend = report.spend
    if not spend.total.receipts:
        yield note("No subagent has left a receipt.")
        return
    words = {NO_MODE: "outside a session"} | {
        mode: report.audit.facts.policy.word_for(mode) for mode in ORDER
    }
    by_mode = [(word, spend.by_mode[mode]) for mode, word in words.items() if mode in spend.by_mode]
    bars = [Bar(word, output) for word, total in by_mode if (output := total.tokens["output"]) is not None]

    streams = {stream.name: stream for stream in report.streams}
    dearest = sorted(
        spend.by_stream, key=lambda name: spend.by_stream[name].tokens["output"] or 0, reverse=True
    )
    by_stream = [(_link(streams[name]), spend.by_stream[name]) for name in dearest[:_MOST_STREAMS_BY_SPEND]]

    yield note("Subagents' tokens. A + marks a sum that leaves out receipts whose count is unknown.")
    yield tag("h3", "Output tokens, by mode")
    yield plots.bar_chart(bars)
    yield _tokens_table("Model", [*spend.by_model.items(), ("All", spend.total)])
    yield folded("By mode", _tokens_table("Mode", by_mode))
    yield folded("By stream (most output)", _tokens_table("Stream (most output)", by_stream))


def _counts_by_period(landed: Sequence[Landing]) -> tuple[str, dict[str, dict[str, int]]]:
    """Return the finest unit of time that fits the chart, and each period's outcomes, quiet periods too."""
    days = [landing.at.date() for landing in landed]
    first, length = min(days), (max(days) - min(days)).days
    fitting = (unit for unit in _TIME_UNITS if length < unit.least_days * _MOST_COLUMNS)
    unit = next(fitting, _TIME_UNITS[-1])
    periods: dict[str, dict[str, int]] = {
        unit.period_of(first + timedelta(days=offset)): dict.fromkeys(_MEANINGS, 0)
        for offset in (*range(0, length, unit.least_days), length)
    }
    for landing in landed:
        periods[unit.period_of(landing.at.date())][landing.outcome] += 1
    return unit.name, periods


def _waiting_item(report: Report, waiting: WaitingStream) -> Html:
    age = duration(seconds_between(waiting.since, report.now))
    needs = f"needs {stage_word(report.audit.facts.policy, waiting.stage)} · {age} since its last step"
    return joined([link_to_stream(waiting.stream.name, waiting.stream.header.title), tag("small", needs)])


def _unlawful_item(landing: Landing) -> Html:
    what = [tag("code", landing.head[:SHORT_ID]), " ", quoted(landing.subject)]
    when_and_who = tag("small", f"{landing.at:%Y-%m-%d %H:%M} · {', '.join(landing.by)}")
    why = [
        tag("small", tag("code", breach.rule), " ", breach.message)
        for breach in landing.ruling.breaches[:BREACHES_SHOWN]
    ]
    return joined([what, when_and_who, why])


def _override_item(report: Report, reported: ReportedOverride, in_report: set[str]) -> Html:
    """Return one override. Its stream is linked if its name is `in_report`, and so further down the page."""
    stream, override, awaits_review = reported
    title = stream.header.title
    powers = report.audit.facts.policy.powers_of(override)
    parts = [
        badge("awaits review", "overridden") if awaits_review else badge("reviewed", "plain"),
        " ",
        link_to_stream(stream.name, title) if stream.name in in_report else quoted(title),
        tag("small", f"{day_of(override.at)} · {override.by} {powers}"),
        tag("small", "Reason: ", quoted(override.reason)),
        tag("small", "Risks: ", quoted("; ".join(override.risks))),
    ]
    if awaits_review:
        words, command = how_to_review(stream, override)
        parts.append(tag("small", f"{words} ", tag("code", str(command))))
    return joined(parts)


def _skips(report: Report) -> Iterator[Content]:
    skips, word_for = report.skips, report.audit.facts.policy.word_for
    yield tag("h3", f"Skips ({len(skips):,})")
    if not skips:
        yield note("None.")
        return
    yield plots.bar_chart(
        [Bar(word_for(mode), number, mode) for mode, number in report.skips_by_mode.items()]
    )
    items = []
    for stream, skip in skips[:_MOST_LISTED]:
        modes = " and ".join(map(word_for, skip.modes))
        detail = tag("small", f"{skip.by} skipped {modes}: ", quoted(skip.reason or ""))
        items.append(joined([_link(stream), detail]))
    yield listing(items, _FEW)


def _counted_list(name: str, items: list[Html], shown: int = 5) -> Content:
    heading = tag("h3", f"{name} ({len(items):,})")
    return [heading, listing(items, shown) if items else note("None.")]


def _cohort_row(name: str, cohort: Cohort) -> list[Content]:
    figures = (cohort.streams, cohort.objected.of, cohort.objected.count, cohort.followed_up, cohort.reverted)
    return [name, *map(_figure, figures)]


def _tokens_table(grouped_by: str, totals: Sequence[tuple[str, Total]]) -> Html:
    heads = [grouped_by, "Receipts", *(kind.replace("_", " ").capitalize() for kind in KINDS)]
    rows = [[name, f"{total.receipts:,}", *(amount(total, kind) for kind in KINDS)] for name, total in totals]
    return table(f"Tokens by {grouped_by.lower()}", heads, rows)


def _link(stream: StreamSummary) -> Html:
    return link_to_stream(stream.name, stream.title)


def _figure(number: int) -> Html:
    """Return a count for a table, in which a zero is greyed."""
    return joined(f"{number:,}") if number else tag("span.zero", "0")
