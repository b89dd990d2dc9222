"""What a brief carries besides the records: standing rules, procedures and a person's preferences."""

from collections.abc import Sequence

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.places import overlap
from sessionkit.discipline.problems import Problem


@frozen(kw_only=True)
class Advice:
    """With no `modes` it is for every mode, and with no `paths` for every path."""

    text: str
    source: str
    why: str | None = None
    modes: tuple[Mode, ...] = ()
    paths: tuple[str, ...] = ()

    def applies(self, mode: Mode | None, files: Sequence[str], patterns: Sequence[str]) -> bool:
        """`files` are those that the work has changed, and `patterns` those that it may go on to change."""
        if self.modes and mode not in self.modes:
            return False
        if not self.paths or any(matches(self.paths, path) for path in files):
            return True
        return any(overlap(self.paths, pattern) for pattern in patterns)


@frozen
class Step:
    text: str
    run: str | None = None


@frozen(kw_only=True)
class Procedure(Advice):
    """`text` is its title."""

    steps: tuple[Step, ...]
    needs: tuple[str, ...] = ()


@frozen
class Guidance:
    """A file with `problems` adds nothing to the rest."""

    constraints: tuple[Advice, ...] = ()
    procedures: tuple[Procedure, ...] = ()
    preferences: tuple[Advice, ...] = ()
    problems: tuple[Problem, ...] = ()
