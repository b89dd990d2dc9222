"""Where a landing may have begun. Git does not record pushes, so this proposes and the gate decides."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.insight.audit.trail import Link, Trail

_LONGEST_LANDING = 1000  # In commits of one fast-forward.


class Span(NamedTuple):
    """The commits from `start` to `end`, both included, and how far they are from what `streams` claim."""

    start: int
    end: int
    streams: tuple[Stream, ...]
    missing: int  # Claimed paths that the span does not change.
    extra: int  # Governed paths that it changes, and nobody claimed.
    moved: int  # Claimed paths that it changes from another version, as after a rebase.

    @property
    def is_exact(self) -> bool:
        return not (self.missing or self.extra or self.moved)


def spans_around(trail: Trail, anchor: Link, end: int) -> Iterator[Span]:
    """The likeliest first. `anchor` decides a stream, and lies at or before `end`.

    The search goes back as far as the landing before, and past it only where the two belong together.
    """
    change, fits = _Change(), list[tuple[Span, int]]()
    for place in range(end, max(end - _LONGEST_LANDING, -1), -1):
        link = trail.links[place]
        arriving = [each for each in trail.decided(link) if each.name not in change.streams]
        is_elsewhere = any(each.header.target != trail.branch for each in change.streams.values())
        if link.policy is None:
            break
        if (
            place < end
            and not is_elsewhere
            and any(map(trail.is_forge_merge, (link, trail.links[place + 1])))
        ):
            break
        if place < anchor.place:
            arriving = [each for each in arriving if position(each).is_finished]
            if arriving:
                is_apart = is_elsewhere or _may_be_on_a_side_branch(link)
                if not (any(map(change.is_related, arriving)) or (is_apart and change.missing)):
                    break
                if not change.missing:
                    yield from _best(trail, fits)
                    fits = []
        change.add(link, arriving)
        if place <= anchor.place:
            counts = len(change.missing), len(change.extra), len(change.moved)
            fits.append((Span(place, end, tuple(change.streams.values()), *counts), change.shape))
    yield from _best(trail, fits)


def _may_be_on_a_side_branch(link: Link) -> bool:
    """Git's own subject for a merge names its target, unless that is the main branch."""
    return bool(link.brings) and not re.fullmatch(
        "Merge (remote-tracking )?branch '[^']*'", link.commit.subject
    )


class _Change:
    """The net change of a span that grows backwards, kept in step with what its streams claim."""

    def __init__(self) -> None:
        self.streams: dict[str, Stream] = {}
        self.missing: set[str] = set()
        self.extra: set[str] = set()
        self.moved: set[str] = set()
        self.shape = 0  # Equal for two spans that make the same change.
        self._claimed_old: dict[str, set[str]] = {}
        self._net: dict[str, Fingerprint] = {}

    def add(self, link: Link, streams: list[Stream]) -> None:
        for stream in streams:
            self.streams[stream.name] = stream
            for path, claim in claimed(stream).items():
                self._claimed_old.setdefault(path, set()).add(claim.old)
                self._sort(path)
        for edit in link.edits:
            if edit.path in link.governed or edit.path in self._claimed_old:
                later = self._net.get(edit.path, edit)
                self._net[edit.path] = Fingerprint(edit.path, edit.old, later.new)
                self.shape ^= hash((edit.path, edit.old)) ^ hash((edit.path, edit.new))
                self._sort(edit.path)

    def is_related(self, other: Stream) -> bool:
        return any(
            name in (each.header.stacked_on, each.header.follows)
            for stream in self.streams.values()
            for name, each in ((other.name, stream), (stream.name, other))
        )

    def _sort(self, path: str) -> None:
        for paths in (self.missing, self.extra, self.moved):
            paths.discard(path)
        net, olds = self._net.get(path), self._claimed_old.get(path)
        if net is None or net.old == net.new:
            if olds:
                self.missing.add(path)
        elif not olds:
            self.extra.add(path)
        elif net.old not in olds:
            self.moved.add(path)


def _best(trail: Trail, fits: list[tuple[Span, int]]) -> Iterator[Span]:
    """One span for each different change that comes closest to the claims."""
    closest = min(((span.missing, span.extra) for span, _ in fits), default=None)
    alike: dict[int, list[Span]] = {}
    for span, shape in fits:
        if (span.missing, span.extra) == closest:
            alike.setdefault(shape, []).append(span)

    def rank(spans: list[Span]) -> tuple[int, int]:
        # Among stacked streams the gate would also pass the upper one's commits without the lower one's.
        return (0, spans[0].start) if len(spans[0].streams) > 1 else (spans[0].moved, -spans[0].start)

    for spans in sorted(alike.values(), key=rank):
        yield _widest(trail, spans)


def _widest(trail: Trail, spans: list[Span]) -> Span:
    """Take in the streams' earlier records, and their builders' edits that later commits took back."""
    widest, streams = spans[0], spans[0].streams
    folders = {stream.folder for stream in streams}
    began = {stream.header.began_at for stream in streams}
    people = {person.casefold() for each in streams for session in each.sessions for person in session.people}
    people |= {
        name.casefold() for each in streams for work in each.handoffs_of(Work) for name in work.sealed.authors
    }
    by_start = {span.start: span for span in spans}
    for place in range(widest.start - 1, spans[-1].start - 1, -1):
        link = trail.links[place]
        if link.commit.id in began or link.brings or not link.folders <= folders:
            break
        if (link.governed or not link.folders) and link.commit.author.casefold() not in people:
            break
        if place in by_start and (link.folders or link.governed):
            widest = by_start[place]
    return widest
