"""From a YAML tree to valid data: give each value the type that its schema asks for, and ask the schema."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache, cached_property
from itertools import islice
from typing import Any

import jsonschema_rs

from sessionkit.store import yaml_mistakes
from sessionkit.store.schema_errors import REPORTED, Trail, case_of, cure_for_pattern, explained, located
from sessionkit.store.schemas import SUFFIX, Schema, load_schema, schema_at
from sessionkit.store.yaml_limits import MAX_FAULTS, MAY_BE_MORE, TYPED_BYTES, Fault, Unreadable
from sessionkit.store.yaml_mistakes import shown
from sessionkit.store.yaml_reader import Node, Tree

_NULLS = ("", "~", "null", "Null", "NULL")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}(\.0)?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def valid_data(tree: Tree, schema_name: str) -> dict[str, Any]:
    """The data, normalised as `documents.read_document` says. Raises Unreadable, with every fault.

    A name such as `claims+record` gives a schema for each format, and the file's own `format` picks one.
    """
    names = schema_name.split("+")
    schema_name = names[min(_format_of(tree.root), len(names)) - 1]
    schema, normaliser = schema_at(schema_name + SUFFIX), _Normaliser(tree)
    data: dict[str, Any] = normaliser.value(tree.root, schema, ())
    found = islice(_faults_in(data, tree, schema_name), MAX_FAULTS + 1)
    if faults := [*normaliser.faults, *found]:
        raise Unreadable(*faults)
    return data


def _faults_in(data: dict[str, Any], tree: Tree, schema_name: str) -> Iterator[Fault]:
    validator = _validator(schema_name)
    try:
        validator.validate(data)
    except jsonschema_rs.ValidationError as first:
        is_typed = len(tree.text) <= TYPED_BYTES  # All errors are made at once, and each takes a kilobyte.
        errors = validator.iter_errors(data) if is_typed else [first]
        yield from explained(errors, tree.root, schema_at(schema_name + SUFFIX))
        if not is_typed:
            yield tree.text.rstrip().count("\n") + 1, MAY_BE_MORE


def _format_of(root: Node) -> int:
    """1 where the file does not say. One that is too new is refused by name, and for nothing else."""
    node, known = root.get("format"), _newest_format()
    number = _integer_in(node.value) if node and type(node.value) is str else None
    if node and number and number > known:
        cause = f"a newer sessionkit wrote this in format {number}. This one reads up to format {known}."
        raise Unreadable((node.line, f"format: {cause} Upgrade sessionkit."))
    return max(number or 1, 1)


@cache
def _newest_format() -> int:
    return int(max(schema_at(f"common{SUFFIX}#/$defs/format").allowed))


class _Normaliser:
    """Gives each value the type that its schema asks for, where it can, and leaves the rest to the schema.

    It reports only what a schema cannot: text that YAML has cut, split or joined, a key whose blank could
    mean two things, and two items with one name.
    """

    def __init__(self, tree: Tree) -> None:
        self.faults: list[Fault] = list(tree.faults)
        self.text = tree.text
        self.has_comments = " #" in tree.text or "\t#" in tree.text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def value(self, node: Node, schema: Schema, trail: Trail) -> Any:
        kind, types = type(node.value), schema.types
        if kind is dict and "object" in types:
            return self.mapping(node, case_of(node, schema), trail)
        if "array" in types:
            return self.sequence(node, schema, trail)
        if kind is not str or not types:
            return _as_typed(node)
        if schema.is_prose and self.is_cut(node, schema, trail):
            return REPORTED
        return _scalar(node.value, schema)

    def mapping(self, node: Node, schema: Schema, trail: Trail) -> dict[str, Any]:
        data: dict[str, Any] = {}
        required = schema.get("required", ())
        for key, child in node.value.items():
            field, text = schema.field(key), child.value
            if field.is_text and not self.has_comments and type(text) is str and text.strip() not in _NULLS:
                data[key] = text  # As most are.
                continue
            inner = (*trail, key)
            if not _is_nothing(child, field, key in required):
                data[key] = self.value(child, field, inner)
            elif (field.is_prose or field.item.is_prose) and self.is_cut(child, field, inner):
                data[key] = REPORTED
            elif key not in required and (message := _ambiguous_blank(field)):
                data[key] = self.report(node.line_of(key), inner, message)
        return data

    def sequence(self, node: Node, schema: Schema, trail: Trail) -> Any:
        item = schema.item
        if type(node.value) is not list:
            is_text = node.is_plain and item.types == {"string"}
            message = is_text and yaml_mistakes.run_together(node, item.is_prose)
            return self.report(node.line, trail, message) if message else [self.item(node, item, trail)]
        if item.is_prose and node.event.flow_style and (split := yaml_mistakes.split_by_comma(node.value)):
            self.report(split[0].line, trail, split[1])
        items = [self.item(each, item, (*trail, index)) for index, each in enumerate(node.value)]
        if key := schema.get("x-unique-by"):
            self.report_repeats(node, items, key, trail)
        return items

    def report_repeats(self, node: Node, items: list[Any], key: str, trail: Trail) -> None:
        first: dict[str, Node] = {}
        for index, (each, data) in enumerate(zip(node.value, items, strict=True)):
            name = data.get(key) if isinstance(data, dict) else None
            if isinstance(name, str) and name in first:
                cause = f"`{shown(name)}` is a duplicate of the {key} on line {first[name].line}."
                self.report(each.value[key].line, (*trail, index, key), f"{cause} Give each its own.")
            elif isinstance(name, str):
                first[name] = each.value[key]

    def item(self, node: Node, schema: Schema, trail: Trail) -> Any:
        is_wrapped = node.is_plain and node.event.end_mark.line > node.event.start_mark.line
        message = (
            is_wrapped
            and "string" in schema.types
            and yaml_mistakes.joined_items(node, self.lines, schema.is_prose)
        )
        return self.report(node.line, trail, message) if message else self.value(node, schema, trail)

    def is_cut(self, node: Node, schema: Schema, trail: Trail) -> bool:
        if not (self.has_comments and node.is_plain):
            return False
        if message := yaml_mistakes.cut_by_comment(node, self.lines, schema.get("x-shell-command", False)):
            self.report(node.event.end_mark.line + 1, trail, message)
        return bool(message)

    def report(self, line: int, trail: Trail, message: str) -> object:
        self.faults.append((line, located(trail, message)))
        if len(self.faults) > MAX_FAULTS:
            raise Unreadable(*self.faults)
        return REPORTED


def _scalar(text: str, schema: Schema) -> str | int | bool:
    if not text.strip():
        return ""
    if "integer" in schema.types and (number := _integer_in(text)) is not None:
        return number
    if "boolean" in schema.types:
        return _BOOLEANS.get(text.strip().lower(), text)
    if schema.allowed and text not in schema.allowed:
        return next((each for each in schema.allowed if str(each).lower() == text.strip().lower()), text)
    if schema.get("format") == "path-pattern":
        return re.sub(r"^(!?)(\./+)+", r"\1", text)
    return text


def _integer_in(text: str) -> int | None:
    return int(text.strip().removesuffix(".0")) if _INTEGER.fullmatch(text.strip()) else None


def _as_typed(node: Node) -> Any:
    """A value that no schema describes, such as that of an `x-` key."""
    if type(node.value) is dict:
        return {key: _as_typed(child) for key, child in node.value.items()}
    if type(node.value) is list:
        return [_as_typed(child) for child in node.value]
    return None if node.value in _NULLS and node.is_plain else node.value


def _is_nothing(node: Node, field: Schema, is_required: bool) -> bool:
    """`null` is how JSON says nothing. Only where text must be given is it that word."""
    if type(node.value) is not str or not field.types:
        return False
    if node.value.strip():
        return node.value in _NULLS and node.is_plain and not (is_required and field.types == {"string"})
    return node.is_plain or not field.is_prose or bool(field.get("minLength"))


def _ambiguous_blank(field: Schema) -> str | None:
    """A message, if `[]` or `{}` says something other than leaving the key out does."""
    if "array" in field.types and field.get("default") and not field.get("minItems"):
        default = ", ".join(map(str, field["default"]))
        return f"nothing follows it. Write [] for none, or delete the line for the default, [{default}]."
    if field.get("x-switch"):
        return (
            "nothing follows it. Write {} to turn it on with its defaults, or delete the line to turn it off."
        )
    return None


@cache
def _validator(schema_name: str) -> jsonschema_rs.Draft202012Validator:
    """Of the schema as it is published."""
    formats: dict[str, Any] = {"date": _is_time, "date-time": _is_time, "path-pattern": _is_path_pattern}
    return jsonschema_rs.Draft202012Validator(
        load_schema(schema_name), formats, validate_formats=True, retriever=_referred_to
    )


def _referred_to(uri: str) -> dict[str, Any]:
    return load_schema(uri.rpartition("/")[2].removesuffix(SUFFIX))


def _is_time(text: str) -> bool:
    """As Python reads it later, so with no leap second and no year 0."""
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _is_path_pattern(text: str) -> bool:
    return not cure_for_pattern(text)
