"""This module picks the records that a fold reads: all of a stream's, or those that one author had seen."""

from typing import Any

from sessionkit.discipline.handoffs import Handoff
from sessionkit.discipline.ledger import Opening, Refusal, Turn
from sessionkit.discipline.stream import HandoffType, LineType, Stream, cached_on_record


class VisibleRecords:
    """These are a stream's handoffs and linked ledger lines, or only those that the line `before` follows.

    A linked line is an opening, a refusal, a reversion or a drop. No other line has a place in the history.
    `refused` and `unproven` hold digests.
    """

    def __init__(self, stream: Stream, before: Opening | Turn | None = None) -> None:
        self.stream = stream
        self.follows = stream.history.follows
        self.handoffs = stream.handoffs_of(Handoff)
        self.unproven = stream.unproven
        self._lines = _linked_lines_by_time(stream)
        if before is not None:
            seen = stream.history.up_to([before.digest]) - {before.digest}
            self.handoffs = [handoff for handoff in self.handoffs if handoff.digest in seen]
            self._lines = [line for line in self._lines if line.digest in seen]
            self.unproven = frozenset()  # The line's author took every record at its word.
        self._by_type: dict[type, list[Any]] = {}
        self.refused = {refusal.handoff for refusal in self.lines_of(Refusal)}

    def handoffs_of(self, kind: type[HandoffType]) -> list[HandoffType]:
        """Return the visible handoffs of one type, in the order of their links."""
        if kind not in self._by_type:
            self._by_type[kind] = [handoff for handoff in self.handoffs if isinstance(handoff, kind)]
        return self._by_type[kind]

    def lines_of(self, event: type[LineType]) -> list[LineType]:
        """Return the visible linked lines of one type, in the order of their times."""
        if event not in self._by_type:
            self._by_type[event] = [line for line in self._lines if isinstance(line, event)]
        return self._by_type[event]

    def has_handoff_after(self, digest: str) -> bool:
        """Return whether some visible handoff follows the record with this digest."""
        return any(self.follows(handoff.digest, digest) for handoff in self.handoffs)


@cached_on_record
def _linked_lines_by_time(stream: Stream) -> list[Opening | Turn]:
    lines: list[Opening | Turn] = [*stream.lines_of(Opening), *stream.lines_of(Turn)]
    return sorted(lines, key=lambda line: (line.at, line.digest))
