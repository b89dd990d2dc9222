"""Opens a repository, and answers the most common questions about it.

It is read through git's own plumbing, since libgit2 cannot open every repository.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
from collections.abc import Iterable, Iterator

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.git.objects import ObjectReader
from sessionkit.git.process import ask, attempt, decode, start, wait_for
from sessionkit.local.clone import Clone

_OLDEST_GIT = (2, 34)  # For `git add --sparse`.
# `git rev-parse` prints a line for each. The last is the way up to the root, and may be left out.
_LAYOUT = (
    "--is-inside-work-tree",
    "--is-bare-repository",
    "--absolute-git-dir",
    "--git-common-dir",
    "--show-cdup",
)
_MOST_SKIPPED_BYTES = 2**20  # To get past a larger object, it is quicker to start git again.


class Repository(Clone):
    """The repository that holds a path. Making one raises SessionkitError where there is none.

    `root` is the top of the work tree. With no work tree, `is_bare` is set and `root` is the git directory.
    """

    def __init__(self, path: str = ".") -> None:
        self.root = os.path.abspath(path)  # Where git is asked, until the real root is known.
        git = attempt(self, "rev-parse", *_LAYOUT)
        if git.returncode != 0:
            raise _not_a_repository(self.root, decode(git.stderr))
        in_work_tree, bare, git_dir, common_dir, way_up, *_ = os.fsdecode(git.stdout).split("\n")
        here = os.path.realpath(self.root)
        self.is_bare = in_work_tree != "true"
        self.has_work_tree_elsewhere = self.is_bare and bare != "true"  # As seen from inside .git.
        root = git_dir if self.is_bare else os.path.normpath(os.path.join(here, way_up))
        super().__init__(root, git_dir, os.path.normpath(os.path.join(here, common_dir)))
        self.reader = ObjectReader(self)
        self.settings: dict[str, str] = {}  # sessionkit's own, from flags. They outrank git's configuration.
        # `remotes.merge_bases` and `trees.whole_change` keep their answers here, by the commits' ids.
        self.known_merge_bases: dict[tuple[str, ...], list[str]] = {}
        self.last_change: dict[tuple[str | None, str], list[Fingerprint]] = {}

    def commit(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, through any tag, or None if it names none."""
        return self.object_id(f"{revision}^{{commit}}")

    def object_id(self, name: str) -> str | None:
        """Return the id of the object that a revision or `REV:path` names, or None if there is none."""
        try:
            objects = dict(self.reader.read([name], _MOST_SKIPPED_BYTES))
        except GitError:  # Some names that mean nothing, such as @{upstream} with none, make git give up.
            return None
        return objects[name].id if objects else None

    def objects(self, names: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each object id or `REV:path`. Those that do not exist are left out."""
        return {name: git_object.content or b"" for name, git_object in self.reader.read(names)}

    def content(self, name: str) -> bytes | None:
        """Return the content of one object id or `REV:path`, or None if it does not exist."""
        return self.objects([name]).get(name)

    def branch(self) -> str | None:
        """Return the branch that is checked out, or None on a detached HEAD."""
        ref = ask(self, "symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Return whether `older` is in the history of `newer`. A commit is its own ancestor."""
        return attempt(self, "merge-base", "--is-ancestor", older, newer).returncode == 0

    def operation_in_progress(self) -> str | None:
        """Return `merge`, `rebase`, `cherry-pick` or `revert` while one is half done, and otherwise None."""
        for folder in ("rebase-merge", "rebase-apply"):
            if os.path.isdir(os.path.join(self.git_dir, folder)):
                return "rebase"
        if os.path.exists(os.path.join(self.git_dir, "MERGE_HEAD")):
            return "merge"
        # In a reftable repository these two are refs, not files.
        operations = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
        return next((operations[ref] for ref in self.objects(operations)), None)


@contextlib.contextmanager
def named_if_bare() -> Iterator[None]:
    """Set GIT_DIR for the block, if the current folder is a bare repository.

    Under safe.bareRepository git will not find one by itself. Only commands meant for a server use this.
    """
    looks_like_git_dir = all(os.path.exists(name) for name in ("HEAD", "objects", "refs", "config"))
    if "GIT_DIR" in os.environ or not looks_like_git_dir or os.path.basename(os.getcwd()) == ".git":
        yield
        return
    os.environ["GIT_DIR"] = os.getcwd()
    try:
        yield
    finally:
        os.environ.pop("GIT_DIR", None)


def check_version() -> None:
    """Raise SessionkitError if git is too old. A missing git is no error, since some commands need none."""
    version = _git_version(os.environ.get("PATH"))
    if version and version < _OLDEST_GIT:
        raise SessionkitError(
            f"sessionkit needs git {_OLDEST_GIT[0]}.{_OLDEST_GIT[1]} or later, "
            f"and this is {version[0]}.{version[1]}."
        )


@functools.cache
def _git_version(search_path: str | None) -> tuple[int, int] | None:
    """Return git's major and minor version, if it can be had. A process asks once for each PATH."""
    try:
        git = wait_for(start(".", ("--version",), dict(os.environ)))
    except SessionkitError:
        return None
    numbers = re.search(r"(\d+)\.(\d+)", decode(git.stdout))
    return (int(numbers[1]), int(numbers[2])) if numbers else None


def _not_a_repository(path: str, complaint: str) -> SessionkitError:
    if "dubious ownership" in complaint:
        return SessionkitError(complaint.strip())
    if "safe.bareRepository" in complaint:
        return SessionkitError(
            f"Git wants a bare repository named. Put GIT_DIR={shlex.quote(path)} before the command."
        )
    return SessionkitError(
        f"{path} is not in a git repository. Go to one, or make one here:", Cure("git init")
    )
