"""Codex."""

from __future__ import annotations

import contextlib
import json
import os

from sessionkit.agents.events import Event, Fields, Subagent
from sessionkit.agents.tools.base import (
    Account,
    Counts,
    Rights,
    Tool,
    last_row,
    paths_in_patch,
    rows,
    text_of,
)
from sessionkit.discipline.layout import HOME


class Codex(Tool):
    name = "codex"
    title = "Codex"
    settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"
    skill_call = "$sessionkit"
    headless = ("codex", "exec", "--json")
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
            elif (payload.text("type"), payload["item"].text("type")) == ("item_completed", "UserMessage"):
                commission = commission or text_of(payload["item"])
            elif payload.text("type") == "token_count" and payload["info"]["total_token_usage"].data:
                total = payload["info"]["total_token_usage"]
        return Account(commission, [(event.model, _counts(total))] if total else [])

    def flags_for(self, rights: Rights) -> list[str]:
        """Its sandbox keeps .git read-only, and every role commits a record. Opening that is a grant."""
        if not rights.granted:
            return []
        if rights.edits:
            return ["--sandbox", "workspace-write", *(f"--add-dir={each}" for each in rights.git_dirs)]
        access = {":root": "read", ":tmpdir": "write", ":slash_tmp": "write", rights.root: "read"}
        access |= dict.fromkeys((os.path.join(rights.root, HOME), *rights.git_dirs), "write")
        table = ", ".join(f'{json.dumps(path, ensure_ascii=False)} = "{how}"' for path, how in access.items())
        return [
            "-c",
            f"permissions.sessionkit.filesystem={{{table}}}",
            "-c",
            'default_permissions="sessionkit"',
        ]

    def account_of_run(self, log: str) -> Account:
        turns = [("", _counts(row["usage"])) for row in rows(log) if row.text("type") == "turn.completed"]
        said = [row["item"].text("text") for row in rows(log) if row["item"].text("type") == "agent_message"]
        said += filter(None, [last_row(log, "turn.failed")["error"].text("message")])
        return Account("", turns, said[-1] if said else "")

    def distrust(self, root: str) -> str:
        """It also keeps a hash of each hook, which is not checked here."""
        import tomllib  # noqa: PLC0415

        home, settings = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), Fields(None)
        with contextlib.suppress(OSError, ValueError), open(os.path.join(home, "config.toml"), "rb") as file:
            settings = Fields(tomllib.load(file))
        states = settings["hooks"]["state"]
        trusted = {
            key.rsplit(":", 3)[1].replace("_", "")
            for key in states.data
            if key.startswith(os.path.join(root, *self.settings_file.split("/")) + ":") and key.count(":") > 2
            if states[key].text("trusted_hash") and states[key].data.get("enabled") is not False
        }
        return "" if all(name.lower() in trusted for _, name in self.hooks) else self.after_install


def _counts(usage: Fields) -> Counts:
    whole, cached = usage.number("input_tokens"), usage.number("cached_input_tokens")
    return {
        "input": None if whole is None else max(whole - (cached or 0), 0),
        "output": usage.number("output_tokens"),
        "cache_read": cached,
        "cache_write": usage.number("cache_write_input_tokens"),
    }
