"""The order of a stream's steps, from their links alone: rebase and squash destroy clocks and commits."""

from collections.abc import Iterable, Mapping


class History:
    """Steps by digest. A link to a step that is not there is ignored here, and reported by the rules."""

    def __init__(self, parents: Mapping[str, Iterable[str]]) -> None:
        waiting = {step: {link for link in links if link in parents} for step, links in parents.items()}
        self._ancestors: dict[str, frozenset[str]] = {}
        while ready := [step for step, links in waiting.items() if links <= self._ancestors.keys()]:
            for step in ready:
                self._ancestors[step] = self.up_to(waiting.pop(step))

    def __contains__(self, step: str) -> bool:
        return step in self._ancestors

    def up_to(self, steps: Iterable[str]) -> frozenset[str]:
        """These steps and all that came before them."""
        known = [step for step in steps if step in self._ancestors]
        return frozenset(known).union(*(self._ancestors[step] for step in known))

    def follows(self, later: str, earlier: str) -> bool:
        return earlier in self._ancestors.get(later, ())

    def newest(self, steps: Iterable[str]) -> tuple[str, ...]:
        """Those of the steps that none of the others follows."""
        among = set(steps)
        return tuple(sorted(among.difference(*(self._ancestors.get(step, ()) for step in among))))

    def rank(self, step: str) -> tuple[int, str]:
        """A sort key that puts a step after everything that it follows."""
        return len(self._ancestors.get(step, ())), step
