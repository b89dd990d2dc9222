"""The figures of `report`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.audit import flow
from sessionkit.audit.audit import Audit, Landing, audit
from sessionkit.audit.rulings import way_of, word_for
from sessionkit.audit.statistics import Share
from sessionkit.brief.spend import Spend, spend_of
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import own_work
from sessionkit.discipline.handoffs import Disposition, Finding
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Override, Receipt
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.rules.moves import declared_skips
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at


class Skip(NamedTuple):
    modes: tuple[Mode, ...]
    by: str
    at: str
    reason: str | None


class Summary(Struct, frozen=True, kw_only=True):
    """All that a report keeps of a stream, which is a tenth of it. `commit` has the rest."""

    folder: str
    commit: str | None
    title: str
    began_at: str
    follows: str | None
    is_poc: bool
    is_dropped: bool
    is_finished: bool
    is_self_validated: bool
    way: str
    skips: tuple[Skip, ...]
    last_step: datetime
    rounds: int
    objected: bool
    caught: tuple[tuple[datetime, Finding], ...]

    @property
    def name(self) -> str:
        return name_of(self.folder)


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
    tally = _Tally()
    found = audit(repo, span, progress, tally.add)
    streams = sorted(tally.summaries, key=lambda each: flow.moment(each.began_at))[::-1]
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
    return Report(
        audit=found,
        now=now,
        streams=tuple(streams),
        unlanded=tally.unlanded,
        unreadable=tally.unreadable,
        landing_of=landing_of,
        reverted=reverted,
        waits=tally.waits.with_landings(
            max(0.0, (landing.at - each.last_step).total_seconds())
            for each, landing in lawful
            if landing.is_one_commit
        ),
        waiting=flow.waiting_now(list(tally.unlanded.values())),
        transitions=tally.transitions.in_order(),
        validation=_validation(streams),
        self_validated=[stream for stream in streams if stream.is_self_validated],
        skips=[(stream, skip) for stream in streams for skip in stream.skips],
        # Those that await review come first, from outside the range too.
        overrides=[
            *overrides.values(),
            *(each for each in tally.overrides if each.override.digest not in overrides),
        ],
        spend=spend_of(tally.receipts),
        record_commits=Share(*(sum(each.record_commits[side] for each in found.landings) for side in (0, 1))),
        gated=_cohort([each for each in compared if each.way == "gated"], followed, reverted),
        shortcut=_cohort([each for each in compared if each.way != "gated"], followed, reverted),
    )


class _Tally:
    """Takes what the figures need from each stream, so that the stream itself can go."""

    def __init__(self) -> None:
        self.summaries: list[Summary] = []
        self.unlanded: dict[str, Stream] = {}
        self.unreadable: list[str] = []
        self.overrides: list[Overriding] = []
        self.receipts: list[Stream] = []
        self.waits, self.transitions = flow.Waits(), flow.Transitions()
        self._seen: set[str] = set()

    def add(self, facts: Facts, stream: Stream, commit: str | None) -> None:
        if stream.folder in self._seen:
            return
        self._seen.add(stream.folder)
        if not is_whole(stream):
            self.unreadable.append(stream.name)
            return
        self.unlanded |= {} if commit else {stream.folder: stream}
        self.summaries.append(_summary(facts, stream, commit))
        self.overrides += (Overriding(stream, line, False) for line in stream.lines_of(Override))
        if receipts := tuple(replace(each, commission=None) for each in stream.lines_of(Receipt)):
            self.receipts.append(Stream(folder=stream.folder, header=stream.header, lines=receipts))
        self.waits.add(stream)
        self.transitions.add(stream)


def _summary(facts: Facts, stream: Stream, commit: str | None) -> Summary:
    header, at, reviews = stream.header, position(stream), flow.reviews(stream)
    return Summary(
        folder=stream.folder,
        commit=commit,
        title=header.title,
        began_at=header.at,
        follows=header.follows,
        is_poc=header.poc,
        is_dropped=bool(at.drop),
        is_finished=at.is_finished,
        is_self_validated=any(own_work(facts, stream, stream.session_of(each)) for each in reviews),
        way=way_of(stream),
        skips=tuple(Skip(modes, line.by, line.at, line.reason) for line, modes in declared_skips(stream)),
        last_step=flow.last_step(stream),
        rounds=flow.rounds(stream),
        objected=any(each.objects for each in reviews),
        # A second thought carries the earlier findings along.
        caught=tuple(
            (flow.moment(each.sealed.at), found)
            for each in reviews
            for found in each.findings
            if not found.source
        ),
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
