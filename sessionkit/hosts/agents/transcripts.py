"""The JSON Lines transcripts that tools keep. None promises its format, so any part may be missing."""

from __future__ import annotations

import json
import os

from sessionkit.hosts.agents.events import Fields

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

Counts = dict[str, int | None]
TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


class Account:
    """What a transcript says of a subagent. A count that it does not give is None."""

    def __init__(self, commission: str = "", spent: Iterable[tuple[str, Counts]] = ()) -> None:
        self.commission = commission
        self.by_model: dict[str, Counts] = {}
        for model, counts in spent:
            total = self.by_model.setdefault(model, dict.fromkeys(TOKEN_KINDS, 0))
            for kind, so_far in total.items():
                more = counts.get(kind)
                total[kind] = None if so_far is None or more is None else so_far + more


def rows(path: str) -> Iterator[Fields]:
    """Each row that can be read. The last is often half written."""
    path = os.path.expanduser(path)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            try:
                yield Fields(json.loads(line))
            except (ValueError, RecursionError):
                continue


def text_of(message: Fields) -> str:
    """A message's text, whether its content is one string or a list of blocks."""
    blocks = (Fields(block).text("text") for block in message.list("content"))
    return message.text("content") or "\n".join(filter(None, blocks))
