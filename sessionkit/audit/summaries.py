"""What `report` keeps of each stream, so that the stream itself can go."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.audit import flow
from sessionkit.audit.rulings import way_of
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import own_work
from sessionkit.discipline.handoffs import Finding
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Override, Receipt
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.rules.moves import declared_skips
from sessionkit.discipline.stream import Stream


class Skip(NamedTuple):
    modes: tuple[Mode, ...]
    by: str
    at: str
    reason: str | None


class Summary(Struct, frozen=True, kw_only=True):
    """A tenth of the stream. `commit` has the rest or, with none, a branch of its own does."""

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
    gaps: tuple[flow.Gap, ...]
    transitions: tuple[flow.Transition, ...]
    overridden: Stream | None  # All of it, where it has an override.
    receipts: Stream | None  # With nothing else in it.

    @property
    def name(self) -> str:
        return name_of(self.folder)


def summary_of(facts: Facts, stream: Stream, commit: str | None) -> Summary | None:
    """None for one with a damaged record."""
    if not is_whole(stream):
        return None
    receipts = tuple(replace(each, commission=None) for each in stream.lines_of(Receipt))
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
        gaps=tuple(flow.gaps_in(stream)),
        transitions=tuple(flow.transitions_in(stream)),
        overridden=stream if stream.lines_of(Override) else None,
        receipts=Stream(folder=stream.folder, header=header, lines=receipts) if receipts else None,
    )
