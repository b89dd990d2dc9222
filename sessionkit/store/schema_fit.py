"""Fitting a YAML tree to its schema: one walk gives the normalised data and every fault, with its line.

The walk checks the keywords that it needs for its own work, which spares most commands the import of
jsonschema. A schema with any other keyword goes to jsonschema as well.
"""

from __future__ import annotations

from typing import Any

from sessionkit.store import schema_words as words
from sessionkit.store import yaml_damage, yaml_tree
from sessionkit.store.schema_scalars import Misfit, convert, integer_in
from sessionkit.store.schema_shapes import Shape, shape_of
from sessionkit.store.schema_words import Trail
from sessionkit.store.yaml_hints import shown
from sessionkit.store.yaml_limits import MAX_FAULTS, Fault, Unreadable
from sessionkit.store.yaml_text import text_of
from sessionkit.store.yaml_tree import Node

_NULLS = ("", "~", "null", "Null", "NULL")


def fit(content: bytes, schema: str) -> dict[str, Any]:
    """The normalised data. Raises Unreadable, with every fault."""
    text = text_of(content)
    root, faults = yaml_tree.parse(text)
    shape = shape_of(schema)
    if type(root.value) is not dict:
        raise Unreadable(*faults, (root.line, words.wrong_root(root, shape)))
    _refuse_newer_format(root, shape)
    walk = _Walk(text, faults)
    data: dict[str, Any] = walk.value(root, shape, ())
    if not faults and not walk.is_whole:
        from sessionkit.store.schema_fallback import remaining_faults

        faults += remaining_faults(data, root, schema)
    if faults:
        raise Unreadable(*faults)
    return data


def _refuse_newer_format(root: Node, shape: Shape) -> None:
    node, field = root.value.get("format"), shape.field("format")
    if node and field and field.allowed and type(node.value) is str:
        number, known = integer_in(node.value), max(field.allowed)
        if number is not None and number > known:
            cause = f"a newer sessionkit wrote this in format {number}. This one reads format {known}."
            raise Unreadable((node.line, f"format: {cause} Upgrade sessionkit."))


class _Walk:
    """Each method returns the normalised value. Where it reports a fault, that value is not used."""

    def __init__(self, text: str, faults: list[Fault]) -> None:
        self.faults = faults
        self.is_whole = True
        self.lines = text.split("\n")
        self.has_comments = " #" in text or "\t#" in text

    def report(self, line: int, trail: Trail, message: str) -> None:
        self.faults.append((line, words.located(trail, message)))
        if len(self.faults) > MAX_FAULTS:
            raise Unreadable(*self.faults)

    def value(self, node: Node, shape: Shape, trail: Trail) -> Any:
        kind, types = type(node.value), shape.types
        if not shape.is_whole:
            self.is_whole = False
        if not types:
            return _as_typed(node)
        if kind is dict and "object" in types:
            return self.mapping(node, shape, trail)
        if "array" in types:
            return self.sequence(node, shape, trail)
        if kind is str:
            return self.scalar(node, shape, trail)
        return self.report(node.line, trail, words.wrong_collection(node, shape))

    def scalar(self, node: Node, shape: Shape, trail: Trail) -> Any:
        text = node.value
        if self.has_comments and shape.is_prose and self.is_cut(node, shape, trail):
            return None
        if not text.strip():
            return "" if _may_be_empty(shape) else self.report(node.line, trail, words.empty(shape))
        if shape.is_prose and shape.min_length <= 1:
            return text
        try:
            return convert(text, shape)
        except Misfit as misfit:
            return self.report(node.line, trail, str(misfit))

    def is_cut(self, node: Node, shape: Shape, trail: Trail) -> bool:
        message = node.is_plain and yaml_damage.cut_by_comment(node, self.lines, shape.is_command)
        if message:
            self.report(node.event.end_mark.line + 1, trail, message)
        return bool(message)

    def sequence(self, node: Node, shape: Shape, trail: Trail) -> Any:
        item = shape.items
        if type(node.value) is not list:
            is_text = node.is_plain and item.types == {"string"}
            message = is_text and yaml_damage.run_together(node, item.is_prose)
            return self.report(node.line, trail, message) if message else [self.item(node, item, trail)]
        if len(node.value) < shape.min_items:
            self.report(node.line, trail, words.too_few(shape))
        if item.is_prose and node.event.flow_style and (split := yaml_damage.split_by_comma(node.value)):
            self.report(split[0].line, trail, split[1])
        values = [self.item(each, item, (*trail, index)) for index, each in enumerate(node.value)]
        if item.identity:
            self.refuse_twins(node.value, item.identity, trail)
        return values

    def item(self, node: Node, shape: Shape, trail: Trail) -> Any:
        is_wrapped = node.is_plain and node.event.end_mark.line > node.event.start_mark.line
        message = (
            is_wrapped
            and "string" in shape.types
            and yaml_damage.joined_items(node, self.lines, shape.is_prose)
        )
        return self.report(node.line, trail, message) if message else self.value(node, shape, trail)

    def refuse_twins(self, items: list[Node], key: str, trail: Trail) -> None:
        first: dict[str, int] = {}
        for index, item in enumerate(items):
            name = item.value.get(key) if type(item.value) is dict else None
            if name is None or type(name.value) is not str or _is_blank(name):
                continue
            if name.value in first:
                cause = f"`{shown(name.value)}` is a duplicate of the {key} on line {first[name.value]}."
                self.report(name.line, (*trail, index, key), f"{cause} Give each its own.")
            first.setdefault(name.value, name.line)

    def mapping(self, node: Node, shape: Shape, trail: Trail) -> Any:
        tag = node.value.get(shape.tag)
        if tag and type(tag.value) is str and (case := shape.case(tag.value.strip().lower())):
            return self.value(node, case, trail)
        data: dict[str, Any] = {}
        misspelt = []
        required = shape.required
        for key, child in node.value.items():
            field = shape.field(key)
            if field is None:
                message, meant = words.unknown_key(key, node, shape)
                self.report(node.line_of(key), (*trail, key), message)
                misspelt.append(meant)
            elif type(child.value) is str and field.types and _is_nothing(child, field, key in required):
                if self.refuse_nothing(node, key, field, key in required, trail):
                    data[key] = None
            else:
                data[key] = self.value(child, field, (*trail, key))
        self.demand_keys({*data, *misspelt}, node, shape, trail)
        return data

    def refuse_nothing(self, parent: Node, key: str, field: Shape, is_required: bool, trail: Trail) -> bool:
        """Whether a key with nothing after it is a fault. If it is not, it counts as left out."""
        holds_prose = field.is_prose or ("array" in field.types and field.items.is_prose)
        if self.has_comments and holds_prose and self.is_cut(parent.value[key], field, (*trail, key)):
            return True
        if is_required or field.absence_is_not_emptiness:
            message = words.empty(field) if is_required else words.ambiguous_blank(field)
            self.report(parent.line_of(key), (*trail, key), message)
            return True
        return False

    def demand_keys(self, given: set[str | None], node: Node, shape: Shape, trail: Trail) -> None:
        for key in shape.demanded(given):
            if key in given:
                continue
            field = shape.field(key)
            if key in node.value and field:
                self.report(node.line_of(key), (*trail, key), words.empty(field))
            else:
                self.report(node.line, (*trail, key), words.missing(field))
        if shape.one_of and len(chosen := [key for key in shape.one_of if key in given]) != 1:
            self.report(node.line, trail, words.not_one_of(shape.one_of, chosen))


def _is_blank(node: Node) -> bool:
    return not node.value.strip() or (node.value in _NULLS and node.is_plain)


def _is_nothing(node: Node, field: Shape, is_required: bool) -> bool:
    """`null` is how JSON says nothing. Only where text must be given is it that word."""
    if node.value.strip():
        return node.value in _NULLS and node.is_plain and not (is_required and field.types == {"string"})
    return node.is_plain or not _may_be_empty(field)


def _may_be_empty(shape: Shape) -> bool:
    return shape.is_prose and not shape.min_length


def _as_typed(node: Node) -> Any:
    """A value that no schema describes, such as that of an `x-` key."""
    if type(node.value) is dict:
        return {key: _as_typed(child) for key, child in node.value.items()}
    if type(node.value) is list:
        return [_as_typed(child) for child in node.value]
    return None if node.value in _NULLS and node.is_plain else node.value
