"""How a work tree differs from a commit."""

import os
import subprocess
from collections.abc import Callable
from functools import cached_property

from sessionkit.gate.environment import users_environment
from sessionkit.store.background import soon
from sessionkit.store.git import GitError, Repository, decode
from sessionkit.store.index import remembered
from sessionkit.store.status import places_of_work

_GITLINK = "160000"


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
