"""From a file's bytes, however an editor saved them, to a tree whose scalars are text and know their lines.

The tree is built from the parser's events. Its loaders turn `1.10` into a number, forget lines, and
recurse without a limit.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct
from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError

from sessionkit.store.yaml_limits import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_FAULTS,
    MAX_NODES,
    TYPED_BYTES,
    Fault,
    Unreadable,
)
from sessionkit.store.yaml_mistakes import ALIAS, COMPLEX_KEY, TAG, shown, syntax_fault

# What YAML forbids, and the three characters that end a line in YAML 1.1 but not in 1.2.
_NOT_YAML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
# The Python parser lets a few of its own slips out, on a bad escape or directive.
_PARSER_ERRORS = (YAMLError, ValueError, OverflowError, AssertionError)
_OPENS = (events.MappingStartEvent, events.SequenceStartEvent)
_CLOSES = (events.MappingEndEvent, events.SequenceEndEvent)
_TOO_DEEP = f"Nesting goes deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_TOO_MANY = f"With aliases expanded, the file is over the limit of {MAX_NODES:,} nodes. Shorten it."
_TOO_LONG = "With aliases expanded, the file is over the limit of 1 MiB. Shorten it."


class Node(Struct, eq=False, gc=False):
    """`value` is text, a list of nodes, or a dict of them. `keys` holds the events of a dict's keys."""

    value: Any
    event: Any
    keys: Any = None

    @property
    def line(self) -> int:
        return int(self.event.start_mark.line) + 1

    @property
    def is_plain(self) -> bool:
        """Whether this is a scalar with no quotes and no `|` or `>`."""
        return type(self.value) is str and not self.event.style

    def get(self, key: str) -> Node | None:
        return self.value.get(key) if type(self.value) is dict else None

    def line_of(self, key: str) -> int:
        return int(self.keys[key].start_mark.line) + 1


class Tree(NamedTuple):
    root: Node
    text: str  # With LF line ends and no byte order mark.
    faults: list[Fault]  # Those that did not stop the reading.


def parse(content: bytes) -> Tree:
    """The one document in a file. Raises Unreadable."""
    text = _unix(_decoded(content)).lstrip("\ufeff")
    is_suspect = "<" * 7 in text or ">" * 7 in text or _NOT_YAML.search(text)
    if is_suspect and (strays := list(islice(_stray_marks(text), MAX_FAULTS))):
        raise Unreadable(*strays)
    try:
        return _tree(text, _quick_events)
    except _PARSER_ERRORS as error:
        failures = [error]
    # Only the C parser rejects `[Is it ok?]` and `[http://host]`, and only the Python one rejects some tabs.
    # The Python one is twenty times slower.
    if len(text) <= TYPED_BYTES:
        try:
            return _tree(text, _slow_events)
        except _PARSER_ERRORS as error:
            failures.append(error)
    raise Unreadable(syntax_fault(failures, text))


def _decoded(content: bytes) -> str:
    encoding = json.detect_encoding(content)  # YAML and JSON tell UTF-8, -16 and -32 apart in the same way.
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        before, byte = error.object[: error.start], error.object[error.start]
        line = _unix(before.decode(encoding, "replace")).count("\n") + 1
        cause = (
            f"The byte 0x{byte:02X} is not UTF-8; the file may be in Latin-1 or Windows-1252."
            if encoding.startswith("utf-8")
            else f"The file begins as {encoding[:6].upper()} but does not go on that way."
        )
        raise Unreadable((line, f"{cause} Save it as UTF-8.")) from None


def _unix(text: str) -> str:
    # CR CR LF is what a second conversion to CRLF leaves.
    return re.sub("\r\r?\n|\r", "\n", text) if "\r" in text else text


def _stray_marks(text: str) -> Iterator[Fault]:
    lines = list(enumerate(text.split("\n"), 1))
    for marker in (r"<{7}( |$)", r">{7}( |$)"):
        if found := [number for number, line in lines if re.match(marker, line)]:
            message = "A merge left conflict markers here. Keep the lines you want, and delete the markers."
            yield from ((number, message) for number in found)
            return
    for number, line in lines:
        if hit := _NOT_YAML.search(line):
            cause = f"The line holds the control character U+{ord(hit[0]):04X}."
            yield number, f"{cause} Delete it, or write it as \\u{ord(hit[0]):04x} inside double quotes."


def _tree(text: str, events_in: Callable[[str], Iterator[Any]]) -> Tree:
    # Without an alias, no character makes as many as four nodes.
    if len(text) * 4 > MAX_NODES or ("&" in text and "*" in text):
        with contextlib.suppress(*_PARSER_ERRORS):  # The builder may find an earlier fault.
            _check_size(events_in(text))
    builder = _Builder(events_in(text).__next__)
    return Tree(builder.document(), text, builder.faults)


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


def _check_size(stream: Iterable[Any]) -> None:
    """Hold a text to the limits, as it would be with its aliases expanded, before anything is built.

    One flat loop, since it must get through all the nodes allowed within a second.
    """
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
                levels = deepest - len(around)
                anchors[anchor] = (nodes - nodes_before, characters - characters_before, levels)
            if deepest_before > deepest:
                deepest = deepest_before
        elif kind is events.AliasEvent:
            more, longer, levels = anchors.get(event.anchor, (1, 0, 0))
            nodes, characters, deepest = nodes + more, characters + longer, max(deepest, len(around) + levels)
        elif kind is events.DocumentStartEvent:
            nodes += 1
        if deepest > MAX_DEPTH or nodes > MAX_NODES or characters > MAX_BYTES:
            excess = _TOO_DEEP if deepest > MAX_DEPTH else _TOO_MANY if nodes > MAX_NODES else _TOO_LONG
            raise Unreadable((event.start_mark.line + 1, excess))


class _Builder:
    def __init__(self, next_event: Callable[[], Any]) -> None:
        self.next_event = next_event
        self.faults: list[Fault] = []
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node:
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
        return root

    def node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        if kind is events.AliasEvent:
            return self.alias(event)
        if event.ctag is not None:
            self.faults.append((event.start_mark.line + 1, TAG))
        if kind is events.ScalarEvent:
            node = Node(event.value.rstrip("\n") if event.style in ("|", ">") else event.value, event)
        elif depth > MAX_DEPTH:
            raise Unreadable((event.start_mark.line + 1, _TOO_DEEP))
        elif kind is events.MappingStartEvent:
            node = self.mapping(event, depth)
        else:
            node = self.sequence(event, depth)
        if event.anchor is not None:
            self.anchors[event.anchor] = node
        return node

    def sequence(self, start: Any, depth: int) -> Node:
        items = []
        while type(event := self.next_event()) is not events.SequenceEndEvent:
            items.append(self.node(event, depth + 1))
        return Node(items, start)

    def mapping(self, start: Any, depth: int) -> Node:
        mapping = Node({}, start, {})
        merged: list[Node] = []
        while type(event := self.next_event()) is not events.MappingEndEvent:
            is_word = type(event) is events.ScalarEvent and not (event.style or event.anchor or event.ctag)
            key = None if is_word else self.node(event, depth + 1)  # Most keys need no node.
            name = key.value if key else event.value
            value = self.node(self.next_event(), depth + 1)
            if type(name) is not str:
                self.faults.append((event.start_mark.line + 1, COMPLEX_KEY))
            elif name == "<<" and (key is None or key.is_plain):
                merged += value.value if type(value.value) is list else [value]
            elif name in mapping.keys:
                cause = f"{shown(name)}: duplicate key, first given on line {mapping.line_of(name)}."
                self.faults.append((event.start_mark.line + 1, f"{cause} Keep one, or join the two."))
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
            raise Unreadable(*self.faults, (event.start_mark.line + 1, ALIAS))
        return self.anchors[event.anchor]
