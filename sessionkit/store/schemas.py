"""The JSON Schemas: where they are, and what they say of each place in a file.

Titles and descriptions are only ever quoted. What must steer the reading is an `x-` annotation, and
docs/architecture.md lists those.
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
# jsonschema tries keywords in the schema's order. A person is told of a value's first error only, and of a
# misspelt key before the key that it leaves missing.
_TRIED_FIRST = ("type", "enum", "const", "pattern", "format", "additionalProperties", "properties", "items")
_FOR_REFERENCES = {"$schema", "$id", "$defs", "$ref"}
_ANNOTATIONS = {"title", "description", "default", "examples"}


class Schema(dict[str, "Any"]):
    """A JSON Schema with its references followed, which spares jsonschema a look-up for every value."""

    # The description of the type, such as a date, where `description` is that of the field.
    form = ""

    @cached_property
    def types(self) -> set[str]:
        types = self.get("type", ())
        return {types} if isinstance(types, str) else set(types)

    @cached_property
    def is_prose(self) -> bool:
        return self.types == {"string"} and not self.keys() & {"enum", "const", "pattern", "format"}

    @cached_property
    def keywords(self) -> list[tuple[str, Any]]:
        return [each for each in self.items() if each[0] not in _ANNOTATIONS]

    @cached_property
    def has_passed(self) -> set[str]:
        return set()

    @cached_property
    def allowed(self) -> list[Any]:
        return [self["const"]] if "const" in self else list(self.get("enum", ()))

    @property
    def description(self) -> str:
        return str(self.get("description", ""))

    @cached_property
    def fields(self) -> dict[str, Schema]:
        return self.get("properties") or {}

    @cached_property
    def item(self) -> Schema:
        return _or_anything(self.get("items"))

    def field(self, key: str) -> Schema:
        found = self.fields[key] if key in self.fields else self._by_pattern(key)
        return _or_anything(self.get("additionalProperties") if found is None else found)

    def knows(self, key: str) -> bool:
        return key in self.fields or self._by_pattern(key) is not None

    def case(self, value: object) -> Schema:
        """The schema that a value of the `x-cases-by` key picks, or else this one."""
        cases: dict[str, Schema] = self["x-cases"]
        return cases.get(value, self) if isinstance(value, str) else self

    def _by_pattern(self, key: str) -> object:
        patterns = self.get("patternProperties", {})
        return next((schema for pattern, schema in patterns.items() if re.search(pattern, key)), None)


ANYTHING = Schema()


def schema_folder() -> str:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    shipped = os.path.join(package, "schemas")
    return shipped if os.path.isdir(shipped) else os.path.join(os.path.dirname(package), "schemas")


def schema_files() -> str:
    """A pattern for all of them."""
    return os.path.join(glob.escape(schema_folder()), f"*{SUFFIX}")


def schema_names() -> list[str]:
    return sorted(name.removesuffix(SUFFIX) for name in os.listdir(schema_folder()) if name.endswith(SUFFIX))


@cache
def load_schema(name: str) -> dict[str, Any]:
    """The schema with a name such as `policy`. Callers share it, so none may change it."""
    with open(os.path.join(schema_folder(), name + SUFFIX), "rb") as file:
        schema: dict[str, Any] = json.load(file)
    return schema


@cache
def schema_at(reference: str) -> Schema:
    """The schema at a reference such as `plan.schema.json` or `common.schema.json#/$defs/id`."""
    file, _, pointer = reference.partition("#")
    source = load_schema(file.removesuffix(SUFFIX))
    for step in pointer.split("/")[1:]:
        source = source[step]
    return _or_anything(_followed(source, file))


def _followed(source: Any, file: str) -> Any:
    if isinstance(source, list):
        return [_followed(each, file) for each in source]
    if not isinstance(source, dict):
        return source
    own = {word: _followed(value, file) for word, value in source.items() if word not in _FOR_REFERENCES}
    if isinstance(own.get("pattern"), str):
        # In a schema `\d` is ASCII, and `$` does not match before a final newline. In Python neither holds.
        own["pattern"] = "(?a)" + re.sub(r"(?<!\\)\$$", r"\\Z", own["pattern"])
    if key := own.get("x-cases-by"):
        parts = own["allOf"]
        own["x-cases"] = {part["if"].fields[key]["const"]: part["then"] for part in parts if "if" in part}
        own["allOf"] = [part for part in parts if "if" not in part]
    target = ANYTHING
    if reference := source.get("$ref"):
        target = schema_at(file + reference if reference.startswith("#") else reference)
        if own.keys() - _ANNOTATIONS:  # A keyword beside a reference adds to it, and replaces nothing.
            own["allOf"] = [*own.get("allOf", ()), target]
    words = target | own
    first = _TRIED_FIRST if isinstance(words.get("type"), str | list) else ()
    schema = Schema({word: words[word] for word in first if word in words} | words)
    schema.form = target.form or schema.description
    return schema


def _or_anything(schema: object) -> Schema:
    """`true` and `false` are schemas too, and ask for no type."""
    return schema if isinstance(schema, Schema) else ANYTHING
