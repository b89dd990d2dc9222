"""This module holds what every measurement is given, a `Bench`, and what it gives back, a `Row`."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.repositories import Repository
from benchmarks.shapes import SHAPES
from benchmarks.timing import Timing


class Count(NamedTuple):
    """How often one run did something, such as ask the forge, and how often it may."""

    name: str
    value: int
    most: int


class Row(NamedTuple):
    """One line of the table: sessionkit's time for some `work`, what it is compared `against`, and bounds."""

    work: str
    ours: Timing
    against: str
    theirs: Timing
    most_ratio: float | None = None
    most_megabytes: float | None = None
    most_seconds: float | None = None
    scale: float = 1  # Turns a ratio of whole runs into one for each file.
    counts: tuple[Count, ...] = ()

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.theirs.seconds * self.scale

    @property
    def holds(self) -> bool:
        """Whether it keeps within every bound that it has."""
        return (
            (self.most_ratio is None or self.ratio <= self.most_ratio)
            and (self.most_megabytes is None or self.ours.megabytes < self.most_megabytes)
            and (self.most_seconds is None or self.ours.seconds < self.most_seconds)
            and all(count.value <= count.most for count in self.counts)
        )


class Bench:
    """The folder in which repositories are built, each tool's program, and how often quick work is run."""

    def __init__(self, folder: Path, programs: dict[str, Path], runs: int) -> None:
        self.folder = folder
        self.programs = programs
        self.runs = runs

    @property
    def few_runs(self) -> int:
        """How often to run work that takes seconds."""
        return max(1, self.runs // 5)

    def repository(self, shape: str, branch: str = "finished", layout: str = "format-1") -> Repository:
        """Return a repository of one of the `SHAPES`, at the branch's tip. It is built only once."""
        repo = Repository(self.folder / layout / shape, self.programs["sessionkit"])
        repo.build(SHAPES[shape], layout)
        repo.go_to(branch)
        return repo
