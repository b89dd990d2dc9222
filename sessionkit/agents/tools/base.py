"""The protocol that the tools have in common. An adapter says only where its tool differs."""

from __future__ import annotations

import json
import os
import re

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Reply, Subagent

Json = dict[str, object]
TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

Counts = dict[str, int | None]
TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


class Account:
    """What a transcript says of a subagent. A count that it does not give is None."""

    def __init__(self, commission: str = "", spent: Iterable[tuple[str, Counts]] = ()) -> None:
        self.commission = commission
        self.by_model: dict[str, Counts] = {}
        for model, counts in spent:
            total = self.by_model.setdefault(model, dict.fromkeys(TOKEN_KINDS, 0))
            for kind, so_far in total.items():
                more = counts.get(kind)
                total[kind] = None if so_far is None or more is None else so_far + more


class Tool:
    name = ""
    title = ""
    settings_file = ""
    instructions_file = "AGENTS.md"
    definitions_folder = ""  # Where subagents are defined, each in Markdown with a YAML header.
    project_variable = ""
    id_variable = ""  # Names the context whose shell this is.
    marker_variable = ""  # Says only that the tool runs the shell.
    # What else ties a process to its caller's conversation. Each is a name, or the start of one.
    conversation_variables: tuple[str, ...] = ()
    after_install = ""
    has_one_conversation = False  # At a time, in one process.
    may_use_powershell = False  # For its hooks. Version 5.1 has no `||`.
    compaction_pause = 0  # Seconds for which a further word of automatic compaction is ignored.

    shell_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    subagent_tools: tuple[str, ...] = ()
    # Each of our events, with the tool's name for it.
    hooks: tuple[tuple[str, str], ...] = (
        (events.SESSION_START, "SessionStart"),
        (events.PRE_TOOL, "PreToolUse"),
        (events.SUBAGENT_STOP, "SubagentStop"),
        (events.STOP, "Stop"),
        (events.PRE_COMPACT, "PreCompact"),
        (events.SESSION_END, "SessionEnd"),
    )

    def read(self, name: str, payload: Fields) -> Event:
        event = Event(self.name, name)
        event.cwd = self.folder(payload) or os.getcwd()
        event.session_id = payload.text("conversation_id", "session_id")
        event.subagent_id = payload.text("agent_id")
        event.model = payload.text("model")
        event.transcript = payload.text("transcript_path")
        event.cause = payload.text("source", "reason", "trigger")
        used, arguments = payload.text("tool_name"), payload["tool_input"]
        if used in self.shell_tools:
            event.command = arguments.text("command")
            event.command_cwd = os.path.join(
                event.cwd, arguments.text("workdir", "dir_path", "working_directory", "cwd")
            )
        elif used in self.edit_tools:
            event.edits = tuple(os.path.join(event.cwd, path) for path in self.edited(arguments) if path)
        elif used in self.subagent_tools:
            event.subagent = self.requested(arguments)
        elif name == events.SUBAGENT_STOP and payload.text("agent_type"):  # The tool's own helpers have none.
            event.subagent = Subagent(payload.text("agent_type"), model=event.model)
        if name == events.SUBAGENT_STOP:  # Here `transcript_path` is the parent's.
            event.transcript = payload.text("agent_transcript_path")
        return event

    def folder(self, payload: Fields) -> str:
        return payload.text("cwd")

    def edited(self, arguments: Fields) -> list[str]:
        return [arguments.text("file_path", "notebook_path", "path")]

    def requested(self, arguments: Fields) -> Subagent:
        kind = arguments.text("subagent_type", "agent_name")
        return Subagent(kind, model=arguments.text("model"), commission=arguments.text("prompt"))

    def parent_of(self, event: Event) -> str | None:
        """The id of the context whose history the caller began with. Empty for none, None if unknown."""
        return ""

    def account(self, event: Event) -> Account:
        return Account()

    def write(self, event: Event, reply: Reply) -> Json:
        answer: Json = {"systemMessage": reply.notice} if reply.notice else {}
        if reply.brief:
            answer["hookSpecificOutput"] = {
                "hookEventName": self._own_name(event),
                "additionalContext": reply.brief,
            }
        return answer | (self.objection(event, reply.objection) if reply.objection else {})

    def objection(self, event: Event, reason: str) -> Json:
        if event.name != events.PRE_TOOL:
            return {"decision": "block", "reason": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self._own_name(event), **denial}}

    def matcher(self, name: str, guards_edits: bool) -> str:
        """The tools whose use fires this event. Every other tool costs nothing."""
        if name != events.PRE_TOOL:
            return ""
        return self.any_of(
            (*self.shell_tools, *self.subagent_tools, *(self.edit_tools if guards_edits else ()))
        )

    def any_of(self, tools: tuple[str, ...]) -> str:
        return f"^({'|'.join(tools)})$"

    def entry(self, command: str, matcher: str, seconds: int) -> Json:
        """One item of an event's list in the settings."""
        hook = {"type": "command", "command": command, "timeout": seconds}
        return {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}

    def required_settings(self) -> Json:
        return {}

    def _own_name(self, event: Event) -> str:
        return dict(self.hooks)[event.name]


def paths_in_patch(patch: str) -> list[str]:
    """The files that a `*** Begin Patch` block would change."""
    return re.findall(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*?)\s*$", patch, re.MULTILINE)


def rows(path: str) -> Iterator[Fields]:
    """Each row that can be read. The last is often half written."""
    path = os.path.expanduser(path)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            try:
                yield Fields(json.loads(line))
            except (ValueError, RecursionError):
                continue


def text_of(message: Fields) -> str:
    """A message's text, whether its content is one string or a list of blocks."""
    blocks = (Fields(block).text("text") for block in message.list("content"))
    return message.text("content") or "\n".join(filter(None, blocks))
