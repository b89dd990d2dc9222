"""The Claude Code permissions that let the roles work without a prompt. They are one person's choice."""

import os

from sessionkit.agents.json_files import JsonFile
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import is_unignored
from sessionkit.local.agents import Shelf
from sessionkit.local.text_files import TextFile

FILE = ".claude/settings.local.json"
_COMMANDS = (
    "brief start note handoff claim accept finding done end widen refuse back gate check log why explain"
)
RULES = (
    *(f"Bash(sessionkit {command}:*)" for command in _COMMANDS.split()),
    *(f"Bash(git {command}:*)" for command in ("add", "commit", "switch -c")),
    "Bash(git push)",
    "Bash(git push -u origin HEAD)",
    "Edit(/**)",
)


def grant(repo: Repository, file: JsonFile) -> None:
    permissions, allowed = _read(file)
    added = [rule for rule in RULES if rule not in allowed]
    file.set("permissions", {**permissions, "allow": [*allowed, *added]})
    # The user may have had some of these already, and those are not ours to take back.
    granted = Shelf(repo, "granted")
    granted.put(_key(repo), sorted({*(granted.get(_key(repo)) or ()), *added}))
    if is_unignored(repo, FILE):
        exclude = TextFile(repo.common_dir, os.path.join("info", "exclude"))
        if f"/{FILE}" not in exclude.text:
            exclude.text += f"\n/{FILE}\n"
            exclude.save()


def revoke(repo: Repository) -> JsonFile:
    file = JsonFile(repo.root, FILE)
    if ours := Shelf(repo, "granted").get(_key(repo)):
        permissions, allowed = _read(file)
        permissions["allow"] = [rule for rule in allowed if rule not in ours]
        file.set("permissions", {key: value for key, value in permissions.items() if value != []} or None)
    return file


def forget(repo: Repository) -> None:
    Shelf(repo, "granted").remove(_key(repo))


def _key(repo: Repository) -> str:
    return os.path.relpath(repo.git_dir, repo.common_dir)  # Each work tree has its own file.


def _read(file: JsonFile) -> tuple[dict[str, object], list[object]]:
    permissions = file.read().get("permissions") or {}
    allowed = permissions.get("allow", []) if isinstance(permissions, dict) else None
    if not isinstance(allowed, list):
        raise file.unusable('"permissions.allow" is not a list')
    return permissions, allowed
