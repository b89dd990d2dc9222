"""Which context an event or a command comes from. A new id is not fresh: a fork has its parent's history."""

from __future__ import annotations

import os
import sys
import time

from sessionkit.agents import events
from sessionkit.agents.events import Event
from sessionkit.agents.presence import Presence
from sessionkit.agents.tools import TOOLS
from sessionkit.discipline.layout import SPAWNED
from sessionkit.local.agents import Shelf, Tickets
from sessionkit.local.clone import Clone

_FRESH = ("startup", "clear")
_KEEPS_ITS_ID = ("resume", "compact")
# How long to wait for a transcript that is still being written, or for another context's identical command.
_PATIENCE = 2.0

CONTEXT_VARIABLE, MODE_VARIABLE = "SESSIONKIT_CONTEXT", "SESSIONKIT_MODE"


def note_start(clone: Clone, event: Event) -> None:
    origins, settled = Shelf(clone, "origins"), Shelf(clone, "settled")
    if event.cause == "clear" and origins.get(event.caller):  # The tool kept the id and dropped the history.
        origins.put(event.caller, f"{event.caller}+{os.urandom(3).hex()}")
        settled.put(event.caller, True)
    elif event.cause in _FRESH:
        if not TOOLS[event.tool].parent_of(event):
            settled.put(event.caller, True)
    elif event.cause not in _KEEPS_ITS_ID and not origins.get(event.caller):
        # A fork, whose transcript does not exist yet. Until it does, suspect whoever last used sessionkit.
        Shelf(clone, "forks").put(event.caller, Shelf(clone, "latest").get(event.tool) or "")
    if not is_in_doubt(clone, event):
        context(clone, event)


def note_fork_request(clone: Clone, event: Event) -> None:
    Shelf(clone, "forkers").put(event.session, event.caller)


def is_in_doubt(clone: Clone, event: Event) -> bool:
    return Shelf(clone, "forks").get(event.caller) is not None


def context(clone: Clone, event: Event) -> str:
    """The name that the caller's ledger lines carry."""
    settled = Shelf(clone, "settled")
    if not settled.get(event.caller):
        if parent := _parent(clone, event):
            Shelf(clone, "origins").put(event.caller, context_of(clone, parent))
        settled.put(event.caller, True)
        Shelf(clone, "forks").remove(event.caller)
    name = context_of(clone, event.caller)
    if event.name != events.SESSION_END:
        Presence(clone).attach(name, event.session)
    return name


def likely_context(clone: Clone, event: Event) -> str:
    """The same without waiting, and without settling a doubt."""
    suspect = Shelf(clone, "forks").get(event.caller)
    if suspect is None:
        return context(clone, event)
    return context_of(clone, suspect) if suspect else event.caller


def announce(clone: Clone, event: Event, commands: list[list[str]]) -> None:
    """Leave word of the sessionkit commands that the caller is about to run, in place of earlier ones."""
    tickets = Tickets(clone)
    context(clone, event)
    deadline = time.monotonic() + _PATIENCE
    while tickets.is_contested(event.caller, commands) and time.monotonic() < deadline:
        time.sleep(0.05)
    tickets.leave(event.caller, [event.tool, event.session, event.caller], commands, time.time())
    Shelf(clone, "latest").put(event.tool, event.caller)


def current_context(clone: Clone) -> str | None:
    """The context of the agent that runs this command, else SESSIONKIT_CONTEXT, else None. Ask only once.

    A resumed, compacted or forked context has the name of its origin. Any other subagent has its own.
    """
    named = {name: own_id for name, tool in TOOLS.items() if (own_id := os.environ.get(tool.id_variable))}
    ids = [f"{tool}:{own_id}" for tool, own_id in named.items()]
    tools = [
        name for name, tool in TOOLS.items() if os.environ.get(tool.marker_variable) and name not in named
    ]
    given = os.environ.get(CONTEXT_VARIABLE, "").strip() or None
    if not ids and not tools:
        return given
    try:
        caller = Tickets(clone).redeem([*ids, *tools], sys.argv[1:]) or (ids[0] if ids else None)
        caller = caller or Shelf(clone, "latest").get(tools[0])
        return context_of(clone, caller) if caller else given or f"{tools[0]}:unknown"
    except OSError:  # A sandbox may keep the git directory read-only.
        return ids[0] if ids and not is_spawned(given or "") else given or f"{tools[0]}:unknown"


def context_of(clone: Clone, caller: str) -> str:
    """The context behind a tool's own id, written `TOOL:ID`.

    The first new id inside `start --run` is that session's agent, and takes the name it was opened under.
    """
    origins = Shelf(clone, "origins")
    if known := origins.get(caller):
        return str(known)
    given = os.environ.get(CONTEXT_VARIABLE, "")
    spawned = Shelf(clone, "spawned")
    is_its_agent = is_spawned(given) and (spawned.claim(given, caller) or spawned.get(given) == caller)
    origins.put(caller, given if is_its_agent else caller)
    return given if is_its_agent else caller


def spawned_context() -> str:
    """A name for a process that starts with no history."""
    return SPAWNED + os.urandom(6).hex()


def is_main_agent(clone: Clone, context: str | None) -> bool:
    """Whether it is the one that the user talks to, as far as hooks have told."""
    return context is not None and not is_spawned(context) and Presence(clone).is_conversation(context)


def is_spawned(context: str) -> bool:
    return context.startswith(SPAWNED)


def _parent(clone: Clone, event: Event) -> str | None:
    suspect = Shelf(clone, "forks").get(event.caller)
    deadline = time.monotonic() + (0 if suspect is None else _PATIENCE)
    while (parent := TOOLS[event.tool].parent_of(event)) is None and time.monotonic() < deadline:
        time.sleep(0.1)
    if parent is not None:
        return f"{event.tool}:{parent}" if parent else None
    if event.subagent_id:
        forker = Shelf(clone, "forkers").get(event.session)
        return forker or (event.session if event.cause == "fork" else None)
    return suspect or None
