"""For a hooks folder that is shared or tracked, under a git with no configured hooks.

This repository alone is pointed at a folder of ours, whose hooks run the other folder's. The setting is an
include that holds only at the repository's present path, so after a move the other folder's hooks still run.
"""

import contextlib
import os
import re
from pathlib import Path

from sessionkit.git.config import path_settings, set_setting, settings_matching, unset_setting
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts

_INCLUDED = f"{scripts.FOLDER}/config"
# Those whose mere presence changes what git does, or that run very often, are forwarded only if they exist.
_ALWAYS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge"),
    *("pre-push", "post-rewrite", "pre-auto-gc", "pre-receive", "update", "post-receive", "post-update"),
)
_IF_PRESENT = (
    *("reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"),
    *("sendemail-validate", "p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
_FIND_FOLDER = f"""\
folder=$(git config --path --get-all core.hooksPath | grep -v '/{scripts.FOLDER}/hooks$' | tail -n 1)"""


def own_folder(repo: Repository) -> Path:
    return Path(os.path.realpath(repo.common_dir), scripts.FOLDER, "hooks")


def other_folder(repo: Repository) -> Path:
    """The folder that git would use without us."""
    values = path_settings(repo, "core.hooksPath")
    theirs = [value for value in values if value and not value.endswith(f"/{scripts.FOLDER}/hooks")]
    return Path(repo.root, theirs[-1]) if theirs else Path(repo.common_dir, "hooks")


def add(repo: Repository) -> None:
    folder, other = own_folder(repo), other_folder(repo)
    for event in (*_ALWAYS, *(event for event in _IF_PRESENT if os.path.exists(other / event))):
        if not (folder / event).exists() or scripts.MARK in scripts.read(folder / event):
            scripts.write(folder / event, _script(event, is_ours=event in scripts.events_of(repo)))
    set_setting(repo, "core.hooksPath", folder.as_posix(), Path(repo.common_dir, _INCLUDED))
    _stop_including(repo)
    pattern = re.sub(r"[*?\[\\]", r"\\\g<0>", Path(os.path.realpath(repo.common_dir)).as_posix())
    for git_dirs in (pattern, f"{pattern}/worktrees/"):
        set_setting(repo, f"includeIf.gitdir:{git_dirs}.path", _INCLUDED)


def unforwarded(repo: Repository) -> list[str]:
    """The hooks that the other folder has gained since ours was written."""
    own, other = own_folder(repo), other_folder(repo)
    return [
        each for each in _IF_PRESENT if own.is_dir() and (other / each).exists() and not (own / each).exists()
    ]


def remove(repo: Repository) -> bool:
    was_included = _stop_including(repo)
    Path(repo.common_dir, _INCLUDED).unlink(missing_ok=True)
    for path in (own_folder(repo) / event for event in (*_ALWAYS, *_IF_PRESENT)):
        if scripts.MARK in scripts.read(path):
            path.unlink()
    with contextlib.suppress(OSError):
        own_folder(repo).rmdir()
    return was_included


def _script(event: str, *, is_ours: bool) -> str:
    find = f'{_FIND_FOLDER}\nearlier="${{folder:-$(git rev-parse --git-common-dir)/hooks}}/{event}"'
    if is_ours:
        return scripts.hook(event, find, "../..")
    return f'#!/bin/sh\n{scripts.MARK}\n{find}\n[ ! -x "$earlier" ] || exec "$earlier" "$@"\n'


def _stop_including(repo: Repository) -> bool:
    keys = {
        key for key, value in settings_matching(repo, r"^includeif\.", is_local=True) if value == _INCLUDED
    }
    for key in keys:
        unset_setting(repo, key, f"^{_INCLUDED}$")
    return bool(keys)
