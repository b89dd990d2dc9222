"""Where a work tree stands, and how it differs from a commit."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from sessionkit.discipline.layout import HOME, STREAMS, is_record
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.git.process import answer_of, attempt, decode, encode, nul_separated, run, run_in, start_in
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of
from sessionkit.local.clone import git_name

# How many fields come before the path in each kind of entry of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}
_MOST_PATHS = 300  # What any command line holds.
_LARGE_INDEX_BYTES = 1_000_000  # Some thousands of files.
_MOST_HASHED_BYTES = 2**20
_GITLINK = "160000"
_LFS_POINTER = b"version https://git-lfs"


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
    entries = decode(run(repo, "status", *options, "--", *paths_outside_records(repo))).split("\0")
    about = dict(entry[2:].split(" ", 1) for entry in entries if entry.startswith("# "))
    ahead, behind = about.get("branch.ab", "0 0").split()
    paths = [entry.split(" ", _FIELDS[entry[0]])[-1] for entry in entries if entry[:1] in _FIELDS]
    upstream = about.get("branch.upstream") if "branch.ab" in about else None
    return Status(upstream, abs(int(ahead)), abs(int(behind)), tuple(paths))


def uncommitted_paths(
    repo: Repository, untracked: Literal["no", "normal", "all"], under: tuple[str, ...] = ()
) -> list[str]:
    """`untracked` is as for `git status --untracked-files`. With no `under`, it looks everywhere."""
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    return [entry[3:] for entry in nul_separated(run(repo, "status", *options, "--", *under))]


def present_files(repo: Repository) -> list[str]:
    """Tracked or new, and not ignored."""
    return nul_separated(run(repo, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def unstaged_files(repo: Repository, folder: str) -> list[str]:
    """Edited, removed or new, and not ignored."""
    listing = run(repo, "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", folder)
    return list(dict.fromkeys(nul_separated(listing)))


def untracked_among(repo: Repository, *paths: str) -> list[str]:
    return nul_separated(run(repo, "ls-files", "-z", "--others", "--", *paths))


def is_unignored(repo: Repository, path: str) -> bool:
    # check-ignore rejects the literal pathspecs that our plumbing asks for.
    return attempt(repo, "check-ignore", "--quiet", path, env={"GIT_LITERAL_PATHSPECS": "0"}).returncode == 1


def store_files(repo: Repository, paths: list[str]) -> list[str]:
    """The blob of each, stored as it is. No path may hold a newline."""
    listed = encode("".join(f"{path}\n" for path in paths))
    return decode(run(repo, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed)).split()


def store_content(repo: Repository, content: bytes) -> str:
    return decode(run(repo, "hash-object", "-w", "--no-filters", "--stdin", stdin=content)).strip()


def versions_as_committed(repo: Repository, paths: list[str]) -> dict[str, str]:
    """Through an index of our own, so that git's filters apply and the user's index is left alone."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": shutil.copy2(os.path.join(repo.git_dir, "index"), folder)}
        listed = encode("".join(f"{path}\0" for path in paths))
        run(
            repo, "-c", "core.safecrlf=false", "update-index", "--add", "-z", "--stdin", stdin=listed, env=env
        )
        entries = (
            each.partition("\t") for each in nul_separated(run(repo, "ls-files", "-z", "--stage", env=env))
        )
    wanted = set(paths)
    return {path: about.rpartition(" ")[0] for about, _, path in entries if path in wanted}


def is_large(repo: Repository) -> bool:
    index = os.path.join(repo.git_dir, "index")
    return os.path.exists(index) and os.path.getsize(index) > _LARGE_INDEX_BYTES


def paths_outside_records(repo: Repository) -> tuple[str, ...]:
    """Literal pathspecs that spare `git status` the records of a very large work tree, or else none.

    Git walks into a folder that a pathspec only excludes, so everything else is named instead.
    """
    if not is_large(repo):
        return ()
    names = {
        *entries_of(repo, "HEAD"),
        *entries_of(repo, "HEAD", HOME),
        *map(git_name, os.listdir(repo.root)),
    }
    with contextlib.suppress(OSError):
        names.update(f"{HOME}/{git_name(name)}" for name in os.listdir(repo.file(HOME)))
    names -= {".git", HOME, STREAMS}
    return tuple(names) if len(names) <= _MOST_PATHS else ()


class WorkTree:
    """Its paths are as the system spells them, since they lead to files and never into records."""

    def __init__(self, root: str, git_dir: str, is_bare: bool = False, under: tuple[str, ...] = ()) -> None:
        self.root = root
        self.git_dir = git_dir
        self.is_bare = is_bare
        self._under = ("--", *under)  # Where to look for edits. By default, everywhere.

    @cached_property
    def head(self) -> str:
        return run_in(self, "rev-parse", "--quiet", "--verify", "HEAD", fine=1).strip()

    def is_exactly(self, commit: str) -> bool:
        """Whether a command run here would see that commit and, apart from ignored files, nothing else."""
        return (
            not self.is_bare
            and self.head == commit
            and all(state == "!!" for state, _ in self._status)
            and not self.unwatched
            and all(inner.is_exactly(pinned) for _, inner, pinned in self.submodules(commit))
        )

    def edited(self, commit: str) -> list[str]:
        """Tracked files that may not be as the commit has them."""
        unstaged = [path for state, path in self._status if state[1] not in " ?!"]
        return self.staged(commit) + self.unwatched + unstaged

    def staged(self, commit: str) -> list[str]:
        return self._paths("diff-index", "--cached", "--name-only", "-z", commit, "--")

    def differs_unseen(self) -> bool:
        """Whether a checkout could differ with no edit to see: by a filter, line ends or an empty folder."""
        if re.search(rb"(?m)^[^#\n]*\sfilter=(?!lfs\s)", self._attributes):
            return True
        if b"eol=crlf" in self._attributes:
            ends = self._paths("ls-files", "--eol", "-z", ":(attr:eol=crlf)")
            if any(each.split()[1] == "w/lf" for each in ends):
                return True
        known = self.folders | {*self.tracked, ".git", STREAMS.replace("/", os.sep)}
        known |= {os.path.normpath(each) for path in self.ignored for each in path_and_parents(path)}
        for folder in self.folders:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                inner = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
            if any(os.path.join(folder, name) not in known for name in inner if not name.startswith(".")):
                return True
        return False

    @cached_property
    def folders(self) -> set[str]:
        """All that hold a tracked file other than a record. The root is the empty string."""
        found = {"", *(os.path.dirname(path) for path in self.all_tracked if not is_record(path))}
        for folder in list(found):
            while (folder := os.path.dirname(folder)) not in found:
                found.add(folder)
        return set(map(os.path.normpath, found - {""})) | {""}

    @cached_property
    def _attributes(self) -> bytes:
        rules = (Path(self.root, path) for path in self.tracked if path.endswith(".gitattributes"))
        return b"".join(each.read_bytes() + b"\n" for each in rules if each.is_file())

    def untracked(self) -> list[str]:
        return self._paths("ls-files", "--others", "--exclude-standard", "-z")

    @property
    def ignored(self) -> list[str]:
        """Ignored files, and whole folders with a final slash."""
        return [path for state, path in self._status if state == "!!"]

    def would_ignore(self, paths: list[str]) -> set[str]:
        asked = os.fsencode("".join(f"./{path}\0" for path in paths))
        agreed = run_in(self, "check-ignore", "-z", "--stdin", stdin=asked, fine=1).split("\0")
        return {path.removeprefix("./") for path in agreed}

    @property
    def unwatched(self) -> list[str]:
        """Files that `git status` does not look at: assume-unchanged, skip-worktree and sparse."""
        return [entry[2:] for entry in self._listings[1] if entry[0] in "Shs"]

    def submodules(self, commit: str) -> list[tuple[str, "WorkTree", str]]:
        """The path, work tree and pinned commit of each of the commit's submodules that is set up here."""
        return [
            (path, WorkTree(root, os.path.join(root, ".git")), pinned)
            for path, pinned in self._pinned(commit).items()
            if os.path.exists(os.path.join(root := os.path.join(self.root, path), ".git"))
        ]

    def missing_submodules(self, commit: str) -> list[str]:
        """Those that `git clone --recurse-submodules` would have checked out, at any depth."""
        present = self.submodules(commit)
        missing = self._pinned(commit).keys() - {path for path, _, _ in present}
        listing = self._paths("config", "-z", "--file", ".gitmodules", "--list") if missing else []
        settings = dict(each.partition("\n")[::2] for each in listing)
        return [
            path
            for key, path in settings.items()
            if key.endswith(".path") and path in missing and settings.get(f"{key[:-5]}.update") != "none"
        ] + [f"{path}/{each}" for path, inner, pinned in present for each in inner.missing_submodules(pinned)]

    def lfs_pointers(self) -> list[str]:
        """The files that Git LFS has not filled in."""
        if b"filter=lfs" not in self._attributes:
            return []
        files = {path: Path(self.root, path) for path in self._paths("ls-files", "-z", ":(attr:filter=lfs)")}
        return [
            path
            for path, file in files.items()
            if file.is_file() and file.stat().st_size < 1024 and file.read_bytes().startswith(_LFS_POINTER)
        ]

    def ignored_by_the_user(self, paths: list[str]) -> list[str]:
        """Those of these ignored paths that no tracked .gitignore names."""
        asked = os.fsencode("".join(f"./{path}\0" for path in paths))
        words = run_in(self, "check-ignore", "-v", "-z", "--stdin", stdin=asked, fine=1).split("\0")
        return [
            path.removeprefix("./")
            for source, path in zip(words[::4], words[3::4], strict=False)
            if os.path.basename(source) != ".gitignore" or source not in self.tracked
        ]

    @cached_property
    def tracked(self) -> list[str]:
        return [entry[2:] for entry in self._listings[1]]

    @cached_property
    def with_submodules(self) -> list[tuple["WorkTree", str]]:
        """Each with what its paths begin with, from here."""
        inner = self.submodules(self.head) if self.head else []
        return [(self, "")] + [
            (t, f"{path}/{rest}") for path, one, _ in inner for t, rest in one.with_submodules
        ]

    @cached_property
    def all_tracked(self) -> list[str]:
        """With the files of submodules, and without their folders."""
        folders = {prefix for _, prefix in self.with_submodules}
        paths = (prefix + path for tree, prefix in self.with_submodules for path in tree.tracked)
        return [path for path in paths if f"{path}/" not in folders]

    def all_untracked(self) -> list[str]:
        return [prefix + path for tree, prefix in self.with_submodules for path in tree.untracked()]

    def _pinned(self, commit: str) -> dict[str, str]:
        if self.is_bare or not os.path.exists(os.path.join(self.root, ".gitmodules")):
            return {}
        entries = (each.partition("\t") for each in self._paths("ls-tree", "-r", "-z", commit))
        return {path: about.split()[2] for about, _, path in entries if about.startswith(_GITLINK)}

    @property
    def _status(self) -> list[tuple[str, str]]:
        return [(entry[:2], entry[3:]) for entry in self._listings[0]]

    @cached_property
    def _listings(self) -> list[list[str]]:
        """What differs, and what is tracked. Each loads the whole index, so they run side by side."""
        if self.is_bare:
            return [[], []]
        options = ("--untracked-files=normal", "--ignored", "--ignore-submodules=dirty", "--no-renames")
        asked = [("status", "--porcelain", *options), ("ls-files", "-v")]
        # A user may have told git not to mind a mode, which a new clone does mind.
        strict = ("--literal-pathspecs", *["-c", "core.fileMode=true"] * (os.name != "nt"))
        gits = [start_in(self, *strict, *words, "-z", *self._under) for words in asked]
        return [answer_of(git, self).split("\0")[:-1] for git in gits]

    def _paths(self, *args: str) -> list[str]:
        return run_in(self, *args).split("\0")[:-1]


def work_tree_of(repo: Repository) -> WorkTree:
    tree = WorkTree(repo.root, repo.git_dir, repo.is_bare, paths_outside_records(repo))
    tree.head = repo.commit("HEAD") or ""
    return tree


def state_of(repo: Repository) -> str:
    """A digest that changes when HEAD or any file that is not ignored does."""
    digest = hashlib.sha256((repo.commit("HEAD") or "").encode())
    for path in uncommitted_paths(repo, "all", paths_outside_records(repo)):
        digest.update(ascii(path).encode())
        with contextlib.suppress(OSError):
            digest.update(content_mark(repo.file(path)))
    return digest.hexdigest()


def content_mark(path: str) -> bytes:
    about = os.lstat(path)
    if os.path.isdir(path) and not os.path.islink(path):  # A submodule, or a repository of its own.
        return state_of(Repository(path)).encode() if os.path.exists(os.path.join(path, ".git")) else b""
    if not os.path.isfile(path) or about.st_size > _MOST_HASHED_BYTES:
        return f"{about.st_size} {about.st_mtime_ns}".encode()
    with open(path, "rb") as file:
        return f"{about.st_mode} {about.st_size} ".encode() + file.read()
