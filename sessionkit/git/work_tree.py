"""Where a work tree stands, and how it differs from a commit."""

import contextlib
import os
import subprocess
from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.git.environment import users_environment
from sessionkit.git.repository import GitError, Repository, decode, nul_separated
from sessionkit.store.background import soon
from sessionkit.store.index import is_large, remembered

# How many fields come before the path in each kind of entry of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}
_MOST_PLACES = 300  # What any command line holds.
_GITLINK = "160000"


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


def ahead_and_behind(repo: Repository, commit: str, other: str) -> tuple[int, int]:
    ahead, behind = repo.run("rev-list", "--left-right", "--count", f"{commit}...{other}", "--").split()
    return int(ahead), int(behind)


class WorkTree:
    """A repository named outright: the variables that git gives a hook would lead a submodule astray."""

    def __init__(self, root: str, git_dir: str, is_bare: bool = False, places: tuple[str, ...] = ()) -> None:
        self.root = root
        self.git_dir = git_dir
        self.is_bare = is_bare
        self.places = places  # Where to look for edits. By default, everywhere.

    def git(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None, fine: int = 0) -> str:
        where = {"GIT_DIR": self.git_dir} | ({} if self.is_bare else {"GIT_WORK_TREE": self.root})
        settings = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
        quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        done = subprocess.run(
            ("git", *args),
            cwd=self.root,
            input=stdin,
            capture_output=True,
            env={**users_environment(), **settings, **quiet, **where, **(env or {})},
        )
        if done.returncode not in (0, fine):
            raise GitError(f"git failed in {self.root}: {decode(done.stderr).strip()}")
        return decode(done.stdout)

    def paths(self, *args: str) -> list[str]:
        return self.git(*args).split("\0")[:-1]

    def is_exactly(self, commit: str) -> bool:
        """Whether a command run here would see that commit and, apart from ignored files, nothing else."""
        return (
            not self.is_bare
            and self.git("rev-parse", "--quiet", "--verify", "HEAD", fine=1).strip() == commit
            and all(state == "!!" for state, _ in self._status)
            and not self.unwatched
            and all(inner.is_exactly(pinned) for _, inner, pinned in self.submodules(commit))
        )

    def edited(self, commit: str) -> list[str]:
        """Tracked files that may not be as the commit has them."""
        staged = self.paths("diff-index", "--cached", "--name-only", "-z", commit, "--")
        return staged + self.unwatched + [path for state, path in self._status if state[1] not in " ?!"]

    def untracked(self) -> list[str]:
        return self.paths("ls-files", "--others", "--exclude-standard", "-z")

    @property
    def ignored(self) -> list[str]:
        """Ignored files, and whole folders with a final slash."""
        return [path for state, path in self._status if state == "!!"]

    @cached_property
    def unwatched(self) -> list[str]:
        """Files that `git status` does not look at: assume-unchanged, skip-worktree and sparse."""
        return self._listings[1]()

    def submodules(self, commit: str) -> list[tuple[str, "WorkTree", str]]:
        """The path, work tree and pinned commit of each of the commit's submodules that is set up here."""
        if self.is_bare or not os.path.exists(os.path.join(self.root, ".gitmodules")):
            return []
        found = []
        for entry in self.paths("ls-tree", "-r", "-z", commit):
            if entry.startswith(_GITLINK):
                about, _, path = entry.partition("\t")
                root = os.path.join(self.root, path)
                if os.path.exists(os.path.join(root, ".git")):
                    found.append((path, WorkTree(root, os.path.join(root, ".git")), about.split()[2]))
        return found

    @cached_property
    def _status(self) -> list[tuple[str, str]]:
        return [] if self.is_bare else [(entry[:2], entry[3:]) for entry in self._listings[0]()]

    @cached_property
    def _listings(self) -> tuple[Callable[[], list[str]], Callable[[], list[str]]]:
        """The status, and the unwatched files. Each loads the whole index, so they run side by side."""
        options = ("--untracked-files=normal", "--ignored", "--ignore-submodules=dirty", "--no-renames")
        return soon(lambda: self._listing("status", "--porcelain", *options)), soon(self._find_unwatched)

    def _find_unwatched(self) -> list[str]:
        def flagged() -> list[str]:
            return [entry[2:] for entry in self._listing("ls-files", "-v") if entry[0] in "Shs"]

        if not self.places or os.path.exists(os.path.join(self.git_dir, "info", "sparse-checkout")):
            return flagged()  # In a sparse checkout, the flags also depend on which files are there.
        return remembered(
            os.path.join(self.git_dir, "index"), "unwatched", ascii(sorted(self.places)), flagged
        )

    def _listing(self, *args: str) -> list[str]:
        return self.paths("--literal-pathspecs", *args, "-z", "--", *self.places)


def work_tree_of(repo: Repository) -> WorkTree:
    """If it is very large, git begins to look it over at once."""
    tree = WorkTree(repo.root, repo.git_dir, repo.is_bare, places_of_work(repo))
    if tree.places:
        _ = tree._listings
    return tree


def _outside_records(repo: Repository) -> set[str]:
    """Git walks into a folder that a pathspec only excludes, so everything else is named instead."""
    names = set((repo.ask("ls-tree", "-z", "--name-only", "HEAD", "--", "./", f"{HOME}/") or "").split("\0"))
    names.update(os.listdir(repo.root))
    with contextlib.suppress(OSError):
        names.update(f"{HOME}/{name}" for name in os.listdir(os.path.join(repo.root, HOME)))
    return names - {"", ".git", HOME, STREAMS}
