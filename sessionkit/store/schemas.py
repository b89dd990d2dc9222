"""Where the JSON Schemas are."""

from __future__ import annotations

import json
import os
from functools import cache

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any

SUFFIX = ".schema.json"


def schema_folder() -> str:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    shipped = os.path.join(package, "schemas")
    return shipped if os.path.isdir(shipped) else os.path.join(os.path.dirname(package), "schemas")


def schema_names() -> list[str]:
    return sorted(name.removesuffix(SUFFIX) for name in os.listdir(schema_folder()) if name.endswith(SUFFIX))


@cache
def load_schema(name: str) -> dict[str, Any]:
    """The schema with a name such as `policy`. Callers share it, so none may change it."""
    with open(os.path.join(schema_folder(), name + SUFFIX), "rb") as file:
        schema: dict[str, Any] = json.load(file)
    return schema
