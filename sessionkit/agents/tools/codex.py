"""Codex."""

from __future__ import annotations

from sessionkit.agents.events import Event, Fields, Subagent
from sessionkit.agents.tools.base import Account, Counts, Tool, paths_in_patch, rows


class Codex(Tool):
    name = "codex"
    title = "Codex"
    settings_file = ".codex/hooks.json"
    id_variable = "CODEX_THREAD_ID"
    conversation_variables = ("CODEX_SESSION_ID",)
    after_install = "Codex runs a project's hooks only once you have trusted them: type /hooks in Codex."

    shell_tools = ("Bash",)
    edit_tools = ("apply_patch",)
    subagent_tools = ("spawn_agent",)

    def edited(self, arguments: Fields) -> list[str]:
        return paths_in_patch(arguments.text("command"))

    def requested(self, arguments: Fields) -> Subagent:
        # The form of the tool that has `task_name` forks unless it is told not to.
        turns = arguments.text("fork_turns") or ("all" if arguments.text("task_name") else "none")
        return Subagent(
            arguments.text("agent_type") or "default",
            model=arguments.text("model"),
            commission=arguments.text("message"),
            is_fork=arguments.data.get("fork_context") is True or turns.casefold() != "none",
        )

    def parent_of(self, event: Event) -> str | None:
        header = next(rows(event.transcript), Fields(None))["payload"]
        if header.text("id") != (event.subagent_id or event.session_id):
            return None
        return header.text("forked_from_id")

    def account(self, event: Event) -> Account:
        if self.parent_of(event):  # A fork's transcript repeats its parent's prompts and counts as its own.
            return Account()
        commission, total = "", None
        for row in rows(event.transcript):
            payload = row["payload"]
            if payload.text("type") == "user_message":
                commission = commission or payload.text("message")
            elif payload.text("type") == "token_count" and payload["info"]["total_token_usage"].data:
                total = payload["info"]["total_token_usage"]
        return Account(commission, [(event.model, _counts(total))] if total else [])


def _counts(usage: Fields) -> Counts:
    whole, cached = usage.number("input_tokens"), usage.number("cached_input_tokens")
    return {
        "input": None if whole is None else max(whole - (cached or 0), 0),
        "output": usage.number("output_tokens"),
        "cache_read": cached,
        "cache_write": usage.number("cache_write_input_tokens"),
    }
