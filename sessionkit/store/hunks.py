"""The hunks of an edit to a text, named by their surroundings. Stored digests depend on every step here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from types import ModuleType
from typing import Any, NamedTuple

Lines = tuple[bytes, ...]
# No line of a file can equal these, since only a line's last byte can be a newline.
_START, _END = b"\nstart", b"\nend"
_WIDENED_BY_ONE = 8  # Beyond this many lines, the context doubles.


class Hunk(NamedTuple):
    """`above`, `removed` and `below` occur together just once in the old text."""

    above: Lines
    removed: Lines
    added: Lines
    below: Lines

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)


def hunks_of(old: bytes, new: bytes) -> list[Hunk]:
    before, after = _Text(old), _Text(new)
    return [before.hunk(removed, after.lines[added]) for removed, added in spans(old, new)]


def digest_of(hunks: Iterable[Hunk]) -> str:
    digest = sha256()
    for part in (part for hunk in hunks for part in hunk):
        text = b"".join(part)
        digest.update(b"%d,%d:%s" % (len(part), len(text), text))
    return digest.hexdigest()


def patched(text: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """The text with the same edit made to it. None unless each hunk fits in just one place, in order."""
    before, done = _Text(text), 1
    parts: list[bytes] = []
    for hunk in hunks:
        places = list(before.places_of(hunk.above + hunk.removed + hunk.below))
        if len(places) != 1 or (start := places[0] + len(hunk.above)) < done:
            return None
        parts += before.lines[done:start] + hunk.added
        done = start + len(hunk.removed)
    return b"".join([*parts, *before.lines[done:-1]])


def places_of(text: bytes, hunks: Sequence[Hunk]) -> list[int | None]:
    """The first line that each hunk removes, or comes before. None unless it fits in just one place."""
    lines = _Text(text)
    fitting = ((hunk, list(lines.places_of(hunk.above + hunk.removed + hunk.below))) for hunk in hunks)
    return [places[0] + len(hunk.above) if len(places) == 1 else None for hunk, places in fitting]


def unified(old: bytes, new: bytes) -> Iterator[tuple[bytes, int]]:
    """The lines of a diff for reading, each with the line of the new text that it is or that follows it."""
    for hunk in _patch(old, new, context=3).hunks:
        number = max(hunk.new_start, 1)
        yield (
            b"@@ -%d,%d +%d,%d @@" % (hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines),
            number,
        )
        for line in hunk.lines:
            is_text = line.origin in " +-"
            yield (
                line.origin.encode() + line.raw_content if is_text else b"\\ No newline at end of file",
                number,
            )
            number += line.origin in " +"


def lines_of(text: bytes) -> list[bytes]:
    *whole, last = text.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]  # As git tells.


class _Text:
    """Its lines count from 1, between two marks that stand for its start and its end."""

    def __init__(self, text: bytes) -> None:
        self.lines = (_START, *lines_of(text), _END)
        self._runs: dict[int, dict[Lines, list[int]]] = {}

    def hunk(self, removed: slice, added: Lines) -> Hunk:
        """With one line on each side, widened until the hunk fits nowhere else."""
        width = 1
        while True:
            start, stop = max(0, removed.start - width), removed.stop + width
            if all(place == start for place in self.places_of(self.lines[start:stop])):
                above, below = self.lines[start : removed.start], self.lines[removed.stop : stop]
                return Hunk(above, self.lines[removed], added, below)
            width += 1 if width < _WIDENED_BY_ONE else width

    def places_of(self, window: Lines) -> Iterator[int]:
        offset, places = self._rarest(window, 1)
        # In a data file with few distinct lines, only a longer run narrows the search.
        if len(places) > 100 and len(window) >= _WIDENED_BY_ONE:
            offset, places = self._rarest(window, min(len(window) // _WIDENED_BY_ONE, 2) * _WIDENED_BY_ONE)
        starts = (place - offset for place in places if place >= offset)
        return (start for start in starts if self.lines[start : start + len(window)] == window)

    def _rarest(self, window: Lines, length: int) -> tuple[int, list[int]]:
        """The offset of the window's rarest run of so many lines, and where the text has that run."""
        if length not in self._runs:
            self._runs[length] = {}
            for place in range(len(self.lines) - length + 1):
                self._runs[length].setdefault(self.lines[place : place + length], []).append(place)
        runs = self._runs[length]
        found = [runs.get(window[each : each + length], []) for each in range(len(window) - length + 1)]
        return min(enumerate(found), key=lambda pair: len(pair[1]))


def spans(old: bytes, new: bytes, *, is_patient: bool = False) -> Iterator[tuple[slice, slice]]:
    """The lines that each hunk removes and adds, counted from 1."""
    for hunk in _patch(old, new, context=0, is_patient=is_patient).hunks:
        yield _span(hunk.old_start, hunk.old_lines), _span(hunk.new_start, hunk.new_lines)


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


def _patch(old: bytes, new: bytes, context: int, *, is_patient: bool = False) -> Any:
    pygit2 = load_pygit2()
    options = pygit2.enums.DiffOption
    flags = options.FORCE_TEXT | (options.PATIENCE if is_patient else options.NORMAL)
    return pygit2.Patch.create_from(old, new, context_lines=context, flag=flags)


def _span(start: int, length: int) -> slice:
    first = start if length else start + 1  # An empty span is named by the line before it.
    return slice(first, first + length)
