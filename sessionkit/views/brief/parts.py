"""The parts that every brief is made of."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from sessionkit.insight.actions import Action
from sessionkit.insight.constraints import Offer
from sessionkit.insight.recall import OWN_STREAM, Recalled
from sessionkit.views.plain_text import clipped
from sessionkit.views.terminal import one_line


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
