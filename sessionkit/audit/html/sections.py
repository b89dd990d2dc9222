"""The report's questions, each with its answer."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta

from sessionkit.audit.flow import Waiting
from sessionkit.audit.html import plots
from sessionkit.audit.html.markup import Content, Html, badge, folded, joined, listing, table, tag
from sessionkit.audit.html.streams import finding
from sessionkit.audit.legs import Landing
from sessionkit.audit.metrics import Report
from sessionkit.audit.report import duration, measures, share, stage_word, transition_words
from sessionkit.audit.summaries import Summary
from sessionkit.brief.spend import KINDS, NO_MODE, Total, amount
from sessionkit.discipline.modes import ORDER
from sessionkit.discipline.next_steps import review_command
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count

_MOST_COLUMNS = 60
_STREAMS_IN_SPEND = 10
_NEWEST = 100  # Older findings and skips are in their streams.
_MEANINGS = {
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


class Sections:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.policy = report.audit.facts.policy
        self.shown = {stream.name for stream in report.streams}

    def landings(self) -> Iterator[Content]:
        audit = self.report.audit
        if not audit.landings:
            yield tag("p.note", "Nothing landed in this range.")
            return
        unit, periods = _by_period(audit.landings)
        found = Counter(landing.word for landing in audit.landings)
        counts = {name: found[name] for name in _MEANINGS if found[name]}
        yield tag("p.note", f"Landings per {unit}, each judged by the policy of its day.")
        yield plots.columns(periods, f"Landings per {unit}. The totals follow.")
        yield plots.legend({name: f"{number:,} {name}: {_MEANINGS[name]}" for name, number in counts.items()})

    def waits(self) -> Iterator[Content]:
        report = self.report
        rows = [(f"for {stage_word(self.policy, each.stage)}", each.waiting) for each in report.waits]
        if rows := [row for row in rows if row[1].count]:
            yield tag(
                "p.note",
                "From a handoff until someone opens the next mode. The line and the figure are the median. "
                "Work that is done before a one-line claim or validation counts as waiting.",
            )
            yield plots.spreads(rows)
            figures = (
                [
                    stage_word(self.policy, stage),
                    *map(duration, (wait.median, wait.p90, wait.longest, work.median)),
                ]
                for stage, wait, work in report.waits
            )
            heads = ["Stage", "Median wait", "9 in 10 within", "Longest", "Median session"]
            yield folded("The figures", table("Waits", heads, figures))
        else:
            yield tag("p.note", "No handoff has been picked up yet.")
        if report.waiting:
            yield tag("h3", "Open now")
            yield listing([self._open_now(each) for each in report.waiting])

    def handoffs(self) -> Iterator[Content]:
        if not self.report.transitions:
            yield tag("p.note", "No handoff has been picked up yet.")
            return
        yield tag("p.note", "What the receiver of a handoff had to refuse, ask, or find out elsewhere.")
        rows = (
            [
                transition_words(self.policy, each),
                *map(_figure, (each.handoffs, each.refused, each.questions, each.consultations)),
            ]
            for each in self.report.transitions
        )
        yield table("Transitions", ["Transition", "Handoffs", "Refused", "Questions", "Consulted"], rows)

    def validation(self) -> Iterator[Content]:
        validation = self.report.validation
        if not validation.objected.of:
            yield tag("p.note", "Nothing has been validated yet.")
            return
        own = len(self.report.self_validated)
        yield tag(
            "p",
            f"A validator wanted a fix or a new plan in {share(validation.objected, 'validated streams')}.",
            f" Builders validated their own work in {own:,}." if own else None,
        )
        rounds = [(count(number, "round"), streams, "plain") for number, streams in validation.rounds.items()]
        kinds = [(str(name), number, str(name)) for name, number in validation.dispositions.items()]
        yield tag(
            "div.pair",
            tag("div", tag("h3", "Finished streams, by rounds"), plots.bars(rounds)) if rounds else None,
            tag("div", tag("h3", "Findings, by disposition"), plots.bars(kinds)),
        )
        if validation.caught:
            yield tag("h3", "Newest findings")
            yield listing(
                [
                    joined([finding(found), tag("small", self._link(stream))])
                    for stream, found in validation.caught[:_NEWEST]
                ]
            )

    def exceptions(self) -> Iterator[Content]:
        report = self.report
        yield from _group(
            "Bypasses", [_bypass(each) for each in report.unlawful if each.outcome == "bypassed"]
        )
        if warned := [_bypass(each) for each in report.unlawful if each.outcome == "warned"]:
            yield from _group("Let through with a warning", warned)
        overrides = [
            joined(
                [
                    badge("awaits review", "overridden") if awaits_review else badge("reviewed", "plain"),
                    [" ", self._link(stream)],
                    tag("small", f"{line.at[:10]} · {line.by} {self.policy.powers_of(line)}"),
                    tag("small", "Reason: ", tag("bdi", line.reason)),
                    tag("small", "Risks: ", tag("bdi", "; ".join(line.risks))),
                    tag("small", "Someone else runs ", tag("code", str(review_command(stream.name))))
                    if awaits_review
                    else None,
                ]
            )
            for stream, line, awaits_review in report.overrides
        ]
        yield from _group("Overrides", overrides, max(3, len(report.audit.unreviewed)))
        yield from _group("Proofs of concept", [self._link(stream) for stream in report.proofs])
        yield from self._skips()

    def spend(self) -> Iterator[Content]:
        spend = self.report.spend
        if not spend.total.receipts:
            yield tag("p.note", "No subagent has left a receipt.")
            return
        yield tag(
            "p.note", "Subagents' tokens. A + marks a sum that leaves out receipts whose count is unknown."
        )
        words = {NO_MODE: "outside a session"} | {mode: self.policy.word_for(mode) for mode in ORDER}
        streams = {stream.name: stream for stream in self.report.streams}
        dearest = sorted(spend.by_stream.items(), key=lambda each: -(each[1].tokens["output"] or 0))
        groups: dict[str, list[tuple[str, Total]]] = {
            "Model": [*spend.by_model.items(), ("All", spend.total)],
            "Mode": [(word, spend.by_mode[mode]) for mode, word in words.items() if mode in spend.by_mode],
            "Stream (most output)": [
                (self._link(streams[name]), total) for name, total in dearest[:_STREAMS_IN_SPEND]
            ],
        }
        known = [(name, total.tokens["output"]) for name, total in groups["Mode"]]
        yield tag("h3", "Output tokens, by mode")
        yield plots.bars([(name, output, "plain") for name, output in known if output is not None])
        heads = ["Receipts", *(kind.replace("_", " ").capitalize() for kind in KINDS)]
        for name, totals in groups.items():
            rows = (
                [key, f"{total.receipts:,}", *(amount(total, kind) for kind in KINDS)]
                for key, total in totals
            )
            figures = table(f"Tokens by {name.lower()}", [name, *heads], rows)
            yield figures if name == "Model" else folded(f"By {name.lower()}", figures)

    def cost(self) -> Iterator[Content]:
        yield tag("p", f"{share(self.report.record_commits, 'commits')} hold only records.")
        yield plots.meter(self.report.record_commits)
        yield tag("p.note", "Merge commits are not counted. A squash leaves no trace of such commits.")

    def comparison(self) -> Iterator[Content]:
        report = self.report
        yield tag(
            "p.note",
            "Landed streams that were planned and validated, beside those that were not. "
            "A band is a 95% interval. "
            "Teams choose which work to skip, so a difference is not proof of a cause.",
        )
        for name, gated, shortcut, conclusion in measures(report):
            yield tag("h3", name)
            yield tag("p.conclusion", conclusion)
            yield plots.intervals([("gated", gated, "gated"), ("the others", shortcut, "skipped")])
        rows = (
            [
                name,
                *map(
                    _figure,
                    (each.streams, each.objected.of, each.objected.count, each.followed_up, each.reverted),
                ),
            ]
            for name, each in (("gated", report.gated), ("the others", report.shortcut))
        )
        heads = ["Streams", "Landed", "Validated", "Objected", "Followed up", "Reverted"]
        yield folded("The counts", table("Comparison", heads, rows))

    def _open_now(self, waiting: Waiting) -> Html:
        age = duration(max(0.0, (self.report.now - waiting.since).total_seconds()))
        needs = f"needs {stage_word(self.policy, waiting.stage)} · {age} since its last step"
        return joined([self._link(waiting.stream), tag("small", needs)])

    def _skips(self) -> Iterator[Content]:
        skips = self.report.skips
        yield tag("h3", f"Skips ({len(skips):,})")
        if not skips:
            yield tag("p.note", "None.")
            return
        modes = Counter(mode for _, skip in skips for mode in skip.modes)
        yield plots.bars(
            [(self.policy.word_for(mode), modes[mode], str(mode)) for mode in ORDER if modes[mode]]
        )
        items = [
            joined(
                [self._link(stream), tag("small", f"{line.by} skipped {words}: ", tag("bdi", line.reason))]
            )
            for stream, line in skips[:_NEWEST]
            for words in [" and ".join(map(self.policy.word_for, line.modes))]
        ]
        yield listing(items, 3)

    def _link(self, stream: Stream | Summary) -> Html:
        title = tag("bdi", stream.title if isinstance(stream, Summary) else stream.header.title)
        return tag("a", title, href=f"#stream-{stream.name}") if stream.name in self.shown else title


def _group(name: str, items: list[Html], shown: int = 5) -> Iterator[Content]:
    yield tag("h3", f"{name} ({len(items):,})")
    yield listing(items, shown) if items else tag("p.note", "None.")


def _bypass(landing: Landing) -> Html:
    head = [tag("code", landing.head[:10]), " ", tag("bdi", landing.subject)]
    why = (tag("small", tag("code", each.rule), " ", each.message) for each in landing.ruling.breaches[:3])
    return joined([head, tag("small", f"{landing.at:%Y-%m-%d %H:%M} · {', '.join(landing.by)}"), why])


def _figure(number: int) -> Html:
    return joined(f"{number:,}") if number else tag("span.zero", "0")


def _by_period(landings: tuple[Landing, ...]) -> tuple[str, dict[str, dict[str, int]]]:
    """Counts by the finest unit of time that fits, with the quiet periods too."""
    days = [landing.at.date() for landing in landings]
    first, length = min(days), (max(days) - min(days)).days
    units: list[tuple[str, int, Callable[[date], str]]] = [
        ("day", 1, date.isoformat),
        ("week", 7, lambda day: (day - timedelta(day.weekday())).isoformat()),
        ("month", 28, lambda day: day.isoformat()[:7]),
        ("year", 365, lambda day: str(day.year)),
    ]
    unit, step, name = next((each for each in units if length < each[1] * _MOST_COLUMNS), units[-1])
    offsets = (*range(0, length, step), length)
    periods = {name(first + timedelta(offset)): dict.fromkeys(_MEANINGS, 0) for offset in offsets}
    for day, landing in zip(days, landings, strict=True):
        periods[name(day)][landing.word] += 1
    return unit, periods
