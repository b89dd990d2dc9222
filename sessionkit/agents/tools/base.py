"""Defines `Tool`, the adapter between sessionkit and one coding agent's program.

It holds the protocol that the programs have in common, so that a subclass says only where its own differs.
"""

from __future__ import annotations

import os

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Reply, Subagent
from sessionkit.agents.tools.transcripts import Activity
from sessionkit.local.clone import Clone

Json = dict[str, object]


class Rights:
    """What a role of `run` needs to be able to do, and where.

    A tool's flags may take away what the role does not need. They add a right only if `is_granted`, which
    means that the user has given `--allow`.
    """

    def __init__(
        self, *, edits: bool, researches: bool, uses_mcp: bool, is_granted: bool, clone: Clone, scratch: str
    ) -> None:
        self.edits = edits
        self.researches = researches  # Whether it may search and read the web.
        self.uses_mcp = uses_mcp  # Whether it keeps the user's MCP servers, whose tools may write anywhere.
        self.is_granted = is_granted
        self.root = clone.root
        self.git_dirs = list(dict.fromkeys((clone.git_dir, clone.common_dir)))
        self.scratch = scratch  # A folder for any file that a flag must name.


class Tool:
    """One coding agent's program: how its hooks are set up and spoken to, and how it runs with no user."""

    name = ""
    title = ""

    # Where it keeps things in a project, and what to tell a user who has just installed our hooks.
    settings_file = ""
    instructions_file = "AGENTS.md"
    definitions_folder = ""  # Where subagents are defined, each in Markdown with a YAML header.
    skills_folder = ""
    skill_call = "/sessionkit"  # What the user types to start our skill.
    after_install = ""

    # The command that reads a prompt from stdin, and prints a line of JSON for each thing that it does.
    headless_command: tuple[str, ...] = ()

    # The environment variables that it sets.
    project_variable = ""  # Names the project's folder.
    id_variable = ""  # Names the agent whose shell this is.
    marker_variable = ""  # Says only that the tool runs the shell.
    # What else ties a process to its caller's conversation. Each is a name, or the start of one.
    conversation_variables: tuple[str, ...] = ()

    has_one_conversation = False  # At a time, in one process.
    may_use_powershell = False  # For its hooks. Version 5.1 has no `||`.
    seconds_between_compactions = 0  # An automatic compaction that is announced sooner is ignored.

    # Its names for the tools with which a model runs a shell line, edits a file and starts a subagent.
    shell_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    subagent_tools: tuple[str, ...] = ()

    # Each of our events that it has, with its own name for that.
    hook_names: tuple[tuple[str, str], ...] = (
        (events.SESSION_START, "SessionStart"),
        (events.PRE_TOOL, "PreToolUse"),
        (events.SUBAGENT_STOP, "SubagentStop"),
        (events.STOP, "Stop"),
        (events.PRE_COMPACT, "PreCompact"),
        (events.SESSION_END, "SessionEnd"),
    )

    def __init__(self) -> None:
        self.hooks = dict(self.hook_names)

    # Reading what a hook is sent.

    def read_event(self, name: str, payload: Fields) -> Event:
        """Return the event that the payload describes. `name` is our name for it."""
        event = Event(self.name, name)
        event.cwd = self.folder_in(payload) or os.getcwd()
        event.conversation_id = payload.text("conversation_id", "session_id")
        event.subagent_id = payload.text("agent_id")
        event.model = payload.text("model")
        event.transcript = payload.text("transcript_path")
        event.cause = payload.text("source", "reason", "trigger")
        tool_name, arguments = payload.text("tool_name"), payload["tool_input"]
        if tool_name in self.shell_tools:
            event.command = arguments.text("command")
            folder = arguments.text("workdir", "dir_path", "working_directory", "cwd")
            event.command_cwd = os.path.join(event.cwd, folder)
        elif tool_name in self.edit_tools:
            event.edits = tuple(os.path.join(event.cwd, path) for path in self.paths_in(arguments) if path)
        elif tool_name in self.subagent_tools:
            event.subagent = self.subagent_in(arguments)
        elif name == events.SUBAGENT_STOP and payload.text("agent_type"):  # The tool's own helpers have none.
            event.subagent = Subagent(payload.text("agent_type"), model=event.model)
        if name == events.SUBAGENT_STOP:  # Here `transcript_path` is the parent's.
            event.transcript = payload.text("agent_transcript_path")
        return event

    def folder_in(self, payload: Fields) -> str:
        """Return the folder that the agent is in. It is empty if the payload does not say."""
        return payload.text("cwd")

    def paths_in(self, arguments: Fields) -> list[str]:
        """Return the paths that a call of one of `edit_tools` would change."""
        return [arguments.text("file_path", "notebook_path", "path")]

    def subagent_in(self, arguments: Fields) -> Subagent:
        """Return the subagent that a call of one of `subagent_tools` asks for."""
        subagent_type = arguments.text("subagent_type", "agent_name")
        return Subagent(subagent_type, model=arguments.text("model"), commission=arguments.text("prompt"))

    def parent_of(self, event: Event) -> str | None:
        """Return the id of the agent whose history the caller began with: empty for none, None if unknown."""
        return ""

    def read_transcript(self, event: Event) -> Activity:
        """Return the commission and the tokens of a subagent that has stopped, where the tool tells them."""
        return Activity()

    # Answering a hook.

    def reply_json(self, event: Event, reply: Reply) -> Json:
        """Return what the hook prints for the reply. If that is empty, it prints nothing."""
        answer: Json = {}
        if reply.notice:
            answer["systemMessage"] = reply.notice
        if reply.brief:
            output = {"hookEventName": self.hooks[event.name], "additionalContext": reply.brief}
            answer["hookSpecificOutput"] = output
        if reply.objection:
            answer |= self.objection_json(event, reply.objection)
        return answer

    def objection_json(self, event: Event, reason: str) -> Json:
        """Return the fields that refuse a tool call, or send back an agent that wants to stop."""
        if event.name != events.PRE_TOOL:
            return {"decision": "block", "reason": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.hooks[event.name], **denial}}

    # Setting hooks up.

    def matcher_for(self, event_name: str, *, guards_edits: bool) -> str:
        """Return the pattern for the tools whose use fires this hook. It is empty where none is needed."""
        if event_name != events.PRE_TOOL:
            return ""
        tool_names = self.shell_tools + self.subagent_tools
        if guards_edits:
            tool_names += self.edit_tools
        return self.pattern_for(tool_names)

    def pattern_for(self, tool_names: tuple[str, ...]) -> str:
        """Return a matcher for exactly these tools."""
        return f"^({'|'.join(tool_names)})$"

    def settings_entry(self, command: str, matcher: str, timeout_seconds: int) -> Json:
        """Return the item that runs the command, for an event's list in the settings."""
        entry: Json = {"matcher": matcher} if matcher else {}
        entry["hooks"] = [{"type": "command", "command": command, "timeout": timeout_seconds}]
        return entry

    def required_settings(self) -> Json:
        """Return the keys without which the tool would not read its settings file."""
        return {}

    def why_hooks_are_skipped(self, root: str) -> str:
        """Return why the tool would skip this project's hooks, or nothing if no reason is known."""
        return ""

    # Running with no user.

    def flags_for(self, rights: Rights) -> list[str]:
        """Return the flags that hold a headless run to these rights, and write any file that they need."""
        raise NotImplementedError

    def read_run_log(self, path: str) -> Activity:
        """Return the tokens and the last words in what a headless run printed."""
        raise NotImplementedError
