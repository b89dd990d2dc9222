"""GitHub's own description of its API, which every answer of the stand-in has to fit.

SESSIONKIT_TEST_OCTOKIT is the folder that holds the npm packages @octokit/openapi and graphql-schema.
Without it, the answers go out as they are.
"""

import functools
import json
import os
from pathlib import Path

OCTOKIT = os.environ.get("SESSIONKIT_TEST_OCTOKIT")
_FILLERS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}
_FORMATS = {"date-time": "2026-01-01T00:00:00Z", "uri": "https://example.com"}
_GITEA_ONLY = {"limit", "files", "stat"}  # Sent to both forges. GitHub ignores what it does not know.


def fitted(method, route, query, sent, status, answer):
    """The answer, with the fields that GitHub always adds. Raises where it, or the request, does not fit."""
    if not OCTOKIT:
        return answer
    operation = _rest()["paths"][route][method.lower()]
    assert set(query) - _GITEA_ONLY <= {_followed(each)["name"] for each in operation["parameters"]}
    if sent:
        _validate(sent, _schema_of(operation["requestBody"]))
    is_error = status >= 400
    schema = (
        {"$ref": "#/components/schemas/basic-error"}
        if is_error
        else _schema_of(operation["responses"][str(status)])
    )
    whole = _completed(answer, schema)
    _validate(whole, schema)
    return whole


def executed(question, root):
    """The answer of GitHub's GraphQL schema, or None where that is not at hand."""
    if not OCTOKIT:
        return None
    from graphql import graphql_sync

    result = graphql_sync(_graph(), question["query"], root, variable_values=question["variables"])
    assert not result.errors, result.errors
    return result.formatted


@functools.cache
def _rest():
    return json.loads(Path(OCTOKIT, "openapi/generated/api.github.com.json").read_bytes())


@functools.cache
def _graph():
    from graphql import build_schema

    return build_schema(Path(OCTOKIT, "graphql-schema/schema.graphql").read_text(), assume_valid=True)


def _validate(value, schema):
    from openapi_schema_validator import OAS30Validator

    for error in OAS30Validator({**schema, "components": _rest()["components"]}).iter_errors(value):
        # The description calls a list of choices nullable without listing null among them.
        if not (error.instance is None and error.schema.get("nullable")):
            raise error


def _schema_of(message):
    return _followed(message)["content"]["application/json"]["schema"]


def _followed(part):
    return functools.reduce(dict.get, part["$ref"].split("/")[1:], _rest()) if "$ref" in part else part


def _completed(value, schema):
    schema = _followed(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return _completed(value, choices[0])
    if value is ...:
        filler = _FORMATS.get(schema.get("format"), _FILLERS[schema.get("type", "object")])
        value = None if schema.get("nullable") else schema.get("enum", [filler])[0]
    if isinstance(value, list):
        return [_completed(each, schema["items"]) for each in value]
    if isinstance(value, dict):  # A field that GitHub does not have is a KeyError.
        fields = dict.fromkeys(schema.get("required", ()), ...) | value
        return {name: _completed(each, schema["properties"][name]) for name, each in fields.items()}
    return value
