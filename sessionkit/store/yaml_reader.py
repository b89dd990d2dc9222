"""This module parses a YAML file, however an editor saved it, into a tree of nodes that know their lines.

Every scalar in the tree is text. `validation` gives each its type later, by the schema.

The tree is built from the events of ruamel.yaml's parser. That library's loaders would turn `1.10` into a
number, forget lines, and recurse without a limit.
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
    Fault,
    Unreadable,
    excerpt,
)
from sessionkit.store.yaml_syntax_errors import COMPLEX_KEY, LEADING_TAG, UNKNOWN_ALIAS, syntax_fault

# The characters that YAML forbids, and the three that end a line in YAML 1.1 but not in 1.2.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_CONFLICT_MARKERS = ("<<<<<<<", ">>>>>>>")
_BYTE_ORDER_MARK = "\ufeff"
# The Python parser raises the last three on a bad escape or directive.
_PARSER_ERRORS = (YAMLError, ValueError, OverflowError, AssertionError)
# The Python parser is twenty times slower than the C one, and no person types a longer file than this.
_LONGEST_FOR_PYTHON_PARSER = 32 * 1024
_MOST_NODES_PER_CHARACTER = 4  # In a text without aliases.
_COLLECTION_STARTS = (events.MappingStartEvent, events.SequenceStartEvent)
_COLLECTION_ENDS = (events.MappingEndEvent, events.SequenceEndEvent)
_TOO_DEEP = f"Nesting goes deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_TOO_MANY = f"With aliases expanded, the file is over the limit of {MAX_NODES:,} nodes. Shorten it."
_TOO_LONG = "With aliases expanded, the file is over the limit of 1 MiB. Shorten it."


class Node(Struct, eq=False, gc=False):
    """A node is one value in a YAML file, with the place where it was typed."""

    value: Any  # Text, a list of nodes, or a dict of nodes by their keys.
    event: Any  # The parser's event for its start, which has its position and its style.
    key_events: Any = None  # In a mapping, the parser's event for each key.

    @property
    def line(self) -> int:
        return _line_of(self.event)

    @property
    def is_plain(self) -> bool:
        """Return whether this is a scalar with no quotes and no `|` or `>`."""
        return type(self.value) is str and not self.event.style

    def get(self, key: str) -> Node | None:
        """Return the node under this key, or None if there is none or this is not a mapping."""
        return self.value.get(key) if type(self.value) is dict else None

    def line_of(self, key: str) -> int:
        return _line_of(self.key_events[key])


class Tree(NamedTuple):
    """A tree is a whole file, parsed."""

    root: Node
    text: str  # With LF line ends and no byte order mark.
    faults: list[Fault]  # Faults that did not stop the parsing, such as a duplicate key.


def parse(content: bytes) -> Tree:
    """Return the tree of the one document in a file, with aliases and merge keys expanded.

    Raises Unreadable if the file is not YAML, is empty, or is over a limit.
    """
    text = _with_lf_line_ends(_decode(content)).lstrip(_BYTE_ORDER_MARK)
    if faults := _conflict_marker_faults(text) or _control_character_faults(text):
        raise Unreadable(*faults)
    # Only the C parser rejects `[Is it ok?]` and `[http://host]`, and only the Python one rejects some tabs.
    parsers = [_c_parser_events]
    if len(text) <= _LONGEST_FOR_PYTHON_PARSER:
        parsers.append(_python_parser_events)
    errors = []
    for events_in in parsers:
        try:
            return _build_tree(text, events_in)
        except _PARSER_ERRORS as error:
            errors.append(error)
    raise Unreadable(syntax_fault(errors, text))


def _decode(content: bytes) -> str:
    encoding = json.detect_encoding(content)  # YAML and JSON tell UTF-8, -16 and -32 apart in the same way.
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        text_before = error.object[: error.start].decode(encoding, "replace")
        line = _with_lf_line_ends(text_before).count("\n") + 1
        if encoding.startswith("utf-8"):
            byte = error.object[error.start]
            cause = f"The byte 0x{byte:02X} is not UTF-8; the file may be in Latin-1 or Windows-1252."
        else:
            name = encoding.removesuffix("-le").removesuffix("-be").upper()
            cause = f"The file begins as {name} but does not go on that way."
        raise Unreadable((line, f"{cause} Save it as UTF-8.")) from None


def _with_lf_line_ends(text: str) -> str:
    # CR CR LF is what a second conversion to CRLF leaves.
    return re.sub("\r\r?\n|\r", "\n", text) if "\r" in text else text


def _conflict_marker_faults(text: str) -> list[Fault]:
    """Return a fault for each marker that opens a merge conflict or, if there is none, that closes one."""
    message = "A merge left conflict markers here. Keep the lines you want, and delete the markers."
    for marker in _CONFLICT_MARKERS:
        if marker not in text:
            continue
        lines = enumerate(text.split("\n"), 1)
        faults = [(number, message) for number, line in lines if line.partition(" ")[0] == marker]
        if faults:
            return faults[:MAX_FAULTS]
    return []


def _control_character_faults(text: str) -> list[Fault]:
    if not _CONTROL_CHARACTER.search(text):
        return []
    matches = ((number, _CONTROL_CHARACTER.search(line)) for number, line in enumerate(text.split("\n"), 1))
    codes = ((number, ord(match[0])) for number, match in matches if match)
    faults = []
    for number, code in islice(codes, MAX_FAULTS):
        cause = f"The line holds the control character U+{code:04X}."
        faults.append((number, f"{cause} Delete it, or write it as \\u{code:04x} inside double quotes."))
    return faults


def _c_parser_events(text: str) -> Iterator[Any]:
    return iter(CParser(text).get_event, None)


def _python_parser_events(text: str) -> Iterator[Any]:
    if text.lstrip().startswith("{"):  # JSON may be indented with tabs, which this parser rejects.
        text = text.replace("\t", " ")
    return map(_join_surrogates, YAML(typ="safe", pure=True).parse(text))


def _join_surrogates(event: Any) -> Any:
    """Join the two escapes with which JSON writes an emoji. The Python parser leaves them as two halves."""
    if type(event) is events.ScalarEvent and event.style == '"':
        try:
            event.value = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            message = "An escape from \\ud800 to \\udfff is not a character. Write the text in UTF-8."
            raise Unreadable((_line_of(event), message)) from None
    return event


def _line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _build_tree(text: str, events_in: Callable[[str], Iterator[Any]]) -> Tree:
    may_have_aliases = "&" in text and "*" in text
    if may_have_aliases or len(text) * _MOST_NODES_PER_CHARACTER > MAX_NODES:
        with contextlib.suppress(*_PARSER_ERRORS):  # The builder may find an earlier fault.
            _check_limits(events_in(text))
    builder = _TreeBuilder(events_in(text))
    root = builder.read_document()
    return Tree(root, text, builder.faults)


def _check_limits(all_events: Iterable[Any]) -> None:
    """Raise Unreadable if a text, with its aliases expanded, would be over a limit. Nothing is built.

    This is one flat loop over plain tuples, because it must get through 100,000 nodes well within a second.
    """
    nodes = -1  # Each document counts as a node, except the first.
    characters = 0
    deepest = 0  # The deepest level that the innermost open collection has reached.
    # The nodes, characters and levels that an alias adds, by the name of its anchor.
    size_of_anchor: dict[str, tuple[int, int, int]] = {}
    # Each open collection's anchor, and what `nodes`, `characters` and `deepest` were before it.
    open_collections: list[tuple[str | None, int, int, int]] = []
    for event in all_events:
        kind = type(event)
        if kind is events.ScalarEvent:
            nodes += 1
            characters += len(event.value)
            if event.anchor is not None:
                size_of_anchor[event.anchor] = (1, len(event.value), 0)
        elif kind in _COLLECTION_STARTS:
            open_collections.append((event.anchor, nodes, characters, deepest))
            nodes += 1
            deepest = len(open_collections)
        elif kind in _COLLECTION_ENDS:
            anchor, nodes_before, characters_before, deepest_before = open_collections.pop()
            if anchor is not None:
                levels = deepest - len(open_collections)
                size_of_anchor[anchor] = (nodes - nodes_before, characters - characters_before, levels)
            deepest = max(deepest, deepest_before)
        elif kind is events.AliasEvent:
            more_nodes, more_characters, levels = size_of_anchor.get(event.anchor, (1, 0, 0))
            nodes += more_nodes
            characters += more_characters
            deepest = max(deepest, len(open_collections) + levels)
        elif kind is events.DocumentStartEvent:
            nodes += 1

        if deepest > MAX_DEPTH:
            raise Unreadable((_line_of(event), _TOO_DEEP))
        if nodes > MAX_NODES:
            raise Unreadable((_line_of(event), _TOO_MANY))
        if characters > MAX_BYTES:
            raise Unreadable((_line_of(event), _TOO_LONG))


class _TreeBuilder:
    """This turns a parser's events into nodes, and collects the faults that need not stop it."""

    def __init__(self, all_events: Iterator[Any]) -> None:
        self.faults: list[Fault] = []
        self._next_event = all_events.__next__
        self._anchors: dict[str, Node] = {}

    def read_document(self) -> Node:
        """Return the root of the file's one document. Empty documents are skipped."""
        root = None
        while type(event := self._next_event()) is not events.StreamEndEvent:
            if type(event) is not events.DocumentStartEvent:
                continue
            first_event = self._next_event()
            if type(first_event) is events.ScalarEvent and not first_event.value:
                continue
            if root is not None:
                message = "A second document begins here, and a file holds one. Delete the `---` or `...`."
                self.faults.append((_line_of(event), message))
                break
            root = self._read_node(first_event, depth=1)
        if root is None:
            raise Unreadable((1, "The file is empty, or holds only comments. Write its fields."))
        return root

    def _read_node(self, event: Any, depth: int) -> Node:
        """Return the node that begins with this event."""
        kind = type(event)
        if kind is events.AliasEvent:
            if event.anchor not in self._anchors:
                raise Unreadable(*self.faults, (_line_of(event), UNKNOWN_ALIAS))
            return self._anchors[event.anchor]
        if event.ctag is not None:
            self.faults.append((_line_of(event), LEADING_TAG))
        if kind is events.ScalarEvent:
            node = Node(event.value.rstrip("\n") if event.style in ("|", ">") else event.value, event)
        elif depth > MAX_DEPTH:
            raise Unreadable((_line_of(event), _TOO_DEEP))
        elif kind is events.MappingStartEvent:
            node = self._read_mapping(event, depth)
        else:
            node = self._read_sequence(event, depth)
        if event.anchor is not None:
            self._anchors[event.anchor] = node
        return node

    def _read_sequence(self, start: Any, depth: int) -> Node:
        items = []
        while type(event := self._next_event()) is not events.SequenceEndEvent:
            items.append(self._read_node(event, depth + 1))
        return Node(items, start)

    def _read_mapping(self, start: Any, depth: int) -> Node:
        mapping = Node({}, start, {})
        to_merge: list[Node] = []
        while type(key_event := self._next_event()) is not events.MappingEndEvent:
            key = self._read_node(key_event, depth + 1)
            child = self._read_node(self._next_event(), depth + 1)
            name = key.value
            if type(name) is not str:
                self.faults.append((_line_of(key_event), COMPLEX_KEY))
            elif name == "<<" and key.is_plain:
                to_merge += child.value if type(child.value) is list else [child]
            elif name in mapping.value:
                cause = f"{excerpt(name)}: duplicate key, first given on line {mapping.line_of(name)}."
                self.faults.append((_line_of(key_event), f"{cause} Keep one, or join the two."))
            else:
                mapping.value[name] = child
                mapping.key_events[name] = key_event
        for source in to_merge:
            self._merge(source, mapping)
        return mapping

    def _merge(self, source: Node, mapping: Node) -> None:
        """Carry out `<<: source`: give the mapping each key of the source that it lacks."""
        if type(source.value) is not dict:
            self.faults.append((source.line, "`<<` merges only mappings. Give it one, as in `<<: *name`."))
            return
        for name, child in source.value.items():
            if name not in mapping.value:
                mapping.value[name] = child
                mapping.key_events[name] = source.key_events[name]
