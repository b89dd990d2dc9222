"""The figures of `report`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from sessionkit.audit import flow
from sessionkit.audit.audit import Audit, Landing
from sessionkit.audit.rulings import way_of, word_for
from sessionkit.audit.statistics import Share
from sessionkit.brief.spend import Spend, spend_of
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import own_work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.ledger import Opening, Override
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.rules.moves import declared_skips, skipped_modes
from sessionkit.discipline.stream import Stream


class Skip(NamedTuple):
    stream: Stream
    modes: tuple[Mode, ...]
    opening: Opening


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
    streams: tuple[Stream, ...]  # Newest first.
    unreadable: tuple[Stream, ...]  # Left out of every figure.
    landing_of: Mapping[str, Landing]  # By the stream's name.
    reverted: frozenset[str]
    waits: list[flow.Wait]
    waiting: list[flow.Waiting]
    transitions: list[flow.Transition]
    validation: flow.Validation
    self_validated: list[Stream]
    skips: list[Skip]
    overrides: list[Overriding]
    spend: Spend
    record_commits: Share
    gated: Cohort
    shortcut: Cohort  # Skipped or overridden.

    @property
    def proofs(self) -> list[Stream]:
        return [stream for stream in self.streams if stream.header.poc]

    @property
    def unlawful(self) -> list[Landing]:
        return [each for each in self.audit.landings if each.outcome in ("warned", "bypassed")]

    def state_of(self, stream: Stream) -> str:
        landing = self.landing_of.get(stream.name)
        if landing and not landing.ruling.is_lawful:
            return landing.outcome
        if position(stream).drop:
            return "dropped"
        return way_of(stream) if landing else "open"

    def word_for(self, stream: Stream) -> str:
        return word_for(self.state_of(stream), skipped_modes(stream))


def report_on(audit: Audit, now: datetime) -> Report:
    """Work that has not landed counts too, unless a range was asked for."""
    unlanded = () if audit.span else audit.unlanded
    known = {stream.folder: stream for stream in (*audit.streams, *unlanded)}.values()
    streams = sorted(filter(is_whole, known), key=lambda each: flow.moment(each.header.at), reverse=True)
    landing_of = {name: landing for landing in audit.landings for name in landing.lands}  # The oldest wins.
    lawful = {name: landing for name, landing in landing_of.items() if landing.ruling.is_lawful}
    reverted = frozenset(name for landing in audit.landings for name in landing.ruling.reverted)
    followed = {stream.header.follows for stream in streams if not position(stream).drop}
    compared = [stream for stream in streams if stream.name in lawful and not stream.header.poc]
    return Report(
        audit=audit,
        now=now,
        streams=tuple(streams),
        unreadable=tuple(stream for stream in known if not is_whole(stream)),
        landing_of=landing_of,
        reverted=reverted,
        waits=flow.waits_of(streams, {name: each.at for name, each in lawful.items() if each.is_one_commit}),
        waiting=flow.waiting_now([stream for stream in unlanded if is_whole(stream)]),
        transitions=flow.transitions_of(streams),
        validation=flow.validation_of(streams),
        self_validated=[
            stream
            for stream in streams
            if any(own_work(audit.facts, stream, stream.session_of(each)) for each in flow.reviews(stream))
        ],
        skips=[Skip(each, modes, opening) for each in streams for opening, modes in declared_skips(each)],
        overrides=_overrides(audit, streams),
        spend=spend_of(streams),
        record_commits=_record_commits(audit),
        gated=_cohort([each for each in compared if way_of(each) == "gated"], followed, reverted),
        shortcut=_cohort([each for each in compared if way_of(each) != "gated"], followed, reverted),
    )


def _overrides(audit: Audit, streams: Sequence[Stream]) -> list[Overriding]:
    """Those that await review come first, from outside the range too."""
    found = {each.override.digest: Overriding(*each, True) for each in audit.unreviewed}
    for stream in streams:
        for override in stream.lines_of(Override):
            found.setdefault(override.digest, Overriding(stream, override, False))
    return list(found.values())


def _record_commits(audit: Audit) -> Share:
    nodes = [node for landing in audit.landings for node in landing.commits if len(node.parents) < 2]
    paths = ([edit.path for edit in commit.edits] for commit in audit.trail.commits(nodes))
    return Share(sum(bool(each) and all(map(is_record, each)) for each in paths), len(nodes))


def _cohort(streams: Sequence[Stream], followed: set[str | None], reverted: frozenset[str]) -> Cohort:
    names = {stream.name for stream in streams}
    return Cohort(
        streams=len(names),
        objected=flow.objected(streams),
        followed_up=len(names & followed),
        reverted=len(names & reverted),
        reworked=Share(len(names & (followed | reverted)), len(names)),
    )
