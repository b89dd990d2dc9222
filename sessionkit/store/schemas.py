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


class Schema(dict[str, "Any"]):
    """A JSON Schema with the keywords of its `$ref` merged in, and that schema itself under `$ref`."""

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
    def is_text(self) -> bool:
        """Whether it is taken as it was typed."""
        return self.types == {"string"} and not self.allowed and self.get("format") != "path-pattern"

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
        found = self.fields.get(key)
        if isinstance(found, Schema):
            return found
        found = self._by_pattern(key)
        return _or_anything(self.get("additionalProperties") if found is None else found)

    def knows(self, key: str) -> bool:
        return key in self.fields or self._by_pattern(key) is not None

    def case(self, value: object) -> Schema:
        """The schema that a value of the `x-cases-by` key picks, or else this one."""
        return self._cases.get(value, self) if isinstance(value, str) else self

    @cached_property
    def _cases(self) -> dict[str, Schema]:
        key = self["x-cases-by"]
        return {part["if"].fields[key]["const"]: part["then"] for part in self["allOf"] if "if" in part}

    def _by_pattern(self, key: str) -> Any:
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
    own = {word: _followed(value, file) for word, value in source.items() if word != "$defs"}
    target = ANYTHING
    if reference := source.get("$ref"):
        target = own["$ref"] = schema_at(file + reference if reference.startswith("#") else reference)
    schema = Schema(target | own)
    schema.form = target.form or schema.description
    return schema


def _or_anything(schema: object) -> Schema:
    """`true` and `false` are schemas too, and ask for no type."""
    return schema if isinstance(schema, Schema) else ANYTHING
