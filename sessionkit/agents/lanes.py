"""Remembers the policy's `lanes`, which say on which models a subagent may run.

Reading the policy is slow. With this memory, the hook lets most subagents start without doing that.
"""

from __future__ import annotations

import os

from sessionkit.agents import memory
from sessionkit.agents.events import Event, Subagent
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.discipline.policy import Lanes


def remember_lanes(event: Event, clone: Clone, lanes: Lanes | None) -> None:
    """Remember the lanes for the event's conversation, until the work tree's policy changes."""
    remembered = {"mark": _policy_mark(clone), "models": lanes.models if lanes else None}
    KeyedFiles(clone, memory.LANES).put(event.conversation, remembered)


def is_in_a_remembered_lane(event: Event, clone: Clone, subagent: Subagent) -> bool:
    """Return True if the subagent may surely start, and False if only the policy can tell."""
    remembered = KeyedFiles(clone, memory.LANES).get(event.conversation)
    if not remembered or remembered["mark"] != _policy_mark(clone):
        return False
    models = remembered["models"]
    return models is None or (subagent.model in models and not subagent.is_fork)


def _policy_mark(clone: Clone) -> str:
    """Return a text that changes when the work tree's policy does."""
    paths = [clone.file(name) for name in POLICY_FILES]
    statuses = [os.stat(path) for path in paths if os.path.isfile(path)]
    return " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in statuses)
