"""An audit as text and as JSON."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from typing import TextIO

from sessionkit.audit.audit import OUTCOMES, Audit
from sessionkit.audit.legs import Landing
from sessionkit.audit.rulings import Outcome
from sessionkit.brief.overview import Unreviewed
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.next_steps import review_command
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line, paint

_STYLES = {
    "bypassed": "red",
    "warned": "yellow",
    "unrecorded": "yellow",
    "overridden": "yellow",
    "gated": "green",
    "exempt": "dim",
}


_EXEMPTIONS = {
    "records": "only records",
    "ungoverned": "no governed file",
    "no-policy": "no policy in force before it",
}


_BREACHES_SHOWN = 3


def audit_data(audit: Audit) -> dict[str, object]:
    return {
        "verdict": "refuse" if audit.counts["bypassed"] else "pass",
        **scope_data(audit),
        "counts": dict(audit.counts),
        "landings": [landing_data(landing) for landing in audit.landings],
        "awaiting_review": [override_data(each.stream.name, each.override) for each in audit.unreviewed],
    }


def scope_data(audit: Audit) -> dict[str, object]:
    return {
        "branch": audit.branch,
        "tip": audit.tip,
        "range": audit.span,
        "commits_before_policy": audit.before_policy,
    }


def landing_data(landing: Landing) -> dict[str, object]:
    ruling = landing.ruling
    return {
        "outcome": landing.outcome,
        "commit": landing.head,
        "base": landing.base,
        "commits": landing.commits,
        "subject": landing.subject,
        "at": timestamp(landing.at),
        "by": list(landing.by),
        "authors": list(landing.authors),
        "streams": ruling.streams,
        "skipped": ruling.skipped,
        "reverted": ruling.reverted,
        "exemption": landing.exemption,
        "pull_request": landing.pull_request,
        "problems": [
            {"rule": each.rule, "path": each.path, "message": each.message} for each in ruling.breaches
        ],
    }


def override_data(stream: str, override: Override) -> dict[str, object]:
    return {
        "stream": stream,
        "by": override.by,
        "at": override.at,
        "collapses": list(override.collapses),
        "waives": list(override.waives),
        "reason": override.reason,
        "risks": list(override.risks),
    }


def audit_text(audit: Audit, out: TextIO) -> str:
    """Oldest first, so that the newest landings and the totals are what stays on the screen."""
    policy, painted = audit.facts.policy, cache(partial(_painted, out))
    lines = [
        line
        for each in reversed(audit.landings)
        for line in _landing_lines(policy, each, painted(each.outcome, each.word))
    ]
    if audit.unreviewed:
        lines += ["", paint(f"{count(len(audit.unreviewed), 'override')} to review:", "yellow", out)]
        lines += [line for each in audit.unreviewed for line in _unreviewed_lines(policy, each)]
    lines += ["", totals(audit)]
    is_amiss = not all(each.ruling.is_lawful for each in audit.landings)
    if policy.forge.reviews and is_amiss and not audit.trail.is_caught_up:
        lines.append(
            "Until it is recorded, a rebase merge looks like a bypass. Catch up: sessionkit record --missed"
        )
    if audit.before_policy:
        lines.append(f"Not judged: {count(audit.before_policy, 'commit')} from before the first policy.")
    if audit.trail.other_branches and not audit.span:
        lines.append(
            one_line(f"Also protected, and audited when named: {', '.join(audit.trail.other_branches)}")
        )
    return "\n".join(lines).lstrip("\n")


def totals(audit: Audit) -> str:
    where = one_line(f"{audit.branch} ({audit.span or audit.tip[:10]})")
    if not audit.landings:
        return f"Nothing landed on {where}."
    kinds = Counter((OUTCOMES.index(each.outcome), each.word) for each in audit.landings)
    parts = [f"{number:,} {word}" for (_, word), number in sorted(kinds.items())]
    ending = "" if audit.counts["bypassed"] else " No bypass."
    return f"{count(len(audit.landings), 'landing')} on {where}: {', '.join(parts)}.{ending}"


def remarks(policy: Policy, landing: Landing) -> list[str]:
    """What there is to say about a landing besides its outcome."""
    ruling = landing.ruling
    said = [_EXEMPTIONS[landing.exemption]] if landing.exemption else []
    said += [f"undoes {name}" for name in ruling.reverted]
    said += [name for name in ruling.streams if name not in ruling.reverted]
    said += filter(None, [landing.pull_request])
    if ruling.skipped:
        said.append(f"without {' or '.join(map(policy.word_for, ruling.skipped))}")
    if others := [author for author in landing.authors if author not in landing.by]:
        said.append(f"written by {', '.join(others)}")
    return said


def timestamp(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


@contextmanager
def counting_on(out: TextIO) -> Iterator[Callable[[int], None]]:
    """On a terminal, one line that counts the landings of a long history, and is then erased."""
    is_shown = False

    def show(number: int) -> None:
        nonlocal is_shown
        if number % 200 == 0 and out.isatty():
            is_shown = True
            print(f"\rJudged {number:,} landings", end="", file=out, flush=True)

    try:
        yield show
    finally:
        if is_shown:
            print(f"\r{'':40}\r", end="", file=out, flush=True)


def _painted(out: TextIO, outcome: Outcome, word: str) -> str:
    return paint(word.ljust(10), _STYLES[outcome], out) if outcome in _STYLES else word.ljust(10)


def _landing_lines(policy: Policy, landing: Landing, word: str) -> Iterator[str]:
    about = f"{landing.head[:10]}  {str(landing.at)[:16]}Z  {', '.join(landing.by)}  {landing.subject}"
    yield f"{word}  {one_line(about)}"
    said = remarks(policy, landing)
    said += [count(len(landing.commits), "commit")] if not landing.is_one_commit else []
    details = ["; ".join(said)] if said else []
    breaches = landing.ruling.breaches
    details += [f"{each.rule}: {each.message}" for each in breaches[:_BREACHES_SHOWN]]
    details += ["and more, in --format json"] if breaches[_BREACHES_SHOWN:] else []
    yield from (f"{'':12}{one_line(detail)}" for detail in details)


def _unreviewed_lines(policy: Policy, each: Unreviewed) -> Iterator[str]:
    stream, override = each
    yield one_line(f"  {stream.name}  {override.at[:10]}  {override.by} {policy.powers_of(override)}")
    yield one_line(f"    Reason: {override.reason}")
    yield one_line(f"    Risks: {'; '.join(override.risks)}")
    yield one_line(f"    Someone else runs: {review_command(stream.name)}")
