"""This module decides whether known edits, one after another, explain the change to one file.

Each known edit is a *link*, which leads from one version of the file to another. The file is covered if a
*chain* of links leads from its version at the start of the change to its version at the head:

    base A --(stream 1, validated)--> B --(stream 2, validated)--> C head      covered
    base A --(stream 1, validated)--> B --(nobody's edit)--------> C head      loose from B

History gets rewritten, so a link may fit in five ways. Say that A --> B was claimed:

    by its versions    A  --> B     nothing was rewritten
    by its digest      A2 --> B2    after a rebase the versions differ, and the hunks are the same
    by being replayed  A2 --> B2    the same, where the base has changed the mode or copied the context
    as what is left    A3 --> B3    the base has made some of the hunks itself (see `landed`)
    with other links   A  --> C     a squash has left no commit with B (see `squashes`)
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file
from sessionkit.gate.change import Change, inverse_of
from sessionkit.gate.landed import is_remainder_of
from sessionkit.gate.squashes import ways_to_split
from sessionkit.store.patches import is_carried, is_in_same_place, measured

_MOST_CHAINS = 20_000  # How many one walk may try.
_MOST_SPLITS = 100  # How many edits one search may try to split into links.

LinkKind = Literal["claim", "revert", "routine", "landed"]
# Which versions a link may lead to by its digest: the head's, the next commit's, or any commit's.
_Reach = Literal["head", "next", "any"]


class Link(NamedTuple):
    """A link is an edit that needs no further validation.

    `owner` names the stream that claimed it, if one did. A `revert` holds the edit that is being undone, so
    it is followed from its new version to its old.
    """

    kind: LinkKind
    owner: str
    edit: Fingerprint

    @property
    def is_required(self) -> bool:
        """Return whether the change must hold this edit. Routine and landed edits only fill gaps."""
        return self.kind in ("claim", "revert")


class Chain(NamedTuple):
    """A chain is some links in order, each with the edit that it stands for in this change.

    `end` is the version that they lead to.
    """

    steps: tuple[tuple[Link, Fingerprint], ...]
    end: str

    def count_of(self, kind: LinkKind) -> int:
        """Return how many links of this kind the chain has."""
        return sum(link.kind == kind for link, _ in self.steps)


def best_chain(change: Change, edit: Fingerprint, links: list[Link]) -> Chain:
    """Return the chain of links that best explains the change's whole `edit` to one file.

    That is a complete chain, if there is one. Otherwise it is, in order of importance, one that reaches the
    head, has the most claims, has the most reverts, and gets furthest. If no link fits, it has no steps.
    """
    search = _Search(change, edit, links)
    best = Chain((), edit.old)
    for chain in search.candidates():
        if is_complete(chain, edit, links):
            return chain
        if chain.steps and chain.end in search.versions and search.rank(chain) > search.rank(best):
            best = chain
    return best


def is_complete(chain: Chain, edit: Fingerprint, links: list[Link]) -> bool:
    """Return whether the chain leads to the edit's new version, and uses every link that is required."""
    required = sum(link.is_required for link in links)
    return chain.end == edit.new and chain.count_of("claim") + chain.count_of("revert") == required


class _Search:
    """This is a search for the chains that some links can form in one file."""

    def __init__(self, change: Change, edit: Fingerprint, links: list[Link]) -> None:
        self._change = change
        self._edit = edit
        self._links = links
        self._measured: dict[Fingerprint, Fingerprint] = {}
        self._splits_tried = 0

    def candidates(self) -> Iterator[Chain]:
        """Yield chains, found in the cheapest ways first. Most changes never need their commits read."""
        for reach in ("head", "next", "any"):
            yield from self._walk(reach)
        if len(self._links) > 1:
            yield from self._walk("any", through_squashes=True)

    def rank(self, chain: Chain) -> tuple[bool, int, int, int]:
        """Return a sort key that is higher for a better chain."""
        progress = self.versions[chain.end] if chain.steps else -1
        return chain.end == self._edit.new, chain.count_of("claim"), chain.count_of("revert"), progress

    @cached_property
    def versions(self) -> dict[str, int]:
        """Return the file's versions in the change's own commits, each with a number that grows with time.

        Only these are compared by content, because every clone has their blobs.
        """
        edits = [*self._change.commit_edits(self._edit.path), self._edit]
        in_order = [self._edit.old, *(edit.old for edit in edits), *(edit.new for edit in edits)]
        return {version: place for place, version in enumerate(in_order)}

    def _walk(self, reach: _Reach, *, through_squashes: bool = False) -> Iterator[Chain]:
        """Yield each chain that begins at the file's old version, depth first."""
        stack = [Chain((), self._edit.old)]
        seen: set[tuple[str, frozenset[Link]]] = set()
        while stack and len(seen) < _MOST_CHAINS:
            chain = stack.pop()
            used = frozenset(link for link, _ in chain.steps)
            if (chain.end, used) in seen:
                continue
            seen.add((chain.end, used))
            yield chain

            unused = [link for link in self._links if link not in used]
            for link in reversed(unused):  # So that the first link comes off the stack first.
                for version in self._follow(link, chain.end, reach):
                    step = link, Fingerprint(self._edit.path, chain.end, version)
                    stack.append(Chain((*chain.steps, step), version))
            if through_squashes and chain.end in self.versions:
                claims_and_others = [link for link in unused if link.kind != "revert"]
                reverts = [link for link in unused if link.kind == "revert"]
                stack += self._continued_by_several(chain, claims_and_others, are_reverts=False)
                stack += self._continued_by_several(chain, reverts, are_reverts=True)

    def _follow(self, link: Link, version: str, reach: _Reach) -> list[str]:
        """Return the versions that the link can lead to from this one."""
        forwards = inverse_of(link.edit) if link.kind == "revert" else link.edit
        if version == forwards.old:
            return [forwards.new]

        is_at_start = version == self._edit.old
        has_blob = is_at_start or (reach != "head" and version in self.versions)
        is_an_edit_in_place = is_regular_file(link.edit.old) and is_regular_file(link.edit.new)
        if not is_an_edit_in_place or not has_blob or not is_regular_file(version):
            return []
        edits = self._edits_to_compare(link, version, reach)
        same_digest = [end for end, edit in edits.items() if edit.is_same_edit(link.edit)]

        repo, start = self._change.repo, self._change.start
        if not link.is_required or not start or (same_digest and link.kind == "revert"):
            return same_digest
        if same_digest:
            return [end for end in same_digest if is_in_same_place(repo, start, link.edit.old, edits[end])]
        if carried := [end for end, edit in edits.items() if is_carried(repo, start, link.edit, edit)]:
            return carried
        if link.kind == "claim" and is_at_start and reach != "next":
            return [end for end, edit in edits.items() if is_remainder_of(repo, start, link.edit, edit)]
        return []

    def _edits_to_compare(self, link: Link, version: str, reach: _Reach) -> dict[str, Fingerprint]:
        """Return, for each version within reach, the measured edit that would have to equal the link's."""
        edits = {}
        for end in self._within_reach(version, reach):
            if end == version or not is_regular_file(end):
                continue
            forwards = Fingerprint(link.edit.path, version, end)
            edit = inverse_of(forwards) if link.kind == "revert" else forwards
            if edit not in self._measured:
                [self._measured[edit]] = measured(self._change.repo, [edit])
            edits[end] = self._measured[edit]
        return edits

    def _within_reach(self, version: str, reach: _Reach) -> list[str]:
        if reach == "head":
            return [self._edit.new]
        if reach == "next":
            return [edit.new for edit in self._change.commit_edits(self._edit.path) if edit.old == version]
        return list(self.versions)

    def _continued_by_several(self, chain: Chain, links: list[Link], *, are_reverts: bool) -> Iterator[Chain]:
        """Yield the chain, continued by several of the links that were squashed into one edit."""
        link_by_edit = {link.edit: link for link in links}
        if len(link_by_edit) < 2:
            return
        likeliest_first = [self._edit.new, *self._within_reach(chain.end, "next"), *self.versions]
        for end in dict.fromkeys(likeliest_first):
            if end == chain.end or self._splits_tried == _MOST_SPLITS:
                continue
            self._splits_tried += 1
            forwards = Fingerprint(self._edit.path, chain.end, end)
            squashed = inverse_of(forwards) if are_reverts else forwards
            for parts in ways_to_split(self._change, squashed, list(link_by_edit)):
                steps = [(link_by_edit[part], part) for part in parts]
                yield Chain((*chain.steps, *steps), end)
