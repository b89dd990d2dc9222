"""`sessionkit hook EVENT --agent TOOL`. Whatever goes wrong, the agent goes on and the user hears once."""

from __future__ import annotations

import json
import os
import sys

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.hosts.agents import events
from sessionkit.hosts.agents.events import Event, Fields, Reply
from sessionkit.hosts.agents.place import Place, locate
from sessionkit.hosts.agents.tools import TOOLS
from sessionkit.hosts.agents.tools.base import Tool
from sessionkit.store.contexts import Shelf


def main(argv: list[str]) -> int:
    """Always 0: these tools take some other statuses for an objection."""
    words = [part for word in argv for part in word.split("=", 1)]
    name = next(iter(words), "")
    wanted = next(iter(words[words.index("--agent") + 1 :]), "") if "--agent" in words else "claude"
    tool = TOOLS.get(wanted, TOOLS["claude"])
    event = Event(tool.name, name)
    try:
        payload = _payload()
        if "cursor_version" in payload.data and tool.name != "cursor":  # Cursor runs Claude Code's hooks too.
            tool = TOOLS["cursor"]
            if _is_wired(tool, tool.folder(payload)):
                return 0
        event = tool.read(name, payload)
        if wanted not in TOOLS or name not in dict(tool.hooks):
            raise SessionkitError(f"This version knows no event {name!r} of {wanted!r}. Upgrade it.")
        reply = _reply(event, guards_edits=events.GUARD_EDITS in words)
    except Exception as error:
        reply = _broken(event, error)
    if answer := tool.write(event, reply):
        print(json.dumps(answer))
    elif reply.notice:
        print(reply.notice, file=sys.stderr)
    return 0


def _payload() -> Fields:
    raw = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        data = json.loads(raw.decode(json.detect_encoding(raw), "replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise SessionkitError("Its input was not a JSON object.")
    return Fields(data)


def _reply(event: Event, *, guards_edits: bool) -> Reply:
    """Each handler is imported only for its own event, and only where there is a policy."""
    place = _place(event)
    if event.name == events.PRE_TOOL:
        from sessionkit.hosts.agents.before_tool import before_tool

        return before_tool(event, place, guards_edits=guards_edits)
    if place is None:
        return Reply()
    from sessionkit.hosts.agents.dispatch import HANDLERS

    return HANDLERS[event.name](event, place)


def _place(event: Event) -> Place | None:
    """The work tree that the agent is in, or else its project's. None where neither has a policy."""
    folders = (event.cwd or ".", os.environ.get(TOOLS[event.tool].project_variable))
    return next(
        (place for folder in folders if folder and (place := locate(folder)) and place.has_policy), None
    )


def _is_wired(tool: Tool, folder: str) -> bool:
    place = locate(folder or ".")
    if place is None or not os.path.isfile(path := os.path.join(place.root, tool.settings_file)):
        return False
    with open(path, "rb") as file:
        return f"--agent {tool.name}".encode() in file.read().replace(b"\0", b"")


def _broken(event: Event, error: Exception) -> Reply:
    from zlib import crc32

    from sessionkit.discipline.secrets import redact

    said = redact(_explained(error))
    try:
        place = _place(event)
        key = f"{event.session}:{crc32(ascii(said).encode())}"
        if place is None or not Shelf(place.state_dir, "told").claim(key):
            return Reply()
        if not isinstance(error, SessionkitError | Refused | OSError):
            said += f"\nThat is a bug. Please report it, with {_logged(place, error)}"
    except (OSError, ValueError):
        pass  # With nowhere to remember it, saying it again is better than never.
    return Reply(notice=f"sessionkit's {event.name} hook did nothing. {said}")


def _explained(error: Exception) -> str:
    if isinstance(error, Refused):
        first = error.problems[0]
        where = "".join(f"{part}:" for part in (first.path, first.line) if part)
        return f"{where} {first.message} {first.advice}\n  {first.fix}".strip()
    if isinstance(error, SessionkitError):
        return error.message + (f"\n  {error.fix}" if error.fix else "")
    return f"{type(error).__name__}: {error}"


def _logged(place: Place, error: Exception) -> str:
    from traceback import format_exception

    from sessionkit.store.files import write_whole

    path = os.path.join(place.state_dir, "agents", "bug.log")
    write_whole(path, "".join(format_exception(error)).encode(errors="replace"))
    return path
