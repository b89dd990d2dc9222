"""Holding a text to the limits, as it would be with its aliases expanded, before anything is built."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml import events

from sessionkit.store.yaml_limits import MAX_BYTES, MAX_DEPTH, MAX_NODES, TOO_DEEP, Unreadable

_OPENS = (events.MappingStartEvent, events.SequenceStartEvent)
_CLOSES = (events.MappingEndEvent, events.SequenceEndEvent)
_TOO_MANY = f"With aliases expanded, the file is over the limit of {MAX_NODES:,} nodes. Shorten it."
_TOO_LONG = "With aliases expanded, the file is over the limit of 1 MiB. Shorten it."


def may_be_too_large(text: str) -> bool:
    """Without an alias, no character makes as many as four nodes."""
    return len(text) * 4 > MAX_NODES or ("&" in text and "*" in text)


def check_size(stream: Iterable[Any]) -> None:
    """Raises Unreadable. One flat loop, since it must get through all the nodes allowed within a second."""
    anchors: dict[str, tuple[int, int, int]] = {}  # The nodes, characters and levels that an alias adds.
    # Each open collection's anchor, and the three counts before it.
    around: list[tuple[str | None, int, int, int]] = []
    nodes, characters, deepest = -1, 0, 0  # A document counts as a node, except the first.
    for event in stream:
        kind = type(event)
        if kind is events.ScalarEvent:
            nodes += 1
            characters += len(event.value)
            if event.anchor is not None:
                anchors[event.anchor] = (1, len(event.value), 0)
        elif kind in _OPENS:
            around.append((event.anchor, nodes, characters, deepest))
            nodes, deepest = nodes + 1, len(around)
        elif kind in _CLOSES:
            anchor, nodes_before, characters_before, deepest_before = around.pop()
            if anchor is not None:
                anchors[anchor] = (
                    nodes - nodes_before,
                    characters - characters_before,
                    deepest - len(around),
                )
            if deepest_before > deepest:
                deepest = deepest_before
        elif kind is events.AliasEvent:
            more, longer, levels = anchors.get(event.anchor, (1, 0, 0))
            nodes, characters, deepest = nodes + more, characters + longer, max(deepest, len(around) + levels)
        elif kind is events.DocumentStartEvent:
            nodes += 1
        if deepest > MAX_DEPTH or nodes > MAX_NODES or characters > MAX_BYTES:
            excess = TOO_DEEP if deepest > MAX_DEPTH else _TOO_MANY if nodes > MAX_NODES else _TOO_LONG
            raise Unreadable((event.start_mark.line + 1, excess))
