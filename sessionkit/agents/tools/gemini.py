"""Gemini CLI."""

from __future__ import annotations

from sessionkit.agents import events
from sessionkit.agents.events import Event
from sessionkit.agents.tools.base import Json, Tool


class Gemini(Tool):
    name = "gemini"
    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    instructions_file = "GEMINI.md"
    definitions_folder = ".gemini/agents"
    project_variable = "GEMINI_PROJECT_DIR"
    marker_variable = "GEMINI_CLI"
    conversation_variables = ("GEMINI_SESSION_ID",)
    has_one_conversation = True
    compaction_pause = 600  # PreCompress fires before it knows whether to (google-gemini/gemini-cli#18083).

    may_use_powershell = True
    shell_tools = ("run_shell_command",)
    edit_tools = ("write_file", "replace")
    subagent_tools = ("invoke_agent",)
    hooks = (
        (events.SESSION_START, "SessionStart"),
        (events.PRE_TOOL, "BeforeTool"),
        (events.SUBAGENT_STOP, "AfterTool"),
        (events.STOP, "AfterAgent"),
        (events.PRE_COMPACT, "PreCompress"),
        (events.POST_COMPACT, "BeforeAgent"),
        (events.SESSION_END, "SessionEnd"),
    )

    def objection(self, event: Event, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def matcher(self, name: str, guards_edits: bool) -> str:
        if name == events.SUBAGENT_STOP:
            return self.any_of(self.subagent_tools)
        return super().matcher(name, guards_edits)

    def entry(self, command: str, matcher: str, seconds: int) -> Json:
        return super().entry(command, matcher, seconds * 1000)
