"""This module works out the figures of `sessionkit report` from an audit and the streams in it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.audit import flow
from sessionkit.audit.audit import Audit
from sessionkit.audit.landings import Landing
from sessionkit.audit.rulings import Outcome
from sessionkit.audit.statistics import Share
from sessionkit.audit.summaries import Skip, StreamSummary, summaries_by_folder
from sessionkit.brief.spend import Spend, spend_of
from sessionkit.discipline.handoffs import Disposition, Finding
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.modes import ORDER, Mode
from sessionkit.discipline.stream import Stream
from sessionkit.store.streams import streams_at

_DISPOSITIONS: tuple[Disposition, ...] = ("fix", "pivot", "accept")

StreamState = Outcome | Literal["open", "dropped"]


class ValidationFigures(Struct, frozen=True):
    """What validators found, over all the streams of a report."""

    objected: Share  # The streams that needed a fix or a new plan, of those that a validator looked at.
    rounds: Mapping[int, int]  # For each number of rounds, how many finished streams took that many.
    findings: list[tuple[StreamSummary, Finding]]  # Newest first.

    @property
    def dispositions(self) -> dict[Disposition, int]:
        """How many findings have each disposition."""
        counts = Counter(finding.disposition for _, finding in self.findings)
        return {disposition: counts[disposition] for disposition in _DISPOSITIONS}


class ReportedOverride(NamedTuple):
    stream: Stream
    override: Override
    awaits_review: bool


class Cohort(Struct, frozen=True):
    """One side of the report's comparison: how a group of landed streams fared."""

    streams: int
    objected: Share
    followed_up: int
    reverted: int
    reworked: Share  # Followed up, or reverted.


class Report(Struct, frozen=True, kw_only=True):
    """All that `report` shows, whether as text, as JSON or as a page."""

    audit: Audit
    now: datetime
    streams: tuple[StreamSummary, ...]  # Newest first.
    unlanded: Mapping[str, Stream]  # By folder.
    unreadable: list[str]  # The names of damaged streams, which are left out of every figure.
    landing_of: Mapping[str, Landing]  # By the stream's name.
    reverted: frozenset[str]  # The names of streams.
    stage_times: list[flow.StageTimes]
    waiting_now: list[flow.WaitingStream]
    transitions: list[flow.Transition]
    validation: ValidationFigures
    overrides: list[ReportedOverride]
    spend: Spend
    record_commits: Share  # Of all the landed commits that are not merges.
    planned: Cohort  # The streams that were planned and validated.
    others: Cohort  # Those that went without a plan or a validation, or rest on an override.

    @property
    def self_validated(self) -> list[StreamSummary]:
        return [stream for stream in self.streams if stream.is_self_validated]

    @property
    def proofs_of_concept(self) -> list[StreamSummary]:
        return [stream for stream in self.streams if stream.is_poc]

    @property
    def skips(self) -> list[tuple[StreamSummary, Skip]]:
        return [(stream, skip) for stream in self.streams for skip in stream.skips]

    @property
    def skips_by_mode(self) -> dict[Mode, int]:
        """How often each mode was skipped, in the order of the modes. One that never was is left out."""
        counts = Counter(mode for _, skip in self.skips for mode in skip.modes)
        return {mode: counts[mode] for mode in ORDER if counts[mode]}

    @property
    def warned_or_bypassed(self) -> list[Landing]:
        return [landing for landing in self.audit.landings if landing.outcome in ("warned", "bypassed")]

    def state_of(self, stream: StreamSummary) -> StreamState:
        """Return how the stream landed, or else that it is `dropped` or still `open`."""
        landing = self.landing_of.get(stream.name)
        if landing and not landing.ruling.is_lawful:
            return landing.outcome
        if stream.is_dropped:
            return "dropped"
        return stream.outcome if landing else "open"

    def streams_in_full(self) -> Iterator[tuple[StreamSummary, Stream]]:
        """Yield each summary with its stream, which is read from git again, one at a time."""
        for summary in self.streams:
            if summary.commit is None:
                yield summary, self.unlanded[summary.folder]
            else:
                [stream] = streams_at(self.audit.mainline.repo, summary.commit, [summary.folder])
                yield summary, stream


def report_on(audit: Audit, now: datetime) -> Report:
    """Return the figures for the audited landings. For a whole branch, unlanded work counts too."""
    summaries = summaries_by_folder(audit)
    readable = [summary for summary in summaries.values() if summary]
    streams = sorted(readable, key=lambda summary: flow.parse_time(summary.began_at))
    streams.reverse()
    unlanded = list(filter(is_whole, audit.unlanded)) if audit.audited.is_whole_branch else []

    # Landings are newest first, so a stream that is in several gets its first.
    landing_of = {name: landing for landing in audit.landings for name in landing.landed_streams}
    lawful = {name: landing for name, landing in landing_of.items() if landing.ruling.is_lawful}
    reverted = frozenset(name for landing in audit.landings for name in landing.ruling.reverted)
    followed = {stream.follows for stream in streams if stream.follows and not stream.is_dropped}
    compared = [stream for stream in streams if stream.name in lawful and not stream.is_poc]

    return Report(
        audit=audit,
        now=now,
        streams=tuple(streams),
        unlanded={stream.folder: stream for stream in unlanded},
        unreadable=[name_of(folder) for folder, summary in summaries.items() if summary is None],
        landing_of=landing_of,
        reverted=reverted,
        stage_times=flow.times_by_stage(_intervals_in(streams, lawful)),
        waiting_now=flow.waiting_now(unlanded),
        transitions=flow.summed_by_modes(part for stream in streams for part in stream.transitions),
        validation=_validation_figures(streams),
        overrides=_overrides(audit, readable),
        spend=spend_of(stream.with_receipts for stream in streams if stream.with_receipts),
        record_commits=Share(
            count=sum(landing.record_commits for landing in audit.landings),
            of=sum(landing.non_merge_commits for landing in audit.landings),
        ),
        planned=_cohort([stream for stream in compared if stream.outcome == "gated"], followed, reverted),
        others=_cohort([stream for stream in compared if stream.outcome != "gated"], followed, reverted),
    )


def _intervals_in(
    streams: Sequence[StreamSummary], landing_of: Mapping[str, Landing]
) -> Iterator[flow.Interval]:
    """Yield the streams' own intervals, and each one's wait for landing where git says when it landed."""
    for stream in streams:
        yield from stream.intervals
        landing = landing_of.get(stream.name)
        if landing and landing.is_one_commit:
            yield flow.Interval("landing", flow.seconds_between(stream.last_step_at, landing.at))


def _overrides(audit: Audit, summaries: Sequence[StreamSummary]) -> list[ReportedOverride]:
    """Return those that await review, from outside the range too, and then the streams' other overrides."""
    by_digest = {
        override.digest: ReportedOverride(stream, override, awaits_review=True)
        for stream, override in audit.unreviewed_overrides
    }
    for summary in summaries:
        if stream := summary.with_overrides:
            for override in stream.lines_of(Override):
                by_digest.setdefault(override.digest, ReportedOverride(stream, override, awaits_review=False))
    return list(by_digest.values())


def _validation_figures(streams: Sequence[StreamSummary]) -> ValidationFigures:
    findings = [(stream, dated) for stream in streams for dated in stream.findings]
    findings.sort(key=lambda pair: pair[1].at, reverse=True)
    rounds = Counter(stream.rounds for stream in streams if stream.rounds and stream.is_finished)
    return ValidationFigures(
        objected=_share_objected(streams),
        rounds=dict(sorted(rounds.items())),
        findings=[(stream, dated.finding) for stream, dated in findings],
    )


def _share_objected(streams: Sequence[StreamSummary]) -> Share:
    validated = [stream for stream in streams if stream.rounds]
    return Share(sum(stream.drew_objection for stream in validated), len(validated))


def _cohort(streams: Sequence[StreamSummary], followed: set[str], reverted: frozenset[str]) -> Cohort:
    names = {stream.name for stream in streams}
    return Cohort(
        streams=len(names),
        objected=_share_objected(streams),
        followed_up=len(names & followed),
        reverted=len(names & reverted),
        reworked=Share(len(names & (followed | reverted)), len(names)),
    )
