"""Changing git's index, and committing, while other programs may be using it."""

import os
import subprocess
import time
from collections.abc import Callable, Collection, Iterable

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.commits import commit_again, in_their_style
from sessionkit.git.process import Done, attempt, decode, encode, finished, nul_separated, run, start
from sessionkit.git.refs import move_ref
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.local.sessions import OWN_COMMIT

_WAYS_ON = """\
Put that right and run the command again.
  If a hook objects to the message, add --signoff, or --commit-message "ABC-12 {subject}".
  If it objects to the files, as a search for secrets does to digests, have it leave them out.
  For pre-commit, that is `exclude: ^\\.sessionkit/streams/` in .pre-commit-config.yaml."""
_PATIENCE_SECONDS = 2  # An editor's `git status` holds the index's lock for a moment.


def stage(repo: Repository, paths: Iterable[str]) -> None:
    """Unlike `git add`, this minds neither .gitignore nor a sparse checkout. A file may be gone."""
    _update_index(repo, paths, "--add", "--remove")


def unstage(repo: Repository, paths: Iterable[str]) -> None:
    _update_index(repo, paths, "--force-remove")


def add(repo: Repository, paths: list[str]) -> None:
    """As `git add` does, and also where a path is ignored or outside a sparse checkout."""
    run(repo, "-c", "core.safecrlf=false", "add", "--force", "--sparse", "--", *paths)


def staged_paths(repo: Repository, *under: str) -> list[str]:
    """Where the index differs from HEAD."""
    options = ("--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    return nul_separated(run(repo, "diff", *options, "--", *under))


def has_any(repo: Repository, paths: Iterable[str]) -> bool:
    return bool(run(repo, "ls-files", "--", *paths))


def commit_only(repo: Repository, paths: Collection[str], message: str | None) -> None:
    """With `git commit`, so that signing and the user's hooks apply. Their staged work stays staged.

    With no message, it amends the last commit. Whatever else a hook adds is taken out again.
    """
    how = ("-m", in_their_style(repo, message)) if message else ("--amend", "--no-edit")
    only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
    words = ("-c", "core.safecrlf=false", "commit", "--quiet", *only, *how)
    listed, env = _listed(paths), {**os.environ, OWN_COMMIT: "1"}  # Their hooks get their environment.
    before = repo.commit("HEAD")
    done = _patiently(repo, lambda: finished(start(repo.root, words, env, subprocess.STDOUT), listed))
    if done.returncode != 0:
        said = decode(done.stdout).strip()
        raise GitError(
            "git could not commit the records. "
            + (f"It said:\n{said}\n" if said else "One of its hooks failed without a word.\n")
            + _WAYS_ON
        )
    if before and (head := repo.commit("HEAD")):
        parent = before if message else repo.commit(f"{before}^")
        strays = [edit for edit in differences(repo, before, head) if edit.path not in paths]
        if strays and repo.commit(f"{head}^") == parent:  # Else a hook has made commits of its own.
            again = commit_again(repo, head, {edit.path: edit.old for edit in strays})
            move_ref(repo, "HEAD", again, "sessionkit: commit only the records", head)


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
    words, listed = ("-c", "core.safecrlf=false", "update-index", *options, "-z", "--stdin"), _listed(paths)
    done = _patiently(repo, lambda: attempt(repo, *words, stdin=listed))
    if done.returncode != 0:
        raise GitError(
            f"git could not stage the records. It said:\n{decode(done.stderr).strip()}\n"
            "Put that right and run the command again."
        )


def _patiently(repo: Repository, once: Callable[[], Done]) -> Done:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        wait_for_index(repo, deadline)
        done = once()
        was_beaten = done.returncode == 128 and b"index.lock'" in done.stdout + done.stderr
        if not was_beaten or time.monotonic() > deadline:
            return done


def _listed(paths: Iterable[str]) -> bytes:
    return encode("".join(f"{path}\0" for path in paths))
