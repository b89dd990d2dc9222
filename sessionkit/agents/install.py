"""`install --agent` and `uninstall`. Every file is read and checked before any is written."""

import contextlib
import os
import shutil

from sessionkit.agents import instructions, settings
from sessionkit.agents.events import GUARD_EDITS
from sessionkit.agents.json_files import JsonFile
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import Tool
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import is_unignored
from sessionkit.local.agents import Shelf
from sessionkit.local.text_files import TextFile
from sessionkit.store.branches import Branches
from sessionkit.store.policy import policy_in_work_tree

_CLAUDE = TOOLS["claude"]
# What lets Claude Code's roles work without a prompt. That is one person's choice, so it is not shared.
_PERMISSIONS = ".claude/settings.local.json"
_ALLOWED_COMMANDS = (
    "brief run start note handoff claim accept finding done end widen refuse back gate check log why explain"
)
_ALLOWED = (
    *(f"Bash(sessionkit {command}:*)" for command in _ALLOWED_COMMANDS.split()),
    *(f"Bash(git {command}:*)" for command in ("add", "commit", "switch -c")),
    "Bash(git push)",
    "Bash(git push -u origin HEAD)",
    "Edit(/**)",
)


def install(
    repo: Repository, agent: str | None, *, guards_edits: bool | None, adds_instructions: bool, allows: bool
) -> list[str]:
    """Returns the lines to print. With None, `guards_edits` stays as it is."""
    tool = _chosen(repo, agent, allows)
    hooks, notes = JsonFile(repo.root, tool.settings_file), TextFile(repo.root, tool.instructions_file)
    guards_now = any(GUARD_EDITS in command for command in settings.commands(hooks))
    settings.wire(hooks, tool, guards_edits=guards_now if guards_edits is None else guards_edits)
    if adds_instructions or instructions.has_block(notes):
        instructions.add_block(notes)
    files = [hooks, notes, *_definitions(repo, tool, wanted=True)]
    if allows:
        files.append(allowed := JsonFile(repo.root, _PERMISSIONS))
        _grant(repo, allowed)
    written = [f"Wrote {file.name}" for file in files if file.save()]
    outcome = "Commit its settings to share them." if written else "Nothing needed changing."
    return [*written, f"{tool.title} now runs sessionkit's hooks. {outcome}", *_advice(repo, tool, notes)]


def uninstall(repo: Repository, agent: str | None) -> list[str]:
    """Take out one tool's entries, or with None every tool's. Returns the lines to print."""
    if repo.is_bare:
        return []
    leaving = [tool for tool in TOOLS.values() if agent in (None, tool.name)]
    staying = (tool for tool in installed(repo) if tool not in leaving)
    still_read = {TextFile(repo.root, tool.instructions_file).path.resolve() for tool in staying}
    files: list[TextFile] = [_revoke(repo)] if _CLAUDE in leaving else []
    for tool in leaving:
        hooks, notes = JsonFile(repo.root, tool.settings_file), TextFile(repo.root, tool.instructions_file)
        settings.unwire(hooks, tool)
        if notes.path.resolve() not in still_read:
            instructions.remove_block(notes)
            still_read.add(notes.path.resolve())
        files += [hooks, notes, *_definitions(repo, tool, wanted=False)]
    changed = [file for file in files if file.save()]
    if _CLAUDE in leaving:
        _forget_granted(repo)
    for file in changed:
        for folder in file.path.parents[: file.name.count("/")]:
            with contextlib.suppress(OSError):
                folder.rmdir()
    return [f"Removed {'our entries from ' if file.text else ''}{file.name}" for file in changed]


def installed(repo: Repository) -> list[Tool]:
    """The tools whose project settings call our hooks."""
    return [tool for tool in TOOLS.values() if settings.commands(JsonFile(repo.root, tool.settings_file))]


def _chosen(repo: Repository, agent: str | None, allows: bool) -> Tool:
    if repo.is_bare:
        raise SessionkitError("An agent's settings live in a work tree, and this repository has none.")
    if agent is None:
        raise SessionkitError(
            "Name the agent that these options are for:", Cure("sessionkit install --agent claude")
        )
    if allows and agent != _CLAUDE.name:
        raise SessionkitError("--allow is only for Claude Code.", Cure("sessionkit install --agent", agent))
    return TOOLS[agent]


def _definitions(repo: Repository, tool: Tool, *, wanted: bool) -> list[TextFile]:
    """The command that starts `run`, and for Claude Code a subagent for each role."""
    roles = instructions.definitions(_policy(repo)) if tool is _CLAUDE else {}
    texts = {f"{tool.definitions_folder}/{name}": text for name, text in roles.items()}
    files = []
    for name, text in (texts | {f"{tool.skills_folder}/sessionkit/SKILL.md": instructions.SKILL}).items():
        file = TextFile(repo.root, name)
        if not file.text or instructions.GENERATED in file.text:
            file.text = text.replace("\n", file.newline) if wanted else ""
            files.append(file)
    return files


def _policy(repo: Repository) -> Policy:
    found = policy_in_work_tree(repo) or Branches(repo).policy_in_force()
    return found.policy if found else Policy()


def _advice(repo: Repository, tool: Tool, notes: TextFile) -> list[str]:
    lines = [tool.after_install] if tool.after_install else []
    lines.append(f"To have fresh agents make a change, type this in {tool.title}: {tool.skill_call} REQUEST")
    if _policy(repo).fresh_context.validator == "person":
        lines.append(
            "The policy has `validator: person`, so agents cannot finish: another person must "
            "validate it. To let a fresh agent do that, land `fresh_context: {validator: session}`."
        )
    again = f"  sessionkit install --agent {tool.name}"
    if not shutil.which("sessionkit"):
        lines.append("The hooks do nothing until `sessionkit` is on the PATH that the agent starts with.")
    if not instructions.has_block(notes):
        lines += [f"To teach it the discipline, in a short block in {notes.name}:", f"{again} --instructions"]
    if tool is _CLAUDE and _ALLOWED[0] not in TextFile(repo.root, _PERMISSIONS).text:
        offer = "To let it edit, commit, push and run sessionkit (so any command at all) without asking:"
        lines += [offer, f"{again} --allow"]
    return lines


def _grant(repo: Repository, file: JsonFile) -> None:
    permissions, allowed = _permissions_in(file)
    added = [rule for rule in _ALLOWED if rule not in allowed]
    file.set("permissions", {**permissions, "allow": [*allowed, *added]})
    # The user may have had some of these already, and those are not ours to take back.
    granted = Shelf(repo, "granted")
    granted.put(_granted_key(repo), sorted({*(granted.get(_granted_key(repo)) or ()), *added}))
    if is_unignored(repo, _PERMISSIONS):
        exclude = TextFile(repo.common_dir, os.path.join("info", "exclude"))
        if f"/{_PERMISSIONS}" not in exclude.text:
            exclude.text += f"\n/{_PERMISSIONS}\n"
            exclude.save()


def _revoke(repo: Repository) -> JsonFile:
    file = JsonFile(repo.root, _PERMISSIONS)
    if ours := Shelf(repo, "granted").get(_granted_key(repo)):
        permissions, allowed = _permissions_in(file)
        permissions["allow"] = [rule for rule in allowed if rule not in ours]
        file.set("permissions", {key: value for key, value in permissions.items() if value != []} or None)
    return file


def _forget_granted(repo: Repository) -> None:
    Shelf(repo, "granted").remove(_granted_key(repo))


def _granted_key(repo: Repository) -> str:
    return os.path.relpath(repo.git_dir, repo.common_dir)  # Each work tree has its own file.


def _permissions_in(file: JsonFile) -> tuple[dict[str, object], list[object]]:
    permissions = file.read().get("permissions") or {}
    allowed = permissions.get("allow", []) if isinstance(permissions, dict) else None
    if not isinstance(allowed, list):
        raise file.unusable('"allow" is not a list')
    return permissions, allowed
