"""The schemas as jsonschema applies them: references followed once, formats checked, ledger lines by event.

Four annotations say what JSON Schema cannot. Editors ignore them.

- `x-unique-by`: no two items of the list have the same value for this key.
- `x-shell-command`: the text is a command, so ` #` ends it where the shell would.
- `x-switch`: `{}` turns something on, so the key may not be left blank.
- `x-explains-empty`: the description says what `[]` means, so a message need not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend

from sessionkit.discipline import patterns
from sessionkit.store.schemas import SUFFIX, load_schema

_HOLD_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas"}
_HOLD_SCHEMAS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLD_A_SCHEMA = {
    *("items", "additionalProperties", "contains", "propertyNames", "if", "then", "else", "not"),
    *("unevaluatedItems", "unevaluatedProperties"),
}
# jsonschema tries keywords in the schema's order, and a person is told of a value's first error only.
_TRIED_FIRST = ("type", "enum", "const", "pattern", "format", "additionalProperties", "properties", "items")


class Schema(dict[str, Any]):
    """A JSON Schema with no `$ref` in it."""

    # The description of the type, such as a date, where `description` is that of the field.
    form = ""

    @cached_property
    def validator(self) -> Validator:
        validator: Validator = _Validator(self, format_checker=_FORMATS)
        return validator

    @cached_property
    def types(self) -> frozenset[str]:
        types = self.get("type", ())
        return frozenset([types] if isinstance(types, str) else types)

    @cached_property
    def allowed(self) -> list[Any]:
        return [self["const"]] if "const" in self else list(self.get("enum", ()))

    @cached_property
    def is_prose(self) -> bool:
        return self.types == {"string"} and not self.keys() & {"enum", "const", "pattern", "format"}

    @property
    def description(self) -> str:
        return str(self.get("description", ""))

    @property
    def fields(self) -> dict[str, Schema]:
        return self.get("properties") or {}

    @property
    def item(self) -> Schema:
        return self.get("items") or ANYTHING

    def field(self, key: str) -> Schema | None:
        """The schema of a key's value, or None where the key is not allowed."""
        if key in self.fields:
            return self.fields[key]
        by_pattern: dict[str, Schema] = self.get("patternProperties", {})
        for pattern, schema in by_pattern.items():
            if re.search(pattern, key):
                return schema
        others = self.get("additionalProperties", ANYTHING)
        return None if others is False else others or ANYTHING

    def case(self, mapping: dict[str, Any]) -> Schema:
        """The schema that one of the mapping's values picks, as a ledger line's `event` does, or this one."""
        cases: dict[tuple[str, str], Schema] = self.get("x-cases", {})
        return next((case for (key, value), case in cases.items() if mapping.get(key) == value), self)


ANYTHING = Schema()


@cache
def schema_named(name: str) -> Schema:
    return _resolved(load_schema(name), name)


def _resolved(source: dict[str, Any], file: str) -> Schema:
    own = {word: _inner(word, value, file) for word, value in source.items() if not word.startswith("$")}
    if "pattern" in own:
        # In a schema `\d` is ASCII, and `$` does not match before a final newline. In Python neither holds.
        own["pattern"] = "(?a)" + re.sub(r"(?<!\\)\$$", r"\\Z", own["pattern"])
    if "allOf" in own and own.get("type") == "object":
        _tabulate_cases(own)
    target = _target(source["$ref"], file) if "$ref" in source else ANYTHING
    words = target | own
    if (own.keys() & target.keys()) - {"description", "default"}:
        words["allOf"] = [*own.get("allOf", ()), target]
    schema = Schema({word: words[word] for word in _TRIED_FIRST if word in words} | words)
    schema.form = target.form or schema.description
    return schema


def _inner(word: str, value: Any, file: str) -> Any:
    if word in _HOLD_SCHEMAS_BY_NAME:
        return {name: _subschema(each, file) for name, each in value.items()}
    if word in _HOLD_SCHEMAS:
        return [_subschema(each, file) for each in value]
    return _subschema(value, file) if word in _HOLD_A_SCHEMA and value is not False else value


def _subschema(source: dict[str, Any] | bool, file: str) -> Schema:
    if isinstance(source, bool):
        return ANYTHING if source else Schema({"not": ANYTHING})
    return _resolved(source, file)


@cache
def _target(reference: str, file: str) -> Schema:
    address, _, pointer = reference.partition("#")
    file = address.removesuffix(SUFFIX) or file
    source = load_schema(file)
    for step in pointer.split("/")[1:]:
        source = source[step]
    return _resolved(source, file)


def _tabulate_cases(words: dict[str, Any]) -> None:
    """Turn an `allOf` of "if this key has this value" into a table, so that only one branch is tried."""
    try:
        (key,) = {key for part in words["allOf"] for key in part["if"]["properties"]}
        cases = {(key, part["if"]["properties"][key]["const"]): part["then"] for part in words["allOf"]}
    except (KeyError, TypeError, ValueError):
        return
    branches = [
        {"if": {"required": [key], "properties": {key: {"const": value}}}, "then": case}
        for (key, value), case in cases.items()
    ]
    if words["allOf"] == branches:
        del words["allOf"]
        words["x-cases"] = cases


def _cases(_validator: Validator, _table: object, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, dict) and (case := schema.case(value)) is not schema:
        yield from case.validator.iter_errors(value)


def _properties(
    _validator: Validator, fields: dict[str, Schema], value: Any, _schema: Schema
) -> Iterator[ValidationError]:
    """As jsonschema's own, which builds a new validator for each value and spends most of its time so."""
    for key, child in value.items() if isinstance(value, dict) else ():
        for error in fields[key].validator.iter_errors(child) if key in fields else ():
            error.path.appendleft(key)
            yield error


def _unique_by(_validator: Validator, key: str, value: Any, _schema: Schema) -> Iterator[ValidationError]:
    seen: set[str] = set()
    for index, item in enumerate(value if isinstance(value, list) else ()):
        if isinstance(item, dict) and isinstance(name := item.get(key), str):
            if name in seen:
                yield ValidationError(f"{name!r} is a duplicate", path=(index, key))
            seen.add(name)


_KEYWORDS = {"properties": _properties, "x-cases": _cases, "x-unique-by": _unique_by}
_Validator = extend(Draft202012Validator, _KEYWORDS)  # type: ignore[no-untyped-call]
_FORMATS = FormatChecker(["date"])


@_FORMATS.checks("date-time", raises=ValueError)
def _is_time(text: object) -> bool:
    """jsonschema checks this format only if one more package happens to be installed."""
    return not isinstance(text, str) or bool(datetime.fromisoformat(text))


@_FORMATS.checks("path-pattern", raises=ValueError)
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
