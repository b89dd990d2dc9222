"""`sessionkit hook EVENT --agent TOOL`. Whatever goes wrong, the agent goes on and the user hears once."""

from __future__ import annotations

import json
import os
import sys
import time
import zlib

from sessionkit.agents import events, identity
from sessionkit.agents.events import Event, Fields, Reply
from sessionkit.agents.presence import Presence
from sessionkit.agents.tool_calls import before_tool
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import Tool
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.local.agents import Shelf, Tickets, forget_old
from sessionkit.local.clone import Clone, locate
from sessionkit.local.files import write_whole
from sessionkit.local.sessions import has_session


def main(argv: list[str]) -> int:
    """Always 0: these tools take some other statuses for an objection."""
    words = [part for word in argv for part in word.split("=", 1)]
    name = next(iter(words), "")
    wanted = next(iter(words[words.index("--agent") + 1 :]), "") if "--agent" in words else "claude"
    tool = TOOLS.get(wanted, TOOLS["claude"])
    event = Event(tool.name, name)
    try:
        payload = _payload()
        if "cursor_version" in payload.data and tool.name != "cursor":  # Cursor runs Claude Code's hooks too.
            tool = TOOLS["cursor"]
            if _is_wired(tool, tool.folder(payload)):
                return _answer(tool, event, Reply())
        event = tool.read(name, payload)
        if wanted not in TOOLS or name not in dict(tool.hooks):
            raise SessionkitError(f"This version knows no event {name!r} of {wanted!r}. Upgrade it.")
        reply = _reply(event, guards_edits=events.GUARD_EDITS in words)
    except Exception as error:
        reply = _broken(event, error)
    return _answer(tool, event, reply)


def _answer(tool: Tool, event: Event, reply: Reply) -> int:
    if answer := tool.write(event, reply):
        print(json.dumps(answer))
    if reply.notice and "systemMessage" not in answer:
        print(reply.notice, file=sys.stderr)
    return 0


def session_start(event: Event, clone: Clone) -> Reply:
    identity.note_start(clone, event)
    Presence(clone).arrive(event)
    forget_old(clone)
    from sessionkit.agents import sessions

    return sessions.begin(event, clone)


def stop(event: Event, clone: Clone) -> Reply:
    Tickets(clone).withdraw(event.caller)
    claimed = Shelf(clone, "claimed")
    has_claimed = bool(claimed.get(event.caller))
    is_building = has_claimed or has_session(clone, "execution", "resolution")
    if not event.claims_done or not (is_building or (event.name == events.STOP and not has_session(clone))):
        return Reply()
    if not is_building and not _has_moved(event, clone):
        return Reply()
    from sessionkit.agents import stops

    if not is_building:
        return stops.judge_sessionless(event, clone)
    reply = stops.judge_stop(event, clone, has_claimed=has_claimed)
    if not reply.objection:
        claimed.remove(event.caller)
    return reply


def subagent_stop(event: Event, clone: Clone) -> Reply:
    if event.subagent is None:
        return Reply()
    # Where the tool gives a subagent no id, a session cannot be told to be that subagent's.
    reply = stop(event, clone) if event.subagent_id else Reply()
    if not reply.objection:  # Else it works on, and stops again later.
        from sessionkit.agents import receipts

        receipts.settle(event, clone, event.subagent)
    return reply


def pre_compact(event: Event, clone: Clone) -> Reply:
    if (pause := TOOLS[event.tool].compaction_pause) and event.cause != "manual":
        heard = Shelf(clone, "compacting")
        if time.time() - (heard.get(event.caller) or 0) < pause:
            return Reply()
        heard.put(event.caller, time.time())
    if events.POST_COMPACT in dict(TOOLS[event.tool].hooks):
        Shelf(clone, "compacted").put(event.caller, True)
    if has_session(clone):
        from sessionkit.agents import sessions

        sessions.bank(event, clone)
    return Reply()


def post_compact(event: Event, clone: Clone) -> Reply:
    if not Shelf(clone, "compacted").remove(event.caller):
        return Reply()
    from sessionkit.agents import sessions

    return Reply(brief=sessions.brief(event, clone))


def session_end(event: Event, clone: Clone) -> Reply:
    # First, because the tool may end this process before the line is written. The next start then writes it.
    Presence(clone).leave(event)
    Tickets(clone).withdraw(event.caller)
    if has_session(clone):
        from sessionkit.agents import sessions

        sessions.cushion_the_absent(clone)
    return Reply()


HANDLERS = {
    events.SESSION_START: session_start,
    events.STOP: stop,
    events.SUBAGENT_STOP: subagent_stop,
    events.PRE_COMPACT: pre_compact,
    events.POST_COMPACT: post_compact,
    events.SESSION_END: session_end,
}


def _payload() -> Fields:
    raw = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        data = json.loads(raw.decode(json.detect_encoding(raw), "replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise SessionkitError("Its input was not a JSON object.")
    return Fields(data)


def _has_moved(event: Event, clone: Clone) -> bool:
    """Whether the work tree has changed since the conversation last stopped. Most turns change nothing."""
    from sessionkit.git.repository import Repository
    from sessionkit.git.work_tree import state_of

    states, state = Shelf(clone, "states"), state_of(Repository(clone.root))
    before = states.get(event.session)
    states.put(event.session, state)
    return bool(before != state)


def _reply(event: Event, *, guards_edits: bool) -> Reply:
    clone = _clone_of(event)
    if event.name == events.PRE_TOOL:
        return before_tool(event, clone, guards_edits=guards_edits)
    if clone is None:
        return Reply()

    return HANDLERS[event.name](event, clone)


def _clone_of(event: Event) -> Clone | None:
    """The work tree that the agent is in, or else its project's. None where neither has a policy."""
    folders = (event.cwd or ".", os.environ.get(TOOLS[event.tool].project_variable))
    return next(
        (clone for folder in folders if folder and (clone := locate(folder)) and clone.has_policy), None
    )


def _is_wired(tool: Tool, folder: str) -> bool:
    clone = locate(folder or ".")
    if clone is None or not os.path.isfile(path := os.path.join(clone.root, tool.settings_file)):
        return False
    with open(path, "rb") as file:
        return f"--agent {tool.name}".encode() in file.read().replace(b"\0", b"")


def _broken(event: Event, error: Exception) -> Reply:
    from sessionkit.discipline.secrets import redact

    said = redact(_explained(error))
    try:
        clone = _clone_of(event)
        key = f"{event.session}:{zlib.crc32(ascii(said).encode())}"
        if clone is None or not Shelf(clone, "told").claim(key):
            return Reply()
        if not isinstance(error, SessionkitError | Refused | OSError):
            said += f"\nThat is a bug. Please report it, with {_logged(clone, error)}"
    except (OSError, ValueError):
        pass  # With nowhere to remember it, saying it again is better than never.
    return Reply(notice=f"sessionkit's {event.name} hook did nothing. {said}")


def _explained(error: Exception) -> str:
    if isinstance(error, Refused):
        first = error.problems[0]
        where = "".join(f"{part}:" for part in (first.path, first.line) if part)
        return f"{where} {first.message} {first.advice}\n  {first.fix}".strip()
    if isinstance(error, SessionkitError):
        return error.message + (f"\n  {error.fix}" if error.fix else "")
    return f"{type(error).__name__}: {error}"


def _logged(clone: Clone, error: Exception) -> str:
    from traceback import format_exception

    path = clone.state("agents", "bug.log")
    write_whole(path, "".join(format_exception(error)).encode(errors="replace"))
    return path
