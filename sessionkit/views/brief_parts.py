"""The parts that every brief is made of. Other people's text is made safe here."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from sessionkit.insight.actions import Action
from sessionkit.insight.recall import OWN_STREAM, Recalled
from sessionkit.insight.standing import Offer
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


def recalled_words(items: Iterable[Recalled], width: int | None = None) -> list[str]:
    """Each with where it is from. Why a stream is recalled is said once."""
    said, explained = [], set()
    for item in items:
        if item.scope in ("session", "profile"):
            origin = " [your profile]" * (item.scope == "profile")
        elif item.reason == OWN_STREAM:
            origin = " [earlier in this stream]"
        else:
            origin = f" [{item.stream if item.stream in explained else item.reason.rstrip('.')}]"
            explained.add(item.stream)
        said.append(clipped(item.text, width) + clipped(origin, width and width + 60))
    return said


def procedure_words(offer: Offer, width: int | None = None) -> str:
    lacks = f" This machine lacks {' and '.join(offer.missing)}." if offer.missing else ""
    return one_line(f"{clipped(offer.procedure.text.rstrip('.'), width)} ({offer.procedure.source}).{lacks}")


def procedure_data(offer: Offer) -> dict[str, Any]:
    procedure = offer.procedure
    steps = [asdict(step) for step in procedure.steps]
    return {
        "title": procedure.text,
        "source": procedure.source,
        "steps": steps,
        "missing": list(offer.missing),
    }


def action_lines(action: Action, width: int | None = None) -> list[str]:
    return [
        f"Next: {clipped(action.text, width)}",
        *([f"  {one_line(action.command)}"] if action.command else []),
    ]
