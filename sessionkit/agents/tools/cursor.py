"""Cursor."""

from __future__ import annotations

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Reply, Subagent
from sessionkit.agents.tools.base import Account, Json, Rights, Tool, counts_in, last_row


class Cursor(Tool):
    name = "cursor"
    title = "Cursor"
    settings_file = ".cursor/hooks.json"
    definitions_folder = ".cursor/agents"
    skills_folder = ".cursor/skills"
    headless = ("cursor-agent", "--print", "--output-format", "stream-json")
    after_install = "Cursor runs a project's hooks only in a workspace that you have trusted."
    project_variable = "CURSOR_PROJECT_DIR"
    id_variable = "CURSOR_CONVERSATION_ID"
    marker_variable = "CURSOR_AGENT"

    may_use_powershell = True
    shell_tools = ("Shell",)
    edit_tools = ("Write", "StrReplace", "Delete")
    subagent_tools = ("Task",)
    hooks = (
        (events.SESSION_START, "sessionStart"),
        (events.PRE_TOOL, "preToolUse"),
        (events.SUBAGENT_STOP, "subagentStop"),
        (events.STOP, "stop"),
        (events.PRE_COMPACT, "preCompact"),
        (events.POST_COMPACT, "postToolUse"),
        (events.SESSION_END, "sessionEnd"),
    )

    def read(self, name: str, payload: Fields) -> Event:
        event = super().read(name, payload)
        event.claims_done = payload.text("status") in ("", "completed")
        if name == events.SESSION_START:
            event.cause = "startup"  # It fires only for a new conversation.
        if name == events.SUBAGENT_STOP and (kind := payload.text("subagent_type")):
            event.subagent_id = payload.text("subagent_id")
            event.subagent = Subagent(
                kind, model=payload.text("subagent_model"), commission=payload.text("task")
            )
        return event

    def folder(self, payload: Fields) -> str:
        roots = (root for root in payload.list("workspace_roots") if isinstance(root, str))
        return payload.text("cwd") or next(roots, "")

    def flags_for(self, rights: Rights) -> list[str]:
        """No flag takes its edit tools away and leaves it the shell. The role's own checkout gets a rule."""
        if not rights.edits:
            from sessionkit.agents.json_files import JsonFile  # noqa: PLC0415

            file = JsonFile(rights.root, ".cursor/cli.json")
            rules = Fields(file.read())["permissions"]
            file.set(
                "permissions", {"allow": rules.list("allow"), "deny": [*rules.list("deny"), "Write(**)"]}
            )
            file.save()
        return ["--force", "--trust"] * rights.granted

    def account_of_run(self, log: str) -> Account:
        result = last_row(log, "result")
        counts = counts_in(
            result["usage"], "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"
        )
        return Account("", [("", counts)] if result["usage"].data else [], result.text("result"))

    def write(self, event: Event, reply: Reply) -> Json:
        if event.name == events.PRE_TOOL and reply.objection:
            return {"permission": "deny", "user_message": reply.objection, "agent_message": reply.objection}
        if event.name == events.PRE_TOOL:  # It takes silence for a broken hook, and may block the call.
            return {"permission": "allow"}
        answer = {"additional_context": reply.brief, "followup_message": reply.objection}
        return {field: text for field, text in answer.items() if text}

    def matcher(self, name: str, guards_edits: bool) -> str:
        if name == events.POST_COMPACT:
            return self.any_of(self.shell_tools)
        return super().matcher(name, guards_edits)

    def entry(self, command: str, matcher: str, seconds: int) -> Json:
        return {"command": command, **({"matcher": matcher} if matcher else {}), "timeout": seconds}

    def required_settings(self) -> Json:
        return {"version": 1}
