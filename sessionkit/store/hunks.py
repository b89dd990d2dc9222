"""This module describes an edit to a text without line numbers, so that it is recognised after a rebase.

An edit is a list of hunks. A hunk says where it belongs by the lines around it. It takes one line on each
side, and more until it fits in just one place of the old text:

    old text      new text      the hunk
    def a():      def a():
      open()        open()
      x = 1         x = 1
      close()       close()
    def b():      def b():      above:    def b():
      open()        open()                  open()
      x = 1         x = 2       removed:    x = 1        added: x = 2
      close()       close()     below:      close()
                                          <the end of the text>

With one line on each side, this hunk would fit in `a` too. So it takes two.

The digest of the hunks is the `patch` in a fingerprint. Someone else's edit elsewhere in the file leaves it
unchanged. An edit to the lines next to a hunk changes it, and so does the same edit in another function.

Records keep these digests for ever, so no step that leads to one may change.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from types import ModuleType
from typing import Any, NamedTuple

Lines = tuple[bytes, ...]

# These stand for the edges of a text. No line can equal them, since only a line's last byte can be a newline.
_START, _END = b"\nstart", b"\nend"
_DOUBLE_CONTEXT_FROM = 8  # A hunk's context grows by one line up to this many, and doubles after that.
_BYTES_THAT_GIT_SNIFFS = 8000
_CONTEXT_FOR_READING = 3
_MOST_CANDIDATES = 100  # With more places to compare than this, a search looks for a run of lines instead.
_SHORT_RUN, _LONG_RUN = 8, 16


class Hunk(NamedTuple):
    """A hunk replaces some lines. `above`, `removed` and `below` occur together just once in the old text."""

    above: Lines
    removed: Lines
    added: Lines
    below: Lines

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)


def hunks_of(old: bytes, new: bytes) -> list[Hunk]:
    """Return the hunks that lead from the old text to the new one, in order."""
    old_text, new_text = _Text(old), _Text(new)
    return [old_text.hunk(removed, new_text.lines[added]) for removed, added in spans(old, new)]


def patch_digest(hunks: Iterable[Hunk]) -> str:
    """Return the SHA-256 of the hunks, in hex."""
    digest = sha256()
    for hunk in hunks:
        for lines in (hunk.above, hunk.removed, hunk.added, hunk.below):
            text = b"".join(lines)
            digest.update(b"%d,%d:%s" % (len(lines), len(text), text))
    return digest.hexdigest()


def patched(text: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """Return the text with the hunks applied, or None unless each fits in just one place, in their order."""
    old_text = _Text(text)
    result: list[bytes] = []
    next_line = 1
    for hunk in hunks:
        start = old_text.start_of(hunk)
        if start is None or start < next_line:
            return None
        result += old_text.lines[next_line:start]
        result += hunk.added
        next_line = start + len(hunk.removed)
    result += old_text.lines[next_line:-1]  # All but _END.
    return b"".join(result)


def start_lines(text: bytes, hunks: Sequence[Hunk]) -> list[int | None]:
    """Return, for each hunk, the number of the first line of the text that it removes or comes before.

    The number is None for a hunk that does not fit in just one place.
    """
    indexed_text = _Text(text)
    return [indexed_text.start_of(hunk) for hunk in hunks]


def spans(old: bytes, new: bytes, *, is_patient: bool = False) -> Iterator[tuple[slice, slice]]:
    """Yield the numbers of the old lines that each hunk removes, and of the new lines that it adds.

    Lines count from 1. `is_patient` aligns the texts by the patience algorithm.
    """
    for hunk in _diff(old, new, context=0, is_patient=is_patient).hunks:
        yield _span(hunk.old_start, hunk.old_lines), _span(hunk.new_start, hunk.new_lines)


def unified(old: bytes, new: bytes) -> Iterator[tuple[bytes, int]]:
    """Yield each line of a unified diff for people to read, with a line number in the new text.

    A line that is not in the new text gets the number of the next one that is.
    """
    for hunk in _diff(old, new, context=_CONTEXT_FOR_READING).hunks:
        number = max(hunk.new_start, 1)
        heading = b"@@ -%d,%d +%d,%d @@" % (hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines)
        yield heading, number
        for line in hunk.lines:
            if line.origin in (" ", "+", "-"):
                yield line.origin.encode() + line.raw_content, number
            else:
                yield b"\\ No newline at end of file", number
            if line.origin in (" ", "+"):
                number += 1


def lines_of(text: bytes) -> list[bytes]:
    """Return the lines with their newlines. As in git, only LF ends a line."""
    *ended, last = text.split(b"\n")
    lines = [line + b"\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def is_binary(content: bytes) -> bool:
    """Return whether git would take the content for binary."""
    return b"\0" in content[:_BYTES_THAT_GIT_SNIFFS]


@cache
def load_pygit2() -> ModuleType:
    """Import pygit2, which is slow to load, with no certificates for it to read.

    It only compares bytes here, but it fails to load where SSL_CERT_FILE names an empty file, or none.
    """
    before = {name: os.environ.get(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR")}
    os.environ.update(SSL_CERT_FILE="", SSL_CERT_DIR=os.path.dirname(__file__))
    try:
        import pygit2  # noqa: PLC0415
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
    return pygit2


class _Text:
    """This is a text that can be searched for a run of lines. `lines[1]` is its first line, after _START."""

    def __init__(self, text: bytes) -> None:
        self.lines = (_START, *lines_of(text), _END)
        self._indexes: dict[int, dict[Lines, list[int]]] = {}

    def hunk(self, removed: slice, added: Lines) -> Hunk:
        """Return the hunk that replaces these lines, with enough context that it fits nowhere else."""
        context = 1
        while True:
            start, stop = max(0, removed.start - context), removed.stop + context
            if all(position == start for position in self._find(self.lines[start:stop])):
                above, below = self.lines[start : removed.start], self.lines[removed.stop : stop]
                return Hunk(above, self.lines[removed], added, below)
            context = context + 1 if context < _DOUBLE_CONTEXT_FROM else context * 2

    def start_of(self, hunk: Hunk) -> int | None:
        """Return the line where the hunk's edit begins, or None unless it fits in just one place."""
        positions = list(self._find(hunk.above + hunk.removed + hunk.below))
        return positions[0] + len(hunk.above) if len(positions) == 1 else None

    def _find(self, wanted: Lines) -> Iterator[int]:
        """Yield each position at which the text has these lines.

        Only the places that have the rarest of those lines are compared.
        """
        offset, candidates = self._rarest_run(wanted, length=1)
        # In a data file with few distinct lines, only a longer run narrows the search.
        if len(candidates) > _MOST_CANDIDATES and len(wanted) >= _SHORT_RUN:
            length = _LONG_RUN if len(wanted) >= _LONG_RUN else _SHORT_RUN
            offset, candidates = self._rarest_run(wanted, length)
        for candidate in candidates:
            start = candidate - offset
            if start >= 0 and self.lines[start : start + len(wanted)] == wanted:
                yield start

    def _rarest_run(self, wanted: Lines, length: int) -> tuple[int, list[int]]:
        """Pick the run of `length` wanted lines that the text has least often.

        Return its offset among the wanted lines, and its positions in the text.
        """
        index = self._index(length)
        offsets = range(len(wanted) - length + 1)
        positions = [index.get(wanted[offset : offset + length], []) for offset in offsets]
        rarest = min(offsets, key=lambda offset: len(positions[offset]))
        return rarest, positions[rarest]

    def _index(self, length: int) -> dict[Lines, list[int]]:
        """Return the positions of every run of `length` lines in the text."""
        if length not in self._indexes:
            index: dict[Lines, list[int]] = {}
            for position in range(len(self.lines) - length + 1):
                index.setdefault(self.lines[position : position + length], []).append(position)
            self._indexes[length] = index
        return self._indexes[length]


def _diff(old: bytes, new: bytes, context: int, *, is_patient: bool = False) -> Any:
    """Return libgit2's patch. Git's own would vary with its version and its settings."""
    pygit2 = load_pygit2()
    options = pygit2.enums.DiffOption
    flags = options.FORCE_TEXT | (options.PATIENCE if is_patient else options.NORMAL)
    return pygit2.Patch.create_from(old, new, context_lines=context, flag=flags)


def _span(start: int, length: int) -> slice:
    first = start if length else start + 1  # A diff names an empty span by the line before it.
    return slice(first, first + length)
