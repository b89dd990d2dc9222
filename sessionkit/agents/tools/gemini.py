"""Gemini CLI."""

from __future__ import annotations

import os

from sessionkit.agents import events
from sessionkit.agents.events import Event
from sessionkit.agents.tools.base import Account, Json, Rights, Tool, counts_in, last_row, rows


class Gemini(Tool):
    name = "gemini"
    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    instructions_file = "GEMINI.md"
    definitions_folder = ".gemini/agents"
    skills_folder = ".gemini/skills"
    skill_call = "Use the sessionkit skill for"
    headless = ("gemini", "--output-format", "stream-json")
    after_install = "Gemini CLI runs a project's hooks only in a folder that you have trusted."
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

    def flags_for(self, rights: Rights) -> list[str]:
        rules = dict.fromkeys((*self.shell_tools, *self.edit_tools), "allow") if rights.granted else {}
        rules |= dict.fromkeys(() if rights.edits else self.edit_tools, "deny")
        path = os.path.join(rights.scratch, "rules.toml")
        with open(path, "w", encoding="utf-8") as file:
            for tool, decision in rules.items():  # At the lowest priority, the user's own denials come first.
                priority = 999 if decision == "deny" else 0
                file.write(f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = {priority}\n')
                file.write("allowRedirection = true\n" * (decision == "allow"))
        own = os.path.expanduser("~/.gemini/policies")  # The flag would take the place of this folder.
        places = [path, *[own] * os.path.isdir(own)] if rules else []
        return [*(f"--policy={each}" for each in places), *["--skip-trust"] * rights.granted]

    def account_of_run(self, log: str) -> Account:
        result, said = last_row(log, "result"), ""
        for row in rows(log):
            said = (
                said + row.text("content")
                if row.text("role") == "assistant"
                else ""
                if row.text("tool_name")
                else said
            )
        usage = result["stats"]["models"]
        spent = (
            (each, counts_in(usage[each], "input", "output_tokens", "cached", "")) for each in usage.data
        )
        return Account("", spent, result["error"].text("message") or said)

    def objection(self, event: Event, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def matcher(self, name: str, guards_edits: bool) -> str:
        if name == events.SUBAGENT_STOP:
            return self.any_of(self.subagent_tools)
        return super().matcher(name, guards_edits)

    def entry(self, command: str, matcher: str, seconds: int) -> Json:
        return super().entry(command, matcher, seconds * 1000)
