"""Starts git, and converts between its bytes and our text. Only this package may import this module.

Most callers want one of three functions, which differ in what they make of a failure: `run` raises,
`ask` returns None, and `attempt` leaves it to the caller.
"""

import os
import subprocess
from collections.abc import Iterable

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.local.clone import Clone, system_name

Completed = subprocess.CompletedProcess[bytes]
Argument = str | os.PathLike[str]  # Text goes to git as UTF-8, and a path as the system spells it.

# Replacement objects would let a clone show the gate something other than what it pushes.
PLUMBING_VARIABLES = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0"}
# The `env` for a call whose paths are patterns after all.
WITH_PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}
_PATHSPEC_MODES = ("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")


def run(repo: Clone, *args: Argument, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """Run git, and return its output. Raises GitError when it fails."""
    git = attempt(repo, *args, stdin=stdin, env=env)
    if git.returncode == 0:
        return git.stdout
    if b"promisor remote" in git.stderr:
        raise GitError(
            "This clone is partial, and what it lacks could not be fetched. "
            "Try again when its remote can be reached. To work offline after that:",
            Cure("git fetch --refetch --no-filter"),
        )
    raise GitError(f"git {_subcommand(args)} failed: {decode(git.stderr or git.stdout).strip()}")


def run_for_text(repo: Clone, *args: Argument, stdin: bytes = b"", env: dict[str, str] | None = None) -> str:
    """Run git as `run` does, and return its output as text, without white space at either end."""
    return decode(run(repo, *args, stdin=stdin, env=env)).strip()


def ask(repo: Clone, *args: Argument) -> str | None:
    """Run git, and return its output as text without the final newline, or None when it fails."""
    git = attempt(repo, *args)
    return decode(git.stdout).rstrip("\n") if git.returncode == 0 else None


def attempt(repo: Clone, *args: Argument, stdin: bytes = b"", env: dict[str, str] | None = None) -> Completed:
    """Run git, and return its exit status and output. Paths in `args` are literal, and never patterns."""
    variables = plumbing_environment()
    variables["GIT_FLUSH"] = "0"  # Otherwise git makes one write for each commit that it lists.
    variables.update(env or {})
    if args[0] == "diff-tree":  # It would load the whole index, and has no use for it.
        variables["GIT_INDEX_FILE"] = os.path.join(repo.git_dir, "no-index")
    return wait_for(start(repo.root, args, variables), stdin)


def attempt_as_user(
    repo: Clone, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> Completed:
    """Run git as if the user had typed it, so that their hooks get their environment.

    All that git and the hooks print, errors too, is in the result's `stdout`.
    """
    variables = {**os.environ, **(env or {})}
    return wait_for(start(repo.root, args, variables, stderr=subprocess.STDOUT), stdin)


def start(
    folder: str,
    args: tuple[Argument, ...],
    env: dict[str, str],
    stderr: int = subprocess.PIPE,
    stdin: int = subprocess.PIPE,
    *,
    has_own_session: bool = False,
) -> subprocess.Popen[bytes]:
    """Start git in the folder with exactly this environment. Raises SessionkitError if either is missing."""
    words = [system_name(word) if isinstance(word, str) else word for word in ("git", *args)]
    try:
        return subprocess.Popen(
            words,
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=has_own_session,
        )
    except FileNotFoundError as error:
        message = "git is not on PATH. Install git." if os.path.isdir(folder) else str(error)
        raise SessionkitError(message) from error


def wait_for(git: subprocess.Popen[bytes], stdin: bytes = b"") -> Completed:
    """Give a started git its input, and return its exit status and output once it has ended."""
    try:
        output, errors = git.communicate(stdin)
    except BaseException:
        git.terminate()  # `subprocess.run` would kill it, and leave its lock on the index behind.
        git.wait()
        raise
    return subprocess.CompletedProcess(git.args, git.returncode, output, errors or b"")


def plumbing_environment() -> dict[str, str]:
    """Return this process's environment, set so that git reads the real objects and takes paths literally."""
    variables = dict(os.environ)
    for name in _PATHSPEC_MODES:
        variables.pop(name, None)
    return variables | PLUMBING_VARIABLES | {"GIT_LITERAL_PATHSPECS": "1"}


def config_options(*settings: str) -> list[str]:
    """Return the `-c` options that give one call of git these `key=value` settings."""
    return [word for setting in settings for word in ("-c", setting)]


def decode(output: bytes) -> str:
    """Return text that keeps every byte, so that a path in any encoding can be handed back to git."""
    return output.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """Return the bytes that `decode` made the text from."""
    return text.encode("utf-8", "surrogateescape")


def nul_separated(output: bytes) -> list[str]:
    """Return the entries of a list that git printed under `-z`."""
    return decode(output).split("\0")[:-1]


def as_nul_separated(entries: Iterable[str]) -> bytes:
    """Return the input for a git command that reads a list under `-z`."""
    return encode("".join(f"{entry}\0" for entry in entries))


def as_lines(entries: Iterable[str]) -> bytes:
    """Return the input for a git command that reads one entry from each line."""
    return encode("".join(f"{entry}\n" for entry in entries))


def _subcommand(args: tuple[Argument, ...]) -> Argument:
    while args[0] in ("-c", "-C"):
        args = args[2:]
    return args[0]
