"""This module finds and loads the JSON Schemas, and says what one of them asks for at each place in a file.

Titles and descriptions in a schema are only ever quoted. What must steer the reading of a file is an `x-`
annotation:

    x-unique-by: KEY    no two items share that key's value
    x-cases-by: KEY     that key picks the one `if` of an `allOf` that applies, as `event` does for a line
    x-shell-command     ` #` ends the text only where a shell would end it
    x-switch            `{}` turns something on, so a blank is refused
    x-explains-empty    the error for a missing list does not suggest `[]`

Each `$ref` is inlined, so a schema cannot be recursive. It names a part of a file, never a whole one.
"""

from __future__ import annotations

import glob
import json
import os
import re
from functools import cache, cached_property

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any

SUFFIX = ".schema.json"


class Schema(dict[str, "Any"]):
    """This is a JSON Schema for one value, with the keywords of its `$ref` merged into it.

    It serves to give a value its type and to word a fault. Validators judge by the published schema instead.
    """

    # What such values look like, as in "A day, such as 2026-01-02". `description` says what the field is for.
    type_description = ""

    @property
    def description(self) -> str:
        return str(self.get("description", ""))

    @cached_property
    def types(self) -> set[str]:
        """Return the JSON types that the value may have. The set is empty if the schema does not say."""
        types = self.get("type", ())
        return {types} if isinstance(types, str) else set(types)

    @cached_property
    def allowed(self) -> list[Any]:
        """Return the fixed values to choose from. The list is empty if there is no such choice."""
        return [self["const"]] if "const" in self else list(self.get("enum", ()))

    @cached_property
    def is_prose(self) -> bool:
        """Return whether the value is free text, as opposed to a name, a date or a pattern."""
        return self.types == {"string"} and not self.keys() & {"enum", "const", "pattern", "format"}

    @cached_property
    def is_kept_as_typed(self) -> bool:
        """Return whether the value is text that reading never respells."""
        return self.types == {"string"} and not self.allowed and self.get("format") != "path-pattern"

    @cached_property
    def fields(self) -> dict[str, Schema]:
        """Return the schema of each key that this mapping's schema names."""
        return self.get("properties") or {}

    @cached_property
    def item(self) -> Schema:
        """Return the schema of this list's items."""
        return _or_anything(self.get("items"))

    def field(self, key: str) -> Schema:
        """Return the schema of the value under a key. For an unknown key it is one that asks for nothing."""
        named = self.fields.get(key)
        if isinstance(named, Schema):
            return named
        by_pattern = self._matching_pattern_schema(key)
        return _or_anything(self.get("additionalProperties") if by_pattern is None else by_pattern)

    def knows(self, key: str) -> bool:
        """Return whether this mapping's schema has the key, by its name or by a pattern such as `^x-`."""
        return key in self.fields or self._matching_pattern_schema(key) is not None

    def case(self, choice: str) -> Schema:
        """Return the schema that this value of the `x-cases-by` key picks, or this one if it picks none."""
        return self._cases.get(choice, self)

    @cached_property
    def _cases(self) -> dict[str, Schema]:
        key = self["x-cases-by"]
        return {part["if"].fields[key]["const"]: part["then"] for part in self["allOf"] if "if" in part}

    def _matching_pattern_schema(self, key: str) -> Any:
        for pattern, schema in self.get("patternProperties", {}).items():
            if re.search(pattern, key):
                return schema
        return None


_ANYTHING = Schema()


def schema_folder() -> str:
    """Return the folder of the schemas. It is inside the package in a wheel, and beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    shipped = os.path.join(package, "schemas")
    return shipped if os.path.isdir(shipped) else os.path.join(os.path.dirname(package), "schemas")


def schema_files() -> str:
    """Return a glob pattern that matches the file of every schema."""
    return os.path.join(glob.escape(schema_folder()), f"*{SUFFIX}")


def schema_names() -> list[str]:
    """Return the names of all schemas, such as `plan` and `policy`, sorted."""
    return sorted(file.removesuffix(SUFFIX) for file in os.listdir(schema_folder()) if file.endswith(SUFFIX))


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Return a schema as it is published, by a name such as `policy`. It is shared, so never change it."""
    with open(os.path.join(schema_folder(), name + SUFFIX), "rb") as file:
        schema: dict[str, Any] = json.load(file)
    return schema


@cache
def schema_at(reference: str) -> Schema:
    """Return the Schema at a reference such as `plan.schema.json` or `common.schema.json#/$defs/id`."""
    file, _, pointer = reference.partition("#")
    source = load_schema(file.removesuffix(SUFFIX))
    for step in pointer.split("/")[1:]:
        source = source[step]
    return _or_anything(_inline_references(source, file))


def _inline_references(source: Any, file: str) -> Any:
    """Return a copy of a part of a schema's file, in which every mapping is a Schema."""
    if isinstance(source, list):
        return [_inline_references(item, file) for item in source]
    if not isinstance(source, dict):
        return source
    referred_to = _ANYTHING
    if reference := source.get("$ref"):
        referred_to = schema_at(file + reference if reference.startswith("#") else reference)
    schema = Schema(referred_to)
    for keyword, value in source.items():
        if keyword not in ("$defs", "$ref"):
            schema[keyword] = _inline_references(value, file)
    schema.type_description = referred_to.type_description or schema.description
    return schema


def _or_anything(schema: object) -> Schema:
    """Return the Schema, or one that asks for nothing if it is missing or is just `true` or `false`."""
    return schema if isinstance(schema, Schema) else _ANYTHING
