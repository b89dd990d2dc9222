"""Finds what a person typed into a page of text, by comparing the page with what their editor saved.

    the page         as it was saved                 what was typed
    0 +def cap():    +def cap():
                     Why a function?                 "Why a function?", under line 0
    1 +  return 60   +    return 60 It is too low.   "It is too low.", at line 1

What was typed is whatever the page did not hold, so it may begin with `-` or `#`. Editors trim lines, expand
tabs and change line endings, so the comparison ignores all spacing, and blank lines too.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.store.hunks import spans


class Insertion(NamedTuple):
    """Some lines that were typed together."""

    under: int  # The index of the page's line that they are under, or were typed into. It is 0 at the top.
    text: str


def insertions(page: Sequence[str], saved: str) -> Iterator[Insertion]:
    """Yield what was typed among the page's lines, from top to bottom. Lines that were only cut give none."""
    saved_lines = re.split(r"\r\n|\r|\n", saved)
    page_indexes, saved_indexes = _indexes_by_number(page), _indexes_by_number(saved_lines)
    for removed, added in spans(_without_spacing(page), _without_spacing(saved_lines)):
        lines_removed, lines_added = removed.stop - removed.start, added.stop - added.start
        if not lines_added:
            continue
        first, last = saved_indexes[added.start], saved_indexes[added.stop - 1]
        text = "\n".join(saved_lines[first : last + 1])
        is_edited_in_place = 0 < lines_removed <= lines_added
        if is_edited_in_place:
            under = page_indexes[removed.start]
            text = text.removeprefix(page[under])
        else:
            under = page_indexes.get(removed.start - 1, 0)
        yield Insertion(under, textwrap.dedent(text).strip())


def _without_spacing(lines: Sequence[str]) -> bytes:
    return "".join("".join(line.split()) + "\n" for line in lines if line.strip()).encode()


def _indexes_by_number(lines: Sequence[str]) -> dict[int, int]:
    """Return the index of each line that is not blank, by its number from 1 among such lines."""
    return dict(enumerate((index for index, line in enumerate(lines) if line.strip()), 1))
