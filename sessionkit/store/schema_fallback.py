"""jsonschema's verdict, for a schema with keywords that the reader's own walk does not check."""

import json
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from sessionkit.store import schema_words as words
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from sessionkit.store.yaml_hints import shown
from sessionkit.store.yaml_limits import MAX_FAULTS, Fault
from sessionkit.store.yaml_tree import Node

_WORDS = {
    "maxLength": "it is too long. Shorten it to {} characters.",
    "maxItems": "the list is too long. Shorten it to {} items.",
    "uniqueItems": "the list has the same item twice. Delete one.",
}


def remaining_faults(data: dict[str, Any], root: Node, schema: str) -> list[Fault]:
    errors = islice(validator_for(schema).iter_errors(data), MAX_FAULTS + 1)
    return [(_line(root, error), words.located(tuple(error.absolute_path), _said(error))) for error in errors]


@cache
def validator_for(schema: str) -> Draft202012Validator:
    resources = [(name + SUFFIX, DRAFT202012.create_resource(load_schema(name))) for name in schema_names()]
    return Draft202012Validator(load_schema(schema), registry=Registry().with_resources(resources))


def _line(node: Node, error: ValidationError) -> int:
    for step in error.absolute_path:
        # One value may stand for a list of one, and then the file has no such step.
        if isinstance(step, str) or type(node.value) is list:
            node = node.value[step]
    return node.line


def _said(error: ValidationError) -> str:
    if error.validator in _WORDS:
        return _WORDS[str(error.validator)].format(error.validator_value)
    description = error.schema.get("description", "") if isinstance(error.schema, dict) else ""
    rule = shown(f"{error.validator}: {json.dumps(error.validator_value)}")
    return f"it breaks the schema's rule `{rule}`. {words.wanted(description)}"
