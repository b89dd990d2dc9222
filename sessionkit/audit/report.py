"""`report`, as a short summary and as data, and the sentences that its page shares."""

from collections import Counter
from collections.abc import Iterator

from msgspec import to_builtins

from sessionkit.audit.flow import Stage, Transition
from sessionkit.audit.metrics import Cohort, Report
from sessionkit.audit.output import landing_data, override_data, scope_data, timestamp, totals
from sessionkit.audit.statistics import ENOUGH, Share, Spread
from sessionkit.brief.spend import KINDS, amount, spend_data
from sessionkit.discipline.modes import ORDER
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line

_UNITS = ((86400, "d", 2), (3600, "h", 1), (60, "min", 1))


def report_text(report: Report) -> str:
    sections = {
        "Streams": _streams(report),
        "Waiting": _waits(report),
        "Handoffs": _transitions(report),
        "Validation": _validation(report),
        "Exceptions": _exceptions(report),
        "Agents": _spend(report),
        "Cost": iter([f"{share(report.record_commits, 'commits')} hold only records."]),
        "Does it work": _comparison(report),
    }
    lines = [
        f"{'' if number else name:14}{one_line(line)}"
        for name, section in sections.items()
        for number, line in enumerate(section)
    ]
    return "\n".join([totals(report.audit), "", *lines])


def report_data(report: Report) -> dict[str, object]:
    return {
        **scope_data(report.audit),
        "generated_at": timestamp(report.now),
        "landings": dict(report.audit.counts),
        "waits": [
            {"for": each.stage, "waiting": _spread(each.waiting), "in_session": _spread(each.in_session)}
            for each in report.waits
        ],
        "waiting_now": [
            {"stream": each.stream.name, "for": each.stage, "since": timestamp(each.since)}
            for each in report.waiting
        ],
        "transitions": [
            {"from": fields.pop("source"), "to": fields.pop("target"), **fields}
            for fields in map(to_builtins, report.transitions)
        ],
        "validation": _validation_data(report),
        "skips": [{"stream": stream.name, **skip._asdict()} for stream, skip in report.skips],
        "overrides": [
            {**override_data(stream.name, override), "awaits_review": awaits_review}
            for stream, override, awaits_review in report.overrides
        ],
        "proofs_of_concept": [stream.name for stream in report.proofs],
        "bypasses": [landing_data(landing) for landing in report.unlawful],
        **spend_data(report.spend),
        "cost": {"record_commits": to_builtins(report.record_commits)},
        "comparison": _comparison_data(report),
        "streams": _streams_data(report),
        "unreadable_streams": report.unreadable,
    }


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for size, unit, least in _UNITS:
        if seconds >= size * least:
            amount = seconds / size
            return f"{round(amount, 1) if amount < 10 and unit != 'min' else round(amount):g} {unit}"
    return f"{round(seconds)} s"


def share(part: Share, things: str = "") -> str:
    """A percentage of a handful would say more than is known."""
    counted = f"{part.count:,} of {part.of:,} {things}".rstrip()
    return f"{counted} ({part.count / part.of:.0%})" if part.of >= ENOUGH else counted


def stage_word(policy: Policy, stage: Stage) -> str:
    return stage if stage == "landing" else policy.word_for(stage)


def transition_words(policy: Policy, transition: Transition) -> str:
    source = policy.word_for(transition.source) if transition.source else "start"
    return f"{source} to {policy.word_for(transition.target)}"


def measures(report: Report) -> list[tuple[str, Share, Share, str]]:
    """Each thing compared: its name, the gated streams' share, the others', and what may be concluded."""
    gated, shortcut = report.gated, report.shortcut
    rows = (
        ("Validation objected", gated.objected, shortcut.objected),
        ("Followed up or reverted", gated.reworked, shortcut.reworked),
    )
    conclusions = {
        "too-few": f"Too few to compare: each side needs {ENOUGH}.",
        "unclear": "No clear difference.",
        "higher": "More often in unplanned, unreviewed or overridden streams.",
        "lower": "More often in gated streams.",
    }
    return [(name, one, other, conclusions[other.against(one)]) for name, one, other in rows]


def _validation_data(report: Report) -> dict[str, object]:
    validation = report.validation
    return {
        "objected": to_builtins(validation.objected),
        "findings": validation.dispositions,
        "rounds": [{"rounds": number, "streams": streams} for number, streams in validation.rounds.items()],
        "self_validated": [stream.name for stream in report.self_validated],
    }


def _comparison_data(report: Report) -> dict[str, object]:
    gated, shortcut = report.gated, report.shortcut
    return {
        "minimum": ENOUGH,
        "gated": _cohort(gated),
        "skipped_or_overridden": _cohort(shortcut),
        "objected": shortcut.objected.against(gated.objected),
        "reworked": shortcut.reworked.against(gated.reworked),
    }


def _streams_data(report: Report) -> list[dict[str, object]]:
    return [
        {
            "name": stream.name,
            "title": stream.title,
            "state": report.state_of(stream),
            "began_at": stream.began_at,
            "landed_at": timestamp(landing.at) if landing else None,
            "rounds": stream.rounds,
            "follows": stream.follows,
            "reverted": stream.name in report.reverted,
        }
        for stream in report.streams
        for landing in [report.landing_of.get(stream.name)]
    ]


def _spread(spread: Spread) -> dict[str, object]:
    return {
        "count": spread.count,
        "median_seconds": spread.median,
        "p90_seconds": spread.p90,
        "longest_seconds": spread.longest,
    }


def _cohort(cohort: Cohort) -> dict[str, object]:
    def with_interval(part: Share) -> dict[str, object]:
        return {**to_builtins(part), "interval": [round(end, 4) for end in part.interval]}

    return {
        **to_builtins(cohort),
        "objected": with_interval(cohort.objected),
        "reworked": with_interval(cohort.reworked),
    }


def _streams(report: Report) -> Iterator[str]:
    states = Counter(map(report.word_for, report.streams))
    yield ", ".join(f"{number:,} {state}" for state, number in states.most_common()) or "None yet."
    if report.unreadable:
        yield f"Left out: {count(len(report.unreadable), 'stream')} with damaged records."


def _waits(report: Report) -> Iterator[str]:
    policy = report.audit.facts.policy
    for stage, waiting, _ in report.waits:
        if waiting.count:
            times = f"median {duration(waiting.median)}, longest {duration(waiting.longest)}"
            yield f"for {stage_word(policy, stage)}: {times} ({count(waiting.count, 'wait')})"
    for stream, stage, since in report.waiting[:1]:
        age = duration(max(0.0, (report.now - since).total_seconds()))
        yield f"now longest: {stream.name}, {age} for {stage_word(policy, stage)}"


def _transitions(report: Report) -> Iterator[str]:
    rough = [each for each in report.transitions if each.refused or each.questions or each.consultations]
    for each in rough:
        parts = [f"{each.refused:,} of {each.handoffs:,} refused"] if each.handoffs else []
        parts += [count(each.questions, "question"), count(each.consultations, "consultation")]
        yield f"{transition_words(report.audit.facts.policy, each)}: {', '.join(parts)}"
    if report.transitions and not rough:
        yield "No refusal, question or consultation."


def _validation(report: Report) -> Iterator[str]:
    validation = report.validation
    if validation.objected.of:
        found = ", ".join(f"{number:,} {name}" for name, number in validation.dispositions.items())
        yield f"Objected in {share(validation.objected, 'streams')}. Findings: {found}."
    if validation.rounds:
        yield "Finished in " + ", ".join(
            f"{count(n, 'round')}: {total:,}" for n, total in validation.rounds.items()
        )


def _exceptions(report: Report) -> Iterator[str]:
    policy = report.audit.facts.policy
    skipped = Counter(mode for _, skip in report.skips for mode in skip.modes)
    if skipped:
        yield "Skips: " + ", ".join(
            f"{policy.word_for(mode)} {skipped[mode]:,}" for mode in ORDER if skipped[mode]
        )
    yield (
        f"Overrides: {len(report.overrides):,} ({len(report.audit.unreviewed):,} to review). "
        f"Proofs of concept: {len(report.proofs):,}. Bypasses: {report.audit.counts['bypassed']:,}."
    )
    if report.unlawful or report.audit.unreviewed:
        yield "For who and when: sessionkit audit"


def _spend(report: Report) -> Iterator[str]:
    total = report.spend.total
    if total.receipts:
        tokens = ", ".join(f"{amount(total, kind)} {kind.replace('_', ' ')}" for kind in KINDS)
        yield f"{count(total.receipts, 'receipt')}. Tokens: {tokens}."


def _comparison(report: Report) -> Iterator[str]:
    for name, gated, shortcut, conclusion in measures(report):
        yield f"{name}: gated {share(gated)}, the others {share(shortcut)}."
        yield f"  {conclusion}"
