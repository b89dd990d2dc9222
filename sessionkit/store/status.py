"""Where the work tree stands."""

import contextlib
import os
from collections.abc import Callable
from typing import Literal, NamedTuple

from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.store.background import soon
from sessionkit.store.git import Repository, decode, nul_separated
from sessionkit.store.index import is_large

# How many fields come before the path in each kind of entry of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}
_MOST_PLACES = 300  # What any command line holds.


class Status(NamedTuple):
    """`ahead` and `behind` are against the upstream. An untracked folder counts as one uncommitted file."""

    upstream: str | None
    ahead: int
    behind: int
    uncommitted: tuple[str, ...]


def status_of(repo: Repository) -> Status:
    """In a very large work tree it leaves the records out, since most of its files may be theirs."""
    options = (
        "--porcelain=v2",
        "-z",
        "--branch",
        "--ahead-behind",
        "--no-renames",
        "--untracked-files=normal",
    )
    entries = decode(repo.run("status", *options, "--", *places_of_work(repo))).split("\0")
    about = dict(entry[2:].split(" ", 1) for entry in entries if entry.startswith("# "))
    ahead, behind = about.get("branch.ab", "0 0").split()
    paths = [entry.split(" ", _FIELDS[entry[0]])[-1] for entry in entries if entry[:1] in _FIELDS]
    upstream = about.get("branch.upstream") if "branch.ab" in about else None
    return Status(upstream, abs(int(ahead)), abs(int(behind)), tuple(paths))


def uncommitted_paths(
    repo: Repository, untracked: Literal["no", "normal", "all"], places: tuple[str, ...] = ()
) -> list[str]:
    """`untracked` is as for `git status --untracked-files`. With no `places`, it looks everywhere."""
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    return [entry[3:] for entry in nul_separated(repo.run("status", *options, "--", *places))]


def status_soon(repo: Repository) -> Callable[[], Status]:
    """Starts `git status`, which reads the whole index, and returns the function that waits for it."""
    return soon(lambda: status_of(repo))


def places_of_work(repo: Repository) -> tuple[str, ...]:
    """Literal pathspecs that spare `git status` the records of a very large work tree, or else none."""
    places = _outside_records(repo) if is_large(repo) else set()
    return tuple(places) if len(places) <= _MOST_PLACES else ()


def _outside_records(repo: Repository) -> set[str]:
    """Git walks into a folder that a pathspec only excludes, so everything else is named instead."""
    names = set((repo.ask("ls-tree", "-z", "--name-only", "HEAD", "--", "./", f"{HOME}/") or "").split("\0"))
    names.update(os.listdir(repo.root))
    with contextlib.suppress(OSError):
        names.update(f"{HOME}/{name}" for name in os.listdir(os.path.join(repo.root, HOME)))
    return names - {"", ".git", HOME, STREAMS}


def ahead_and_behind(repo: Repository, commit: str, other: str) -> tuple[int, int]:
    ahead, behind = repo.run("rev-list", "--left-right", "--count", f"{commit}...{other}", "--").split()
    return int(ahead), int(behind)
