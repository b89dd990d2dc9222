"""Adds sessionkit's hooks to a coding agent's project settings, and takes them out. The rest is left alone.

Under `hooks`, each event has a list of entries. An entry is one hook, or a group with a list of its own:

    {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sessionkit hook stop --agent claude"}]}]}}
"""

import re
from typing import Any

from sessionkit.agents import events
from sessionkit.agents.json_files import JsonFile
from sessionkit.agents.tools.base import Tool

_OUR_COMMAND = re.compile(r"\bsessionkit(\.exe)?['\"]? hook \S+ --agent ")
_USUAL_TIMEOUT_SECONDS = 30
_TIMEOUT_SECONDS = {
    # These run the user's checkers, each of which has its own limit.
    events.PRE_TOOL: 3600,
    events.STOP: 3600,
    events.SUBAGENT_STOP: 3600,
    events.SESSION_END: 3,  # Codex allows no more.
}


def add_hooks(file: JsonFile, tool: Tool, *, guards_edits: bool) -> None:
    """Give each of the tool's events exactly one entry of ours. The caller saves the file.

    Raises SessionkitError if the settings have a shape that cannot be merged with.
    """
    hooks = _hooks_in(file)
    for event_name, tools_name in tool.hooks.items():
        our_entry = tool.settings_entry(
            _command_for(tool, event_name, guards_edits=guards_edits),
            tool.matcher_for(event_name, guards_edits=guards_edits),
            _TIMEOUT_SECONDS.get(event_name, _USUAL_TIMEOUT_SECONDS),
        )
        entries = hooks.get(tools_name, [])
        if not isinstance(entries, list):
            raise file.unusable(f'"hooks.{tools_name}" is not a list')
        ours_so_far = [entry for entry in entries if _our_commands_under(entry)]
        if ours_so_far != [our_entry]:
            hooks[tools_name] = [*_without_ours(entries), our_entry]
    for key, default in tool.required_settings().items():
        file.set(key, file.read().get(key, default))
    file.set("hooks", hooks)


def remove_hooks(file: JsonFile, tool: Tool) -> None:
    """Take out our entries, and whatever was there only for their sake. The caller saves the file."""
    if not our_commands_in(file):
        return
    kept = {}
    for tools_name, entries in _hooks_in(file).items():
        if not _our_commands_under(entries):
            kept[tools_name] = entries
        elif others := _without_ours(entries):
            kept[tools_name] = others
    file.set("hooks", kept or None)
    if file.read() == tool.required_settings():
        for key in tool.required_settings():
            file.set(key, None)


def our_commands_in(file: JsonFile) -> list[str]:
    """Return the command line of each hook of ours. A file that never names us is not even parsed."""
    if "sessionkit" not in file.text:
        return []
    return _our_commands_under(list(_hooks_in(file).values()))


def _command_for(tool: Tool, event_name: str, *, guards_edits: bool) -> str:
    """Return the shell line for a hook.

    The settings are shared between machines, so sessionkit comes from PATH. Where it is missing, or is
    another version, the line must not exit with 2, which blocks. It fails visibly only when a conversation
    starts, where no status blocks anything.
    """
    command = f"sessionkit hook {event_name} --agent {tool.name}"
    if guards_edits and event_name == events.PRE_TOOL:
        command += f" {events.GUARD_EDITS}"
    if event_name == events.SESSION_START:
        return command if tool.may_use_powershell else f"{command} || exit 1"
    return f"{command} ; exit 0" if tool.may_use_powershell else f"{command} || exit 0"


def _hooks_in(file: JsonFile) -> dict[str, Any]:
    hooks = file.read().get("hooks") or {}
    if not isinstance(hooks, dict):
        raise file.unusable('"hooks" is not an object')
    return hooks


def _our_commands_under(value: object) -> list[str]:
    """Return our command lines in a hook, in a group of hooks, or in a list of either."""
    if isinstance(value, list):
        return [command for item in value for command in _our_commands_under(item)]
    if not isinstance(value, dict):
        return []
    command = value.get("command")
    if isinstance(command, str) and _OUR_COMMAND.search(command):
        return [command]
    return _our_commands_under(value.get("hooks"))


def _without_ours(entries: list[Any]) -> list[Any]:
    """Return the entries without our hooks. A group stays if it also holds someone else's."""
    kept = []
    for entry in entries:
        if not _our_commands_under(entry):
            kept.append(entry)
        elif others := _without_ours(entry.get("hooks", [])):
            kept.append({**entry, "hooks": others})
    return kept
