"""Laying out plain text. Other people's words are made safe here."""

from collections.abc import Iterable, Sequence

from sessionkit.views.terminal import one_line, visible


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
