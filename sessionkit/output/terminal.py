"""Lays out text for a terminal or a log.

Titles, notes and paths are other people's words. Every function here that takes such words makes sure that
they cannot move the cursor, pass for a line of ours, or give an order to a CI runner.
"""

import os
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Control characters, lone surrogates, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# The first character of what a CI runner takes for an order. Wrapping may put any word first on its line.
_ORDERS = (
    r"(?i)(?<!\S):(?=:(error|warning|notice|debug|(end)?group|echo|(add|remove|set|save|stop)-\w+)(::| ))"
    r"|#(?=#(vso|teamcity)?\[)"
)
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_ELLIPSIS = "..."
_LONGEST_WORD_DROPPED = 20  # A cut goes back this far at most, to end at a whole word.


def visible(text: str) -> str:
    """Return the text with all that a terminal or a runner would act on spelled out, as `\\x1b` is.

    Newlines and tabs stay.
    """
    plain = _UNSAFE.sub(_spelled_out, text.replace("\r\n", "\n"))
    may_hold_an_order = "::" in plain or "##" in plain  # Most commands then never compile that pattern.
    return re.sub(_ORDERS, _spelled_out, plain) if may_hold_an_order else plain


def one_line(text: str) -> str:
    """Return what `visible` does, with newlines spelled out too. It suits a path, a title or a name."""
    return visible(text).replace("\n", "\\n")


def paint(text: str, style: str, stream: TextIO) -> str:
    """Return the text in a style such as `bold` or `red`, or unchanged if the stream shows no colour."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty():
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def section(heading: str, items: Iterable[str], indent: str = "") -> list[str]:
    """Return the lines of a heading and its list, or no lines if the list is empty."""
    lines = [bullet(item, indent + "  ") for item in items]
    return [indent + one_line(heading), *lines] if lines else []


def bullet(text: str, indent: str = "  ") -> str:
    """Return the text as an item of a list."""
    return f"{indent}- {indented(text, indent + '  ')}"


def indented(text: str, indent: str) -> str:
    """Return the text with each line after the first indented, so that none can pass for a line of ours."""
    return visible(text).replace("\n", f"\n{indent}")


def clipped(text: str, width: int | None) -> str:
    """Return the text on one line, ending in "..." if it had to be cut. With no width, nothing is cut."""
    line = one_line(text.replace("\r\n", " ").replace("\n", " "))
    if width is None or len(line) <= width:
        return line
    kept = line[: width - len(_ELLIPSIS)]
    if " " in kept[-_LONGEST_WORD_DROPPED:]:
        kept = kept.rpartition(" ")[0]
    return kept.rstrip(" ,;:.") + _ELLIPSIS


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    """Return blocks of lines as one text, with a blank line between each two. Empty blocks are left out."""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _spelled_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # Python keeps a byte that is not UTF-8 as one of these surrogates.
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
