"""`install --agent` and `uninstall`. Every file is read and checked before any is written."""

import argparse
import contextlib
import shutil

from sessionkit.agents import instructions, permissions, settings
from sessionkit.agents.events import GUARD_EDITS
from sessionkit.agents.json_files import JsonFile
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import Tool
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from sessionkit.local.text_files import TextFile

_CLAUDE = TOOLS["claude"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("coding agents")
    group.add_argument(
        "--agent", choices=list(TOOLS), help="wire this tool's hooks into its project settings"
    )
    group.add_argument(
        GUARD_EDITS,
        action=argparse.BooleanOptionalAction,
        help="also refuse an edit that the gate would refuse later",
    )
    group.add_argument(
        "--instructions", action="store_true", help="add a short block to its instructions file"
    )
    group.add_argument("--allow", action="store_true", help="for claude: let the roles work without a prompt")


def install(repo: Repository, args: argparse.Namespace) -> list[str]:
    """Returns the lines to print."""
    tool = _chosen(repo, args)
    hooks, notes = JsonFile(repo.root, tool.settings_file), TextFile(repo.root, tool.instructions_file)
    guards_now = any(GUARD_EDITS in command for command in settings.commands(hooks))
    settings.wire(hooks, tool, guards_edits=guards_now if args.guard_edits is None else args.guard_edits)
    if args.instructions or instructions.has_block(notes):
        instructions.add_block(notes)
    files = [hooks, notes, *_definitions(repo, tool, wanted=True)]
    if args.allow:
        files.append(allowed := JsonFile(repo.root, permissions.FILE))
        permissions.grant(repo, allowed)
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
    files: list[TextFile] = [permissions.revoke(repo)] if _CLAUDE in leaving else []
    for tool in leaving:
        hooks, notes = JsonFile(repo.root, tool.settings_file), TextFile(repo.root, tool.instructions_file)
        settings.unwire(hooks, tool)
        if notes.path.resolve() not in still_read:
            instructions.remove_block(notes)
            still_read.add(notes.path.resolve())
        files += [hooks, notes, *_definitions(repo, tool, wanted=False)]
    changed = [file for file in files if file.save()]
    if _CLAUDE in leaving:
        permissions.forget(repo)
    for file in changed:
        for folder in file.path.parents[: file.name.count("/")]:
            with contextlib.suppress(OSError):
                folder.rmdir()
    return [f"Removed {'our entries from ' if file.text else ''}{file.name}" for file in changed]


def installed(repo: Repository) -> list[Tool]:
    """The tools whose project settings call our hooks."""
    return [tool for tool in TOOLS.values() if settings.commands(JsonFile(repo.root, tool.settings_file))]


def _chosen(repo: Repository, args: argparse.Namespace) -> Tool:
    if repo.is_bare:
        raise SessionkitError("An agent's settings live in a work tree, and this repository has none.")
    if args.agent is None:
        raise SessionkitError(
            "Name the agent that these options are for:", Cure("sessionkit install --agent claude")
        )
    if args.allow and args.agent != _CLAUDE.name:
        raise SessionkitError(
            "--allow is only for Claude Code.", Cure("sessionkit install --agent", args.agent)
        )
    return TOOLS[args.agent]


def _definitions(repo: Repository, tool: Tool, *, wanted: bool) -> list[TextFile]:
    files = []
    for name, text in instructions.definitions().items() if tool is _CLAUDE else ():
        file = TextFile(repo.root, f"{tool.definitions_folder}/{name}")
        if not file.text or instructions.GENERATED in file.text:
            file.text = text.replace("\n", file.newline) if wanted else ""
            files.append(file)
    return files


def _advice(repo: Repository, tool: Tool, notes: TextFile) -> list[str]:
    lines = [tool.after_install] if tool.after_install else []
    again = f"  sessionkit install --agent {tool.name}"
    if not shutil.which("sessionkit"):
        lines.append("The hooks do nothing until `sessionkit` is on the PATH that the agent starts with.")
    if not instructions.has_block(notes):
        lines += [f"To teach it the discipline, in a short block in {notes.name}:", f"{again} --instructions"]
    if tool is _CLAUDE and permissions.RULES[0] not in TextFile(repo.root, permissions.FILE).text:
        offer = "To let it edit, commit, push and run sessionkit (so any command at all) without asking:"
        lines += [offer, f"{again} --allow"]
    return lines
