"""This module reduces each stream to what `report` needs, so that a long history's streams fit in memory."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.audit import flow
from sessionkit.audit.audit import Audit
from sessionkit.audit.mainline import MainlineCommit
from sessionkit.audit.rulings import Outcome, outcome_of_stream
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import self_validators
from sessionkit.discipline.handoffs import Finding
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of, is_record, name_of
from sessionkit.discipline.ledger import Override, Receipt
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.rules.moves import declared_skips
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at


class Skip(NamedTuple):
    """Someone's declaration that a stream goes without these modes."""

    modes: tuple[Mode, ...]
    by: str
    at: str
    reason: str | None


class DatedFinding(NamedTuple):
    at: datetime
    finding: Finding


class StreamSummary(Struct, frozen=True, kw_only=True):
    """What the report's figures need of one stream. It takes about a tenth of the stream's memory."""

    folder: str
    commit: str | None  # Where the whole stream can be read again. None if it is on a branch of its own.
    title: str
    began_at: str
    follows: str | None
    is_poc: bool
    is_dropped: bool
    is_finished: bool
    is_self_validated: bool
    outcome: Outcome  # What it is once it has landed lawfully.
    skips: tuple[Skip, ...]
    last_step_at: datetime
    rounds: int
    drew_objection: bool  # A validator wanted a fix or a new plan.
    findings: tuple[DatedFinding, ...]
    intervals: tuple[flow.Interval, ...]
    transitions: tuple[flow.Transition, ...]
    with_overrides: Stream | None  # The whole stream, if it has an override.
    with_receipts: Stream | None  # The stream with nothing in it but its receipts, if it has any.

    @property
    def name(self) -> str:
        return name_of(self.folder)


class _Version(NamedTuple):
    """A stream as one commit has it."""

    stream: Stream
    commit: str | None
    is_as_written: bool  # The commit added to the stream, and neither edited nor removed a record.


def summaries_by_folder(audit: Audit) -> dict[str, StreamSummary | None]:
    """Return a summary of each stream that the report covers, or None for one with a damaged record.

    A stream counts as it was last written, even if a later commit reverted or spoiled its records.
    """
    summaries: dict[str, StreamSummary | None] = {}
    settled: set[str] = set()
    for stream, commit, is_as_written in _versions_newest_first(audit):
        if stream.folder in settled:
            continue
        if is_whole(stream):
            summaries[stream.folder] = _summary_of(audit.facts, stream, commit)
        else:
            summaries.setdefault(stream.folder, None)
        if is_as_written:
            settled.add(stream.folder)
    return summaries


def _versions_newest_first(audit: Audit) -> Iterator[_Version]:
    mainline = audit.mainline
    if audit.audited.is_whole_branch:
        for stream in audit.unlanded:
            yield _Version(stream, None, is_as_written=True)
    for landing in audit.landings:
        commits = [mainline.read_commit(place) for place in reversed(landing.places)]
        if pull_request := commits[0].pull_request:
            for stream in pull_request.streams:
                yield _Version(stream, mainline.records_tip, is_as_written=True)
        for commit in commits:
            yield from _versions_around(mainline.repo, commit)


def _versions_around(repo: Repository, commit: MainlineCommit) -> Iterator[_Version]:
    """Yield each stream that the commit touches, and then as it was before if the commit alters a record."""
    altered = {folder_of(edit.path) for edit in commit.edits if is_record(edit.path) and edit.old != ABSENT}
    for stream in streams_at(repo, commit.node.id, commit.folders):
        yield _Version(stream, commit.node.id, is_as_written=stream.folder not in altered)
    if commit.base:
        for stream in streams_at(repo, commit.base, altered):
            yield _Version(stream, commit.base, is_as_written=False)


def _summary_of(facts: Facts, stream: Stream, commit: str | None) -> StreamSummary:
    header, reviews = stream.header, flow.counted_reviews(stream)
    receipts = tuple(replace(receipt, commission=None) for receipt in stream.lines_of(Receipt))
    findings = (
        DatedFinding(flow.parse_time(review.sealed.at), finding)
        for review in reviews
        for finding in review.findings
        if not finding.source  # One with a source is only carried along from an earlier review.
    )
    skips = (Skip(modes, opening.by, opening.at, opening.reason) for opening, modes in declared_skips(stream))
    return StreamSummary(
        folder=stream.folder,
        commit=commit,
        title=header.title,
        began_at=header.at,
        follows=header.follows,
        is_poc=header.poc,
        is_dropped=bool(position(stream).drop),
        is_finished=position(stream).is_finished,
        is_self_validated=any(
            self_validators(facts, stream, stream.session_of(review)) for review in reviews
        ),
        outcome=outcome_of_stream(stream),
        skips=tuple(skips),
        last_step_at=flow.time_of_last_step(stream),
        rounds=flow.rounds_of_validation(stream),
        drew_objection=any(review.has_objections for review in reviews),
        findings=tuple(findings),
        intervals=tuple(flow.intervals_in(stream)),
        transitions=tuple(flow.transitions_in(stream)),
        with_overrides=stream if stream.lines_of(Override) else None,
        with_receipts=Stream(folder=stream.folder, header=header, lines=receipts) if receipts else None,
    )
