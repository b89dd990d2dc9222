"""Carries out `install --allow`, which lets Claude Code's roles work without asking, and takes that back.

That is one person's choice, so it goes into the settings that are not shared, and is kept out of git.
"""

import os

from sessionkit.agents import memory
from sessionkit.agents.json_files import JsonFile
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import is_unignored
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.text_files import TextFile

_PERSONAL_SETTINGS = ".claude/settings.local.json"
_ALLOWED_COMMANDS = (
    "brief run start note handoff claim accept finding done end widen refuse back gate check log why explain"
)
_OUR_RULES = (
    *(f"Bash(sessionkit {command}:*)" for command in _ALLOWED_COMMANDS.split()),
    *(f"Bash(git {command}:*)" for command in ("add", "commit", "switch -c")),
    "Bash(git push)",
    "Bash(git push -u origin HEAD)",
    "Edit(/**)",
)


def grant(repo: Repository) -> JsonFile:
    """Return the personal settings with our rules added, for the caller to save."""
    file = JsonFile(repo.root, _PERSONAL_SETTINGS)
    permissions, allowed = _permissions_in(file)
    added = [rule for rule in _OUR_RULES if rule not in allowed]
    file.set("permissions", {**permissions, "allow": [*allowed, *added]})
    # The user may have had some of the rules already, and those are not ours to take back.
    granted = KeyedFiles(repo, memory.GRANTED)
    added_before = granted.get(_work_tree_key(repo)) or []
    granted.put(_work_tree_key(repo), sorted({*added_before, *added}))
    _keep_out_of_git(repo)
    return file


def revoke(repo: Repository) -> JsonFile:
    """Return the personal settings without the rules that `grant` added, for the caller to save."""
    file = JsonFile(repo.root, _PERSONAL_SETTINGS)
    if ours := KeyedFiles(repo, memory.GRANTED).get(_work_tree_key(repo)):
        permissions, allowed = _permissions_in(file)
        permissions["allow"] = [rule for rule in allowed if rule not in ours]
        without_empty_lists = {key: value for key, value in permissions.items() if value != []}
        file.set("permissions", without_empty_lists or None)
    return file


def forget_grant(repo: Repository) -> None:
    """Forget which rules were ours. Call this once the file that `revoke` gave has been saved."""
    KeyedFiles(repo, memory.GRANTED).remove(_work_tree_key(repo))


def is_granted(repo: Repository) -> bool:
    """Return whether the personal settings look as if they have our rules."""
    return _OUR_RULES[0] in TextFile(repo.root, _PERSONAL_SETTINGS).text


def _permissions_in(file: JsonFile) -> tuple[dict[str, object], list[object]]:
    """Return the file's `permissions`, and their `allow` list."""
    permissions = file.read().get("permissions") or {}
    allowed = permissions.get("allow", []) if isinstance(permissions, dict) else None
    if not isinstance(allowed, list):
        raise file.unusable('"allow" is not a list')
    return permissions, allowed


def _keep_out_of_git(repo: Repository) -> None:
    if not is_unignored(repo, _PERSONAL_SETTINGS):
        return
    exclude = TextFile(repo.common_dir, os.path.join("info", "exclude"))
    if f"/{_PERSONAL_SETTINGS}" not in exclude.text:
        exclude.text += f"\n/{_PERSONAL_SETTINGS}\n"
        exclude.save()


def _work_tree_key(repo: Repository) -> str:
    return os.path.relpath(repo.git_dir, repo.common_dir)  # Each work tree has its own settings.
