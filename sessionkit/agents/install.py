"""Carries out `install --agent` and `uninstall`: they add and remove what a coding agent needs in a project.

That is its hooks, the skill that starts `run`, and on request a block of instructions and permissions. Every
one of those files is read and checked before any is written.
"""

import contextlib
import shutil

from sessionkit.agents import instructions, permissions, settings
from sessionkit.agents.events import GUARD_EDITS
from sessionkit.agents.json_files import JsonFile
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import Tool
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.git.repository import Repository
from sessionkit.local.text_files import TextFile
from sessionkit.store.branches import Branches
from sessionkit.store.policy import policy_in_work_tree

_CLAUDE = TOOLS["claude"]


def install(
    repo: Repository, agent: str | None, *, guards_edits: bool | None, adds_instructions: bool, allows: bool
) -> list[str]:
    """Set up the named tool, and return the lines to print. With None, `guards_edits` stays as it is.

    Raises SessionkitError if no tool is named, or if its settings cannot be merged with.
    """
    tool = _tool_to_install(repo, agent, allows=allows)
    settings_file, instructions_file = _settings_of(repo, tool), _instructions_of(repo, tool)
    if guards_edits is None:
        guards_edits = any(GUARD_EDITS in command for command in settings.our_commands_in(settings_file))
    settings.add_hooks(settings_file, tool, guards_edits=guards_edits)
    if adds_instructions or instructions.has_block(instructions_file):
        instructions.add_block(instructions_file)
    files = [settings_file, instructions_file]
    for file, text in _generated_files(repo, tool):
        file.text = text.replace("\n", file.newline)
        files.append(file)
    if allows:
        files.append(permissions.grant(repo))

    written = _save_all(files)
    outcome = "Commit its settings to share them." if written else "Nothing needed changing."
    return [
        *(f"Wrote {file.name}" for file in written),
        f"{tool.title} now runs sessionkit's hooks. {outcome}",
        *_what_to_do_next(repo, tool, instructions_file),
    ]


def uninstall(repo: Repository, agent: str | None) -> list[str]:
    """Take out what `install` added for one tool, or with None for every tool. Return the lines to print."""
    if repo.is_bare:
        return []
    leaving = [tool for tool in TOOLS.values() if agent in (None, tool.name)]
    staying = [tool for tool in installed_tools(repo) if tool not in leaving]
    # Tools may share an instructions file. Its block goes only once, and only if no tool that stays reads it.
    not_to_edit = {_instructions_of(repo, tool).path.resolve() for tool in staying}
    files: list[TextFile] = [permissions.revoke(repo)] if _CLAUDE in leaving else []
    for tool in leaving:
        settings_file, instructions_file = _settings_of(repo, tool), _instructions_of(repo, tool)
        settings.remove_hooks(settings_file, tool)
        if instructions_file.path.resolve() not in not_to_edit:
            instructions.remove_block(instructions_file)
            not_to_edit.add(instructions_file.path.resolve())
        files += [settings_file, instructions_file]
        for file, _ in _generated_files(repo, tool):
            file.text = ""
            files.append(file)

    changed = _save_all(files)
    if _CLAUDE in leaving:
        permissions.forget_grant(repo)
    for file in changed:
        _remove_empty_folders_above(file)
    return [
        f"Removed our entries from {file.name}" if file.text else f"Removed {file.name}" for file in changed
    ]


def installed_tools(repo: Repository) -> list[Tool]:
    """Return the tools whose project settings call our hooks."""
    return [tool for tool in TOOLS.values() if settings.our_commands_in(_settings_of(repo, tool))]


def _tool_to_install(repo: Repository, agent: str | None, *, allows: bool) -> Tool:
    if repo.is_bare:
        raise SessionkitError("An agent's settings live in a work tree, and this repository has none.")
    if agent is None:
        raise SessionkitError(
            "Name the agent that these options are for:", Cure("sessionkit install --agent claude")
        )
    if allows and agent != _CLAUDE.name:
        raise SessionkitError("--allow is only for Claude Code.", Cure("sessionkit install --agent", agent))
    return TOOLS[agent]


def _settings_of(repo: Repository, tool: Tool) -> JsonFile:
    return JsonFile(repo.root, tool.settings_file)


def _instructions_of(repo: Repository, tool: Tool) -> TextFile:
    return TextFile(repo.root, tool.instructions_file)


def _generated_files(repo: Repository, tool: Tool) -> list[tuple[TextFile, str]]:
    """Return the files that we write whole, each with its text. One that the team made its own is left out.

    They are the skill that starts `run` and, for Claude Code, a subagent for each role.
    """
    texts = {}
    if tool is _CLAUDE:
        for name, text in instructions.subagent_definitions(_policy_of(repo)).items():
            texts[f"{tool.definitions_folder}/{name}"] = text
    texts[f"{tool.skills_folder}/sessionkit/SKILL.md"] = instructions.SKILL
    files = [(TextFile(repo.root, name), text) for name, text in texts.items()]
    return [(file, text) for file, text in files if not file.text or instructions.GENERATED in file.text]


def _policy_of(repo: Repository) -> Policy:
    """Return the work tree's policy, else the one in force, else the defaults."""
    policy_file = policy_in_work_tree(repo) or Branches(repo).policy_in_force()
    return policy_file.policy if policy_file else Policy()


def _save_all(files: list[TextFile]) -> list[TextFile]:
    """Save the files, and return those that changed."""
    return [file for file in files if file.save()]


def _remove_empty_folders_above(file: TextFile) -> None:
    depth_in_project = file.name.count("/")
    for folder in file.path.parents[:depth_in_project]:
        with contextlib.suppress(OSError):  # It is not empty.
            folder.rmdir()


def _what_to_do_next(repo: Repository, tool: Tool, instructions_file: TextFile) -> list[str]:
    lines = [tool.after_install] if tool.after_install else []
    lines.append(f"To have fresh agents make a change, type this in {tool.title}: {tool.skill_call} REQUEST")
    if _policy_of(repo).fresh_context.validator == "person":
        lines.append(
            "The policy has `validator: person`, so agents cannot finish: another person must "
            "validate it. To let a fresh agent do that, land `fresh_context: {validator: session}`."
        )
    if not shutil.which("sessionkit"):
        lines.append("The hooks do nothing until `sessionkit` is on the PATH that the agent starts with.")
    if not instructions.has_block(instructions_file):
        lines.append(f"To teach it the discipline, in a short block in {instructions_file.name}:")
        lines.append(f"  sessionkit install --agent {tool.name} --instructions")
    if tool is _CLAUDE and not permissions.is_granted(repo):
        lines.append(
            "To let it edit, commit, push and run sessionkit (so any command at all) without asking:"
        )
        lines.append(f"  sessionkit install --agent {tool.name} --allow")
    return lines
