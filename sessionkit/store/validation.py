"""From a YAML tree to valid data: give each value the type that its schema asks for, and ask jsonschema."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from sessionkit.discipline import patterns
from sessionkit.store import yaml_mistakes
from sessionkit.store.schema_errors import REPORTED, Trail, case_of, explained, located
from sessionkit.store.schemas import SUFFIX, Schema, schema_at
from sessionkit.store.yaml_limits import MAX_FAULTS, Fault, Unreadable
from sessionkit.store.yaml_reader import Node, Tree

_NULLS = ("", "~", "null", "Null", "NULL")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}(\.0)?")
_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "number": int, "boolean": bool}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def valid_data(tree: Tree, schema_name: str) -> dict[str, Any]:
    """The data, normalised as `documents.read_document` says. Raises Unreadable, with every fault.

    A name such as `claims+record` gives a schema for each format, and the file's own `format` picks one.
    """
    names = schema_name.split("+")
    schema_name = names[min(_format_of(tree.root), len(names)) - 1]
    schema, normaliser = schema_at(schema_name + SUFFIX), _Normaliser(tree)
    data: dict[str, Any] = normaliser.value(tree.root, schema, ())
    is_invalid = _validator(schema_name, is_lean=True).descend(data, schema)
    errors = _validator(schema_name, is_lean=False).iter_errors(data) if is_invalid else ()
    if faults := [*normaliser.faults, *islice(explained(errors, tree.root, schema), MAX_FAULTS + 1)]:
        raise Unreadable(*faults)
    return data


def _format_of(root: Node) -> int:
    """1 where the file does not say. One that is too new is refused by name, and for nothing else."""
    node, known = root.get("format"), max(schema_at(f"common{SUFFIX}#/$defs/format").allowed)
    number = _integer_in(node.value) if node and type(node.value) is str else None
    if node and number and number > known:
        cause = f"a newer sessionkit wrote this in format {number}. This one reads up to format {known}."
        raise Unreadable((node.line, f"format: {cause} Upgrade sessionkit."))
    return max(number or 1, 1)


class _Normaliser:
    """Gives each value the type that its schema asks for, where it can, and leaves the rest to jsonschema.

    It reports only what the data can no longer show: text that YAML has cut, split or joined, and a key
    whose blank could mean two things.
    """

    def __init__(self, tree: Tree) -> None:
        self.faults: list[Fault] = list(tree.faults)
        self.lines = tree.text.split("\n")
        self.has_comments = " #" in tree.text or "\t#" in tree.text

    def value(self, node: Node, schema: Schema, trail: Trail) -> Any:
        kind, types = type(node.value), schema.types
        if kind is dict and "object" in types:
            return self.mapping(node, case_of(node, schema), trail)
        if "array" in types:
            return self.sequence(node, schema.item, trail)
        if kind is not str or not types:
            return _as_typed(node)
        if schema.is_prose and self.is_cut(node, schema, trail):
            return REPORTED
        return _scalar(node.value, schema)

    def mapping(self, node: Node, schema: Schema, trail: Trail) -> dict[str, Any]:
        data = {}
        required = schema.get("required", ())
        for key, child in node.value.items():
            field, inner = schema.field(key), (*trail, key)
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


@cache
def _validator(schema_name: str, *, is_lean: bool) -> Any:
    formats = FormatChecker()
    formats.checks("date-time", raises=ValueError)(_is_time)
    formats.checks("path-pattern", raises=ValueError)(_is_path_pattern)
    return _kind(is_lean)(schema_at(schema_name + SUFFIX), format_checker=formats)


def _is_time(text: object) -> bool:
    """jsonschema checks this format only if one more package happens to be installed."""
    return not isinstance(text, str) or bool(datetime.fromisoformat(text))


def _is_path_pattern(text: object) -> bool:
    """Besides what git would reject, this refuses what no path can match. The error gives the cure."""
    if not isinstance(text, str):
        return True
    if text in ("", ".", "/"):
        raise ValueError("Write `**` for every file.")
    if ".." in text.removeprefix("!").split("/"):
        raise ValueError("Write it from the top of the repository, without `..`.")
    if "\\" in text and re.search(r"\\\w", text.replace("\\\\", "")):
        raise ValueError("Separate folders with `/`, on Windows too.")
    if text.startswith("#"):
        raise ValueError("Write a leading `#` as `\\#`.")
    if "\n" in text:
        raise ValueError("Write a list, with one pattern in each item.")
    if len(text) > 4096 or not patterns.is_valid(text):
        raise ValueError("Write it as in .gitignore, such as `src/**`.")
    return True


def _cases_by(validator: Any, key: str, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, dict) and (case := schema.case(value.get(key))) is not schema:
        yield from validator.descend(value, case)


def _unique_by(_validator: Any, key: str, value: Any, _schema: Schema) -> Iterator[ValidationError]:
    """The error's message is the index of the first item with that value."""
    first: dict[str, int] = {}
    for index, item in enumerate(value if isinstance(value, list) else ()):
        name = item.get(key) if isinstance(item, dict) else None
        if isinstance(name, str) and first.setdefault(name, index) != index:
            yield ValidationError(str(first[name]), path=(index, key), instance=name)


def _descend(validator: Any, instance: Any, schema: Any, **_: object) -> Sequence[ValidationError]:
    """The first error, with no path. The usual one makes a validator for each value, to follow `$ref`."""
    if not isinstance(schema, Schema):
        return () if schema else [ValidationError("")]
    is_word = type(instance) is str and len(instance) < 40  # Few differ, from one record to the next.
    if is_word and instance in schema.has_passed:
        return ()
    for keyword, given in schema.keywords:
        if check := validator.VALIDATORS.get(keyword):
            for error in check(validator, given, instance, schema) or ():
                return [error]
    if is_word and len(schema.has_passed) < 200:
        schema.has_passed.add(instance)
    return ()


@cache
def _kind(is_lean: bool) -> Any:
    """In a lean one the same keywords decide, three times as fast. The other says where the errors are."""
    keywords = {"x-cases-by": _cases_by, "x-unique-by": _unique_by}
    kind = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
    if is_lean:
        kind.descend = _descend
        kind.is_type = lambda _, instance, name: type(instance) is _TYPES.get(name)
    return kind
