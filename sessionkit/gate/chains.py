"""Whether known edits, one after another, lead from a path's old version to its new one."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file
from sessionkit.gate.change import Change
from sessionkit.store.patches import measured

_MOST_STATES = 20_000


class Link(NamedTuple):
    """An edit that needs no further validation. A `revert` is followed from its new version to its old."""

    kind: Literal["claim", "revert", "routine"]
    owner: str
    edit: Fingerprint


class Chain(NamedTuple):
    """Each link, with the edit that it stood for here. `end` is the version that they lead to."""

    steps: tuple[tuple[Link, Fingerprint], ...]
    end: str


def best_chain(change: Change, edit: Fingerprint, links: list[Link]) -> Chain:
    """One that reaches `edit.new` with the most claims or, failing that, the one that gets furthest."""
    return _Search(change, edit, links).best()


class _Search:
    def __init__(self, change: Change, edit: Fingerprint, links: list[Link]) -> None:
        self.change = change
        self.edit = edit
        self.links = links
        self.claims = sum(link.kind != "routine" for link in links)
        self.measures: dict[tuple[str, str], Fingerprint] = {}

    def best(self) -> Chain:
        best = Chain((), self.edit.old)
        for chain in self.candidates():
            if self.is_complete(chain):
                return chain
            if (chain.end == self.edit.new or chain.end in self.versions) and self.worth(chain) > self.worth(
                best
            ):
                best = chain
        return best

    def candidates(self) -> Iterator[Chain]:
        """The cheapest ways first: most changes never need their commits read."""
        yield from self.walk(self.edit.old, "head")
        yield from self.walk(self.edit.old, "next")
        yield from self.walk(self.edit.old, "any")
        # Merging the base into a stack leaves no commit with the versions in between. They exist on the old base.
        for start in {link.edit.old for link in self.links if len(self.links) > 1} & self.versions - {
            self.edit.old
        }:
            for chain in self.walk(start, "any"):
                if (
                    chain.steps
                    and chain.end in self.versions
                    and self.is_like(self.measure(start, chain.end), self.edit.old, self.edit.new)
                ):
                    yield Chain(chain.steps, self.edit.new)

    def walk(self, start: str, reach: str) -> Iterator[Chain]:
        waiting = [Chain((), start)]
        seen: set[tuple[str, frozenset[Link]]] = set()
        while waiting and len(seen) < _MOST_STATES:
            chain = waiting.pop()
            used = frozenset(link for link, _ in chain.steps)
            if (chain.end, used) in seen:
                continue
            seen.add((chain.end, used))
            yield chain
            waiting += [
                Chain((*chain.steps, (link, Fingerprint(self.edit.path, chain.end, version))), version)
                for link in reversed(self.links)
                if link not in used
                for version in self.follow(link, chain.end, reach)
            ]

    def follow(self, link: Link, version: str, reach: str) -> list[str]:
        edit, is_reversed = link.edit, link.kind == "revert"
        if version == (edit.new if is_reversed else edit.old):
            return [edit.old if is_reversed else edit.new]
        if edit.patch is None or not (
            version == self.edit.old or (reach != "head" and version in self.versions)
        ):
            return []
        return [
            other
            for other in self.after(version, reach)
            if self.is_like(edit, *((other, version) if is_reversed else (version, other)))
        ]

    def after(self, version: str, reach: str) -> list[str]:
        if reach == "head":
            return [self.edit.new]
        if reach == "next":
            return [step.new for _, step in self.change.steps(self.edit.path) if step.old == version]
        return sorted(self.versions)

    def is_like(self, edit: Fingerprint, old: str, new: str) -> bool:
        is_edit = old != new and is_regular_file(old) and is_regular_file(new)
        return is_edit and self.measure(old, new).is_same_edit(edit)

    def measure(self, old: str, new: str) -> Fingerprint:
        if (old, new) not in self.measures:
            [self.measures[old, new]] = measured(self.change.repo, [Fingerprint(self.edit.path, old, new)])
        return self.measures[old, new]

    def is_complete(self, chain: Chain) -> bool:
        return chain.end == self.edit.new and self.worth(chain)[1] + self.worth(chain)[2] == self.claims

    def worth(self, chain: Chain) -> tuple[bool, int, int]:
        kinds = [link.kind for link, _ in chain.steps]
        return chain.end == self.edit.new, kinds.count("claim"), kinds.count("revert")

    @cached_property
    def versions(self) -> set[str]:
        """Those that the change's own commits hold, so that every clone of it has their blobs."""
        steps = [self.edit, *(step for _, step in self.change.steps(self.edit.path))]
        return {version for step in steps for version in (step.old, step.new)}
