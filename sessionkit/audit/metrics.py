"""The figures of `report`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from sessionkit.audit import flow
from sessionkit.audit.audit import Audit, audit
from sessionkit.audit.legs import Landing
from sessionkit.audit.rulings import word_for
from sessionkit.audit.statistics import Share
from sessionkit.audit.summaries import Skip, Summary
from sessionkit.brief.spend import Spend, spend_of
from sessionkit.discipline.handoffs import Disposition, Finding
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at


class Validation(Struct, frozen=True):
    objected: Share  # Of the streams that a validator looked at.
    rounds: Mapping[int, int]  # How many finished streams took that many.
    caught: list[tuple[Summary, Finding]]  # Newest first.

    @property
    def dispositions(self) -> dict[Disposition, int]:
        return {name: sum(each.disposition == name for _, each in self.caught) for name in flow.DISPOSITIONS}


class Overriding(NamedTuple):
    stream: Stream
    override: Override
    awaits_review: bool


class Cohort(Struct, frozen=True):
    """Landed streams that got through in the same way."""

    streams: int
    objected: Share
    followed_up: int
    reverted: int
    reworked: Share


class Report(Struct, frozen=True, kw_only=True):
    audit: Audit
    now: datetime
    streams: tuple[Summary, ...]  # Newest first.
    unlanded: Mapping[str, Stream]  # By folder.
    unreadable: list[str]  # Left out of every figure.
    landing_of: Mapping[str, Landing]  # By the stream's name.
    reverted: frozenset[str]
    waits: list[flow.Wait]
    waiting: list[flow.Waiting]
    transitions: list[flow.Transition]
    validation: Validation
    self_validated: list[Summary]
    skips: list[tuple[Summary, Skip]]
    overrides: list[Overriding]
    spend: Spend
    record_commits: Share
    gated: Cohort
    shortcut: Cohort  # Skipped or overridden.

    @property
    def proofs(self) -> list[Summary]:
        return [stream for stream in self.streams if stream.is_poc]

    @property
    def unlawful(self) -> list[Landing]:
        return [each for each in self.audit.landings if each.outcome in ("warned", "bypassed")]

    def state_of(self, stream: Summary) -> str:
        landing = self.landing_of.get(stream.name)
        if landing and not landing.ruling.is_lawful:
            return landing.outcome
        if stream.is_dropped:
            return "dropped"
        return stream.way if landing else "open"

    def word_for(self, stream: Summary) -> str:
        return word_for(self.state_of(stream), [mode for each in stream.skips for mode in each.modes])

    def whole_streams(self) -> Iterator[tuple[Summary, Stream]]:
        """Read again, one at a time."""
        repo = self.audit.trail.repo
        for each in self.streams:
            for stream in (
                streams_at(repo, each.commit, [each.folder]) if each.commit else [self.unlanded[each.folder]]
            ):
                yield each, stream


def report_on(
    repo: Repository, span: str | None, now: datetime, progress: Callable[[int], None] | None = None
) -> Report:
    """Work that has not landed counts too, unless a range was asked for."""
    found = audit(repo, span, progress, with_summaries=True)
    met = [each for each in found.summaries.values() if each]
    streams = sorted(met, key=lambda each: flow.moment(each.began_at))[::-1]
    unlanded = {each.folder: each for each in found.unlanded if span is None and is_whole(each)}
    landing_of = {name: landing for landing in found.landings for name in landing.lands}  # The oldest wins.
    lawful = [
        (each, landing)
        for each in streams
        if (landing := landing_of.get(each.name)) and landing.ruling.is_lawful
    ]
    reverted = frozenset(name for landing in found.landings for name in landing.ruling.reverted)
    followed = {stream.follows for stream in streams if not stream.is_dropped}
    compared = [stream for stream, _ in lawful if not stream.is_poc]
    overrides = {each.override.digest: Overriding(*each, True) for each in found.unreviewed}
    for stream in filter(None, (each.overridden for each in met)):
        for line in stream.lines_of(Override):
            overrides.setdefault(line.digest, Overriding(stream, line, False))
    before_landing = (
        flow.Gap("landing", max(0.0, (landing.at - each.last_step).total_seconds()))
        for each, landing in lawful
        if landing.is_one_commit
    )
    return Report(
        audit=found,
        now=now,
        streams=tuple(streams),
        unlanded=unlanded,
        unreadable=[name_of(folder) for folder, each in found.summaries.items() if each is None],
        landing_of=landing_of,
        reverted=reverted,
        waits=flow.waits(chain(before_landing, *(each.gaps for each in streams))),
        waiting=flow.waiting_now(list(unlanded.values())),
        transitions=flow.added_up(each for stream in streams for each in stream.transitions),
        validation=_validation(streams),
        self_validated=[stream for stream in streams if stream.is_self_validated],
        skips=[(stream, skip) for stream in streams for skip in stream.skips],
        overrides=list(overrides.values()),  # Those that await review come first, from outside the range too.
        spend=spend_of(each.receipts for each in streams if each.receipts),
        record_commits=Share(*(sum(each.record_commits[side] for each in found.landings) for side in (0, 1))),
        gated=_cohort([each for each in compared if each.way == "gated"], followed, reverted),
        shortcut=_cohort([each for each in compared if each.way != "gated"], followed, reverted),
    )


def _validation(streams: Sequence[Summary]) -> Validation:
    caught = sorted(
        ((at, stream, found) for stream in streams for at, found in stream.caught),
        key=lambda each: each[0],
        reverse=True,
    )
    finished = Counter(each.rounds for each in streams if each.rounds and each.is_finished)
    return Validation(_objected(streams), dict(sorted(finished.items())), [each[1:] for each in caught])


def _objected(streams: Sequence[Summary]) -> Share:
    """The validated streams in which a validator found something to fix, or a reason to plan again."""
    return Share(sum(each.objected for each in streams), sum(each.rounds > 0 for each in streams))


def _cohort(streams: Sequence[Summary], followed: set[str | None], reverted: frozenset[str]) -> Cohort:
    names = {stream.name for stream in streams}
    return Cohort(
        streams=len(names),
        objected=_objected(streams),
        followed_up=len(names & followed),
        reverted=len(names & reverted),
        reworked=Share(len(names & (followed | reverted)), len(names)),
    )
