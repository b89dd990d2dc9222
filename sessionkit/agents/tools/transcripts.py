"""Reads the files in which coding agents record what they did: a conversation's transcript, or a run's log.

Every tool writes one JSON object to a line, here called a *row*. Each adapter knows its own tool's rows.
"""

from __future__ import annotations

import json
import os

from sessionkit.agents.events import Fields

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterator

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")
TokenCounts = dict[str, int | None]  # By kind. A count that the tool does not give is None.


class Activity:
    """What a transcript or a log says of one agent. Whatever it does not say is empty."""

    def __init__(self, *, commission: str = "", last_words: str = "") -> None:
        self.commission = commission  # The prompt that it was started with.
        self.last_words = last_words  # Its final message, or the error that it ended on.
        self.tokens_by_model: dict[str, TokenCounts] = {}
        self.dollars: float | None = None  # What the tool says that it cost.
        self.limited_until: float | None = None  # The Unix time at which a usage limit ends, if it met one.

    def add_tokens(self, model: str, counts: TokenCounts) -> None:
        """Add to the model's totals. A total is unknown once any part of it is."""
        totals = self.tokens_by_model.setdefault(model, dict.fromkeys(TOKEN_KINDS, 0))
        for kind, total in totals.items():
            count = counts.get(kind)
            totals[kind] = None if total is None or count is None else total + count

    def total_tokens(self) -> int | None:
        """Return the sum of all the counts that are known, or None if none is."""
        counts = [count for by_kind in self.tokens_by_model.values() for count in by_kind.values()]
        known_counts = [count for count in counts if count is not None]
        return sum(known_counts) if known_counts else None


def rows_in(path: str) -> Iterator[Fields]:
    """Yield each row that can be read. The last is often half written, and the file may not exist."""
    path = os.path.expanduser(path)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            try:
                yield Fields(json.loads(line))
            except (ValueError, RecursionError):
                continue


def last_row_in(path: str, row_type: str) -> Fields:
    """Return the last row whose `type` is this one, or an empty row if there is none."""
    last_row = Fields(None)
    for row in rows_in(path):
        if row.text("type") == row_type:
            last_row = row
    return last_row


def token_counts(usage: Fields, *names: str | None) -> TokenCounts:
    """Return the counts in `usage`. `names` has the tool's name for each of TOKEN_KINDS, or else None."""
    return {kind: usage.count(name) if name else None for kind, name in zip(TOKEN_KINDS, names, strict=True)}


def text_of(message: Fields) -> str:
    """Return a message's text, whether its content is one string or a list of blocks."""
    if text := message.text("content"):
        return text
    texts = [Fields(block).text("text") for block in message.list("content")]
    return "\n".join(text for text in texts if text)
