"""A coding agent for tests. It sends its tool's documented payloads to the hooks that `install` wrote."""

import json
import re
import shlex
import subprocess
import time
from unittest.mock import patch

from tests.team import PLAN, POLICY, once

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
_MOMENTS = ("start", "tool", "subagent", "stop", "compact", "end")
_EVENTS = {
    "claude": "SessionStart PreToolUse SubagentStop Stop PreCompact SessionEnd",
    "codex": "SessionStart PreToolUse SubagentStop Stop PreCompact SessionEnd",
    "gemini": "SessionStart BeforeTool AfterTool AfterAgent PreCompress SessionEnd",
    "cursor": "sessionStart preToolUse subagentStop stop preCompact sessionEnd",
}
_SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "cursor": "Shell"}


def with_hooks(clone, tool="claude", *flags):
    """Install a tool's hooks on main, and move to a branch."""
    clone.run("install", "--agent", tool, *flags)
    clone.git("add", "-A")
    clone.git("commit", "-qm", "Wire the agent")
    clone.push()
    return clone.branch("retry")


def found_with_hooks(team, tool="claude", *flags, policy=POLICY):
    """Return the builder's clone of a new project that has a tool's hooks, on a branch."""
    return _found_with_hooks(team, tool, flags, policy)


def planned_with_hooks(team, tool="claude", *flags, policy=POLICY, plan=PLAN):
    """Return the same, with a plan that waits for its builder."""
    return _planned_with_hooks(team, tool, flags, policy, plan)


# These two take every argument in its place, so that `once` builds each state once however it is asked for.
@once
def _found_with_hooks(team, tool, flags, policy):
    return with_hooks(team.found(policy), tool, *flags)


@once
def _planned_with_hooks(team, tool, flags, policy, plan):
    builder = _found_with_hooks(team, tool, flags, policy)
    builder.plan(plan)
    return builder


class Agent:
    """One agent of a conversation. `shell` is the clone as the commands that it runs see it.

    With `is_real`, its hooks and commands run through a shell, each in its own process. That is slower.
    """

    def __init__(self, clone, tool="claude", session="one", *, subagent=None, is_real=False):
        self.clone = clone
        self.tool = tool
        self.session = session
        self.subagent = subagent
        self.is_real = is_real
        self.transcript = clone.path.parent / f"{subagent or session}.jsonl"
        variables = {
            "claude": {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session},
            "codex": {"CODEX_THREAD_ID": subagent or session},
            "gemini": {"GEMINI_CLI": "1"},
            "cursor": {"CURSOR_AGENT": "1"},
        }
        self.shell = clone.acting_as(**variables[tool])

    def child(self, name):
        return Agent(self.clone, self.tool, self.session, subagent=name, is_real=self.is_real)

    def start(self, source="startup"):
        """Start the conversation, and return the text that the model is given."""
        fields = {"composer_mode": "agent"} if self.tool == "cursor" else {"source": source}
        return self._context(self.fire("start", **fields))

    def asks(self, command):
        """Ask to run a shell line. Return why that is refused, or None."""
        return self.uses(_SHELLS[self.tool], command=command)

    def runs(self, command):
        """Run a sessionkit command as the tool would, after its hook, and return the outcome."""
        assert self.asks(command) is None
        return self.runs_unannounced(command)

    def runs_unannounced(self, command):
        if self.is_real:
            return self.shell.shell(command)
        words = shlex.split(command)
        with patch("sys.argv", words):  # The command finds its ticket by these.
            return self.shell.attempt(*words[1:])

    def edits(self, path):
        if self.tool == "codex":
            return self.uses(
                "apply_patch", command=f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"
            )
        name = "write_file" if self.tool == "gemini" else "Write"
        return self.uses(name, file_path=str(self.clone.path / path), content="x")

    def delegates(self, kind="helper", **more):
        name, arguments = {
            "claude": ("Agent", {"subagent_type": kind, "prompt": "Look."}),
            "codex": ("spawn_agent", {"agent_type": kind, "message": "Look."}),
            "gemini": ("invoke_agent", {"agent_name": kind, "prompt": "Look."}),
            "cursor": ("Task", {"subagent_type": kind, "prompt": "Look."}),
        }[self.tool]
        return self.uses(name, **arguments, **more)

    def uses(self, name, **arguments):
        """Ask to use a tool. Return why that is refused, or None."""
        answer = self.fire("tool", tool_name=name, tool_input=arguments)
        if not set(answer) - {"systemMessage"} or answer == {"permission": "allow"}:
            assert bool(answer.get("permission")) == (self.tool == "cursor" and bool(answer))
            return None
        decision, reason = {
            "gemini": ("decision", "reason"),
            "cursor": ("permission", "agent_message"),
        }.get(self.tool, ("permissionDecision", "permissionDecisionReason"))
        answer = answer.get("hookSpecificOutput", answer)
        assert answer[decision] == "deny"
        return answer[reason]

    def stops(self, **more):
        """Try to stop. Return why the agent is sent back, or None."""
        fields = (
            {"status": "completed", "loop_count": 0} if self.tool == "cursor" else {"stop_hook_active": False}
        )
        return self._block(self.fire("stop", **fields | more))

    def returns(self, prompt="Look.", kind="helper"):
        """Try to stop as a subagent. Return why it is sent back, or None."""
        fields = {
            "gemini": {"tool_name": "invoke_agent", "tool_input": {"agent_name": kind, "prompt": prompt}},
            "cursor": {"subagent_type": kind, "task": prompt, "status": "completed", "loop_count": 0},
        }.get(self.tool, {"agent_type": kind, "agent_transcript_path": str(self.transcript)})
        return self._block(self.fire("subagent", **fields))

    def compacts(self):
        """Compact the conversation, and return the text that the model is given afterwards."""
        assert self.fire("compact", trigger="auto") == {}
        return self.goes_on()

    def goes_on(self):
        if self.tool == "gemini":
            return self._context(self.fire("BeforeAgent", prompt="Go on."))
        if self.tool == "cursor":
            return self._context(self.fire("postToolUse", tool_name="Shell", tool_input={"command": "ls"}))
        return self.start("compact")

    def ends(self):
        assert self.fire("end", reason="other") == {}

    def has_said(self, *rows):
        """Add rows to the agent's transcript."""
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def fire(self, moment, **fields):
        """Send an event to its hook, check that the hook did not break, and return its answer."""
        event = self.event(moment)
        command = self.hook(event, fields.get("tool_name"))
        outcome = self.send(command, json.dumps(self.payload(event, **fields))) if command else None
        assert outcome is None or (outcome.status, outcome.err) == (0, ""), outcome.text
        answer = outcome.json if outcome and outcome.out else {}
        self.notice = answer.get("systemMessage", "")
        assert "hook did nothing" not in self.notice, self.notice
        return answer

    def event(self, moment):
        return dict(zip(_MOMENTS, _EVENTS[self.tool].split(), strict=True)).get(moment, moment)

    def hook(self, event, tool_name=None):
        """Return the command line that the tool would run for the event, or None if its matcher says no."""
        (entry,) = json.loads((self.clone.path / SETTINGS[self.tool]).read_text())["hooks"][event]
        matcher = entry.get("matcher")
        if matcher and tool_name and not re.fullmatch(matcher, tool_name):
            return None
        return entry["command"] if self.tool == "cursor" else entry["hooks"][0]["command"]

    def send(self, command, stdin):
        if self.is_real:
            return self.clone.shell(command, stdin)
        return self.clone.attempt(*shlex.split(re.split(r"\|\||;", command)[0])[1:], stdin=stdin)

    def payload(self, event, **fields):
        root = str(self.clone.path)
        common = {
            "session_id": self.session,
            "transcript_path": str(self.clone.path.parent / f"{self.session}.jsonl"),
        }
        own = {
            "claude": {"cwd": root, "permission_mode": "default"},
            "codex": {"cwd": root, "permission_mode": "default", "model": "gpt-5.5", "turn_id": "t1"},
            "gemini": {"cwd": root, "timestamp": "2026-01-02T10:00:00Z"},
            "cursor": {
                "conversation_id": self.session,
                "cursor_version": "3.13.10",
                "workspace_roots": [root],
            },
        }[self.tool]
        has_id = self.subagent and self.tool in ("claude", "codex")
        who = {"agent_id": self.subagent, "agent_type": "helper"} if has_id else {}
        return {"hook_event_name": event, **common, **own, **who, **fields}

    def _context(self, answer):
        if self.tool == "cursor":
            return answer.get("additional_context")
        return answer.get("hookSpecificOutput", {}).get("additionalContext")

    def _block(self, answer):
        if self.tool == "cursor":
            return answer.get("followup_message")
        assert answer.get("decision") in (None, "deny" if self.tool == "gemini" else "block")
        return answer["reason"] if "decision" in answer else None


def lines(clone, event):
    """Return the current stream's ledger lines of one type, waiting ones included."""
    # Imported here, because tests/interfaces uses this module and may load nothing private.
    from sessionkit.git.repository import Repository
    from sessionkit.work.workspace import Workspace

    return Workspace(Repository(str(clone.path)), None).stream.lines_of(event)


def wait_until_ended(process_ids):
    """Fail unless all of these processes end soon."""
    deadline = time.monotonic() + 20
    while any(map(_is_running, process_ids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _is_running(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process_id], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")
