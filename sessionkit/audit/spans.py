"""This module guesses where a stream's landing began, by comparing commits with what the stream claims.

A *span* is a run of commits on the mainline. Here a stream claims `a.py` and `b.py`, and is validated at
place 5. Each row takes in one more commit:

    span   the commit taken in       missing   extra
    5..5   5  validation                2        0
    4..5   4  claims                    2        0
    3..5   3  edits b.py                1        0
    2..5   2  edits a.py                0        0     the closest, so it is proposed
    1..5   1  edits other.py            0        1
           0  another stream's validation, where the search ends

These are only proposals. The gate says whether a span is covered.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.audit.mainline import LONGEST_LANDING, Mainline, MainlineCommit
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream

# Git's own subject for a merge ends with "into NAME", unless it merges into the main branch.
_MERGE_INTO_MAIN = re.compile("Merge (remote-tracking )?branch '[^']*'")


class Span(NamedTuple):
    """The commits at the places `first` to `last`, both included, and how they compare with some claims."""

    first: int
    last: int
    streams: tuple[Stream, ...]  # Those whose claims it is compared with.
    missing: int  # Claimed paths that the span does not change.
    extra: int  # Governed paths that it changes, and nobody claimed.
    rebased: int  # Claimed paths that it changes from another version than the claim does.
    change_hash: int  # The same for two spans that make the same net change.

    @property
    def is_exact(self) -> bool:
        return not (self.missing or self.extra or self.rebased)

    @property
    def folders(self) -> set[str]:
        return {stream.folder for stream in self.streams}

    @property
    def claimed_paths(self) -> set[str]:
        return {path for stream in self.streams for path in claimed(stream)}


def proposed_spans(mainline: Mainline, anchor: MainlineCommit, last: int) -> Iterator[Span]:
    """Yield the spans that may be the landing of the streams that `anchor` advances, the likeliest first.

    Each holds `anchor`, and ends at the place `last`. The search goes back as far as the landing before, and
    past it only where the two belong together.
    """
    tally = _Tally()
    spans: list[Span] = []
    for place in range(last, max(last - LONGEST_LANDING, -1), -1):
        commit = mainline.commit_at(place)
        # Streams that were made for another branch come as a batch, with that branch's merges among them.
        is_batch = any(stream.header.target != mainline.audited.branch for stream in tally.streams.values())
        if commit.policy is None:
            break
        if place < last and not is_batch and _is_a_forge_boundary_after(mainline, place):
            break

        new_streams = [stream for stream in commit.advanced_streams if stream.name not in tally.streams]
        if place < anchor.place:
            new_streams = [stream for stream in new_streams if position(stream).is_finished]
            if new_streams and not _may_have_landed_together(tally, commit, new_streams, is_batch):
                break
            if new_streams and not tally.missing:  # What is found so far may have landed without them.
                yield from _closest(mainline, spans)
                spans = []

        tally.take_in(commit, new_streams)
        if place <= anchor.place:
            spans.append(tally.as_span(place, last))
    yield from _closest(mainline, spans)


class _Tally:
    """The net change of a span that grows backwards, compared path by path with what its streams claim."""

    def __init__(self) -> None:
        self.streams: dict[str, Stream] = {}  # By name.
        self.missing: set[str] = set()
        self._extra: set[str] = set()
        self._rebased: set[str] = set()
        self._change_hash = 0
        self._claimed_from: dict[str, set[str]] = {}  # By path, the versions that its claims start from.
        self._net_edits: dict[str, Fingerprint] = {}

    def take_in(self, earlier: MainlineCommit, new_streams: list[Stream]) -> None:
        """Add the commit just before the span, and the claims of the streams that join with it."""
        for stream in new_streams:
            self.streams[stream.name] = stream
            for path, claim in claimed(stream).items():
                self._claimed_from.setdefault(path, set()).add(claim.old)
                self._compare(path)
        for edit in earlier.edits:
            if edit.path not in earlier.governed and edit.path not in self._claimed_from:
                continue
            later = self._net_edits.get(edit.path, edit)
            self._net_edits[edit.path] = Fingerprint(edit.path, edit.old, later.new)
            # A version between two edits is counted twice and cancels out, which leaves the first and last.
            self._change_hash ^= hash((edit.path, edit.old)) ^ hash((edit.path, edit.new))
            self._compare(edit.path)

    def as_span(self, first: int, last: int) -> Span:
        return Span(
            first=first,
            last=last,
            streams=tuple(self.streams.values()),
            missing=len(self.missing),
            extra=len(self._extra),
            rebased=len(self._rebased),
            change_hash=self._change_hash,
        )

    def _compare(self, path: str) -> None:
        for paths in (self.missing, self._extra, self._rebased):
            paths.discard(path)
        net_edit, claimed_from = self._net_edits.get(path), self._claimed_from.get(path)
        if net_edit is None or net_edit.old == net_edit.new:
            if claimed_from:
                self.missing.add(path)
        elif not claimed_from:
            self._extra.add(path)
        elif net_edit.old not in claimed_from:
            self._rebased.add(path)


def _is_a_forge_boundary_after(mainline: Mainline, place: int) -> bool:
    """Return whether this commit or the next is a forge's merge, so that the two did not land together."""
    return any(map(mainline.was_made_by_a_forge, mainline.commits_from(place, place + 1)))


def _may_have_landed_together(
    tally: _Tally, earlier: MainlineCommit, finished: list[Stream], is_batch: bool
) -> bool:
    """Return whether streams that an earlier commit `finished` may be part of the landing in the tally."""
    if any(_are_related(one, other) for one in finished for other in tally.streams.values()):
        return True
    may_be_on_a_side_branch = bool(earlier.merged) and not _MERGE_INTO_MAIN.fullmatch(earlier.node.subject)
    return bool(tally.missing) and (is_batch or may_be_on_a_side_branch)


def _are_related(one: Stream, other: Stream) -> bool:
    """Return whether either stream is stacked on the other, or follows it."""
    one_is_later = other.name in (one.header.stacked_on, one.header.follows)
    other_is_later = one.name in (other.header.stacked_on, other.header.follows)
    return one_is_later or other_is_later


def _closest(mainline: Mainline, spans: list[Span]) -> Iterator[Span]:
    """Yield a span for each different change that is closest to the claims. `spans` are shortest first."""
    if not spans:
        return
    least = min((span.missing, span.extra) for span in spans)
    by_change: dict[int, list[Span]] = {}
    for span in spans:
        if (span.missing, span.extra) == least:
            by_change.setdefault(span.change_hash, []).append(span)
    for alike in sorted(by_change.values(), key=lambda alike: _rank(alike[0])):
        yield _widest(mainline, alike)


def _rank(span: Span) -> tuple[int, int]:
    """Return a sort key that puts the likeliest span first: the least rebased, and then the shortest."""
    if len(span.streams) > 1:
        # The longest, since the gate would also pass the top of a stack without the commits below it.
        return 0, span.first
    return span.rebased, -span.first


def _widest(mainline: Mainline, alike: list[Span]) -> Span:
    """Return the widest of these spans that adds only commits of the streams' own. They are shortest first.

    All make the same change. A wider one adds earlier records, or edits that the builders later took back.
    """
    widest = shortest = alike[0]
    began_at = {stream.header.began_at for stream in shortest.streams}
    people = _people_of(shortest.streams)
    by_first = {span.first: span for span in alike}
    for place in reversed(range(alike[-1].first, shortest.first)):
        commit = mainline.commit_at(place)
        if commit.node.id in began_at or commit.merged or not commit.folders <= shortest.folders:
            break
        is_about_records = bool(commit.folders) and not commit.governed
        if not is_about_records and commit.node.author.casefold() not in people:
            break
        if place in by_first and (commit.folders or commit.governed):
            widest = by_first[place]
    return widest


def _people_of(streams: tuple[Stream, ...]) -> set[str]:
    """Return the emails of all who had a session in these streams or wrote their commits, in lower case."""
    emails: list[str] = []
    for stream in streams:
        emails += [email for session in stream.sessions for email in session.people]
        emails += [email for work in stream.handoffs_of(Work) for email in work.sealed.authors]
    return {email.casefold() for email in emails}
