"""Whether the agent behind a context is still there. One that was killed sends no event to say so."""

from __future__ import annotations

import os
import sys

from sessionkit.agents.events import Event
from sessionkit.agents.tools import TOOLS
from sessionkit.local.agents import Shelf
from sessionkit.local.clone import Clone

_GO_BETWEENS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "env", "uv", "uvx", "sessionkit")
_KILLED = "Its agent went away without ending it."


class Presence:
    def __init__(self, clone: Clone) -> None:
        self._hosts = Shelf(clone, "hosts")  # The conversation that each context last spoke in.
        self._conversations = Shelf(clone, "conversations")

    def arrive(self, event: Event) -> None:
        process = _tool_process()
        if process and TOOLS[event.tool].has_one_conversation and event.cause == "startup":
            for other in self._conversations.values():
                if other["process"] == process and not other["ended"]:
                    self._put(other["id"], process, _KILLED)
        self._put(event.session, process)

    def leave(self, event: Event) -> None:
        cause = f" ({event.cause})" if event.cause.isidentifier() and event.cause != "other" else ""
        self._put(event.session, None, f"Its {TOOLS[event.tool].title} conversation ended{cause}.")

    def attach(self, context: str, conversation: str) -> None:
        if self._hosts.get(context) != conversation:
            self._hosts.put(context, conversation)
        if (self._conversations.get(conversation) or {}).get("ended") == _KILLED:  # It was not, after all.
            self._put(conversation, None)

    def watch(self, context: str, process: int) -> None:
        """Attach a context to a process that is no tool's conversation."""
        self._put(context, process)
        self.attach(context, context)

    def is_conversation(self, context: str) -> bool:
        return self._conversations.get(context) is not None

    def absence(self, context: str) -> str | None:
        """Why the context is gone, in a sentence. None while it may still be at work."""
        conversation = self._conversations.get(self._hosts.get(context) or context)
        if conversation is None:
            return None
        return conversation["ended"] or (None if _is_running(conversation["process"]) else _KILLED)

    def _put(self, conversation: str, process: int | None, ended: str | None = None) -> None:
        self._conversations.put(conversation, {"id": conversation, "process": process, "ended": ended})


def _tool_process() -> int | None:
    """The nearest ancestor that is more than a shell for this hook. None where that cannot be told."""
    process = os.getppid()
    while process > 1 and (about := _about(process)):
        name, parent = about
        if name not in _GO_BETWEENS:
            return process
        process = parent
    return None


def _about(process: int) -> tuple[str, int] | None:
    """Its name and its parent."""
    try:
        if sys.platform == "linux":
            with open(f"/proc/{process}/stat", encoding="utf-8", errors="replace") as file:
                name, _, rest = file.read().partition("(")[2].rpartition(")")
            return name, int(rest.split()[1])
        import subprocess  # noqa: PLC0415

        listed = subprocess.run(
            ("ps", "-o", "ppid=,comm=", "-p", str(process)), capture_output=True, text=True
        )
        parent, program = listed.stdout.split(None, 1)
        return os.path.basename(program.strip()).lstrip("-"), int(parent)
    except (OSError, ValueError, IndexError):
        return None


def _is_running(process: int | None) -> bool:
    if process is None or os.name != "posix":  # On Windows, signal 0 would interrupt it.
        return True
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
