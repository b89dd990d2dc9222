"""Runs `sessionkit hook EVENT --agent TOOL`: it reads a coding agent's event on stdin, and prints the reply.

Whatever goes wrong, the agent goes on, and the user hears of it once. Most events need nothing done, so each
handler makes its cheap checks first, and only then imports the module that does the work.
"""

from __future__ import annotations

import json
import os
import sys
import time
import zlib

from sessionkit.agents import events, identity, memory
from sessionkit.agents.events import Event, Fields, Reply
from sessionkit.agents.presence import Presence
from sessionkit.agents.tool_calls import before_tool
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import Tool
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.local.agents import KeyedFiles, Tickets, forget_old
from sessionkit.local.clone import Clone, locate
from sessionkit.local.files import write_whole
from sessionkit.local.sessions import has_session

_DEFAULT_TOOL = "claude"


def main(argv: list[str]) -> int:
    """Answer one event, and return 0 in every case: the tools take some other statuses for an objection."""
    event_name, tool_name, guards_edits = _parse_arguments(argv)
    tool = TOOLS.get(tool_name, TOOLS[_DEFAULT_TOOL])
    event = Event(tool.name, event_name)
    try:
        payload = _read_payload()
        is_borrowed_by_cursor = "cursor_version" in payload.data and tool.name != "cursor"
        if is_borrowed_by_cursor:  # Cursor runs Claude Code's hooks too.
            tool = TOOLS["cursor"]
        if is_borrowed_by_cursor and _has_hooks_of_its_own(tool, payload):
            reply = Reply()
        else:
            event = tool.read_event(event_name, payload)
            if tool_name not in TOOLS or event_name not in tool.hooks:
                raise SessionkitError(
                    f"This version knows no event {event_name!r} of {tool_name!r}. Upgrade it."
                )
            reply = _handle(event, guards_edits=guards_edits)
    except Exception as error:
        reply = _reply_to_failure(event, error)
    _print_reply(tool, event, reply)
    return 0


def _parse_arguments(argv: list[str]) -> tuple[str, str, bool]:
    """Return the event's name, the tool's name, and whether edits are guarded. Nothing is refused here."""
    words = [part for argument in argv for part in argument.split("=", 1)]
    event_name = words[0] if words else ""
    tool_name = _DEFAULT_TOOL
    if "--agent" in words:
        following = words[words.index("--agent") + 1 :]
        tool_name = following[0] if following else ""
    return event_name, tool_name, events.GUARD_EDITS in words


def _read_payload() -> Fields:
    raw = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        data = json.loads(raw.decode(json.detect_encoding(raw), "replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise SessionkitError("Its input was not a JSON object.")
    return Fields(data)


def _print_reply(tool: Tool, event: Event, reply: Reply) -> None:
    answer = tool.reply_json(event, reply)
    if answer:
        print(json.dumps(answer))
    if reply.notice and "systemMessage" not in answer:
        print(reply.notice, file=sys.stderr)


def _has_hooks_of_its_own(tool: Tool, payload: Fields) -> bool:
    """Return whether the tool's own settings in this project call sessionkit."""
    clone = locate(tool.folder_in(payload) or ".")
    if clone is None:
        return False
    path = os.path.join(clone.root, tool.settings_file)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        settings = file.read().replace(b"\0", b"")  # So that UTF-16 matches too.
    return f"--agent {tool.name}".encode() in settings


def _clone_of(event: Event) -> Clone | None:
    """Return the work tree that the agent is in, or else its project's. None if neither has a policy."""
    for folder in (event.cwd or ".", os.environ.get(TOOLS[event.tool].project_variable)):
        clone = locate(folder) if folder else None
        if clone and clone.has_policy:
            return clone
    return None


def _handle(event: Event, *, guards_edits: bool) -> Reply:
    clone = _clone_of(event)
    if event.name == events.PRE_TOOL:  # The call may reach into another repository, which has a policy.
        return before_tool(event, clone, guards_edits=guards_edits)
    if clone is None:
        return Reply()
    handlers = {
        events.SESSION_START: _on_start,
        events.STOP: _on_stop,
        events.SUBAGENT_STOP: _on_subagent_stop,
        events.PRE_COMPACT: _before_compaction,
        events.POST_COMPACT: _after_compaction,
        events.SESSION_END: _on_end,
    }
    return handlers[event.name](event, clone)


def _on_start(event: Event, clone: Clone) -> Reply:
    identity.note_start(clone, event)
    Presence(clone).note_start(event)
    forget_old(clone)
    from sessionkit.agents.conversations import begin_conversation

    return begin_conversation(event, clone)


def _on_stop(event: Event, clone: Clone) -> Reply:
    """Hold a builder to its contract, and tell a main agent that has no session of its unclaimed edits."""
    Tickets(clone).withdraw(event.caller)
    if not event.claims_done:
        return Reply()
    claimed = KeyedFiles(clone, memory.CLAIMED)
    has_claimed = bool(claimed.get(event.caller))
    if has_claimed or has_session(clone, "execution", "resolution"):
        from sessionkit.agents.stops import judge_stop

        reply = judge_stop(event, clone, has_claimed=has_claimed)
        if not reply.objection:
            claimed.remove(event.caller)
        return reply
    if event.name == events.STOP and not has_session(clone) and _has_work_tree_changed(event, clone):
        from sessionkit.agents.unclaimed import judge_stop_without_session

        return judge_stop_without_session(event, clone)
    return Reply()


def _has_work_tree_changed(event: Event, clone: Clone) -> bool:
    """Return whether it has changed since the conversation last stopped. Most turns change nothing."""
    from sessionkit.git.repository import Repository
    from sessionkit.git.work_tree import work_tree_digest

    states = KeyedFiles(clone, memory.STATES)
    state_before, state_now = states.get(event.conversation), work_tree_digest(Repository(clone.root))
    states.put(event.conversation, state_now)
    return bool(state_before != state_now)


def _on_subagent_stop(event: Event, clone: Clone) -> Reply:
    if event.subagent is None:
        return Reply()
    # Where the tool gives a subagent no id, a session cannot be told to be that subagent's.
    reply = _on_stop(event, clone) if event.subagent_id else Reply()
    if not reply.objection:  # Else it works on, and stops again later.
        from sessionkit.agents.receipts import record_finished_subagent

        record_finished_subagent(event, clone, event.subagent)
    return reply


def _before_compaction(event: Event, clone: Clone) -> Reply:
    tool = TOOLS[event.tool]
    if tool.seconds_between_compactions and event.cause != "manual":
        announced = KeyedFiles(clone, memory.COMPACTING)
        last_time = announced.get(event.caller) or 0
        if time.time() - last_time < tool.seconds_between_compactions:
            return Reply()
        announced.put(event.caller, time.time())
    if events.POST_COMPACT in tool.hooks:
        KeyedFiles(clone, memory.COMPACTED).put(event.caller, True)
    if has_session(clone):
        from sessionkit.agents.conversations import log_checkpoint

        log_checkpoint(event, clone)
    return Reply()


def _after_compaction(event: Event, clone: Clone) -> Reply:
    was_compacted = KeyedFiles(clone, memory.COMPACTED).remove(event.caller)
    if not was_compacted:
        return Reply()
    from sessionkit.agents.conversations import brief_for

    return Reply(brief=brief_for(event, clone))


def _on_end(event: Event, clone: Clone) -> Reply:
    # First, because the tool may kill this process before the session is ended. The next start then ends it.
    Presence(clone).note_end(event)
    Tickets(clone).withdraw(event.caller)
    if has_session(clone):
        from sessionkit.agents.sessions import end_abandoned_sessions

        end_abandoned_sessions(clone)
    return Reply()


def _reply_to_failure(event: Event, error: Exception) -> Reply:
    """Return a notice of the failure, or an empty reply if this conversation has had that notice."""
    from sessionkit.discipline.secrets import redact

    explanation = redact(_explanation_of(error))
    try:
        clone = _clone_of(event)
        key = f"{event.conversation}:{zlib.crc32(ascii(explanation).encode())}"
        if clone is None or not KeyedFiles(clone, memory.TOLD).put_if_absent(key):
            return Reply()
        if not isinstance(error, SessionkitError | Refused | OSError):
            explanation += f"\nThat is a bug. Please report it, with {_write_bug_log(clone, error)}"
    except (OSError, ValueError):
        pass  # With nowhere to remember it, saying it again is better than never.
    return Reply(notice=f"sessionkit's {event.name} hook did nothing. {explanation}")


def _explanation_of(error: Exception) -> str:
    if isinstance(error, Refused):
        problem = error.problems[0]
        place = "".join(f"{part}:" for part in (problem.path, problem.line) if part)
        return f"{place} {problem.message} {problem.advice}\n  {problem.fix}".strip()
    if isinstance(error, SessionkitError):
        return f"{error.message}\n  {error.fix}" if error.fix else error.message
    return f"{type(error).__name__}: {error}"


def _write_bug_log(clone: Clone, error: Exception) -> str:
    """Write the traceback to a file, and return its path."""
    from traceback import format_exception

    path = clone.state("agents", "bug.log")
    write_whole(path, "".join(format_exception(error)).encode(errors="replace"))
    return path
