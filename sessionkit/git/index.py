"""Changes git's index and commits from it, while other programs may be using it."""

import os
import shlex
import time
from collections.abc import Callable, Collection, Iterable

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import STREAMS
from sessionkit.git.commits import styled_message
from sessionkit.git.config import hooks_folder, settings_matching
from sessionkit.git.process import (
    Completed,
    as_nul_separated,
    attempt,
    attempt_as_user,
    decode,
    nul_separated,
    run,
)
from sessionkit.git.repository import Repository
from sessionkit.local.clone import git_name
from sessionkit.local.files import remove, write_whole
from sessionkit.local.sessions import OWN_COMMIT

_PATIENCE_SECONDS = 2  # An editor's `git status` holds the index's lock for a moment.
_POLL_SECONDS = 0.02
_FATAL = 128  # Git's exit status when it gives up.
_ANY_LINE_ENDS = ("-c", "core.safecrlf=false")
_COMMIT_LISTED_PATHS = ("commit", "--quiet", "--only", "--pathspec-from-file=-", "--pathspec-file-nul")
_HOOKS_THAT_SHAPE_A_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
_LATER_HOOKS = ("prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite", "reference-transaction")
_UNSTAGE_ALL_BUT_RECORDS = f"""\
unset GIT_LITERAL_PATHSPECS
git diff-index --cached --quiet HEAD -- ':!{STREAMS}' || git reset -q HEAD -- . ':!{STREAMS}'
"""
_AFTER_A_FAILED_COMMIT = """\
Put that right and run the command again.
  If a hook objects to the message, add --signoff, or --commit-message "ABC-12 {subject}".
  If it objects to the files, as a search for secrets does to digests, have it leave them out.
  For pre-commit, that is `exclude: ^\\.sessionkit/streams/` in .pre-commit-config.yaml."""


def stage(repo: Repository, paths: Iterable[str]) -> None:
    """Stage each record as it is in the work tree, or its removal. Raises GitError if git refuses.

    Unlike `git add`, this minds neither .gitignore nor a sparse checkout.
    """
    _update_index(repo, paths, "--add", "--remove")


def unstage(repo: Repository, paths: Iterable[str]) -> None:
    """Take the paths out of the index altogether, and leave their files alone."""
    _update_index(repo, paths, "--force-remove")


def add(repo: Repository, paths: list[str]) -> None:
    """Stage the paths as `git add` does, even where one is ignored or outside a sparse checkout."""
    run(repo, *_ANY_LINE_ENDS, "add", "--force", "--sparse", "--", *paths)


def staged_paths(repo: Repository, *under: str) -> list[str]:
    """Return the paths where the index differs from HEAD: all, or those at or below `under`."""
    options = ("--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    return nul_separated(run(repo, "diff", *options, "--", *under))


def has_any(repo: Repository, paths: Iterable[str]) -> bool:
    """Return whether the index holds any of the paths."""
    return bool(run(repo, "ls-files", "--", *paths))


def commit_only(repo: Repository, paths: Collection[str], message: str | None) -> None:
    """Commit these records alone, or with no message amend the last commit. Raises GitError if that fails.

    It uses `git commit`, so that signing and the user's hooks apply. Their staged work stays staged, and
    whatever else a hook adds is left out.
    """
    wording = ("-m", styled_message(repo, message)) if message else ("--amend", "--no-edit")
    args = (*_ANY_LINE_ENDS, *_forward_hooks(repo), *_COMMIT_LISTED_PATHS, *wording)
    listing = as_nul_separated(paths)
    git = _retry_while_locked(
        repo, lambda: attempt_as_user(repo, *args, stdin=listing, env={OWN_COMMIT: "1"})
    )
    if git.returncode != 0:
        output = decode(git.stdout).strip()
        cause = f"It said:\n{output}" if output else "One of its hooks failed without a word."
        raise GitError(f"git could not commit the records. {cause}\n{_AFTER_A_FAILED_COMMIT}")


def forward_commit_hooks(repo: Repository, folder: str) -> None:
    """Write hooks into the folder that run those which the user has for a commit."""
    users_hooks = hooks_folder(repo)
    for event in _HOOKS_THAT_SHAPE_A_COMMIT:
        if (users_hooks / event).exists():
            _write_hook(os.path.join(folder, event), _forwarding_script((users_hooks / event).as_posix()))


def wait_for_index(repo: Repository, deadline: float | None = None) -> None:
    """Return once no other git has the index locked. Raises SessionkitError if it stays locked.

    `deadline` is a time of `time.monotonic`.
    """
    deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
    lock = os.path.join(repo.git_dir, "index.lock")
    while os.path.exists(lock):
        if time.monotonic() > deadline:
            raise SessionkitError(
                f"git's index is locked. If no git is running, remove {lock}. Then run the command again."
            )
        time.sleep(_POLL_SECONDS)


def _forward_hooks(repo: Repository) -> tuple[str, ...]:
    """Write hooks that run the user's, and return the options that make git use them, if they are needed.

    Our pre-commit hook then unstages whatever the user's has staged. After the commit would be too late,
    for a later hook may push it.
    """
    users_hooks, forwarders = hooks_folder(repo), repo.state("forwarders")
    if not (users_hooks / "pre-commit").exists() and not settings_matching(repo, r"^hook\."):
        return ()
    script = _forwarding_script((users_hooks / "pre-commit").as_posix()) + _UNSTAGE_ALL_BUT_RECORDS
    _write_hook(os.path.join(forwarders, "pre-commit"), script)
    for event in _LATER_HOOKS:
        hook, forwarder = users_hooks / event, os.path.join(forwarders, event)
        if hook.exists():
            _write_hook(forwarder, _forwarding_script(hook.as_posix()))
        else:
            remove(forwarder)
    return "-c", git_name(f"core.hooksPath={forwarders}")


def _forwarding_script(hook: str) -> str:
    # Git hands its -c options to a hook in this variable. The user's hook must not get ours.
    users_options = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    return (
        "#!/bin/sh\n"
        f"export GIT_CONFIG_PARAMETERS={shlex.quote(users_options)}\n"
        f'[ ! -x {shlex.quote(hook)} ] || {shlex.quote(hook)} "$@" || exit\n'
    )


def _write_hook(path: str, script: str) -> None:
    write_whole(path, os.fsencode(script), is_precious=False)
    os.chmod(path, 0o755)


def _update_index(repo: Repository, paths: Iterable[str], *options: str) -> None:
    args = (*_ANY_LINE_ENDS, "update-index", *options, "-z", "--stdin")
    listing = as_nul_separated(paths)
    git = _retry_while_locked(repo, lambda: attempt(repo, *args, stdin=listing))
    if git.returncode != 0:
        raise GitError(
            f"git could not stage the records. It said:\n{decode(git.stderr).strip()}\n"
            "Put that right and run the command again."
        )


def _retry_while_locked(repo: Repository, run_git: Callable[[], Completed]) -> Completed:
    """Run git once the index is free, and again if another git takes the lock first."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        wait_for_index(repo, deadline)
        git = run_git()
        lost_the_race = git.returncode == _FATAL and b"index.lock'" in git.stdout + git.stderr
        if not lost_the_race or time.monotonic() > deadline:
            return git
