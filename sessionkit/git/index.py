"""Changing git's index, and committing, while other programs may be using it."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Collection, Iterable

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import STREAMS
from sessionkit.git.commits import in_their_style
from sessionkit.git.config import hooks_folder, settings_matching
from sessionkit.git.process import Done, attempt, decode, encode, finished, nul_separated, run, start
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name
from sessionkit.local.files import remove, write_whole
from sessionkit.local.sessions import OWN_COMMIT

_WAYS_ON = """\
Put that right and run the command again.
  If a hook objects to the message, add --signoff, or --commit-message "ABC-12 {subject}".
  If it objects to the files, as a search for secrets does to digests, have it leave them out.
  For pre-commit, that is `exclude: ^\\.sessionkit/streams/` in .pre-commit-config.yaml."""
_PARAMETERS = "GIT_CONFIG_PARAMETERS"
_OF_A_COMMIT = ("prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite", "reference-transaction")
_ONLY_RECORDS = f"""\
unset GIT_LITERAL_PATHSPECS
git diff-index --cached --quiet HEAD -- ':!{STREAMS}' || git reset -q HEAD -- . ':!{STREAMS}'
"""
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

    With no message, it amends the last commit. Whatever else a hook adds is left out.
    """
    how = ("-m", in_their_style(repo, message)) if message else ("--amend", "--no-edit")
    only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
    words = ("-c", "core.safecrlf=false", *_forwarded_hooks(repo), "commit", "--quiet", *only, *how)
    listed, env = _listed(paths), {**os.environ, OWN_COMMIT: "1"}  # Their hooks get their environment.
    done = _patiently(repo, lambda: finished(start(repo.root, words, env, subprocess.STDOUT), listed))
    if done.returncode != 0:
        said = decode(done.stdout).strip()
        raise GitError(
            "git could not commit the records. "
            + (f"It said:\n{said}\n" if said else "One of its hooks failed without a word.\n")
            + _WAYS_ON
        )


def commit_tests(repo: Repository, paths: Collection[str], message: str) -> None:
    """An ordinary commit of these paths alone, which the user's hooks treat as any other."""
    words = ("commit", "--quiet", "--only", "--pathspec-from-file=-", "--pathspec-file-nul", "-m")
    run(repo, *words, in_their_style(repo, message), stdin=_listed(paths))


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


def _forwarded_hooks(repo: Repository) -> tuple[str, ...]:
    """Git's options for running the user's hooks through ours, which unstage what the first has staged.

    Afterwards would be too late, for a later hook may push the commit.
    """
    theirs, ours = hooks_folder(repo), repo.state("forwarders")
    if not (theirs / "pre-commit").exists() and not settings_matching(repo, r"^hook\."):
        return ()
    setting = f"export {_PARAMETERS}={shlex.quote(os.environ.get(_PARAMETERS, ''))}"
    for event in ("pre-commit", *_OF_A_COMMIT):
        hook = shlex.quote((theirs / event).as_posix())
        script = f'#!/bin/sh\n{setting}\n[ ! -x {hook} ] || {hook} "$@" || exit\n'
        path = os.path.join(ours, event)
        if event == "pre-commit" or (theirs / event).exists():
            write_whole(
                path, os.fsencode(script + _ONLY_RECORDS * (event == "pre-commit")), is_precious=False
            )
            os.chmod(path, 0o755)
        else:
            remove(path)
    return "-c", git_name(f"core.hooksPath={ours}")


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
