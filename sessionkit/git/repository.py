"""Git's plumbing. Refs, the index and objects come from here: libgit2 cannot open every repository."""

from __future__ import annotations

import os
import subprocess

from sessionkit.discipline.errors import SessionkitError

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

# Replacement objects would let a clone show the gate something other than what it pushes.
_PLUMBING = {"GIT_LITERAL_PATHSPECS": "1", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0"}
_PATHSPEC_MODES = ("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")


class GitError(SessionkitError):
    """Git failed where it was expected to work."""


class Repository:
    """One work tree, or a bare repository (whose `root` is its git directory)."""

    def __init__(self, path: str = ".") -> None:
        self.root = os.path.abspath(path)
        found = self.attempt(
            "rev-parse", "--is-inside-work-tree", "--absolute-git-dir", "--git-common-dir", "--show-cdup"
        )
        if found.returncode != 0:
            raise _not_a_repository(self.root, decode(found.stderr))
        inside, git_dir, common_dir, up, *_ = [*decode(found.stdout).split("\n"), ""]
        here = os.path.realpath(self.root)
        self.is_bare = inside != "true"
        self.git_dir = git_dir
        self.common_dir = os.path.normpath(os.path.join(here, common_dir))
        self.root = git_dir if self.is_bare else os.path.normpath(os.path.join(here, up))
        # What this clone keeps for itself. Linked work trees share the first, and each has its own second.
        self.state_dir = os.path.join(self.common_dir, "sessionkit")
        self.work_tree_state_dir = os.path.join(git_dir, "sessionkit")

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, and leave a failure to the caller. Paths in `args` are never patterns."""
        inherited = _environment()
        if args[0] == "diff-tree":  # It would load the whole index, and has no use for it.
            inherited["GIT_INDEX_FILE"] = os.path.join(self.git_dir, "no-index")
        try:
            return subprocess.run(
                ("git", *args),
                cwd=self.root,
                input=stdin,
                capture_output=True,
                env={**inherited, **(env or {})},
            )
        except FileNotFoundError as error:
            missing = "git is not on PATH. Install git." if os.path.isdir(self.root) else str(error)
            raise SessionkitError(missing) from error

    def begin(self, *args: str) -> subprocess.Popen[bytes]:
        """Start git, with a pipe to its input. What it prints is dropped."""
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        return subprocess.Popen(
            ("git", *args), cwd=self.root, stdin=pipe, stdout=nowhere, stderr=nowhere, env=_environment()
        )

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Git's output. Raises GitError when it fails."""
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode != 0 and b"promisor remote" in done.stderr:
            raise GitError(
                "This clone is partial, and what it lacks could not be fetched. "
                "Try again when its remote can be reached. To work offline after that:",
                "git fetch --refetch --no-filter",
            )
        if done.returncode != 0:
            raise GitError(f"git {args[0]} failed: {decode(done.stderr or done.stdout).strip()}")
        return done.stdout

    def ask(self, *args: str) -> str | None:
        """Git's one-line answer, or None when it has none."""
        done = self.attempt(*args)
        return decode(done.stdout).rstrip("\n") if done.returncode == 0 else None

    def commit(self, revision: str) -> str | None:
        """The commit that a revision names, through any tag."""
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def branch(self) -> str | None:
        """The branch that is checked out, or None on a detached HEAD."""
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def config(self, key: str) -> str | None:
        return self.ask("config", "--get", key)

    def empty_tree(self) -> str:
        return decode(self.run("hash-object", "-t", "tree", "--stdin")).strip()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", older, newer).returncode == 0

    def objects(self, names: Iterable[str]) -> dict[str, bytes]:
        """The content of each object id or `REV:path`, in one call. Those that do not exist are left out."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        output = self.run("cat-file", "--batch", stdin=os.fsencode("\n".join(wanted) + "\n"))
        found, start = {}, 0
        for name in wanted:
            end = output.index(b"\n", start)
            size = output[start:end].rpartition(b" ")[2]
            start = end + 1
            if size.isdigit():
                found[name] = output[start : start + int(size)]
                start += int(size) + 1
        return found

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


def decode(output: bytes) -> str:
    """Text that keeps every byte, so that a path in any encoding can be handed back to git."""
    return output.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def nul_separated(output: bytes) -> list[str]:
    """What git lists under `-z`."""
    return decode(output).split("\0")[:-1]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _PATHSPEC_MODES} | _PLUMBING


def _not_a_repository(path: str, complaint: str) -> SessionkitError:
    if "dubious ownership" in complaint:
        return SessionkitError(complaint.strip())
    return SessionkitError(f"{path} is not in a git repository. Go to one, or make one here:", "git init")
