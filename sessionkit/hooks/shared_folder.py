"""Adds and removes sessionkit's hooks where the user's hooks folder is shared or tracked.

We may not write to such a folder, and before version 2.54 git runs no other hook. So this one repository is
pointed at a folder of ours, in which a script for each of git's events *forwards* to the user's hook:

    .git/config                     includes the next file, if the repository is at its present path
    .git/sessionkit-hooks/config    sets core.hooksPath to the next folder
    .git/sessionkit-hooks/hooks/    runs the user's hook, and for our events the runner too

That core.hooksPath is absolute, so it would lead nowhere once the repository is moved. The condition on the
include then fails, and git goes back to the user's hooks.
"""

import contextlib
import os
import re
from pathlib import Path

from sessionkit.git.config import path_settings, set_setting, settings_matching, unset_setting
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts

# Both are relative to the git directory.
_OUR_CONFIG = f"{scripts.FOLDER}/config"
_OUR_FOLDER = f"{scripts.FOLDER}/hooks"

_ALWAYS_FORWARDED = (
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
    "pre-receive",
    "update",
    "post-receive",
    "post-update",
)
# These run very often, or change what git does by merely existing.
_FORWARDED_IF_PRESENT = (
    "reference-transaction",
    "post-index-change",
    "push-to-checkout",
    "proc-receive",
    "sendemail-validate",
    "p4-changelist",
    "p4-prepare-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
)


def users_folder(repo: Repository) -> Path:
    """Return the folder in which git would look for hooks if `add` had not pointed it at ours."""
    values = path_settings(repo, "core.hooksPath")
    users_values = [value for value in values if value and not value.endswith(f"/{_OUR_FOLDER}")]
    return Path(repo.root, users_values[-1]) if users_values else Path(repo.common_dir, "hooks")


def add(repo: Repository) -> None:
    """Write our folder of hooks, or bring it up to date, and point git at it."""
    _write_hooks(repo)
    set_setting(repo, "core.hooksPath", _our_folder(repo).as_posix(), Path(repo.common_dir, _OUR_CONFIG))
    _stop_including(repo)  # An earlier include may name the path from before a move.
    git_dir = Path(os.path.realpath(repo.common_dir)).as_posix()
    escaped_git_dir = re.sub(r"[*?\[\\]", r"\\\g<0>", git_dir)  # Git reads the condition as a glob.
    for pattern in (escaped_git_dir, f"{escaped_git_dir}/worktrees/"):
        set_setting(repo, f"includeIf.gitdir:{pattern}.path", _OUR_CONFIG)


def remove(repo: Repository) -> None:
    """Undo `add`, if it was done. A file that another tool has put in our folder stays."""
    _stop_including(repo)
    Path(repo.common_dir, _OUR_CONFIG).unlink(missing_ok=True)
    our_folder = _our_folder(repo)
    for event in (*_ALWAYS_FORWARDED, *_FORWARDED_IF_PRESENT):
        if scripts.is_ours(our_folder / event):
            (our_folder / event).unlink()
    with contextlib.suppress(OSError):
        our_folder.rmdir()


def unforwarded_events(repo: Repository) -> list[str]:
    """Return the events for which the user has added a hook that our folder does not forward to yet.

    The list is empty if we have no folder.
    """
    our_folder = _our_folder(repo)
    if not our_folder.is_dir():
        return []
    return [event for event in _optional_events_in_use(repo) if not (our_folder / event).exists()]


def _our_folder(repo: Repository) -> Path:
    return Path(os.path.realpath(repo.common_dir), _OUR_FOLDER)


def _optional_events_in_use(repo: Repository) -> list[str]:
    folder = users_folder(repo)
    return [event for event in _FORWARDED_IF_PRESENT if os.path.exists(folder / event)]


def _write_hooks(repo: Repository) -> None:
    our_folder = _our_folder(repo)
    for event in (*_ALWAYS_FORWARDED, *_optional_events_in_use(repo)):
        hook = our_folder / event
        if not hook.exists() or scripts.is_ours(hook):
            scripts.write(hook, _forwarding_script(repo, event))


def _forwarding_script(repo: Repository, event: str) -> str:
    # This is `users_folder` in shell, so that the script follows a later change to the user's setting.
    find_earlier = (
        f"folder=$(git config --path --get-all core.hooksPath | grep -v '/{_OUR_FOLDER}$' | tail -n 1)\n"
        f'earlier="${{folder:-$(git rev-parse --git-common-dir)/hooks}}/{event}"'
    )
    if event in scripts.events_of(repo):
        return scripts.hook_script(event, find_earlier, to_git_dir="../..")
    return f'#!/bin/sh\n{scripts.MARK}\n{find_earlier}\n[ ! -x "$earlier" ] || exec "$earlier" "$@"\n'


def _stop_including(repo: Repository) -> None:
    includes = settings_matching(repo, r"^includeif\.", is_local=True)
    our_keys = {key for key, value in includes if value == _OUR_CONFIG}
    for key in our_keys:
        unset_setting(repo, key, f"^{_OUR_CONFIG}$")
