"""The sentences that the report's text and its page share."""

from sessionkit.discipline.policy import Policy
from sessionkit.insight.metrics import Report
from sessionkit.insight.metrics.flow import Stage, Transition
from sessionkit.insight.metrics.statistics import ENOUGH, Share

_UNITS = ((86400, "d", 2), (3600, "h", 1), (60, "min", 1))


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
        "higher": "More often in skipped or overridden streams.",
        "lower": "More often in gated streams.",
    }
    return [(name, one, other, conclusions[other.against(one)]) for name, one, other in rows]
