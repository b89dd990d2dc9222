"""GitHub's own description of its API, which every answer of the stand-in has to fit.

SESSIONKIT_TEST_OCTOKIT is the folder that holds the npm packages @octokit/openapi and graphql-schema.
Without it, the answers go out as they are. Each schema is loaded and compiled once.
"""

import functools
import json
import os
from pathlib import Path

OCTOKIT = os.environ.get("SESSIONKIT_TEST_OCTOKIT")
_FILLERS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}
_FORMATS = {"date-time": "2026-01-01T00:00:00Z", "uri": "https://example.com"}
_GITEA_ONLY = {"limit", "files", "stat"}  # Sent to both forges. GitHub ignores what it does not know.
_REQUEST = "request"
_TO_FILL_IN = object()


def fitted(method, route, query, sent, status, answer):
    """Return the answer with the fields that GitHub always adds. Raise if it or the request does not fit."""
    if not OCTOKIT:
        return answer
    parameters = {_followed(parameter)["name"] for parameter in _operation(method, route)["parameters"]}
    assert set(query) - _GITEA_ONLY <= parameters
    if sent:
        _validator(method, route, _REQUEST).validate(sent)
    if status == 204:
        assert "204" in _operation(method, route)["responses"]
        return None
    whole = _completed(answer, _schema(method, route, status))
    _validator(method, route, status).validate(whole)
    return whole


def executed(question, root):
    """Return the answer of GitHub's GraphQL schema, or None where that is not at hand."""
    if not OCTOKIT:
        return None
    from graphql import execute_sync

    result = execute_sync(
        _graph(), _valid_query(question["query"]), root, variable_values=question["variables"]
    )
    assert not result.errors, result.errors
    return result.formatted


@functools.cache
def _rest():
    return json.loads(Path(OCTOKIT, "openapi/generated/api.github.com.json").read_bytes())


@functools.cache
def _graph():
    from graphql import build_schema

    text = Path(OCTOKIT, "graphql-schema/schema.graphql").read_text()
    return build_schema(text, assume_valid=True, no_location=True)


@functools.cache
def _valid_query(text):
    from graphql import parse, validate

    query = parse(text)
    assert not validate(_graph(), query)
    return query


def _operation(method, route):
    return _rest()["paths"][route][method.lower()]


def _schema(method, route, status):
    """Return the schema of the answer with this status or, for `_REQUEST`, of the request's body."""
    if status != _REQUEST and status >= 400:
        return {"$ref": "#/components/schemas/basic-error"}
    operation = _operation(method, route)
    message = operation["requestBody"] if status == _REQUEST else operation["responses"][str(status)]
    return _followed(message)["content"]["application/json"]["schema"]


@functools.cache
def _validator(method, route, status):
    from jsonschema_rs import Draft4Validator

    return Draft4Validator(_as_json_schema(_schema(method, route, status)), validate_formats=False)


def _as_json_schema(part):
    """Return a part of an OpenAPI 3.0 schema with its references inlined, and `nullable` spelt out."""
    if isinstance(part, list):
        return [_as_json_schema(item) for item in part]
    if not isinstance(part, dict):
        return part
    schema = {key: _as_json_schema(value) for key, value in _followed(part).items()}
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") is True else schema


def _followed(part):
    return _referred_to(part["$ref"]) if "$ref" in part else part


@functools.cache
def _referred_to(reference):
    return functools.reduce(dict.get, reference.split("/")[1:], _rest())


def _choice_for(value, choices):
    """Return the first of the schemas or, of a ruleset's many kinds of rule, the one for the value's type."""
    kind = value.get("type") if isinstance(value, dict) else None
    return next((choice for choice in choices if kind and _kind_of(choice) == [kind]), choices[0])


def _kind_of(schema):
    first_part = _followed(_followed(schema).get("allOf", [schema])[0])
    return first_part.get("properties", {}).get("type", {}).get("enum")


def _completed(value, schema):
    """Return the value with a made-up one for each required field that it lacks."""
    schema = _followed(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return _completed(value, _choice_for(value, choices))
    if value is _TO_FILL_IN:
        filler = _FORMATS.get(schema.get("format"), _FILLERS[schema.get("type", "object")])
        value = None if schema.get("nullable") else schema.get("enum", [filler])[0]
    if isinstance(value, list):
        return [_completed(item, schema["items"]) for item in value]
    if isinstance(value, dict):  # A field that GitHub does not have is a KeyError.
        fields = dict.fromkeys(schema.get("required", ()), _TO_FILL_IN) | value
        return {name: _completed(field, schema["properties"][name]) for name, field in fields.items()}
    return value
