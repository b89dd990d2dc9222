"""From bytes to valid data: read the YAML, give each value its schema's type, and ask jsonschema."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from sessionkit.store import yaml_mistakes
from sessionkit.store.schema_errors import REPORTED, Trail, explained, located
from sessionkit.store.schema_validator import ANYTHING, Schema, schema_named
from sessionkit.store.yaml_limits import MAX_FAULTS, Fault, Unreadable
from sessionkit.store.yaml_reader import Node, parse, text_of

_NULLS = ("", "~", "null", "Null", "NULL")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}(\.0)?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def valid_data(content: bytes, schema_name: str) -> dict[str, Any]:
    """The data, normalised as `documents.read_document` says. Raises Unreadable, with every fault."""
    text = text_of(content)
    root, faults = parse(text)
    schema = schema_named(schema_name)
    _refuse_newer_format(root, schema)
    data: dict[str, Any] = _Normaliser(text, faults).value(root, schema, ())
    faults += islice(explained(schema.validator.iter_errors(data), root, data, schema), MAX_FAULTS + 1)
    if faults:
        raise Unreadable(*faults)
    return data


def _refuse_newer_format(root: Node, schema: Schema) -> None:
    node = root.value.get("format") if type(root.value) is dict else None
    formats = schema.fields.get("format", ANYTHING).allowed
    if node and formats and type(node.value) is str:
        number, known = _integer_in(node.value), max(formats)
        if number is not None and number > known:
            cause = f"a newer sessionkit wrote this in format {number}. This one reads format {known}."
            raise Unreadable((node.line, f"format: {cause} Upgrade sessionkit."))


class _Normaliser:
    """Gives each value the type that its schema asks for, where it can, and leaves the rest to jsonschema.

    It reports only what the data can no longer show: text that YAML has cut, split or joined, and a key
    whose blank could mean two things.
    """

    def __init__(self, text: str, faults: list[Fault]) -> None:
        self.faults = faults
        self.lines = text.split("\n")
        self.has_comments = " #" in text or "\t#" in text

    def value(self, node: Node, schema: Schema, trail: Trail) -> Any:
        kind, types = type(node.value), schema.types
        if kind is dict and "object" in types:
            return self.mapping(node, schema, trail)
        if "array" in types:
            return self.sequence(node, schema.item, trail)
        if kind is not str or not types:
            return _as_typed(node)
        if schema.is_prose and self.is_cut(node, schema, trail):
            return REPORTED
        return _scalar(node.value, schema)

    def mapping(self, node: Node, schema: Schema, trail: Trail) -> dict[str, Any]:
        if "x-cases" in schema:
            texts = ((key, child.value) for key, child in node.value.items() if type(child.value) is str)
            schema = schema.case({key: text.strip().lower() for key, text in texts})
        data = {}
        required = schema.get("required", ())
        for key, child in node.value.items():
            field, inner = schema.field(key) or ANYTHING, (*trail, key)
            if not _is_nothing(child, field, key in required):
                data[key] = self.value(child, field, inner)
            elif (field.is_prose or field.item.is_prose) and self.is_cut(child, field, inner):
                data[key] = REPORTED
            elif key not in required and (message := _ambiguous_blank(field)):
                data[key] = self.report(node.line_of(key), inner, message)
        return data

    def sequence(self, node: Node, item: Schema, trail: Trail) -> Any:
        if type(node.value) is not list:
            is_text = node.is_plain and item.types == {"string"}
            message = is_text and yaml_mistakes.run_together(node, item.is_prose)
            return self.report(node.line, trail, message) if message else [self.item(node, item, trail)]
        if item.is_prose and node.event.flow_style and (split := yaml_mistakes.split_by_comma(node.value)):
            self.report(split[0].line, trail, split[1])
        return [self.item(each, item, (*trail, index)) for index, each in enumerate(node.value)]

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
