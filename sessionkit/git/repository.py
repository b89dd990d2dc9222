"""A repository, read through git's plumbing: libgit2 cannot open every one."""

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
from sessionkit.git.process import ask, attempt, decode, finished, start
from sessionkit.local.clone import Clone

_OLDEST = (2, 34)  # For `git add --sparse`.
_WHERE = ("--is-inside-work-tree", "--is-bare-repository", "--absolute-git-dir", "--git-common-dir")


class Repository(Clone):
    """One work tree. With none, `is_bare` is set and `root` is the git directory."""

    def __init__(self, path: str = ".") -> None:
        self.root = os.path.abspath(path)
        found = attempt(self, "rev-parse", *_WHERE, "--show-cdup")
        if found.returncode != 0:
            raise _not_a_repository(self.root, decode(found.stderr))
        inside, bare, git_dir, common_dir, up, *_ = [*os.fsdecode(found.stdout).split("\n"), ""]
        here = os.path.realpath(self.root)
        self.is_bare = inside != "true"
        self.has_work_tree_elsewhere = self.is_bare and bare != "true"  # As from inside .git.
        root = git_dir if self.is_bare else os.path.normpath(os.path.join(here, up))
        super().__init__(root, git_dir, os.path.normpath(os.path.join(here, common_dir)))
        self.reader = ObjectReader(self)
        self.settings: dict[str, str] = {}  # Of our own, from flags. They outrank git's configuration.
        self.merge_bases: dict[tuple[str, ...], list[str]] = {}  # By the commits' ids, once they are known.
        self.last_diff: dict[tuple[str | None, str], list[Fingerprint]] = {}

    def commit(self, revision: str) -> str | None:
        """The commit that a revision names, through any tag."""
        return self.object_id(f"{revision}^{{commit}}")

    def object_id(self, name: str) -> str | None:
        try:
            return next((found.id for _, found in self.reader.read([name], 2**20)), None)
        except GitError:  # Some names that mean nothing, such as @{upstream} with none, make git give up.
            return None

    def objects(self, names: Iterable[str]) -> dict[str, bytes]:
        """The content of each object id or `REV:path`. Those that do not exist are left out."""
        return {name: found.content or b"" for name, found in self.reader.read(names)}

    def content(self, name: str) -> bytes | None:
        return self.objects([name]).get(name)

    def branch(self) -> str | None:
        """The branch that is checked out, or None on a detached HEAD."""
        ref = ask(self, "symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return attempt(self, "merge-base", "--is-ancestor", older, newer).returncode == 0

    def operation_in_progress(self) -> str | None:
        """`merge`, `rebase`, `cherry-pick` or `revert`, while one is half done."""
        for folder in ("rebase-merge", "rebase-apply"):
            if os.path.isdir(os.path.join(self.git_dir, folder)):
                return "rebase"
        if os.path.exists(os.path.join(self.git_dir, "MERGE_HEAD")):
            return "merge"
        # In a reftable repository these two are refs, not files.
        refs = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
        return next((refs[name] for name in self.objects(refs)), None)


@contextlib.contextmanager
def named_if_bare() -> Iterator[None]:
    """For commands that are meant for a server. Under safe.bareRepository, git has to be told."""
    is_bare = "GIT_DIR" not in os.environ and all(map(os.path.exists, ("HEAD", "objects", "refs", "config")))
    os.environ.update({"GIT_DIR": os.getcwd()} if is_bare and os.path.basename(os.getcwd()) != ".git" else {})
    try:
        yield
    finally:
        if is_bare:
            os.environ.pop("GIT_DIR", None)


def check_version() -> None:
    """Raise SessionkitError if git is too old."""
    _check_version_on(os.environ.get("PATH"))


@functools.cache
def _check_version_on(search_path: str | None) -> None:
    """Ask the git on this PATH, which a process that runs many commands need do only once."""
    try:
        said = decode(finished(start(".", ("--version",), dict(os.environ)), b"").stdout)
    except SessionkitError:  # Not every command needs git.
        return
    found = re.search(r"(\d+)\.(\d+)", said)
    if found and (int(found[1]), int(found[2])) < _OLDEST:
        raise SessionkitError(
            f"sessionkit needs git {_OLDEST[0]}.{_OLDEST[1]} or later, and this is {found[0]}."
        )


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
