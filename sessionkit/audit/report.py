"""This module writes `report` as a short text, and holds the phrases that the HTML page uses too."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sessionkit.audit.flow import Stage, Transition, seconds_between
from sessionkit.audit.metrics import Report
from sessionkit.audit.output import totals_line
from sessionkit.audit.statistics import SMALLEST_SAMPLE, Difference, Share
from sessionkit.brief.spend import KINDS, amount
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_HEADING_WIDTH = 14
_CONCLUSIONS: dict[Difference, str] = {
    "too-few": f"Too few to compare: each side needs {SMALLEST_SAMPLE}.",
    "unclear": "No clear difference.",
    "higher": "More often in unplanned, unreviewed or overridden streams.",
    "lower": "More often in gated streams.",
}


class Comparison(NamedTuple):
    """How often something happened to planned and validated streams, and how often to the others."""

    name: str
    planned: Share
    others: Share

    @property
    def conclusion(self) -> str:
        """A sentence that says what may be concluded from the two shares."""
        return _CONCLUSIONS[self.others.compared_with(self.planned)]


def report_text(report: Report) -> str:
    """Return the totals, and then each section that has something to say, with its heading in the margin."""
    sections: dict[str, Iterable[str]] = {
        "Streams": _stream_lines(report),
        "Waiting": _waiting_lines(report),
        "Handoffs": _handoff_lines(report),
        "Validation": _validation_lines(report),
        "Exceptions": _exception_lines(report),
        "Agents": _agent_lines(report),
        "Cost": [cost_sentence(report)],
        "Does it work": _comparison_lines(report),
    }
    lines = [totals_line(report.audit), ""]
    for heading, section in sections.items():
        for number, line in enumerate(section):
            margin = heading if number == 0 else ""
            lines.append(margin.ljust(_HEADING_WIDTH) + one_line(line))
    return "\n".join(lines)


def duration(seconds: float | None) -> str:
    """Return a rounded length of time, such as `40 s`, `12 min`, `1.5 h` or `3 d`. None gives `-`."""
    if seconds is None:
        return "-"
    if seconds >= 2 * DAY:
        return f"{_rounded(seconds / DAY)} d"
    if seconds >= HOUR:
        return f"{_rounded(seconds / HOUR)} h"
    if seconds >= MINUTE:
        return f"{round(seconds / MINUTE)} min"
    return f"{round(seconds)} s"


def share_words(share: Share, things: str = "") -> str:
    """Return words such as `5 of 20 streams (25%)`. A share of only a handful gets no percentage."""
    counted = f"{share.count:,} of {share.of:,} {things}".rstrip()
    if share.of < SMALLEST_SAMPLE:
        return counted
    return f"{counted} ({share.count / share.of:.0%})"


def stage_word(policy: Policy, stage: Stage) -> str:
    """Return the team's own word for a mode, or `landing`."""
    return stage if stage == "landing" else policy.word_for(stage)


def transition_words(policy: Policy, transition: Transition) -> str:
    """Return words such as `planning to execution`."""
    source = policy.word_for(transition.source) if transition.source else "start"
    return f"{source} to {policy.word_for(transition.target)}"


def cost_sentence(report: Report) -> str:
    return f"{share_words(report.record_commits, 'commits')} hold only records."


def comparisons_in(report: Report) -> list[Comparison]:
    planned, others = report.planned, report.others
    return [
        Comparison("Validation objected", planned.objected, others.objected),
        Comparison("Followed up or reverted", planned.reworked, others.reworked),
    ]


def _rounded(number: float) -> str:
    """Return the number with one decimal if it has a single digit, and else with none."""
    decimals = 1 if number < 10 else 0
    return f"{round(number, decimals):g}"


def _stream_lines(report: Report) -> Iterator[str]:
    states = Counter(map(report.state_of, report.streams))
    yield ", ".join(f"{number:,} {state}" for state, number in states.most_common()) or "None yet."
    if report.unreadable:
        yield f"Left out: {count(len(report.unreadable), 'stream')} with damaged records."


def _waiting_lines(report: Report) -> Iterator[str]:
    policy = report.audit.facts.policy
    for stage, waiting, _ in report.stage_times:
        if waiting.count:
            times = f"median {duration(waiting.median)}, longest {duration(waiting.longest)}"
            yield f"for {stage_word(policy, stage)}: {times} ({count(waiting.count, 'wait')})"
    if report.waiting_now:
        stream, stage, since = report.waiting_now[0]
        age = duration(seconds_between(since, report.now))
        yield f"now longest: {stream.name}, {age} for {stage_word(policy, stage)}"


def _handoff_lines(report: Report) -> Iterator[str]:
    troubled = [
        transition
        for transition in report.transitions
        if transition.refused or transition.questions or transition.consultations
    ]
    if report.transitions and not troubled:
        yield "No refusal, question or consultation."
    for transition in troubled:
        parts = []
        if transition.handoffs:
            parts.append(f"{transition.refused:,} of {transition.handoffs:,} refused")
        parts += [count(transition.questions, "question"), count(transition.consultations, "consultation")]
        yield f"{transition_words(report.audit.facts.policy, transition)}: {', '.join(parts)}"


def _validation_lines(report: Report) -> Iterator[str]:
    validation = report.validation
    if validation.objected.of:
        findings = ", ".join(f"{number:,} {name}" for name, number in validation.dispositions.items())
        yield f"Objected in {share_words(validation.objected, 'streams')}. Findings: {findings}."
    if validation.rounds:
        parts = [f"{count(rounds, 'round')}: {streams:,}" for rounds, streams in validation.rounds.items()]
        yield f"Finished in {', '.join(parts)}"


def _exception_lines(report: Report) -> Iterator[str]:
    audit = report.audit
    if skips := report.skips_by_mode:
        parts = [f"{audit.facts.policy.word_for(mode)} {number:,}" for mode, number in skips.items()]
        yield f"Skips: {', '.join(parts)}"
    yield (
        f"Overrides: {len(report.overrides):,} ({len(audit.unreviewed_overrides):,} to review). "
        f"Proofs of concept: {len(report.proofs_of_concept):,}. Bypasses: {audit.counts['bypassed']:,}."
    )
    if report.warned_or_bypassed or audit.unreviewed_overrides:
        yield "For who and when: sessionkit audit"


def _agent_lines(report: Report) -> Iterator[str]:
    total = report.spend.total
    if total.receipts:
        tokens = ", ".join(f"{amount(total, kind)} {kind.replace('_', ' ')}" for kind in KINDS)
        yield f"{count(total.receipts, 'receipt')}. Tokens: {tokens}."


def _comparison_lines(report: Report) -> Iterator[str]:
    for comparison in comparisons_in(report):
        planned, others = share_words(comparison.planned), share_words(comparison.others)
        yield f"{comparison.name}: gated {planned}, the others {others}."
        yield f"  {comparison.conclusion}"
