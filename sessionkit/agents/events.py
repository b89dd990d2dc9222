"""A hook's event and its reply, in terms that are the same for every tool.

These are plain classes because `dataclasses` takes longer to import than a quiet hook may take in all.
"""

from __future__ import annotations

SESSION_START = "session-start"
PRE_TOOL = "pre-tool"
SUBAGENT_STOP = "subagent-stop"
STOP = "stop"
PRE_COMPACT = "pre-compact"
POST_COMPACT = "post-compact"  # The first chance to speak, in a tool with no event that follows compaction.
SESSION_END = "session-end"

GUARD_EDITS = "--guard-edits"


class Event:
    """Text that the payload did not give is empty."""

    cwd = ""
    session_id = ""
    subagent_id = ""  # Set when a subagent, and not the session's main agent, caused the event.
    model = ""
    transcript = ""
    cause = ""  # Why the session started or ended, or why it is being compacted.

    command = ""  # A shell line that is about to run, in `command_cwd`.
    command_cwd = ""
    edits: tuple[str, ...] = ()
    subagent: Subagent | None = None  # One that is about to start, or has stopped.

    claims_done = True  # False when it stops to wait for background work, or was interrupted.

    def __init__(self, tool: str, name: str) -> None:
        self.tool = tool
        self.name = name

    @property
    def session(self) -> str:
        return f"{self.tool}:{self.session_id or 'unknown'}"

    @property
    def caller(self) -> str:
        """The tool's own id for whoever caused the event."""
        return f"{self.tool}:{self.subagent_id}" if self.subagent_id else self.session


class Subagent:
    def __init__(self, type: str, *, model: str = "", commission: str = "", is_fork: bool = False) -> None:
        self.type = type
        self.model = model
        self.commission = commission
        self.is_fork = is_fork


class Reply:
    """`objection` refuses the tool call or the stop, `brief` is for the model, `notice` for the user."""

    def __init__(self, *, objection: str = "", brief: str = "", notice: str = "") -> None:
        self.objection = objection
        self.brief = brief
        self.notice = notice


class Fields:
    """A JSON object from outside. A field that is missing or has the wrong type reads as empty."""

    def __init__(self, data: object) -> None:
        self.data: dict[str, object] = data if isinstance(data, dict) else {}

    def __getitem__(self, key: str) -> Fields:
        return Fields(self.data.get(key))

    def text(self, *keys: str) -> str:
        """The first of these fields that has any."""
        return next((value for key in keys if isinstance(value := self.data.get(key), str) and value), "")

    def number(self, key: str) -> int | None:
        value = self.data.get(key)
        return value if type(value) is int and value >= 0 else None

    def list(self, key: str) -> tuple[object, ...]:
        value = self.data.get(key)
        return tuple(value) if isinstance(value, list) else ()
