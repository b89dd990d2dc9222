"""Inspects a work tree, to learn whether a command that ran there would see exactly one commit.

An empty `git status` is not enough. With each of these, a command sees what a new clone would not:

    git update-index --assume-unchanged app.py    an edit that git does not look for     `unwatched`
    echo helper.py >> .git/info/exclude           a file that only this user ignores     `ignored_by_the_user`
    mkdir fixtures                                a folder that no commit can hold       `differs_unseen`
    git submodule deinit vendor                   an empty folder for a submodule        `missing_submodules`
    GIT_LFS_SKIP_SMUDGE=1 git clone ...           pointers in place of files             `lfs_pointers`
"""

import os
import re
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.errors import GitError
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.git.config import keys_and_values
from sessionkit.git.environment import users_environment
from sessionkit.git.process import PLUMBING_VARIABLES, decode, start, wait_for
from sessionkit.git.trees import SUBMODULE_MODE

_FOUND_NOTHING = 1  # The exit status of a git command that was asked for something that is not there.
_IGNORED = "!!"  # In `git status --porcelain`.
_NO_UNSTAGED_EDIT = " ?!"  # The second letter of a state there.
_UNWATCHED_TAGS = "Shs"  # In `git ls-files -v`: skip-worktree, assume-unchanged, and both.
_FILTER_OTHER_THAN_LFS = rb"(?m)^[^#\n]*\sfilter=(?!lfs\s)"
_LFS_POINTER = b"version https://git-lfs"
_MOST_POINTER_BYTES = 1024


class Submodule(NamedTuple):
    """A submodule that is checked out. `pinned` is the commit that its parent names for it."""

    path: str
    tree: "WorkTree"
    pinned: str


class _Listings(NamedTuple):
    states: list[tuple[str, str]]  # The two letters and the path of each entry of `git status`.
    tracked: list[tuple[str, str]]  # The tag and the path of each entry of `git ls-files -v`.


class WorkTree:
    """The user's work tree, a submodule of it, or a temporary checkout.

    The properties are read once and kept, so make a new one after the files have changed. Paths are from the
    root, and as the system spells them, since they lead to files and never into records.
    """

    def __init__(self, root: str, git_dir: str, is_bare: bool = False, under: tuple[str, ...] = ()) -> None:
        """`under` says where to look for edits and tracked files. By default, that is everywhere."""
        self.root = root
        self.git_dir = git_dir
        self.is_bare = is_bare
        self._under = under

    # Running git here.

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        may_find_nothing: bool = False,
    ) -> str:
        """Run git in this work tree, and return its output. Raises GitError when it fails."""
        return self._output_of(self._start(*args, env=env), stdin, may_find_nothing)

    def git_list(self, *args: str) -> list[str]:
        """Run a git command that has `-z` among its arguments, and return the entries that it lists."""
        return _entries(self.git(*args))

    # How it compares with a commit.

    @cached_property
    def head(self) -> str:
        """The id of the commit that is checked out, or "" before the first."""
        return self.git("rev-parse", "--quiet", "--verify", "HEAD", may_find_nothing=True).strip()

    def is_exactly(self, commit: str) -> bool:
        """Return whether git finds that commit here and, apart from ignored files, nothing else."""
        return (
            not self.is_bare
            and self.head == commit
            and all(state == _IGNORED for state, _ in self._listings.states)
            and not self.unwatched
            and all(submodule.tree.is_exactly(submodule.pinned) for submodule in self.submodules(commit))
        )

    def edited(self, commit: str) -> list[str]:
        """Return the tracked files that may not be as the commit has them."""
        unstaged = [path for state, path in self._listings.states if state[1] not in _NO_UNSTAGED_EDIT]
        return self.staged(commit) + self.unwatched + unstaged

    def staged(self, commit: str) -> list[str]:
        """Return the paths where the index now differs from the commit."""
        return self.git_list("diff-index", "--cached", "--name-only", "-z", commit, "--")

    def differs_unseen(self) -> bool:
        """Return whether a new checkout could differ although git sees no edit here."""
        has_filter = bool(re.search(_FILTER_OTHER_THAN_LFS, self._attributes))
        return has_filter or self._has_wrong_line_ends() or self._has_empty_folder()

    def lfs_pointers(self) -> list[str]:
        """Return the files that Git LFS has not filled in."""
        if b"filter=lfs" not in self._attributes:
            return []
        paths = self.git_list("ls-files", "-z", ":(attr:filter=lfs)")
        return [path for path in paths if _is_lfs_pointer(Path(self.root, path))]

    # Its files.

    @cached_property
    def tracked(self) -> list[str]:
        """The paths in the index. A submodule is one path."""
        return [path for _, path in self._listings.tracked]

    @property
    def unwatched(self) -> list[str]:
        """The files that `git status` does not look at: assume-unchanged, skip-worktree and sparse."""
        return [path for tag, path in self._listings.tracked if tag in _UNWATCHED_TAGS]

    @property
    def ignored(self) -> list[str]:
        """The ignored files, and wholly ignored folders with a final slash."""
        return [path for state, path in self._listings.states if state == _IGNORED]

    def untracked(self) -> list[str]:
        """Return the files that are now neither tracked nor ignored."""
        return self.git_list("ls-files", "--others", "--exclude-standard", "-z")

    def would_ignore(self, paths: list[str]) -> set[str]:
        """Return those of the paths that git would ignore here. They need not exist."""
        return {path.removeprefix("./") for path in self._check_ignore(paths)}

    def ignored_by_the_user(self, paths: list[str]) -> list[str]:
        """Return those of these ignored paths that no tracked .gitignore names."""
        # For each: the file of rules, a line, a rule, the path.
        words = self._check_ignore(paths, "--verbose")
        return [
            path.removeprefix("./")
            for rules_file, path in zip(words[::4], words[3::4], strict=True)
            if os.path.basename(rules_file) != ".gitignore" or rules_file not in self.tracked
        ]

    # Its submodules, and the files in those too.

    def submodules(self, commit: str) -> list[Submodule]:
        """Return those of the commit's own submodules that are checked out here."""
        present = []
        for path, pinned in self._pinned_commits(commit).items():
            root = os.path.join(self.root, path)
            git_dir = os.path.join(root, ".git")
            if os.path.exists(git_dir):
                present.append(Submodule(path, WorkTree(root, git_dir), pinned))
        return present

    def missing_submodules(self, commit: str) -> list[str]:
        """Return the submodules, at any depth, that `git clone --recurse-submodules` has and this lacks."""
        present = self.submodules(commit)
        absent = self._pinned_commits(commit).keys() - {submodule.path for submodule in present}
        missing = [path for path in self._required_submodules() if path in absent] if absent else []
        for submodule in present:
            missing += [
                f"{submodule.path}/{path}" for path in submodule.tree.missing_submodules(submodule.pinned)
            ]
        return missing

    @cached_property
    def with_submodules(self) -> list[tuple["WorkTree", str]]:
        """This work tree and its submodules at any depth, each with what its paths begin with from here."""
        trees = [(self, "")]
        if self.head:
            for submodule in self.submodules(self.head):
                trees += [
                    (tree, f"{submodule.path}/{prefix}") for tree, prefix in submodule.tree.with_submodules
                ]
        return trees

    @cached_property
    def all_tracked(self) -> list[str]:
        """The tracked files, with those of each checked-out submodule in place of its one path."""
        prefixes = {prefix for _, prefix in self.with_submodules}
        paths = (prefix + path for tree, prefix in self.with_submodules for path in tree.tracked)
        return [path for path in paths if f"{path}/" not in prefixes]

    def all_untracked(self) -> list[str]:
        """Return the files that are now neither tracked nor ignored, here and in submodules."""
        return [prefix + path for tree, prefix in self.with_submodules for path in tree.untracked()]

    @cached_property
    def folders(self) -> set[str]:
        """The folders that hold, at any depth, a tracked file other than a record. The root is ""."""
        folders = set()
        for path in self.all_tracked:
            if is_record(path):
                continue
            folder = os.path.dirname(path)
            while folder and folder not in folders:
                folders.add(folder)
                folder = os.path.dirname(folder)
        return {"", *map(os.path.normpath, folders)}

    def _start(self, *args: str, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        """Start git with the repository named outright: a hook's variables would lead a submodule astray."""
        variables = users_environment()
        variables |= {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
        variables |= PLUMBING_VARIABLES
        variables["GIT_DIR"] = self.git_dir
        if not self.is_bare:
            variables["GIT_WORK_TREE"] = self.root
        return start(self.root, args, variables | (env or {}))

    def _output_of(
        self, git: subprocess.Popen[bytes], stdin: bytes = b"", may_find_nothing: bool = False
    ) -> str:
        ended = wait_for(git, stdin)
        if ended.returncode == 0 or (may_find_nothing and ended.returncode == _FOUND_NOTHING):
            return os.fsdecode(ended.stdout)
        raise GitError(f"git failed in {self.root}: {decode(ended.stderr).strip()}")

    @cached_property
    def _listings(self) -> _Listings:
        if self.is_bare:
            return _Listings([], [])
        options = ["--literal-pathspecs"]
        if os.name != "nt":  # A user may have told git not to mind a mode, which a new clone does mind.
            options += ["-c", "core.fileMode=true"]
        everything = ("--untracked-files=normal", "--ignored", "--ignore-submodules=dirty", "--no-renames")
        # Each loads the whole index, so both are started before either is waited for.
        status = self._start(*options, "status", "--porcelain", *everything, "-z", "--", *self._under)
        ls_files = self._start(*options, "ls-files", "-v", "-z", "--", *self._under)
        return _Listings(
            states=[(entry[:2], entry[3:]) for entry in _entries(self._output_of(status))],
            tracked=[(entry[0], entry[2:]) for entry in _entries(self._output_of(ls_files))],
        )

    @cached_property
    def _attributes(self) -> bytes:
        """The text of all the tracked .gitattributes files."""
        files = (Path(self.root, path) for path in self.tracked if path.endswith(".gitattributes"))
        return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())

    def _has_wrong_line_ends(self) -> bool:
        """Return whether a file that a checkout would write with CRLF has LF here."""
        if b"eol=crlf" not in self._attributes:
            return False
        # As in "i/lf w/crlf attr/...".
        entries = self.git_list("ls-files", "--eol", "-z", ":(attr:eol=crlf)")
        return any(entry.split()[1] == "w/lf" for entry in entries)

    def _has_empty_folder(self) -> bool:
        """Return whether a folder holds nothing that is tracked or ignored. Hidden folders do not count."""
        explained = self.folders | {*self.tracked, STREAMS.replace("/", os.sep)}
        explained |= {os.path.normpath(parent) for path in self.ignored for parent in path_and_parents(path)}
        for folder in self.folders:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
            if any(os.path.join(folder, name) not in explained for name in names if not name.startswith(".")):
                return True
        return False

    def _check_ignore(self, paths: list[str], *options: str) -> list[str]:
        listing = path_list(f"./{path}" for path in paths)  # So that a leading colon means nothing to git.
        return _entries(
            self.git("check-ignore", *options, "-z", "--stdin", stdin=listing, may_find_nothing=True)
        )

    def _pinned_commits(self, commit: str) -> dict[str, str]:
        """Return the commit that this one names for each submodule, by its path."""
        if self.is_bare or not os.path.exists(os.path.join(self.root, ".gitmodules")):
            return {}
        pinned = {}
        for entry in self.git_list("ls-tree", "-r", "-z", commit):
            if entry.startswith(SUBMODULE_MODE):
                mode_kind_and_id, _, path = entry.partition("\t")
                pinned[path] = mode_kind_and_id.split()[-1]
        return pinned

    def _required_submodules(self) -> list[str]:
        """Return the paths of the submodules in .gitmodules, but for those with `update = none`."""
        settings = dict(keys_and_values(self.git_list("config", "-z", "--file", ".gitmodules", "--list")))
        sections = (key.removesuffix(".path") for key in settings if key.endswith(".path"))
        return [
            settings[f"{section}.path"] for section in sections if settings.get(f"{section}.update") != "none"
        ]


def path_list(paths: Iterable[str]) -> bytes:
    """Return the input for a command of `WorkTree.git` that reads paths under `-z`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def _entries(listing: str) -> list[str]:
    return listing.split("\0")[:-1]


def _is_lfs_pointer(file: Path) -> bool:
    is_small = file.is_file() and file.stat().st_size < _MOST_POINTER_BYTES
    return is_small and file.read_bytes().startswith(_LFS_POINTER)
