"""Which agent context is running this command."""

from __future__ import annotations

import os

from sessionkit.store import contexts as memory

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.store.git import Repository

ID_VARIABLES = {"CLAUDE_CODE_SESSION_ID": "claude", "CODEX_THREAD_ID": "codex"}


def current_context(repo: Repository) -> str | None:
    """The agent's context, else SESSIONKIT_CONTEXT, else None.

    A resumed, compacted or forked context has the name of its origin.
    """
    for variable, tool in ID_VARIABLES.items():
        if own_id := os.environ.get(variable):
            name = f"{tool}:{own_id}"
            return memory.recall(repo.state_dir, "origins", name) or name
    return os.environ.get("SESSIONKIT_CONTEXT", "").strip() or None
