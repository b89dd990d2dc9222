"""Changing git's index, and committing, while other programs may be using it."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import GitError, Repository, decode
from sessionkit.local import sessions

_PATIENCE_SECONDS = 2  # An editor's `git status` holds the index's lock for a moment.
_STAGING = ("--add", "--remove")
Stage = Callable[[Collection[str]], None]
_Done = subprocess.CompletedProcess[bytes]


def stage(repo: Repository, paths: Iterable[str]) -> None:
    """Unlike `git add`, this minds neither .gitignore nor a sparse checkout. A file may be gone."""
    _update_index(repo, paths, *_STAGING)


@contextlib.contextmanager
def held(repo: Repository) -> Iterator[Stage]:
    """Has git lock and load the index now, and gives the function that stages with it, once."""
    with repo.begin(*_update_words(*_STAGING)) as git:  # Given no paths, it lets go and changes nothing.

        def stage_now(paths: Collection[str]) -> None:
            git.communicate(_listed(paths))
            if git.returncode < 0:
                raise GitError("git was stopped while it staged the records. Run the command again.")
            if git.returncode > 0:  # Another program may have had the lock.
                stage(repo, paths)

        yield stage_now


def unstage(repo: Repository, paths: Iterable[str]) -> None:
    _update_index(repo, paths, "--force-remove")


def commit_only(repo: Repository, paths: Iterable[str], message: str) -> None:
    """With `git commit`, so that signing and the user's hooks apply. Their staged work stays staged."""
    words = ("commit", "--quiet", "--only", "-m", message, "--pathspec-from-file=-", "--pathspec-file-nul")
    listed = _listed(paths)
    done = _patiently(
        repo,
        # Not through `repo.run`: the user's hooks must get the user's environment.
        lambda: subprocess.run(
            ("git", *words),
            cwd=repo.root,
            input=listed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, sessions.OWN_COMMIT: "1"},
        ),
    )
    if done.returncode != 0:
        raise not_committed(decode(done.stdout))


def not_committed(said: str) -> GitError:
    return GitError(
        "git could not commit the records. "
        + (f"It said:\n{said.strip()}\n" if said.strip() else "One of its hooks failed without a word.\n")
        + "Put that right and run the command again, or add --no-commit and commit them yourself."
    )


def wait_for_index(repo: Repository, deadline: float | None = None) -> None:
    """Raises SessionkitError if it stays locked."""
    deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
    lock = os.path.join(repo.git_dir, "index.lock")
    while os.path.exists(lock):
        if time.monotonic() > deadline:
            raise SessionkitError(
                f"git's index is locked. If no git is running, remove {lock}. Then run the command again."
            )
        time.sleep(0.02)


def _update_index(repo: Repository, paths: Iterable[str], *options: str) -> None:
    words, listed = _update_words(*options), _listed(paths)
    done = _patiently(repo, lambda: repo.attempt(*words, stdin=listed))
    if done.returncode != 0:
        raise GitError(
            f"git could not stage the records. It said:\n{decode(done.stderr).strip()}\n"
            "Put that right and run the command again."
        )


def _update_words(*options: str) -> tuple[str, ...]:
    return "-c", "core.safecrlf=false", "update-index", *options, "-z", "--stdin"


def _patiently(repo: Repository, attempt: Callable[[], _Done]) -> _Done:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        wait_for_index(repo, deadline)
        done = attempt()
        was_beaten = done.returncode == 128 and b"index.lock'" in done.stdout + (done.stderr or b"")
        if not was_beaten or time.monotonic() > deadline:
            return done


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
