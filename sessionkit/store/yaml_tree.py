"""From text to a tree whose scalars are still text and know their lines.

The tree is built from the parser's events. Its loaders turn `1.10` into a number, forget lines, and
recurse without a limit.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError

from sessionkit.store import yaml_hints
from sessionkit.store.yaml_limits import MAX_DEPTH, TOO_DEEP, Fault, Unreadable
from sessionkit.store.yaml_size import check_size, may_be_too_large

# The Python parser is twenty times slower, so it gets only files of a size that people type.
_SECOND_TRY_LIMIT = 32 * 1024
# The Python parser lets a few of its own slips out, on a bad escape or directive.
_PARSER_ERRORS = (YAMLError, ValueError, OverflowError, AssertionError)


class Node:
    """`value` is text, a list of nodes, or a dict of them. `keys` holds the events of a dict's keys."""

    __slots__ = ("event", "keys", "value")
    keys: dict[str, Any]

    def __init__(self, value: Any, event: Any) -> None:
        self.value = value
        self.event = event

    @property
    def line(self) -> int:
        return int(self.event.start_mark.line) + 1

    @property
    def is_plain(self) -> bool:
        """Whether this is a scalar with no quotes and no `|` or `>`."""
        return type(self.value) is str and not self.event.style

    def line_of(self, key: str) -> int:
        return int(self.keys[key].start_mark.line) + 1


def parse(text: str) -> tuple[Node, list[Fault]]:
    """The one document in the text, and the faults that did not stop the reading. Raises Unreadable."""
    try:
        return _tree(text, _quick_events)
    except _PARSER_ERRORS as error:
        failures = [error]
    # Only the C parser rejects `[Is it ok?]` and `[http://host]`, and only the Python one rejects some tabs.
    if len(text) <= _SECOND_TRY_LIMIT:
        try:
            return _tree(text, _slow_events)
        except _PARSER_ERRORS as error:
            failures.append(error)
    raise Unreadable(yaml_hints.syntax_fault(failures, text))


def _tree(text: str, events_in: Callable[[str], Iterator[Any]]) -> tuple[Node, list[Fault]]:
    if may_be_too_large(text):
        with contextlib.suppress(*_PARSER_ERRORS):  # The builder may find an earlier fault.
            check_size(events_in(text))
    return _Builder(events_in(text).__next__).document()


def _quick_events(text: str) -> Iterator[Any]:
    return iter(CParser(text).get_event, None)


def _slow_events(text: str) -> Iterator[Any]:
    is_json = text.lstrip().startswith("{")
    stream = YAML(typ="safe", pure=True).parse(text.replace("\t", " ") if is_json else text)
    return map(_with_whole_characters, stream)


def _with_whole_characters(event: Any) -> Any:
    """JSON writes an emoji as two escapes, which the Python parser leaves as two halves."""
    if type(event) is events.ScalarEvent and event.style == '"':
        try:
            event.value = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            message = "An escape from \\ud800 to \\udfff is not a character. Write the text in UTF-8."
            raise Unreadable((event.start_mark.line + 1, message)) from None
    return event


class _Builder:
    def __init__(self, next_event: Callable[[], Any]) -> None:
        self.next_event = next_event
        self.faults: list[Fault] = []
        self.anchors: dict[str, Node] = {}

    def document(self) -> tuple[Node, list[Fault]]:
        root = None
        while type(event := self.next_event()) is not events.StreamEndEvent:
            if type(event) is not events.DocumentStartEvent:
                continue
            first = self.next_event()
            if type(first) is events.ScalarEvent and not first.value:
                continue
            if root is None:
                root = self.node(first, 1)
            else:
                message = "A second document begins here, and a file holds one. Delete the `---` or `...`."
                self.faults.append((event.start_mark.line + 1, message))
                break
        if root is None:
            raise Unreadable((1, "The file is empty, or holds only comments. Write its fields."))
        return root, self.faults

    def node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        if kind is events.AliasEvent:
            return self.alias(event)
        if event.ctag is not None:
            self.faults.append((event.start_mark.line + 1, yaml_hints.TAG))
        if kind is events.ScalarEvent:
            node = Node(event.value.rstrip("\n") if event.style in ("|", ">") else event.value, event)
        elif depth > MAX_DEPTH:
            raise Unreadable((event.start_mark.line + 1, TOO_DEEP))
        else:
            node = (
                self.mapping(event, depth)
                if kind is events.MappingStartEvent
                else self.sequence(event, depth)
            )
        if event.anchor is not None:
            self.anchors[event.anchor] = node
        return node

    def sequence(self, start: Any, depth: int) -> Node:
        items = []
        while type(event := self.next_event()) is not events.SequenceEndEvent:
            items.append(self.node(event, depth + 1))
        return Node(items, start)

    def mapping(self, start: Any, depth: int) -> Node:
        mapping = Node({}, start)
        mapping.keys = {}
        merged: list[Node] = []
        while type(event := self.next_event()) is not events.MappingEndEvent:
            key, value = self.node(event, depth + 1), self.node(self.next_event(), depth + 1)
            name = key.value
            if type(name) is not str:
                self.faults.append((key.line, yaml_hints.COMPLEX_KEY))
            elif name == "<<" and key.is_plain:
                merged += value.value if type(value.value) is list else [value]
            elif name in mapping.keys:
                self.faults.append((key.line, yaml_hints.duplicate_key(name, mapping.line_of(name))))
            else:
                mapping.value[name], mapping.keys[name] = value, event
        for source in merged:
            self.merge(source, mapping)
        return mapping

    def merge(self, source: Node, mapping: Node) -> None:
        if type(source.value) is not dict:
            self.faults.append((source.line, "`<<` merges only mappings. Give it one, as in `<<: *name`."))
            return
        for name, value in source.value.items():
            if name not in mapping.keys:
                mapping.value[name], mapping.keys[name] = value, source.keys[name]

    def alias(self, event: Any) -> Node:
        if event.anchor not in self.anchors:
            raise Unreadable(*self.faults, (event.start_mark.line + 1, yaml_hints.ALIAS))
        return self.anchors[event.anchor]
