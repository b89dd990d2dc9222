"""Dividing a branch into landings. Git does not record pushes, so this proposes and the gate decides."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.audit.rulings import Ruling, ruling_on
from sessionkit.audit.trail import Link, Trail
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.store.patches import measured

# How many commits are tried after a validation that a rebase moved ahead of its work, and in one revert.
_REORDERED = 20
_REVERTS = 100
_SITTING = 3600  # Seconds.
_LONGEST_LANDING = 1000  # In commits of one fast-forward.


class Group(NamedTuple):
    """The commits of one landing, oldest first."""

    links: list[Link]
    ruling: Ruling


def landings_from(trail: Trail, last: int) -> list[Group]:
    """The landing that ends at that place, and any others that have to be settled with it. Newest first.

    They leave no gap, and do not depend on how later commits were divided.
    """
    return _Divider(trail).groups(last)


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


class _Divider:
    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self._group = lru_cache(_REORDERED)(self._judged)  # Neighbours are tried with the same spans.
        # Commits that stood alone, just after the one in hand. An earlier validation may yet own them.
        self.strays: list[Group] = []

    def groups(self, last: int) -> list[Group]:
        for place in range(last, -1, -1):
            link = self.trail.link(place)
            merged = self._of_pull_request(link)
            is_deciding = merged or self._decides(place)
            found = merged or (self._of_stream(link) if is_deciding else None) or [self._of_others(link)]
            found = list(map(self._unless_unrecorded, found))
            if is_deciding or len(found[0].links) > 1:
                return [*self.strays, *sorted(found, key=lambda group: -group.links[-1].place)]
            self.strays += found
            if not self._may_yet_be_owned(place):
                break
        return self.strays

    def _decides(self, place: int) -> bool:
        link = self.trail.link(place)
        return link.policy is not None and bool(self.trail.decided(link))

    def _may_yet_be_owned(self, place: int) -> bool:
        """Before the start of the range, only a stray that is under suspicion is worth the search."""
        if place <= self.trail.wanted.start and all(group.ruling.is_lawful for group in self.strays):
            return False
        newest = self.strays[0].links[0].place
        return any(map(self._decides, range(place - 1, max(newest - _REORDERED, 0) - 1, -1)))

    def _of_pull_request(self, last: Link) -> list[Group]:
        """Where one is recorded, nothing has to be guessed."""
        landed = self.trail.recorded(last)
        earlier = range(last.place, max(-1, last.place - _LONGEST_LANDING), -1) if landed else ()
        first = next(
            (each for each in earlier if landed and self.trail.steps[each].base == landed.merge.base), None
        )
        return [] if first is None else [self._group(first, last.place)]

    def _unless_unrecorded(self, group: Group) -> Group:
        if group.ruling.is_lawful or not self.trail.may_be_unrecorded(group.links[-1]):
            return group
        return Group(group.links, replace(group.ruling, outcome="unrecorded", breaches=[]))

    def _of_stream(self, anchor: Link) -> list[Group] | None:
        """The landing that ends with this claim or validation, and any strangers in its midst."""
        is_finished = self._finishes(anchor)
        closest: tuple[Span, Ruling] | None = None
        leaning: list[Group] = []  # It passes on hunks from before it, which may be its own earlier commits.
        for span in spans_around(self.trail, anchor, anchor.place):
            if not (is_finished or span.is_exact):
                break
            group = self._group(span.start, span.end)
            if group.ruling.is_lawful and group.ruling.leans_on_base:
                leaning = leaning or [group]
                continue
            if group.ruling.is_lawful:
                return [group]
            if closest is None or span.missing < closest[0].missing or not group.ruling.unexplained:
                closest = span, group.ruling
            if not (is_finished and group.ruling.unexplained):
                break
        if leaning or closest is None:
            return leaning or None
        if is_finished and closest[1].unexplained and (late := self._with_later_work(anchor, closest[0])):
            return [late]
        if closest[0].start < anchor.place:
            self.trail.need_history_before(self.trail.steps[closest[0].start].base)
        return self._blamed(*closest)

    def _with_later_work(self, anchor: Link, span: Span) -> Group | None:
        paths = {path for stream in span.streams for path in claimed(stream)}
        for taken, stray in enumerate(reversed(self.strays), 1):
            if not paths.isdisjoint(stray.links[0].governed):
                for wider in spans_around(self.trail, anchor, stray.links[0].place):
                    if not wider.missing and (group := self._group(wider.start, wider.end)).ruling.is_lawful:
                        del self.strays[-taken:]
                        return group
        return None

    def _blamed(self, span: Span, ruling: Ruling) -> list[Group] | None:
        """An update that the gate refuses, with the blame on as few of its commits as the facts allow."""
        links = self.trail.links(span.start, span.end)
        folders = {stream.folder for stream in span.streams}
        paths = {path for stream in span.streams for path in claimed(stream)}
        own = [link for link in links if link.folders & folders or link.governed & paths]
        if ruling.cleared().is_lawful:
            culprits = {link for path in ruling.unexplained for link in self._spoilers(span, links, path)}
            clear = [link for link in own if link not in culprits]
            if links[-1] in clear and any(link.governed for link in clear):
                own, ruling = clear, ruling.cleared()
        if not ruling.is_lawful and any(
            map(self._finishes, (link for link in own[:-1] if link.folders & folders))
        ):
            return None  # The stream had landed, so only what came after is in question.
        return [
            Group(own, ruling),
            *(self._group(link.place, link.place) for link in links if link not in own),
        ]

    def _finishes(self, link: Link) -> bool:
        return any(position(stream).is_finished for stream in self.trail.decided(link))

    def _spoilers(self, span: Span, links: list[Link], path: str) -> list[Link]:
        """The commits that touch a path, less a first or a last run of them that is just what was claimed."""
        touches = [(link, edit) for link in links for edit in link.edits if edit.path == path]
        claims = [claimed(stream)[path] for stream in span.streams if path in claimed(stream)]
        runs = (
            [run for cut in range(1, len(touches)) for run in (touches[:cut], touches[cut:])]
            if claims
            else []
        )
        nets = measured(self.trail.repo, [Fingerprint(path, run[0][1].old, run[-1][1].new) for run in runs])
        lawful = next(
            (run for run, net in zip(runs, nets, strict=True) if any(map(net.is_same_edit, claims))), []
        )
        return [link for link, edit in touches if (link, edit) not in lawful]

    def _of_others(self, link: Link) -> Group:
        start = link.place
        if _is_revert(link):
            while start >= 0 and link.place - start < _REVERTS and _is_revert(self.trail.link(start)):
                group = self._group(start, link.place)
                if group.ruling.outcome == "reverted":
                    return self._with_later_records(group)
                start -= 1
        elif _adds_only_records(link):
            while start > 0 and self._goes_with(self.trail.link(start - 1), link):
                start -= 1
            if (group := self._group(start, link.place)).ruling.is_lawful:
                return group
        alone = self._group(link.place, link.place)
        is_enough = alone.ruling.is_lawful and not alone.ruling.leans_on_base
        return alone if is_enough or not self.trail.other_branches else self._backport(link) or alone

    def _with_later_records(self, revert: Group) -> Group:
        """What was logged after a stream landed, such as a review of its override, is reverted first."""
        start, end = revert.links[0].place - 1, revert.links[-1].place
        folders = {folder for link in revert.links for folder in link.folders}
        if start < 0 or not (_is_revert(self.trail.link(start)) and self.trail.link(start).folders & folders):
            return revert
        wider = self._group(start, end)
        return self._with_later_records(wider) if wider.ruling.outcome == "reverted" else revert

    def _backport(self, last: Link) -> Group | None:
        """Of several commits, which one person picked in one sitting."""
        for link in reversed(self.trail.links(max(0, last.place - _REORDERED), last.place - 1)):
            if (
                link.commit.committer != last.commit.committer
                or last.commit.time - link.commit.time > _SITTING
            ):
                break
            group = self._group(link.place, last.place)
            if group.ruling.is_lawful and group.ruling.is_backport and not group.ruling.leans_on_base:
                return group
        return None

    def _goes_with(self, earlier: Link, link: Link) -> bool:
        return (
            _adds_only_records(earlier)
            and earlier.folders == link.folders
            and not self.trail.decided(earlier)
        )

    def _judged(self, start: int, end: int) -> Group:
        links = self.trail.links(start, end)
        return Group(links, ruling_on(self.trail, links))


def spans_around(trail: Trail, anchor: Link, end: int) -> Iterator[Span]:
    """The likeliest first. `anchor` decides a stream, and lies at or before `end`.

    The search goes back as far as the landing before, and past it only where the two belong together.
    """
    change, fits = _Change(), list[tuple[Span, int]]()
    for place in range(end, max(end - _LONGEST_LANDING, -1), -1):
        link = trail.link(place)
        arriving = [each for each in trail.decided(link) if each.name not in change.streams]
        is_elsewhere = any(each.header.target != trail.branch for each in change.streams.values())
        if link.policy is None:
            break
        if place < end and not is_elsewhere and any(map(trail.is_forge_merge, (link, trail.link(place + 1)))):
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


def _is_revert(link: Link) -> bool:
    return link.commit.subject.casefold().startswith(("revert", "reapply")) and not link.brings


def _adds_only_records(link: Link) -> bool:
    is_addition = all(is_record(edit.path) and edit.old == ABSENT for edit in link.edits)
    return is_addition and bool(link.folders) and not link.brings and link.policy is not None


def _may_be_on_a_side_branch(link: Link) -> bool:
    """Git's own subject for a merge names its target, unless that is the main branch."""
    return bool(link.brings) and not re.fullmatch(
        "Merge (remote-tracking )?branch '[^']*'", link.commit.subject
    )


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
        link = trail.link(place)
        if link.commit.id in began or link.brings or not link.folders <= folders:
            break
        if (link.governed or not link.folders) and link.commit.author.casefold() not in people:
            break
        if place in by_start and (link.folders or link.governed):
            widest = by_start[place]
    return widest
