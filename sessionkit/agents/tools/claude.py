"""Claude Code."""

from __future__ import annotations

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Subagent
from sessionkit.agents.tools.base import Account, Counts, Rights, Tool, counts_in, last_row, rows, text_of

_FORK = "fork"
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_USAGE = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Claude(Tool):
    name = "claude"
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    instructions_file = "CLAUDE.md"
    definitions_folder = ".claude/agents"
    skills_folder = ".claude/skills"
    headless = ("claude", "--print", "--verbose", "--output-format", "stream-json")
    project_variable = "CLAUDE_PROJECT_DIR"
    id_variable = "CLAUDE_CODE_SESSION_ID"
    marker_variable = "CLAUDECODE"
    conversation_variables = (
        "CLAUDE_PID",
        "CLAUDE_ENV_FILE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_CHILD_",
        "CLAUDE_CODE_MESSAGING_",
    )
    has_one_conversation = True

    shell_tools = ("Bash", "PowerShell", "Monitor")
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    subagent_tools = ("Agent", "Task")

    def read(self, name: str, payload: Fields) -> Event:
        event = super().read(name, payload)
        if event.subagent_id and payload.text("agent_type") == _FORK:
            event.cause = _FORK
        tasks = map(Fields, payload.list("background_tasks"))
        # A background shell may be a server that never ends, so only subagents count as a wait.
        waits = any((task.text("type"), task.text("status")) == ("subagent", "running") for task in tasks)
        event.claims_done = not (waits and name == events.STOP) and payload.text("permission_mode") != "plan"
        return event

    def requested(self, arguments: Fields) -> Subagent:
        subagent = super().requested(arguments)
        if subagent.type == _FORK:
            subagent.is_fork, subagent.model = True, ""  # It runs on its parent's model, whatever it names.
        return subagent

    def parent_of(self, event: Event) -> str | None:
        if event.subagent_id:
            return None if event.cause == _FORK else ""
        for row in rows(event.transcript):
            if row.text("type") == "assistant":
                first = row["forkedFrom"].text("sessionId") or row.text("requestSessionId", "sessionId")
                return first if first not in ("", event.session_id) else None
        return None

    def account(self, event: Event) -> Account:
        commission: str | None = None
        messages: dict[str, tuple[str, Counts]] = {}
        for row in rows(event.transcript):
            message = row["message"]
            if row.text("type") == "user" and commission is None:
                commission = text_of(message).rpartition("</fork-boilerplate>\n\nYour directive: ")[2]
                messages.clear()  # A fork begins with a copy of the parent's message that started it.
            elif row.text("type") == "assistant" and message.text("model") != "<synthetic>":
                # One message takes several rows, and only the last has its whole count.
                counts = counts_in(message["usage"], *_USAGE)
                messages[message.text("id") or row.text("uuid")] = (message.text("model"), counts)
        return Account(commission or "", messages.values())

    def flags_for(self, rights: Rights) -> list[str]:
        tools = ["Bash", "Read", "Grep", "Glob", "Skill"]
        tools += ["Edit", "Write", "NotebookEdit"] * rights.edits + [
            "WebSearch",
            "WebFetch",
        ] * rights.researches
        denied = ["Bash(git push:*)", *(() if rights.edits else self.edit_tools)]
        allowed = ["--allowedTools=Bash" + ",Edit(./**)" * rights.edits] * rights.granted
        return [f"--tools={','.join(tools)}", f"--disallowedTools={','.join(denied)}", *allowed]

    def account_of_run(self, log: str) -> Account:
        result = last_row(log, "result")
        usage = result["modelUsage"]
        return Account(
            "", ((each, counts_in(usage[each], *_MODEL_USAGE)) for each in usage.data), result.text("result")
        )

    def any_of(self, tools: tuple[str, ...]) -> str:
        return "|".join(tools)
