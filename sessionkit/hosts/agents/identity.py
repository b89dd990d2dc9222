"""Which context an event comes from. A new id is not a fresh context: a fork has its parent's history."""

from __future__ import annotations

import os
import time

from sessionkit.hosts.agents import events
from sessionkit.hosts.agents.events import Event
from sessionkit.hosts.agents.presence import Presence
from sessionkit.hosts.agents.tools import TOOLS
from sessionkit.store.contexts import Shelf, Tickets
from sessionkit.work.contexts import context_of

_FRESH = ("startup", "clear")
_KEEPS_ITS_ID = ("resume", "compact")
# How long to wait for a transcript that is still being written, or for another context's identical command.
_PATIENCE = 2.0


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
        Presence(state_dir).seat(name, event.session)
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
