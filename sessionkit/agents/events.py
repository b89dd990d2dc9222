"""Defines a hook's event and its reply, in terms that are the same for every coding agent.

These are plain classes because `dataclasses` takes longer to import than an idle hook may take in all.
"""

from __future__ import annotations

SESSION_START = "session-start"
PRE_TOOL = "pre-tool"
SUBAGENT_STOP = "subagent-stop"
STOP = "stop"
PRE_COMPACT = "pre-compact"
POST_COMPACT = "post-compact"  # The first chance to speak, in a tool with no event that follows compaction.
SESSION_END = "session-end"

GUARD_EDITS = "--guard-edits"  # The flag with which the PRE_TOOL hook also judges edits.


class Event:
    """What an agent's tool has told a hook. Text that the payload did not give is empty."""

    cwd = ""
    conversation_id = ""  # Most tools call this a session, which here is a word for something else.
    subagent_id = ""  # Set when a subagent, and not the conversation's main agent, caused the event.
    model = ""
    transcript = ""  # The path of the file in which the tool keeps the caller's history.
    cause = ""  # Why the conversation started or ended, or why it is being compacted.

    command = ""  # A shell line that is about to run, in `command_cwd`.
    command_cwd = ""
    edits: tuple[str, ...] = ()  # The whole paths of files that are about to be edited.
    subagent: Subagent | None = None  # One that is about to start, or has stopped.

    claims_done = True  # False when the agent stops to wait for background work, or was interrupted.

    def __init__(self, tool: str, name: str) -> None:
        self.tool = tool
        self.name = name

    @property
    def conversation(self) -> str:
        """The conversation's id, written `TOOL:ID`. It is also the main agent's."""
        return f"{self.tool}:{self.conversation_id or 'unknown'}"

    @property
    def caller(self) -> str:
        """The id of the main agent or the subagent that caused the event, written `TOOL:ID`."""
        return f"{self.tool}:{self.subagent_id}" if self.subagent_id else self.conversation


class Subagent:
    """A helper that an agent starts. Its `commission` is its prompt, and a fork has its parent's history."""

    def __init__(self, type: str, *, model: str = "", commission: str = "", is_fork: bool = False) -> None:
        self.type = type
        self.model = model
        self.commission = commission
        self.is_fork = is_fork


class Reply:
    """A hook's answer. An empty one lets the agent go on, and says nothing.

    `objection` refuses the tool call or the stop, `brief` is for the model, and `notice` is for the user.
    """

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
        """Return the text of the first of these fields that has any."""
        for key in keys:
            value = self.data.get(key)
            if isinstance(value, str) and value:
                return value
        return ""

    def count(self, key: str) -> int | None:
        """Return the field if it is a whole number from 0 up, and else None."""
        value = self.data.get(key)
        return value if type(value) is int and value >= 0 else None

    def list(self, key: str) -> tuple[object, ...]:
        """Return the field's items if it is a list, and else none."""
        value = self.data.get(key)
        return tuple(value) if isinstance(value, list) else ()
