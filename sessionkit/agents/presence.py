"""Tells whether the agent behind a context is still there.

An agent that ends its conversation sends an event, but one that is killed sends none. So the hook notes the
tool's process when a conversation starts, and later looks whether that is still running.
"""

from __future__ import annotations

import os
import sys

from sessionkit.agents import memory
from sessionkit.agents.events import Event
from sessionkit.agents.tools import TOOLS
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone

# The programs that may stand between a tool and its hook.
_LAUNCHERS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "env", "uv", "uvx", "sessionkit")
_KILLED = "Its agent went away without ending it."


class Presence:
    """What a clone knows of which conversations are going on, and which contexts speak in them."""

    def __init__(self, clone: Clone) -> None:
        self._conversation_of_context = KeyedFiles(clone, memory.HOSTS)
        self._conversations = KeyedFiles(clone, memory.CONVERSATIONS)

    def note_start(self, event: Event) -> None:
        """Remember that the event's conversation is going on, and in which process."""
        process = _process_of_the_tool()
        if process and TOOLS[event.tool].has_one_conversation and event.cause == "startup":
            for earlier in self._conversations.values():
                if earlier["process"] == process and not earlier["ended"]:
                    self._remember(earlier["id"], process, ended=_KILLED)
        self._remember(event.conversation, process)

    def note_end(self, event: Event) -> None:
        """Remember that the event's conversation has ended, and why."""
        has_a_plain_cause = event.cause.isidentifier() and event.cause != "other"
        cause = f" ({event.cause})" if has_a_plain_cause else ""
        why = f"Its {TOOLS[event.tool].title} conversation ended{cause}."
        self._remember(event.conversation, None, ended=why)

    def attach(self, context: str, conversation: str) -> None:
        """Remember that the context has just spoken in this conversation."""
        if self._conversation_of_context.get(context) != conversation:
            self._conversation_of_context.put(context, conversation)
        remembered = self._conversations.get(conversation) or {}
        if remembered.get("ended") == _KILLED:  # It was not killed after all.
            self._remember(conversation, None)

    def attach_to_process(self, context: str, process: int) -> None:
        """Count the context as present for as long as a process runs that is no tool's conversation."""
        self._remember(context, process)
        self.attach(context, context)

    def is_conversation(self, context: str) -> bool:
        """Return whether the context has a conversation to its own name, which a subagent has not."""
        return self._conversations.get(context) is not None

    def why_gone(self, context: str) -> str | None:
        """Return a sentence on why the context's agent is gone, or None while it may still be at work."""
        conversation = self._conversations.get(self._conversation_of_context.get(context) or context)
        if conversation is None:
            return None
        if conversation["ended"]:
            return str(conversation["ended"])
        return None if _may_be_running(conversation["process"]) else _KILLED

    def _remember(self, conversation: str, process: int | None, ended: str | None = None) -> None:
        self._conversations.put(conversation, {"id": conversation, "process": process, "ended": ended})


def _process_of_the_tool() -> int | None:
    """Return the nearest ancestor that does more than launch this hook, or None if that cannot be told."""
    process = os.getppid()
    while process > 1:
        try:
            name, parent = _name_and_parent_of(process)
        except (OSError, ValueError, IndexError):
            return None
        if name not in _LAUNCHERS:
            return process
        process = parent
    return None


def _name_and_parent_of(process: int) -> tuple[str, int]:
    if sys.platform == "linux":
        with open(f"/proc/{process}/stat", encoding="utf-8", errors="replace") as file:
            # The line is "ID (NAME) STATE PARENT ...", and NAME may hold anything.
            name, _, rest = file.read().partition("(")[2].rpartition(")")
        return name, int(rest.split()[1])
    import subprocess  # noqa: PLC0415

    listing = subprocess.run(("ps", "-o", "ppid=,comm=", "-p", str(process)), capture_output=True, text=True)
    parent, program = listing.stdout.split(None, 1)
    return os.path.basename(program.strip()).lstrip("-"), int(parent)  # A login shell's begins with a dash.


def _may_be_running(process: int | None) -> bool:
    if process is None or os.name != "posix":  # On Windows, signal 0 would interrupt it.
        return True
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
