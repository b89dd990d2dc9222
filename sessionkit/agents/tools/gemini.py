"""Adapts sessionkit to Gemini CLI."""

from __future__ import annotations

import os

from sessionkit.agents import events
from sessionkit.agents.events import Event
from sessionkit.agents.tools.base import Json, Rights, Tool
from sessionkit.agents.tools.transcripts import Activity, last_row_in, rows_in, token_counts

_TOKENS_IN_RUN_LOG = ("input", "output_tokens", "cached", None)
# What we allow has the lowest priority, so that the user's own denials come first.
_ALLOWING_RULE = '[[rule]]\ntoolName = "{}"\ndecision = "allow"\npriority = 0\nallowRedirection = true\n'
_DENYING_RULE = '[[rule]]\ntoolName = "{}"\ndecision = "deny"\npriority = 999\n'


class Gemini(Tool):
    name = "gemini"
    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    instructions_file = "GEMINI.md"
    definitions_folder = ".gemini/agents"
    skills_folder = ".gemini/skills"
    skill_call = "Use the sessionkit skill for"
    headless_command = ("gemini", "--output-format", "stream-json")
    after_install = "Gemini CLI runs a project's hooks only in a folder that you have trusted."
    project_variable = "GEMINI_PROJECT_DIR"
    marker_variable = "GEMINI_CLI"
    conversation_variables = ("GEMINI_SESSION_ID",)
    has_one_conversation = True
    may_use_powershell = True
    # PreCompress fires before Gemini knows whether it will compress (google-gemini/gemini-cli#18083).
    seconds_between_compactions = 600

    shell_tools = ("run_shell_command",)
    edit_tools = ("write_file", "replace")
    subagent_tools = ("invoke_agent",)
    hook_names = (
        (events.SESSION_START, "SessionStart"),
        (events.PRE_TOOL, "BeforeTool"),
        (events.SUBAGENT_STOP, "AfterTool"),
        (events.STOP, "AfterAgent"),
        (events.PRE_COMPACT, "PreCompress"),
        (events.POST_COMPACT, "BeforeAgent"),
        (events.SESSION_END, "SessionEnd"),
    )

    def objection_json(self, event: Event, reason: str) -> Json:
        """Return the fields of a refusal, which are the same for every event."""
        return {"decision": "deny", "reason": reason}

    def matcher_for(self, event_name: str, *, guards_edits: bool) -> str:
        """Return the hook's matcher. A subagent's stop shows only as the end of the tool that started it."""
        if event_name == events.SUBAGENT_STOP:
            return self.pattern_for(self.subagent_tools)
        return super().matcher_for(event_name, guards_edits=guards_edits)

    def settings_entry(self, command: str, matcher: str, timeout_seconds: int) -> Json:
        """Return the item for the settings, with its timeout in milliseconds."""
        return super().settings_entry(command, matcher, timeout_seconds * 1000)

    def flags_for(self, rights: Rights) -> list[str]:
        """Write the role's rights as a policy file of Gemini's, and return the flags that apply it."""
        rules = []
        if rights.is_granted:
            allowed = self.shell_tools + self.edit_tools if rights.edits else self.shell_tools
            rules += [_ALLOWING_RULE.format(tool_name) for tool_name in allowed]
        if not rights.edits:
            rules += [_DENYING_RULE.format(tool_name) for tool_name in self.edit_tools]
        rules_file = os.path.join(rights.scratch, "rules.toml")
        with open(rules_file, "w", encoding="utf-8") as file:
            file.writelines(rules)

        flags = [] if rights.uses_mcp else ["--allowed-mcp-server-names=sessionkit-none"]
        if rules:
            flags.append(f"--policy={rules_file}")
            users_policies = os.path.expanduser("~/.gemini/policies")
            if os.path.isdir(users_policies):  # The flag takes the place of this folder, so name it too.
                flags.append(f"--policy={users_policies}")
        if rights.is_granted:
            flags.append("--skip-trust")
        return flags

    def read_run_log(self, path: str) -> Activity:
        """Return the tokens of each model, and the run's error or else its last message."""
        result = last_row_in(path, "result")
        activity = Activity(last_words=result["error"].text("message") or _text_after_last_tool(path))
        usage_by_model = result["stats"]["models"]
        for model in usage_by_model.data:
            activity.add_tokens(model, token_counts(usage_by_model[model], *_TOKENS_IN_RUN_LOG))
        return activity


def _text_after_last_tool(path: str) -> str:
    """Return what the model said after it last used a tool. The log has that in many pieces."""
    text = ""
    for row in rows_in(path):
        if row.text("role") == "assistant":
            text += row.text("content")
        elif row.text("tool_name"):
            text = ""
    return text
