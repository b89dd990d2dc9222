"""Adapts sessionkit to Claude Code."""

from __future__ import annotations

from sessionkit.agents import events
from sessionkit.agents.events import Event, Fields, Subagent
from sessionkit.agents.tools.base import Rights, Tool
from sessionkit.agents.tools.transcripts import Activity, last_row_in, rows_in, text_of, token_counts

_FORK = "fork"  # The type of a subagent that has its parent's history.
_BEFORE_A_FORKS_PROMPT = "</fork-boilerplate>\n\nYour directive: "
_NO_MODEL = "<synthetic>"  # On a message that Claude Code made up itself.
_TOKENS_IN_TRANSCRIPT = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_TOKENS_IN_RUN_LOG = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Claude(Tool):
    name = "claude"
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    instructions_file = "CLAUDE.md"
    definitions_folder = ".claude/agents"
    skills_folder = ".claude/skills"
    headless_command = ("claude", "--print", "--verbose", "--output-format", "stream-json")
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

    def read_event(self, name: str, payload: Fields) -> Event:
        """Return the event. A stop in plan mode, or to wait for a subagent, is no claim to be done."""
        event = super().read_event(name, payload)
        if event.subagent_id and payload.text("agent_type") == _FORK:
            event.cause = _FORK
        is_waiting = name == events.STOP and _has_a_running_subagent(payload)
        event.claims_done = not is_waiting and payload.text("permission_mode") != "plan"
        return event

    def subagent_in(self, arguments: Fields) -> Subagent:
        """Return the subagent that is asked for. A fork runs on its parent's model, whatever it names."""
        subagent = super().subagent_in(arguments)
        if subagent.type == _FORK:
            subagent.is_fork, subagent.model = True, ""
        return subagent

    def parent_of(self, event: Event) -> str | None:
        """Return the id of the conversation that the transcript's first answer was copied from.

        It is empty for a subagent that is not a fork, and None wherever else the transcript names no other.
        """
        if event.subagent_id:
            return None if event.cause == _FORK else ""
        for row in rows_in(event.transcript):
            if row.text("type") == "assistant":
                origin = row["forkedFrom"].text("sessionId") or row.text("requestSessionId", "sessionId")
                return None if origin in ("", event.conversation_id) else origin
        return None

    def read_transcript(self, event: Event) -> Activity:
        """Return the subagent's first prompt, and the tokens of its answers since."""
        commission: str | None = None
        answers: dict[str, Fields] = {}
        for row in rows_in(event.transcript):
            message = row["message"]
            if row.text("type") == "user" and commission is None:
                commission = text_of(message).rpartition(_BEFORE_A_FORKS_PROMPT)[2]
                answers.clear()  # A fork begins with a copy of the parent's message that started it.
            elif row.text("type") == "assistant" and message.text("model") != _NO_MODEL:
                # One message takes several rows, and only the last has its whole count.
                answers[message.text("id") or row.text("uuid")] = message
        activity = Activity(commission=commission or "")
        for answer in answers.values():
            activity.add_tokens(answer.text("model"), token_counts(answer["usage"], *_TOKENS_IN_TRANSCRIPT))
        return activity

    def pattern_for(self, tool_names: tuple[str, ...]) -> str:
        """Return the names joined by `|`, which Claude Code matches whole."""
        return "|".join(tool_names)

    def flags_for(self, rights: Rights) -> list[str]:
        """Return flags that offer the role only the tools that it needs, and never let it push."""
        offered, denied, allowed = ["Bash", "Read", "Grep", "Glob", "Skill"], ["Bash(git push:*)"], ["Bash"]
        if rights.edits:
            offered += ["Edit", "Write", "NotebookEdit"]
            allowed.append("Edit(./**)")
        else:
            denied += self.edit_tools
        if rights.researches:
            offered += ["WebSearch", "WebFetch"]
        flags = [f"--tools={','.join(offered)}", f"--disallowedTools={','.join(denied)}"]
        if not rights.uses_mcp:
            flags.append("--strict-mcp-config")
        if rights.is_granted:
            flags.append(f"--allowedTools={','.join(allowed)}")
        return flags

    def read_run_log(self, path: str) -> Activity:
        """Return the tokens, the cost and the last words in the log's `result` row, and any usage limit."""
        result = last_row_in(path, "result")
        activity, usage_by_model = Activity(last_words=result.text("result")), result["modelUsage"]
        for model in usage_by_model.data:
            activity.add_tokens(model, token_counts(usage_by_model[model], *_TOKENS_IN_RUN_LOG))
        if isinstance(dollars := result.data.get("total_cost_usd"), int | float):
            activity.dollars = dollars
        limit = last_row_in(path, "rate_limit_event")["rate_limit_info"]
        if limit.text("status") == "rejected" and limit.data.get("isUsingOverage") is not True:
            activity.limited_until = limit.count("resetsAt") or float("inf")
        return activity


def _has_a_running_subagent(payload: Fields) -> bool:
    # A background shell may be a server that never ends, so only subagents are waited for.
    tasks = [Fields(task) for task in payload.list("background_tasks")]
    return any(task.text("type") == "subagent" and task.text("status") == "running" for task in tasks)
