"""This module writes an audit as text for a terminal, and counts the landings there while it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from sessionkit.audit.audit import Audit
from sessionkit.audit.landings import Exemption, Landing
from sessionkit.audit.ranges import AuditedRange
from sessionkit.audit.rulings import OUTCOMES, Outcome
from sessionkit.brief.overview import Unreviewed
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import how_to_review
from sessionkit.discipline.wording import approvers_named, count
from sessionkit.output.terminal import one_line, paint

SHORT_ID = 10  # Characters of a commit's id.
BREACHES_SHOWN = 3

_STYLES: dict[Outcome, str] = {
    "bypassed": "red",
    "warned": "yellow",
    "unrecorded": "yellow",
    "overridden": "yellow",
    "gated": "green",
    "exempt": "dim",
}
_EXEMPTIONS: dict[Exemption, str] = {
    "records": "only records",
    "ungoverned": "no governed file",
    "no-policy": "no policy in force before it",
}
_OUTCOME_WIDTH = max(map(len, OUTCOMES))
_PROGRESS_EVERY = 50  # Landings.
_PROGRESS_WIDTH = 40


def audit_text(audit: Audit, out: TextIO) -> str:
    """Return the whole audit, coloured if `out` is a terminal.

    The oldest landing comes first, so that the newest and the totals are what stays on the screen.
    """
    policy = audit.facts.policy
    lines: list[str] = []
    for landing in reversed(audit.landings):
        lines += _landing_lines(policy, landing, out)
    if audit.unreviewed_overrides:
        heading = f"{count(len(audit.unreviewed_overrides), 'override')} to review:"
        lines += ["", paint(heading, "yellow", out)]
        for unreviewed in audit.unreviewed_overrides:
            lines += _override_lines(policy, unreviewed)
    if lines:
        lines.append("")
    lines += [totals_line(audit), *_closing_remarks(audit)]
    return "\n".join(lines).lstrip("\n")


def totals_line(audit: Audit) -> str:
    """Return a line such as `3 landings on main (v1..): 2 gated, 1 exempt. No bypass.`"""
    extent = range_words(audit.audited) or audit.mainline.tip[:SHORT_ID]
    where = one_line(f"{audit.audited.branch} ({extent})")
    if not audit.landings:
        return f"Nothing landed on {where}."
    counts = audit.counts
    parts = [f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome]]
    ending = "" if counts["bypassed"] else " No bypass."
    return f"{count(len(audit.landings), 'landing')} on {where}: {', '.join(parts)}.{ending}"


def range_words(audited: AuditedRange) -> str:
    """Return what was asked for, such as `v1..main, since 2026-03-04`. It is empty for a whole branch."""
    parts = []
    if audited.typed:
        parts.append(audited.typed)
    if audited.since:
        parts.append(f"since {audited.since}")
    if audited.until:
        parts.append(f"until {audited.until}")
    return ", ".join(parts)


def day_of(timestamp: str) -> str:
    """Return the date of a record's timestamp."""
    return timestamp[: len("YYYY-MM-DD")]


@contextmanager
def landing_counter(out: TextIO) -> Iterator[Callable[[int], None]]:
    """Give a function that shows a count of landings on one line of a terminal. The line is then erased."""
    is_shown = False

    def show(number: int) -> None:
        nonlocal is_shown
        if number % _PROGRESS_EVERY == 0 and out.isatty():
            is_shown = True
            print(f"\rJudged {number:,} landings", end="", file=out, flush=True)

    try:
        yield show
    finally:
        if is_shown:
            print(f"\r{' ' * _PROGRESS_WIDTH}\r", end="", file=out, flush=True)


def _landing_lines(policy: Policy, landing: Landing, out: TextIO) -> Iterator[str]:
    outcome = landing.outcome.ljust(_OUTCOME_WIDTH)
    if landing.outcome in _STYLES:
        outcome = paint(outcome, _STYLES[landing.outcome], out)
    people = ", ".join(landing.by)
    about = f"{landing.head[:SHORT_ID]}  {landing.at:%Y-%m-%d %H:%M}Z  {people}  {landing.subject}"
    yield f"{outcome}  {one_line(about)}"

    details = []
    if remarks := list(_remarks_on(policy, landing)):
        details.append("; ".join(remarks))
    breaches = landing.ruling.breaches
    details += [f"{breach.rule}: {breach.message}" for breach in breaches[:BREACHES_SHOWN]]
    if len(breaches) > BREACHES_SHOWN:
        details.append("and more, in --format json")
    for detail in details:
        yield f"{' ' * _OUTCOME_WIDTH}  {one_line(detail)}"


def _remarks_on(policy: Policy, landing: Landing) -> Iterator[str]:
    """Yield what there is to say about a landing besides its outcome and its problems."""
    ruling = landing.ruling
    if landing.exemption:
        yield _EXEMPTIONS[landing.exemption]
    yield from (f"undoes {name}" for name in ruling.reverted)
    yield from (name for name in ruling.streams if name not in ruling.reverted)
    if landing.pull_request:
        yield landing.pull_request
    if ruling.approvals:
        approvers = [approval.by for approval in ruling.approvals]
        yield f"approved by {approvers_named(approvers, landing.authors)}"
    if ruling.skipped:
        yield f"without {' or '.join(map(policy.word_for, ruling.skipped))}"
    if other_authors := [author for author in landing.authors if author not in landing.by]:
        yield f"written by {', '.join(other_authors)}"
    if not landing.is_one_commit:
        yield count(len(landing.commit_ids), "commit")


def _override_lines(policy: Policy, unreviewed: Unreviewed) -> Iterator[str]:
    stream, override = unreviewed
    yield one_line(f"  {stream.name}  {day_of(override.at)}  {override.by} {policy.powers_of(override)}")
    yield one_line(f"    Reason: {override.reason}")
    yield one_line(f"    Risks: {'; '.join(override.risks)}")
    words, command = how_to_review(stream, override)
    yield one_line(f"    {words}: {command}")


def _closing_remarks(audit: Audit) -> Iterator[str]:
    """Yield a line for each thing that the audit may have got wrong or did not look at."""
    mainline, audited = audit.mainline, audit.audited
    has_unlawful = any(not landing.ruling.is_lawful for landing in audit.landings)
    if audit.facts.policy.forge.reviews and has_unlawful and not mainline.is_recording_up_to_date():
        yield "Until it is recorded, a rebase merge looks like a bypass. Catch up: sessionkit record --missed"
    if mainline.commits_before_policy:
        yield f"Not judged: {count(mainline.commits_before_policy, 'commit')} from before the first policy."
    if audited.other_branches and not audited.typed:
        yield one_line(f"Also protected, and audited when named: {', '.join(audited.other_branches)}")
