"""Adapts sessionkit to Cursor."""

from __future__ import annotations

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Reply, Subagent
from sessionkit.agents.tools.base import Json, Rights, Tool
from sessionkit.agents.tools.transcripts import Activity, last_row_in, token_counts

_TOKENS_IN_RUN_LOG = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class Cursor(Tool):
    name = "cursor"
    title = "Cursor"
    settings_file = ".cursor/hooks.json"
    definitions_folder = ".cursor/agents"
    skills_folder = ".cursor/skills"
    headless_command = ("cursor-agent", "--print", "--output-format", "stream-json")
    after_install = "Cursor runs a project's hooks only in a workspace that you have trusted."
    project_variable = "CURSOR_PROJECT_DIR"
    id_variable = "CURSOR_CONVERSATION_ID"
    marker_variable = "CURSOR_AGENT"
    may_use_powershell = True

    shell_tools = ("Shell",)
    edit_tools = ("Write", "StrReplace", "Delete")
    subagent_tools = ("Task",)
    hook_names = (
        (events.SESSION_START, "sessionStart"),
        (events.PRE_TOOL, "preToolUse"),
        (events.SUBAGENT_STOP, "subagentStop"),
        (events.STOP, "stop"),
        (events.PRE_COMPACT, "preCompact"),
        (events.POST_COMPACT, "postToolUse"),
        (events.SESSION_END, "sessionEnd"),
    )

    def read_event(self, name: str, payload: Fields) -> Event:
        """Return the event. A stop that was aborted or failed is no claim to be done."""
        event = super().read_event(name, payload)
        event.claims_done = payload.text("status") in ("", "completed")
        if name == events.SESSION_START:
            event.cause = "startup"  # It fires only for a new conversation.
        if name == events.SUBAGENT_STOP and (subagent_type := payload.text("subagent_type")):
            event.subagent_id = payload.text("subagent_id")
            event.subagent = Subagent(
                subagent_type, model=payload.text("subagent_model"), commission=payload.text("task")
            )
        return event

    def folder_in(self, payload: Fields) -> str:
        """Return the agent's folder, or else the first of its workspace."""
        roots = (root for root in payload.list("workspace_roots") if isinstance(root, str))
        return payload.text("cwd") or next(roots, "")

    def reply_json(self, event: Event, reply: Reply) -> Json:
        """Return what the hook prints. Before a tool it always answers, since silence may block the call."""
        if event.name == events.PRE_TOOL and reply.objection:
            return {"permission": "deny", "user_message": reply.objection, "agent_message": reply.objection}
        if event.name == events.PRE_TOOL:
            return {"permission": "allow"}
        answer = {"additional_context": reply.brief, "followup_message": reply.objection}
        return {field: text for field, text in answer.items() if text}

    def matcher_for(self, event_name: str, *, guards_edits: bool) -> str:
        """Return the hook's matcher. After a compaction, the brief follows the next shell command."""
        if event_name == events.POST_COMPACT:
            return self.pattern_for(self.shell_tools)
        return super().matcher_for(event_name, guards_edits=guards_edits)

    def settings_entry(self, command: str, matcher: str, timeout_seconds: int) -> Json:
        """Return the item for the settings, which is one hook and not a group of them."""
        entry: Json = {"command": command}
        if matcher:
            entry["matcher"] = matcher
        entry["timeout"] = timeout_seconds
        return entry

    def required_settings(self) -> Json:
        return {"version": 1}

    def flags_for(self, rights: Rights) -> list[str]:
        """Return the flags that a grant adds. A role that may not edit gets a rule in its own checkout."""
        if not rights.edits:
            _deny_writing_in(rights.root)  # No flag takes its edit tools away and leaves it the shell.
        return ["--force", "--trust"] if rights.is_granted else []

    def read_run_log(self, path: str) -> Activity:
        """Return the tokens and the last words that the log's `result` row gives."""
        result = last_row_in(path, "result")
        activity = Activity(last_words=result.text("result"))
        if result["usage"].data:
            activity.add_tokens("", token_counts(result["usage"], *_TOKENS_IN_RUN_LOG))  # It names no model.
        return activity


def _deny_writing_in(root: str) -> None:
    from sessionkit.agents.json_files import JsonFile  # noqa: PLC0415

    file = JsonFile(root, ".cursor/cli.json")
    rules = Fields(file.read())["permissions"]
    file.set("permissions", {"allow": rules.list("allow"), "deny": [*rules.list("deny"), "Write(**)"]})
    file.save()
