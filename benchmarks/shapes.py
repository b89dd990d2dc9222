"""This module says what the benchmark's repositories look like: their sizes, and where their files are."""

from typing import NamedTuple


class Shape(NamedTuple):
    finished_streams: int
    source_files: int
    changed_files: int  # By the pull request on top.


SHAPES = {
    "100-streams": Shape(100, 1_000, 20),
    "1000-handoffs": Shape(250, 1_000, 20),
    "1000-streams": Shape(1_000, 1_000, 20),
    "10000-streams": Shape(10_000, 1_000, 20),
    "5000-changed": Shape(100, 5_000, 5_000),
    "10000-files": Shape(100, 10_000, 20),
    "100000-files": Shape(100, 100_000, 20),
}

# How the finished streams are stored. The commands write the pull request on top in format 2 either way.
LAYOUTS = ("format-1", "format-2", "records-branch")

_PER_FOLDER = 50


def source_path(number: int) -> str:
    """Return the path of the source file with this number, such as `src/area0/part1/module7.py`."""
    folder, module = divmod(number, _PER_FOLDER)
    area, part = divmod(folder, _PER_FOLDER)
    return f"src/area{area}/part{part}/module{module}.py"
