"""Works out which *context* an agent's event or command comes from.

A context is one history in a model's window. Ledger lines carry its name, so that the gate can refuse one
context as both builder and validator. A tool's own id for an agent, the *caller*, is not enough for that:

    caller        is                                   its context
    claude:one    a new conversation                   claude:one
    claude:two    a fork of claude:one                 claude:one, whose history it has
    claude:sub    a subagent that is not a fork        claude:sub
    claude:one    the same id, after /clear            claude:one+3fa9c2, since the history is gone
    claude:new    the agent that `run` has started     the name that `run` opened its session under

A fork's parent is read from its transcript, which may not exist yet when the fork starts. Until it does,
the fork's origin is *in doubt*, and whoever last used sessionkit is taken for its parent.
"""

from __future__ import annotations

import os
import sys
import time

from sessionkit.agents import events, memory
from sessionkit.agents.events import Event
from sessionkit.agents.presence import Presence
from sessionkit.agents.tools import TOOLS
from sessionkit.discipline.layout import SPAWNED
from sessionkit.local.agents import KeyedFiles, Tickets
from sessionkit.local.clone import Clone

CONTEXT_VARIABLE = "SESSIONKIT_CONTEXT"
MODE_VARIABLE = "SESSIONKIT_MODE"

_STARTS_WITH_NO_HISTORY = ("startup", "clear")
_STARTS_UNDER_THE_SAME_ID = ("resume", "compact")
# How long to wait for a transcript that is still being written, or for another caller's identical command.
_WAIT_SECONDS = 2.0
_POLL_SECONDS = 0.05


def current_context(clone: Clone) -> str | None:
    """Return the context of the agent that runs this command, else SESSIONKIT_CONTEXT, else None.

    Ask only once in a process, since this uses up the ticket that the hook left for the command.
    """
    given_context = os.environ.get(CONTEXT_VARIABLE, "").strip() or None
    callers, tools_without_id = _agents_around_this_shell()
    if not callers and not tools_without_id:
        return given_context
    try:
        caller = Tickets(clone).redeem([*callers, *tools_without_id], sys.argv[1:])
        if not caller:
            caller = callers[0] if callers else KeyedFiles(clone, memory.LATEST).get(tools_without_id[0])
        if caller:
            return context_of_caller(clone, caller)
    except OSError:  # A sandbox may keep the git directory read-only.
        if callers and not (given_context and is_spawned(given_context)):
            return callers[0]
    return given_context or f"{tools_without_id[0]}:unknown"


def context_of_event(clone: Clone, event: Event) -> str:
    """Return the context of the event's caller. If its origin is in doubt, this waits briefly and decides."""
    settled = KeyedFiles(clone, memory.SETTLED)
    if not settled.get(event.caller):
        if parent := _parent_of(clone, event):
            KeyedFiles(clone, memory.ORIGINS).put(event.caller, context_of_caller(clone, parent))
        settled.put(event.caller, True)
        KeyedFiles(clone, memory.FORKS).remove(event.caller)
    context = context_of_caller(clone, event.caller)
    if event.name != events.SESSION_END:
        Presence(clone).attach(context, event.conversation)
    return context


def likely_context_of_event(clone: Clone, event: Event) -> str:
    """Return the context of the event's caller. If its origin is in doubt, this guesses and keeps nothing."""
    likely_parent = KeyedFiles(clone, memory.FORKS).get(event.caller)
    if likely_parent is None:
        return context_of_event(clone, event)
    return context_of_caller(clone, likely_parent) if likely_parent else event.caller


def context_of_caller(clone: Clone, caller: str) -> str:
    """Return the context behind a tool's own id, written `TOOL:ID`. A new id is remembered from now on.

    The first new id in a process that sessionkit started takes the name that its session was opened under.
    """
    origins = KeyedFiles(clone, memory.ORIGINS)
    if known_context := origins.get(caller):
        return str(known_context)
    context = caller
    given_context = os.environ.get(CONTEXT_VARIABLE, "")
    if is_spawned(given_context):
        first_callers = KeyedFiles(clone, memory.SPAWNED)
        if first_callers.put_if_absent(given_context, caller) or first_callers.get(given_context) == caller:
            context = given_context
    origins.put(caller, context)
    return context


def is_origin_in_doubt(clone: Clone, event: Event) -> bool:
    """Return whether the caller is a fork whose parent is not known yet."""
    return KeyedFiles(clone, memory.FORKS).get(event.caller) is not None


def note_start(clone: Clone, event: Event) -> None:
    """Remember where a conversation that is starting came from, as far as can be told now."""
    origins, settled = KeyedFiles(clone, memory.ORIGINS), KeyedFiles(clone, memory.SETTLED)
    is_known = bool(origins.get(event.caller))
    if event.cause == "clear" and is_known:  # The tool kept the id and dropped the history.
        origins.put(event.caller, f"{event.caller}+{os.urandom(3).hex()}")
        settled.put(event.caller, True)
    elif event.cause in _STARTS_WITH_NO_HISTORY:
        if not TOOLS[event.tool].parent_of(event):
            settled.put(event.caller, True)
    elif event.cause not in _STARTS_UNDER_THE_SAME_ID and not is_known:
        likely_parent = KeyedFiles(clone, memory.LATEST).get(event.tool) or ""
        KeyedFiles(clone, memory.FORKS).put(event.caller, likely_parent)
    if not is_origin_in_doubt(clone, event):
        context_of_event(clone, event)


def note_fork_request(clone: Clone, event: Event) -> None:
    """Remember the caller as the parent of the conversation's next forked subagent."""
    KeyedFiles(clone, memory.FORKERS).put(event.conversation, event.caller)


def announce_commands(clone: Clone, event: Event, commands: list[list[str]]) -> None:
    """Leave a ticket for the sessionkit commands that the caller is about to run, for `current_context`."""
    context_of_event(clone, event)  # Only a hook knows the transcript, so the origin is settled here.
    tickets = Tickets(clone)
    deadline = time.monotonic() + _WAIT_SECONDS
    while tickets.is_contested(event.caller, commands) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    tickets.leave(event.caller, [event.tool, event.conversation, event.caller], commands, time.time())
    KeyedFiles(clone, memory.LATEST).put(event.tool, event.caller)


def new_spawned_context() -> str:
    """Return a new name, for the context of a process that sessionkit is about to start."""
    return SPAWNED + os.urandom(6).hex()


def is_spawned(context: str) -> bool:
    """Return whether sessionkit started the context's process, for `run` or `start --run`."""
    return context.startswith(SPAWNED)


def is_main_agent(clone: Clone, context: str | None) -> bool:
    """Return whether the context is an agent that the user talks to, as far as hooks have told."""
    return context is not None and not is_spawned(context) and Presence(clone).is_conversation(context)


def _agents_around_this_shell() -> tuple[list[str], list[str]]:
    """Return the callers that the environment names, and the tools that it shows without giving an id."""
    callers, tools_without_id = [], []
    for tool in TOOLS.values():
        if caller_id := os.environ.get(tool.id_variable):
            callers.append(f"{tool.name}:{caller_id}")
        elif os.environ.get(tool.marker_variable):
            tools_without_id.append(tool.name)
    return callers, tools_without_id


def _parent_of(clone: Clone, event: Event) -> str | None:
    """Return the caller whose history the event's caller began with, or None if it began with none."""
    tool = TOOLS[event.tool]
    likely_parent: str | None = KeyedFiles(clone, memory.FORKS).get(event.caller)
    parent_id = tool.parent_of(event)
    if likely_parent is not None:  # It is a fork, so its transcript will soon tell.
        deadline = time.monotonic() + _WAIT_SECONDS
        while parent_id is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            parent_id = tool.parent_of(event)
    if parent_id is not None:
        return f"{event.tool}:{parent_id}" if parent_id else None
    if not event.subagent_id:
        return likely_parent or None
    if forker := KeyedFiles(clone, memory.FORKERS).get(event.conversation):
        return str(forker)
    return event.conversation if event.cause == "fork" else None
