"""A JSON Schema, with its references followed, in the form that the reader walks."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import cache, cached_property
from typing import Any

from sessionkit.store.schemas import SUFFIX, load_schema

Schema = dict[str, Any]

_ANNOTATIONS = {"$schema", "$id", "$defs", "$comment", "title", "description", "default", "examples"}
_WALKED = {
    *("type", "enum", "const", "format", "pattern", "minLength", "minimum", "maximum", "items", "minItems"),
    *("properties", "patternProperties", "additionalProperties", "required", "dependentRequired"),
}


@cache
def shape_of(name: str) -> Shape:
    return Shape(load_schema(name), name)


class Shape:
    """What one place in a document may hold. `is_whole` is False where jsonschema must check the rest."""

    def __init__(self, schema: Schema, file: str) -> None:
        self.description: str = schema.get("description", "")
        self.rules, self._homes, is_merged = _followed(schema, file)
        rules = self.rules
        # The description of the type, such as a date, where `description` is that of the field.
        self.form: str = rules.get("description", "")
        self.description = self.description or self.form
        types = rules.get("type", ())
        self.types = frozenset([types] if isinstance(types, str) else types)
        self.allowed: list[Any] | None = [rules["const"]] if "const" in rules else rules.get("enum")
        self.format: str | None = rules.get("format")
        self.min_length: int = rules.get("minLength", 0)
        self.min_items: int = rules.get("minItems", 0)
        self.required: list[str] = rules.get("required", [])
        self.is_prose = self.types == {"string"} and not rules.keys() & {"enum", "const", "pattern", "format"}
        self.is_command = "shell command" in self.description
        self.one_of = _exclusive_keys(rules.get("oneOf", []))
        self.is_conditional = "if" in rules and all(
            rules[word].keys() == {"required"} for word in ("if", "then", "else") if word in rules
        )
        # The key whose value picks one of several shapes, as `event` does for a ledger line.
        self.tag, self._cases = _tagged_cases(rules.get("allOf", []))
        self._children: dict[tuple[str, str], Shape] = {}
        self._fields: dict[str, Shape] = {}
        self.is_whole = is_merged and not self._other_keywords()

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        # In a schema `\d` is ASCII, and `$` does not match before a final newline.
        text = self.rules.get("pattern")
        return re.compile(text[:-1] + r"\Z" if text.endswith("$") else text, re.ASCII) if text else None

    @cached_property
    def items(self) -> Shape:
        return self._child("items", "", self.rules.get("items", {}))

    @cached_property
    def identity(self) -> str | None:
        """The key whose value may not recur in a list of these: an `id`, or one described as unique."""
        fields = self.rules.get("properties", {}).items()
        return next((key for key, at in fields if key == "id" or "unique" in at.get("description", "")), None)

    @cached_property
    def absence_is_not_emptiness(self) -> bool:
        """Whether `[]` or `{}` says something other than leaving the key out does."""
        if "array" in self.types:
            return bool(self.rules.get("default")) and not self.min_items
        return "object" in self.types and "{}" in self.description

    @property
    def field_names(self) -> list[str]:
        return list(self.rules.get("properties", ()))

    def demanded(self, given: Container[str | None]) -> list[str]:
        """The keys that a mapping must have, given those that it has."""
        keys = self.required
        for key, others in self.rules.get("dependentRequired", {}).items():
            if key in given:
                keys = keys + others
        if self.is_conditional:
            holds = all(key in given for key in self.rules["if"]["required"])
            keys = keys + self.rules.get("then" if holds else "else", {}).get("required", [])
        return keys

    def case(self, value: str) -> Shape | None:
        return self._child("allOf", value, self._cases[value]) if value in self._cases else None

    def field(self, key: str) -> Shape | None:
        """The shape of a key's value, or None where the key is not allowed."""
        if found := self._fields.get(key):
            return found
        if key in self.rules.get("properties", ()):
            found = self._fields[key] = self._child("properties", key, self.rules["properties"][key])
            return found
        for pattern, schema in self.rules.get("patternProperties", {}).items():
            if re.search(pattern, key):
                return self._child("patternProperties", pattern, schema)
        others = self.rules.get("additionalProperties", True)
        return None if others is False else self._child("additionalProperties", "", others)

    def _child(self, keyword: str, name: str, schema: Schema | bool) -> Shape:
        if (keyword, name) not in self._children:
            spelled = schema if isinstance(schema, dict) else {} if schema else {"not": {}}
            self._children[keyword, name] = Shape(spelled, self._homes.get(keyword, ""))
        return self._children[keyword, name]

    def _other_keywords(self) -> set[str]:
        others = {word for word in self.rules.keys() - _ANNOTATIONS if not word.startswith("x-")}
        if not self.types or self.types & {"number", "null"}:
            return others
        walked = _WALKED | ({"if", "then", "else"} if self.is_conditional else set())
        return others - walked - ({"oneOf"} if self.one_of else set()) - ({"allOf"} if self.tag else set())


def _followed(schema: Schema, file: str) -> tuple[Schema, dict[str, str], bool]:
    """The keywords with those of any `$ref`, the file that each came from, and whether none clashed."""
    own = {word: value for word, value in schema.items() if word != "$ref"}
    homes = dict.fromkeys(own, file)
    if "$ref" not in schema:
        return own, homes, True
    address, _, pointer = schema["$ref"].partition("#")
    target_file = address.removesuffix(SUFFIX) or file
    target = load_schema(target_file)
    for step in pointer.split("/")[1:]:
        target = target[step]
    rules, their_homes, is_merged = _followed(target, target_file)
    clashes = (own.keys() & rules.keys()) - _ANNOTATIONS
    if "description" in rules:
        own.pop("description", None)
    return rules | own, their_homes | homes, is_merged and not clashes


def _exclusive_keys(options: list[Schema]) -> list[str]:
    """The keys of a `oneOf` that only demands exactly one of them."""
    if all(option.keys() == {"required"} and len(option["required"]) == 1 for option in options):
        return [option["required"][0] for option in options]
    return []


def _tagged_cases(parts: list[Schema]) -> tuple[str | None, dict[str, Schema]]:
    """The key and the table of an `allOf` that only picks a closed definition by one key's value."""
    try:
        (tag,) = {key for part in parts for key in part["if"]["properties"]}
        cases = {part["if"]["properties"][tag]["const"]: part["then"] for part in parts}
    except (KeyError, ValueError):
        return None, {}
    expected = [
        {"if": {"required": [tag], "properties": {tag: {"const": value}}}, "then": {"$ref": case.get("$ref")}}
        for value, case in cases.items()
    ]
    return (tag, cases) if parts == expected else (None, {})
