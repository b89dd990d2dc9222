"""Adapts sessionkit to Codex."""

from __future__ import annotations

import json
import os
import re

from sessionkit.agents.events import Event, Fields, Subagent
from sessionkit.agents.tools.base import Rights, Tool
from sessionkit.agents.tools.transcripts import Activity, TokenCounts, last_row_in, rows_in, text_of
from sessionkit.discipline.layout import HOME

_FILE_IN_PATCH = r"(?m)^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*?)\s*$"


class Codex(Tool):
    name = "codex"
    title = "Codex"
    settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"
    skill_call = "$sessionkit"
    headless_command = ("codex", "exec", "--json")
    id_variable = "CODEX_THREAD_ID"
    conversation_variables = ("CODEX_SESSION_ID",)
    after_install = "Codex runs a project's hooks only once you have trusted them: type /hooks in Codex."

    shell_tools = ("Bash",)
    edit_tools = ("apply_patch",)
    subagent_tools = ("spawn_agent",)

    def paths_in(self, arguments: Fields) -> list[str]:
        """Return the files that a `*** Begin Patch` block would change."""
        return re.findall(_FILE_IN_PATCH, arguments.text("command"))

    def subagent_in(self, arguments: Fields) -> Subagent:
        """Return the subagent that is asked for. It is a fork if it gets any of its parent's turns."""
        # The form of the tool that has `task_name` forks unless it is told not to.
        default_turns = "all" if arguments.text("task_name") else "none"
        inherited_turns = arguments.text("fork_turns") or default_turns
        return Subagent(
            arguments.text("agent_type") or "default",
            model=arguments.text("model"),
            commission=arguments.text("message"),
            is_fork=arguments.data.get("fork_context") is True or inherited_turns.casefold() != "none",
        )

    def parent_of(self, event: Event) -> str | None:
        """Return the parent that the transcript's header names. None if it is not yet the caller's own."""
        header = next(rows_in(event.transcript), Fields(None))["payload"]
        if header.text("id") != (event.subagent_id or event.conversation_id):
            return None
        return header.text("forked_from_id")

    def read_transcript(self, event: Event) -> Activity:
        """Return the subagent's first prompt and its last running total. Of a fork, nothing is known."""
        activity = Activity()
        if self.parent_of(event):  # A fork's transcript repeats its parent's prompts and counts as its own.
            return activity
        running_total = None
        for row in rows_in(event.transcript):
            payload = row["payload"]
            activity.commission = activity.commission or _prompt_in(payload)
            if payload.text("type") == "token_count" and payload["info"]["total_token_usage"].data:
                running_total = payload["info"]["total_token_usage"]
        if running_total is not None:
            activity.add_tokens(event.model, _token_counts(running_total))
        return activity

    def why_hooks_are_skipped(self, root: str) -> str:
        """Return how to trust the project's hooks, or nothing if the user has trusted them all.

        Codex also keeps a hash of each hook, which is not checked here.
        """
        trusted = _trusted_events(os.path.join(root, *self.settings_file.split("/")))
        are_all_trusted = all(name.lower() in trusted for name in self.hooks.values())
        return "" if are_all_trusted else self.after_install

    def flags_for(self, rights: Rights) -> list[str]:
        """Return the flags for the sandbox, and those that turn off the user's MCP servers."""
        servers = [] if rights.uses_mcp else list(_users_settings()["mcp_servers"].data)
        turned_off = [f"--config=mcp_servers.{name}.enabled=false" for name in servers if "." not in name]
        return self._sandbox_flags(rights) + turned_off

    def _sandbox_flags(self, rights: Rights) -> list[str]:
        """Return flags that open the sandbox as far as the role needs, or none if that is not granted.

        The sandbox keeps .git read-only, and every role commits a record.
        """
        if not rights.is_granted:
            return []
        if rights.edits:
            return ["--sandbox", "workspace-write", *(f"--add-dir={folder}" for folder in rights.git_dirs)]
        access = {":root": "read", ":tmpdir": "write", ":slash_tmp": "write", rights.root: "read"}
        for folder in (os.path.join(rights.root, HOME), *rights.git_dirs):
            access[folder] = "write"
        entries = [f'{json.dumps(path, ensure_ascii=False)} = "{right}"' for path, right in access.items()]
        profile = "permissions.sessionkit.filesystem={" + ", ".join(entries) + "}"
        return ["-c", profile, "-c", 'default_permissions="sessionkit"']

    def read_run_log(self, path: str) -> Activity:
        """Return the tokens of every turn, and the last message or else the error that ended the run."""
        activity = Activity()
        for row in rows_in(path):
            if row.text("type") == "turn.completed":
                activity.add_tokens("", _token_counts(row["usage"]))  # The log names no model.
            if row["item"].text("type") == "agent_message":
                activity.last_words = row["item"].text("text")
        if error := last_row_in(path, "turn.failed")["error"].text("message"):
            activity.last_words = error
        return activity


def _prompt_in(payload: Fields) -> str:
    """Return the user's message in a row of a transcript, in either of its two forms, or else nothing."""
    if payload.text("type") == "user_message":
        return payload.text("message")
    if payload.text("type") == "item_completed" and payload["item"].text("type") == "UserMessage":
        return text_of(payload["item"])
    return ""


def _token_counts(usage: Fields) -> TokenCounts:
    """Return the counts, with cached tokens taken out of the input. Codex counts them there too."""
    all_input, cached_input = usage.count("input_tokens"), usage.count("cached_input_tokens")
    return {
        "input": None if all_input is None else max(all_input - (cached_input or 0), 0),
        "output": usage.count("output_tokens"),
        "cache_read": cached_input,
        "cache_write": usage.count("cache_write_input_tokens"),
    }


def _trusted_events(hooks_file: str) -> set[str]:
    """Return the events for which the user has trusted a hook in this file, spelled like `pretooluse`."""
    states, trusted = _users_settings()["hooks"]["state"], set()
    for key in states.data:
        # A key is "FILE:EVENT:GROUP:INDEX", with an event like `pre_tool_use`.
        if not key.startswith(f"{hooks_file}:") or key.count(":") < 3:
            continue
        _file, event, _group, _index = key.rsplit(":", 3)
        if states[key].text("trusted_hash") and states[key].data.get("enabled") is not False:
            trusted.add(event.replace("_", ""))
    return trusted


def _users_settings() -> Fields:
    import tomllib  # noqa: PLC0415

    home = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    try:
        with open(os.path.join(home, "config.toml"), "rb") as file:
            return Fields(tomllib.load(file))
    except (OSError, ValueError):
        return Fields(None)
