"""Starting git. Only this package may, so that no other builds a command line."""

from __future__ import annotations

import os
import subprocess

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.environment import users_environment
from sessionkit.local.clone import Clone, system_name

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.git.work_tree import WorkTree

# Replacement objects would let a clone show the gate something other than what it pushes.
_PLUMBING = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0"}
_PATHSPEC_MODES = ("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
Done = subprocess.CompletedProcess[bytes]
Word = str | os.PathLike[str]  # Text goes to git as UTF-8, and a path as the system spells it.


def run(repo: Clone, *args: Word, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """Git's output. Raises GitError when it fails."""
    done = attempt(repo, *args, stdin=stdin, env=env)
    if done.returncode != 0 and b"promisor remote" in done.stderr:
        raise GitError(
            "This clone is partial, and what it lacks could not be fetched. "
            "Try again when its remote can be reached. To work offline after that:",
            Cure("git fetch --refetch --no-filter"),
        )
    if done.returncode != 0:
        raise GitError(f"git {args[0]} failed: {decode(done.stderr or done.stdout).strip()}")
    return done.stdout


def ask(repo: Clone, *args: Word) -> str | None:
    """Git's answer without its last newline, or None when it has none."""
    done = attempt(repo, *args)
    return decode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def attempt(repo: Clone, *args: Word, stdin: bytes = b"", env: dict[str, str] | None = None) -> Done:
    """Leaves a failure to the caller. Paths in `args` are never patterns."""
    settings = plumbing_environment() | {"GIT_FLUSH": "0"} | (env or {})  # Else one write for each commit.
    if args[0] == "diff-tree":  # It would load the whole index, and has no use for it.
        settings["GIT_INDEX_FILE"] = os.path.join(repo.git_dir, "no-index")
    return finished(start(repo.root, args, settings), stdin)


def run_in(
    tree: WorkTree, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None, fine: int = 0
) -> str:
    return answer_of(start_in(tree, *args, env=env), tree, stdin, fine)


def start_in(tree: WorkTree, *args: str, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    """In a repository named outright: the variables that git gives a hook would lead a submodule astray."""
    where = {"GIT_DIR": tree.git_dir} | ({} if tree.is_bare else {"GIT_WORK_TREE": tree.root})
    settings = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
    return start(tree.root, args, users_environment() | settings | _PLUMBING | where | (env or {}))


def answer_of(git: subprocess.Popen[bytes], tree: WorkTree, stdin: bytes = b"", fine: int = 0) -> str:
    done = finished(git, stdin)
    if done.returncode not in (0, fine):
        raise GitError(f"git failed in {tree.root}: {decode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def start(
    folder: str,
    args: tuple[Word, ...],
    env: dict[str, str],
    stderr: int = subprocess.PIPE,
    stdin: int = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    words = [system_name(word) if isinstance(word, str) else word for word in ("git", *args)]
    try:
        return subprocess.Popen(
            words, cwd=folder, env=env, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr
        )
    except FileNotFoundError as error:
        missing = "git is not on PATH. Install git." if os.path.isdir(folder) else str(error)
        raise SessionkitError(missing) from error


def finished(git: subprocess.Popen[bytes], stdin: bytes) -> Done:
    try:
        output, complaint = git.communicate(stdin)
    except BaseException:
        git.terminate()  # `subprocess.run` would kill it, and leave its lock on the index behind.
        git.wait()
        raise
    return subprocess.CompletedProcess(git.args, git.returncode, output, complaint or b"")


def plumbing_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _PATHSPEC_MODES}
    return inherited | _PLUMBING | {"GIT_LITERAL_PATHSPECS": "1"}


def decode(output: bytes) -> str:
    """Text that keeps every byte, so that a path in any encoding can be handed back to git."""
    return output.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def nul_separated(output: bytes) -> list[str]:
    """What git lists under `-z`."""
    return decode(output).split("\0")[:-1]
