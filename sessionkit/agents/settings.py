"""Our entries in a tool's project settings. Everything else there is someone else's."""

import re
from typing import Any

from sessionkit.agents import events
from sessionkit.agents.json_files import JsonFile
from sessionkit.agents.tools.base import Tool

_OURS = re.compile(r"\bsessionkit(\.exe)?['\"]? hook \S+ --agent ")
# Those that run the user's checkers get an hour: each checker has its own limit. Codex allows 3 s at the end.
_SECONDS = {events.PRE_TOOL: 3600, events.STOP: 3600, events.SUBAGENT_STOP: 3600, events.SESSION_END: 3}


def wire(file: JsonFile, tool: Tool, *, guards_edits: bool) -> None:
    hooks = _hooks(file)
    for event, own_name in tool.hooks:
        command = _command(tool, event, guards_edits)
        entry = tool.entry(command, tool.matcher(event, guards_edits), _SECONDS.get(event, 30))
        entries = hooks.get(own_name, [])
        if not isinstance(entries, list):
            raise file.unusable(f'"hooks.{own_name}" is not a list')
        if [item for item in entries if _commands(item)] != [entry]:
            hooks[own_name] = [*_without_ours(entries), entry]
    for key, value in tool.required_settings().items():
        file.set(key, file.read().get(key, value))
    file.set("hooks", hooks)


def unwire(file: JsonFile, tool: Tool) -> None:
    if not commands(file):
        return
    kept = {}
    for own_name, entries in _hooks(file).items():
        if not _commands(entries):
            kept[own_name] = entries
        elif others := _without_ours(entries):
            kept[own_name] = others
    file.set("hooks", kept or None)
    if file.read() == tool.required_settings():
        for key in tool.required_settings():
            file.set(key, None)


def commands(file: JsonFile) -> list[str]:
    """The command line of each hook of ours. A file that never names us is not even parsed."""
    return _commands(list(_hooks(file).values())) if "sessionkit" in file.text else []


def _command(tool: Tool, event: str, guards_edits: bool) -> str:
    # The file is shared between machines, so sessionkit comes from PATH. Where it is missing, or is another
    # version, the hook must not exit with 2, which blocks. It fails visibly once, when a session starts.
    flag = f" {events.GUARD_EDITS}" if guards_edits and event == events.PRE_TOOL else ""
    call, is_start = f"sessionkit hook {event} --agent {tool.name}{flag}", event == events.SESSION_START
    if tool.may_use_powershell:  # No status blocks the start of a session.
        return call if is_start else f"{call} ; exit 0"
    return f"{call} || exit {int(is_start)}"


def _hooks(file: JsonFile) -> dict[str, Any]:
    hooks = file.read().get("hooks") or {}
    if not isinstance(hooks, dict):
        raise file.unusable('"hooks" is not an object')
    return hooks


def _commands(item: object) -> list[str]:
    if isinstance(item, list):
        return [command for each in item for command in _commands(each)]
    if not isinstance(item, dict):
        return []
    command = item.get("command")
    return [command] if isinstance(command, str) and _OURS.search(command) else _commands(item.get("hooks"))


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if not _commands(entry):
            kept.append(entry)
        elif others := _without_ours(entry.get("hooks", [])):
            kept.append({**entry, "hooks": others})
    return kept
