"""The protocol that the tools have in common. An adapter says only where its tool differs."""

from __future__ import annotations

import json
import os
import re

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Reply, Subagent
from sessionkit.local.clone import Clone

Json = dict[str, object]
TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

Counts = dict[str, int | None]
TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


class Account:
    """What a transcript or a log says of an agent. A count that it does not give is None."""

    def __init__(
        self, commission: str = "", spent: Iterable[tuple[str, Counts]] = (), last_words: str = ""
    ) -> None:
        self.last_words = last_words
        self.commission = commission
        self.by_model: dict[str, Counts] = {}
        for model, counts in spent:
            total = self.by_model.setdefault(model, dict.fromkeys(TOKEN_KINDS, 0))
            for kind, so_far in total.items():
                more = counts.get(kind)
                total[kind] = None if so_far is None or more is None else so_far + more


class Rights:
    """What a headless agent's role needs. Unless the user has `granted` it, flags only take away."""

    def __init__(self, *, edits: bool, researches: bool, granted: bool, clone: Clone, scratch: str) -> None:
        self.edits = edits
        self.researches = researches
        self.granted = granted
        self.root = clone.root
        self.git_dirs = list(dict.fromkeys((clone.git_dir, clone.common_dir)))
        self.scratch = scratch  # A folder for any file that a flag must name.


class Tool:
    name = ""
    title = ""
    settings_file = ""
    instructions_file = "AGENTS.md"
    definitions_folder = ""  # Where subagents are defined, each in Markdown with a YAML header.
    skills_folder = ""
    skill_call = "/sessionkit"
    headless: tuple[str, ...] = ()  # It reads a prompt from stdin, and prints a line of JSON for each event.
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

    def flags_for(self, rights: Rights) -> list[str]:
        raise NotImplementedError

    def account_of_run(self, log: str) -> Account:
        raise NotImplementedError

    def distrust(self, root: str) -> str:
        """Why the tool would skip this project's hooks, as far as its user's settings tell."""
        return ""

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


def last_row(path: str, kind: str) -> Fields:
    return [Fields(None), *(row for row in rows(path) if row.text("type") == kind)][-1]


def counts_in(usage: Fields, *names: str) -> Counts:
    """`names` are the tool's for each of TOKEN_KINDS."""
    return {kind: usage.number(name) for kind, name in zip(TOKEN_KINDS, names, strict=True)}


def text_of(message: Fields) -> str:
    """A message's text, whether its content is one string or a list of blocks."""
    blocks = (Fields(block).text("text") for block in message.list("content"))
    return message.text("content") or "\n".join(filter(None, blocks))
