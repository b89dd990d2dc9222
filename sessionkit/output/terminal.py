"""Laying out text for a terminal. Other people's words are shown, never obeyed."""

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


def visible(text: str) -> str:
    """The text with anything that a terminal or a runner would act on spelled out. Newlines and tabs stay."""
    plain = _UNSAFE.sub(_spelled, text.replace("\r\n", "\n"))
    return re.sub(_ORDERS, _spelled, plain) if "::" in plain or "##" in plain else plain


def one_line(text: str) -> str:
    """For a path, a title or a name, where a newline could pass for a line of ours."""
    return visible(text).replace("\n", "\\n")


def paint(text: str, style: str, stream: TextIO) -> str:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty():
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def section(heading: str, items: Iterable[str], indent: str = "") -> list[str]:
    """The lines of a heading and its list, or none where the list is empty."""
    lines = [bullet(item, indent + "  ") for item in items]
    return [indent + one_line(heading), *lines] if lines else []


def bullet(text: str, indent: str = "  ") -> str:
    return f"{indent}- {indented(text, indent + '  ')}"


def indented(text: str, indent: str) -> str:
    """Later lines are set in, so that none can pass for a line of ours."""
    return visible(text).replace("\n", f"\n{indent}")


def clipped(text: str, width: int | None) -> str:
    """On one line. With no width, nothing is cut."""
    line = one_line(text.replace("\r\n", " ").replace("\n", " "))
    if width is None or len(line) <= width:
        return line
    cut = line[: width - 3]
    return (cut.rpartition(" ")[0] if " " in cut[-20:] else cut).rstrip(" ,;:.") + "..."


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # A byte that is not UTF-8.
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
