"""Which agent context is running this command."""

from __future__ import annotations

import os
import sys

from sessionkit.store.contexts import Shelf, Tickets

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.store.git import Repository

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


def _ticket_holder(state_dir: str, shells: list[str]) -> str | None:
    key = (state_dir, *shells, *sys.argv)
    if key not in _redeemed:
        _redeemed[key] = Tickets(state_dir).redeem(shells, sys.argv[1:])
    return _redeemed[key]
