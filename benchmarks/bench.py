"""What a measurement is made with, and what it gives."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.repositories import Repository
from benchmarks.timing import Timing

# Finished streams, source files, and files that the pull request changes.
SHAPES = {
    "100-streams": (100, 1_000, 20),
    "1000-handoffs": (250, 1_000, 20),
    "1000-streams": (1_000, 1_000, 20),
    "10000-streams": (10_000, 1_000, 20),
    "5000-changed": (100, 5_000, 5_000),
    "100000-files": (100, 100_000, 20),
}


LAYOUTS = ("format-1", "format-2", "records-branch")


class Count(NamedTuple):
    """How often one run did something, such as ask the forge, and how often it may."""

    name: str
    value: int
    most: int


class Row(NamedTuple):
    work: str
    ours: Timing
    against: str
    theirs: Timing
    bound: float | None = None
    most_megabytes: float | None = None
    most_seconds: float | None = None
    scale: float = 1  # Turns a ratio of whole runs into one for each file.
    counts: tuple[Count, ...] = ()

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.theirs.seconds * self.scale

    @property
    def holds(self) -> bool:
        is_small = self.most_megabytes is None or self.ours.megabytes < self.most_megabytes
        is_quick = self.most_seconds is None or self.ours.seconds < self.most_seconds
        is_sparing = all(count.value <= count.most for count in self.counts)
        return is_small and is_quick and is_sparing and (self.bound is None or self.ratio <= self.bound)


class Bench:
    def __init__(self, folder: Path, programs: dict[str, Path], runs: int) -> None:
        self.folder, self.programs, self.runs = folder, programs, runs

    def repository(self, shape: str, branch: str = "finished", layout: str = "format-1") -> Repository:
        repo = Repository(self.folder / layout / shape, self.programs["sessionkit"])
        repo.build(*SHAPES[shape], layout)
        repo.go_to(branch)
        return repo

    @property
    def few_runs(self) -> int:
        """For work that takes seconds."""
        return max(1, self.runs // 5)
