"""Whether known edits, one after another, lead from a path's old version to its new one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import Literal, NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change
from sessionkit.gate.landed import is_rest_of
from sessionkit.git.remotes import past_blob
from sessionkit.store.hunks import Hunk, patch_digest
from sessionkit.store.patches import hunks_in, is_in_same_place, measured, replayed

_MOST_STATES = 20_000
_MOST_SPLITS = 100
# Which versions a link may lead to by its digest: the head's, the next commit's, or any commit's.
_Reach = Literal["head", "next", "any"]
_MOST_GROUPS = 50_000
_MOST_LEFT = 12  # With more hunks to go, one that fits no edit ends the search.


class Link(NamedTuple):
    """An edit that needs no further validation. A `revert` is followed from its new version to its old."""

    kind: Literal["claim", "revert", "routine", "landed"]
    owner: str
    edit: Fingerprint

    @property
    def is_required(self) -> bool:
        return self.kind in ("claim", "revert")


class Chain(NamedTuple):
    """Each link, with the edit that it stood for here. `end` is the version that they lead to."""

    steps: tuple[tuple[Link, Fingerprint], ...]
    end: str

    def uses(self, kind: str) -> int:
        return sum(link.kind == kind for link, _ in self.steps)


def best_chain(change: Change, edit: Fingerprint, links: list[Link]) -> Chain:
    """One that reaches `edit.new` with the most claims or, failing that, the one that gets furthest."""
    search, best = _Search(change, edit, links), Chain((), edit.old)
    for chain in search.candidates():
        if is_complete(chain, edit, links):
            return chain
        if chain.steps and chain.end in search.versions and search.worth(chain) > search.worth(best):
            best = chain
    return best


def is_complete(chain: Chain, edit: Fingerprint, links: list[Link]) -> bool:
    required = sum(link.is_required for link in links)
    return chain.end == edit.new and chain.uses("claim") + chain.uses("revert") == required


class _Search:
    def __init__(self, change: Change, edit: Fingerprint, links: list[Link]) -> None:
        self.change = change
        self.edit = edit
        self.links = links
        self.measures: dict[tuple[str, str], Fingerprint] = {}
        self.splits = 0

    def candidates(self) -> Iterator[Chain]:
        """The cheapest ways first: most changes never need their commits read."""
        for reach in ("head", "next", "any"):
            yield from self.walk(reach)
        if len(self.links) > 1:
            yield from self.walk("any", through_squashes=True)

    def walk(self, reach: _Reach, *, through_squashes: bool = False) -> Iterator[Chain]:
        waiting = [Chain((), self.edit.old)]
        seen: set[tuple[str, frozenset[Link]]] = set()
        while waiting and len(seen) < _MOST_STATES:
            chain = waiting.pop()
            used = frozenset(link for link, _ in chain.steps)
            if (chain.end, used) in seen:
                continue
            seen.add((chain.end, used))
            yield chain
            unused = [link for link in self.links if link not in used]
            waiting += [
                Chain((*chain.steps, (link, Fingerprint(self.edit.path, chain.end, version))), version)
                for link in reversed(unused)
                for version in self.follow(link, chain.end, reach)
            ]
            if through_squashes and chain.end in self.versions:
                waiting += self.squashed(chain, unused)

    def squashed(self, chain: Chain, links: list[Link]) -> Iterator[Chain]:
        """The chain, continued by several links at once."""
        likeliest = [self.edit.new, *self.after(chain.end, "next"), *self.versions]
        for is_reversed in (False, True):
            by_edit = {link.edit: link for link in links if (link.kind == "revert") == is_reversed}
            for version in dict.fromkeys(likeliest) if len(by_edit) > 1 else ():
                if version == chain.end or self.splits == _MOST_SPLITS:
                    continue
                self.splits += 1
                ends = (version, chain.end) if is_reversed else (chain.end, version)
                for parts in parts_of(self.change, Fingerprint(self.edit.path, *ends), list(by_edit)):
                    yield Chain((*chain.steps, *((by_edit[part], part) for part in parts)), version)

    def follow(self, link: Link, version: str, reach: _Reach) -> list[str]:
        edit, is_reversed = link.edit, link.kind == "revert"
        if version == (edit.new if is_reversed else edit.old):
            return [edit.old if is_reversed else edit.new]
        is_at_hand = version == self.edit.old or (reach != "head" and version in self.versions)
        if edit.patch is None or not is_at_hand or not is_regular_file(version):
            return []
        pairs = {
            other: (other, version) if is_reversed else (version, other)
            for other in self.after(version, reach)
            if other != version and is_regular_file(other)
        }
        unknown = [Fingerprint(edit.path, *pair) for pair in pairs.values() if pair not in self.measures]
        self.measures |= {(each.old, each.new): each for each in measured(self.change.repo, unknown)}
        same = [other for other, pair in pairs.items() if self.measures[pair].is_same_edit(edit)]
        if same and edit.old != version and link.kind == "claim" and self.change.start:
            tip = self.change.start
            return [
                each
                for each in same
                if is_in_same_place(self.change.repo, tip, edit.old, self.measures[pairs[each]])
            ]
        if (
            same
            or link.kind != "claim"
            or version != self.edit.old
            or reach == "next"
            or not self.change.start
        ):
            return same
        repo, start = self.change.repo, self.change.start
        return [other for other, pair in pairs.items() if is_rest_of(repo, start, edit, self.measures[pair])]

    def after(self, version: str, reach: _Reach) -> list[str]:
        if reach == "head":
            return [self.edit.new]
        if reach == "next":
            return [step.new for _, step in self.change.steps(self.edit.path) if step.old == version]
        return list(self.versions)

    def worth(self, chain: Chain) -> tuple[bool, int, int, int]:
        progress = self.versions[chain.end] if chain.steps else -1
        return chain.end == self.edit.new, chain.uses("claim"), chain.uses("revert"), progress

    @cached_property
    def versions(self) -> dict[str, int]:
        """Those that the change's own commits hold, so that every clone has their blobs. Later is higher."""
        steps = [*(step for _, step in self.change.steps(self.edit.path)), self.edit]
        held = [self.edit.old, *(step.old for step in steps), *(step.new for step in steps)]
        return {version: place for place, version in enumerate(held)}


def parts_of(change: Change, whole: Fingerprint, known: Sequence[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Ways in which several known edits together make the whole one."""
    hunks = hunks_in(change.repo, [whole]).get(whole)
    if not hunks:
        return
    if file_mode(whole.old) == file_mode(whole.new):
        modes = {file_mode(whole.old)}
        fitting = [e for e in known if {file_mode(e.old), file_mode(e.new)} == modes]
        parts, rest = _side_by_side(hunks, fitting)
        if not rest:
            yield parts
        elif parts and change.start:  # The base may have made a part of one of them itself.
            others = (each for each in fitting if each not in parts and each.old != whole.old)
            yield from ([*parts, e] for e in others if is_rest_of(change.repo, change.start, e, whole, rest))
    for run in _runs(known):
        content = past_blob(change.repo, object_id(run[0].old), change.base or change.head)
        made = None if content is None else replayed(whole, hunks, run[0].old, content)
        yield from (run[:length] for length in range(len(run), 1, -1) if run[length - 1].new == made)


def _side_by_side(hunks: list[Hunk], known: list[Fingerprint]) -> tuple[list[Fingerprint], list[Hunk]]:
    """Edits to separate parts of the file, where no hunk belongs to two. Also the hunks that are left."""
    by_digest = {edit.patch: edit for edit in reversed(known)}
    sizes, parts, left = {edit.lines for edit in known}, list[Fingerprint](), list[Hunk]()
    if sum(hunk.size for hunk in hunks) > sum(edit.lines for edit in known):
        return [], hunks
    while hunks:
        groups = (group for group in _groups(hunks, max(sizes)) if sum(hunk.size for hunk in group) in sizes)
        group = next((group for group in groups if patch_digest(group) in by_digest), None)
        if group is None and len(hunks) > _MOST_LEFT:
            return [], hunks
        if group is None:
            left.append(hunks[0])
        else:
            parts.append(by_digest.pop(patch_digest(group)))
        hunks = [hunk for hunk in hunks if hunk not in (group or left)]
    return parts, left


def _groups(hunks: list[Hunk], most: int) -> Iterator[Sequence[Hunk]]:
    """Those that the first hunk may be in, the likeliest first."""
    first, *rest = hunks
    yield from (hunks[:length] for length in range(len(hunks), 0, -1))
    others = (some for count in range(1, min(most, len(rest))) for some in combinations(rest, count))
    yield from ((first, *some) for some in islice(others, _MOST_GROUPS))


def _runs(known: Sequence[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Edits that were made one on top of another, as in a stack, from a version that the base once had."""
    made = {edit.new for edit in known}
    for first in (edit for edit in known if edit.old not in made and is_regular_file(edit.old)):
        run = [first]
        while following := [edit for edit in known if edit.old == run[-1].new and edit not in run]:
            run.append(following[0])
        if len(run) > 1:
            yield run
