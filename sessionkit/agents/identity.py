"""Which context an event or a command comes from. A new id is not fresh: a fork has its parent's history."""

from __future__ import annotations

import os
import sys
import time

from sessionkit.agents import events
from sessionkit.agents.events import Event
from sessionkit.agents.presence import Presence
from sessionkit.agents.tools import TOOLS
from sessionkit.local.agents import Shelf, Tickets

_FRESH = ("startup", "clear")
_KEEPS_ITS_ID = ("resume", "compact")
# How long to wait for a transcript that is still being written, or for another context's identical command.
_PATIENCE = 2.0
TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.git.repository import Repository

CONTEXT_VARIABLE = "SESSIONKIT_CONTEXT"
ID_VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "cursor": "CURSOR_CONVERSATION_ID",
}
# These say that a tool runs the shell, and not which of its contexts does.
MARKER_VARIABLES = {"claude": "CLAUDECODE", "gemini": "GEMINI_CLI", "cursor": "CURSOR_AGENT"}
_SPAWNED = "run:"
# A ticket is good for one command, which may ask more than once.
_redeemed: dict[tuple[str, ...], str | None] = {}
_acting: list[str] = []


def note_start(state_dir: str, event: Event) -> None:
    origins, settled = Shelf(state_dir, "origins"), Shelf(state_dir, "settled")
    if event.cause == "clear" and origins.get(event.caller):  # The tool kept the id and dropped the history.
        origins.put(event.caller, f"{event.caller}+{os.urandom(3).hex()}")
        settled.put(event.caller, True)
    elif event.cause in _FRESH:
        if not TOOLS[event.tool].parent_of(event):
            settled.put(event.caller, True)
    elif event.cause not in _KEEPS_ITS_ID and not origins.get(event.caller):
        # A fork, whose transcript does not exist yet. Until it does, suspect whoever last used sessionkit.
        Shelf(state_dir, "forks").put(event.caller, Shelf(state_dir, "latest").get(event.tool) or "")
    if not is_in_doubt(state_dir, event):
        context(state_dir, event)


def note_fork_request(state_dir: str, event: Event) -> None:
    Shelf(state_dir, "forkers").put(event.session, event.caller)


def is_in_doubt(state_dir: str, event: Event) -> bool:
    return Shelf(state_dir, "forks").get(event.caller) is not None


def context(state_dir: str, event: Event) -> str:
    """The name that the caller's ledger lines carry."""
    settled = Shelf(state_dir, "settled")
    if not settled.get(event.caller):
        if parent := _parent(state_dir, event):
            Shelf(state_dir, "origins").put(event.caller, context_of(state_dir, parent))
        settled.put(event.caller, True)
        Shelf(state_dir, "forks").remove(event.caller)
    name = context_of(state_dir, event.caller)
    if event.name != events.SESSION_END:
        Presence(state_dir).attach(name, event.session)
    return name


def likely_context(state_dir: str, event: Event) -> str:
    """The same without waiting, and without settling a doubt."""
    suspect = Shelf(state_dir, "forks").get(event.caller)
    if suspect is None:
        return context(state_dir, event)
    return context_of(state_dir, suspect) if suspect else event.caller


def announce(state_dir: str, event: Event, commands: list[list[str]]) -> None:
    """Leave word of the sessionkit commands that the caller is about to run, in place of earlier ones."""
    tickets = Tickets(state_dir)
    context(state_dir, event)
    deadline = time.monotonic() + _PATIENCE
    while tickets.is_contested(event.caller, commands) and time.monotonic() < deadline:
        time.sleep(0.05)
    tickets.leave(event.caller, [event.tool, event.session, event.caller], commands, time.time())
    Shelf(state_dir, "latest").put(event.tool, event.caller)


class acting_as:
    """Inside this block the context is the given one: a hook speaks for whoever caused its event."""

    def __init__(self, context: str) -> None:
        self._context = context

    def __enter__(self) -> None:
        _acting.append(self._context)

    def __exit__(self, *_: object) -> None:
        _acting.pop()


def current_context(repo: Repository) -> str | None:
    """The agent's context, else SESSIONKIT_CONTEXT, else None.

    A resumed, compacted or forked context has the name of its origin. Any other subagent has its own.
    """
    if _acting:
        return _acting[-1]
    named = {tool: os.environ[name] for tool, name in ID_VARIABLES.items() if os.environ.get(name)}
    ids = [f"{tool}:{own_id}" for tool, own_id in named.items()]
    tools = [tool for tool, name in MARKER_VARIABLES.items() if os.environ.get(name) and tool not in named]
    given = os.environ.get(CONTEXT_VARIABLE, "").strip() or None
    if not ids and not tools:
        return given
    try:
        caller = _ticket_holder(repo.state_dir, [*ids, *tools]) or (ids[0] if ids else None)
        caller = caller or Shelf(repo.state_dir, "latest").get(tools[0])
        return context_of(repo.state_dir, caller) if caller else given or f"{tools[0]}:unknown"
    except OSError:  # A sandbox may keep the git directory read-only.
        return ids[0] if ids else given or f"{tools[0]}:unknown"


def context_of(state_dir: str, caller: str) -> str:
    """The context behind a tool's own id, written `TOOL:ID`.

    The first new id inside `start --run` is that session's agent, and takes the name it was opened under.
    """
    origins = Shelf(state_dir, "origins")
    if known := origins.get(caller):
        return str(known)
    given = os.environ.get(CONTEXT_VARIABLE, "")
    spawned = Shelf(state_dir, "spawned")
    is_its_agent = is_spawned(given) and (spawned.claim(given, caller) or spawned.get(given) == caller)
    origins.put(caller, given if is_its_agent else caller)
    return given if is_its_agent else caller


def spawned_context() -> str:
    """A name for a process that starts with no history."""
    return _SPAWNED + os.urandom(6).hex()


def is_spawned(context: str) -> bool:
    return context.startswith(_SPAWNED)


def _parent(state_dir: str, event: Event) -> str | None:
    suspect = Shelf(state_dir, "forks").get(event.caller)
    deadline = time.monotonic() + (0 if suspect is None else _PATIENCE)
    while (parent := TOOLS[event.tool].parent_of(event)) is None and time.monotonic() < deadline:
        time.sleep(0.1)
    if parent is not None:
        return f"{event.tool}:{parent}" if parent else None
    if event.subagent_id:
        forker = Shelf(state_dir, "forkers").get(event.session)
        return forker or (event.session if event.cause == "fork" else None)
    return suspect or None


def _ticket_holder(state_dir: str, shells: list[str]) -> str | None:
    key = (state_dir, *shells, *sys.argv)
    if key not in _redeemed:
        _redeemed[key] = Tickets(state_dir).redeem(shells, sys.argv[1:])
    return _redeemed[key]
