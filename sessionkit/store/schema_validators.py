"""This module asks whether data fits a published schema, and lists the ways in which it does not.

Two libraries share the job. jsonschema-rs loads and runs far faster, so its yes is final. Its no is only a
doubt: then jsonschema is loaded, and decides. If jsonschema finds nothing wrong, the data is valid.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple

import jsonschema_rs

from sessionkit.discipline import patterns
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names

# The keys and list positions that lead to a value, such as ("checkers", 0, "run").
DataPath = tuple[str | int, ...]

_LONGEST_PATH_PATTERN = 4096
# In a regular expression, this matches an escape, a whole character class, or a `$` that is in neither.
_ESCAPE_CLASS_OR_DOLLAR = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$")


class Violation(NamedTuple):
    """The `value` at `path` breaks `keyword: rule`, such as `minimum: 1`, in the published `schema`."""

    path: DataPath
    value: Any
    keyword: str
    rule: Any
    schema: dict[str, Any]


def violations_of(data: object, schema_name: str) -> Iterator[Violation]:
    """Yield each way in which the data breaks a schema such as `plan`, and nothing if it is valid.

    They are found one at a time, so a caller that stops early does not pay for the rest.
    """
    if _quick_validator(schema_name).is_valid(data):
        return
    for error in _deciding_validator(schema_name).iter_errors(data):
        path = tuple(error.absolute_path)
        yield Violation(path, error.instance, error.validator, error.validator_value, error.schema)


def cure_for_path_pattern(text: str) -> str | None:
    """Return how to mend a path pattern that git would reject or that no path can match, or else None."""
    if text in ("", ".", "/"):
        return "Write `**` for every file."
    if ".." in text.removeprefix("!").split("/"):
        return "Write it from the top of the repository, without `..`."
    if re.search(r"\\\w", text.replace("\\\\", "")):
        return "Separate folders with `/`, on Windows too."
    if text.startswith("#"):
        return "Write a leading `#` as `\\#`."
    if "\n" in text:
        return "Write a list, with one pattern in each item."
    if len(text) > _LONGEST_PATH_PATTERN or not patterns.is_valid(text):
        return "Write it as in .gitignore, such as `src/**`."
    return None


@cache
def _quick_validator(schema_name: str) -> jsonschema_rs.Draft202012Validator:
    def schema_at_uri(uri: str) -> dict[str, Any]:
        return load_schema(uri.rpartition("/")[2].removesuffix(SUFFIX))

    return jsonschema_rs.Draft202012Validator(
        load_schema(schema_name), _formats(), validate_formats=True, retriever=schema_at_uri
    )


@cache
def _deciding_validator(schema_name: str) -> Any:
    """Return jsonschema's validator, set up to read patterns and formats as the quick one does."""
    import jsonschema  # type: ignore[import-untyped]  # noqa: PLC0415
    from referencing import Registry  # noqa: PLC0415
    from referencing.jsonschema import DRAFT202012  # noqa: PLC0415

    def check_pattern(_validator: object, pattern: str, value: object, _schema: object) -> Iterator[object]:
        if isinstance(value, str) and not _compile_as_javascript(pattern).search(value):
            yield jsonschema.ValidationError(f"It does not match {pattern}.")

    format_checker = jsonschema.FormatChecker()
    for name, is_valid in _formats().items():
        format_checker.checks(name)(partial(_is_valid_if_text, is_valid))
    resources = [(name + SUFFIX, DRAFT202012.create_resource(load_schema(name))) for name in schema_names()]
    registry: Registry[Any] = Registry().with_resources(resources).crawl()
    # jsonschema drops this extension on following a `$ref` to a whole file, so schemas refer only to parts.
    validator_class = jsonschema.validators.extend(
        jsonschema.Draft202012Validator, {"pattern": check_pattern}
    )
    return validator_class(load_schema(schema_name), registry=registry, format_checker=format_checker)


@cache
def _compile_as_javascript(pattern: str) -> re.Pattern[str]:
    r"""Compile a schema's pattern with the meaning that JSON Schema gives it, which is JavaScript's.

    Left to itself, Python lets `$` match before a final newline, and `\d` match the digits of any script.
    """
    strict = _ESCAPE_CLASS_OR_DOLLAR.sub(lambda match: r"\Z" if match[0] == "$" else match[0], pattern)
    return re.compile(strict, re.ASCII)


def _formats() -> dict[str, Callable[[str], bool]]:
    """Return the test for each `format` that the schemas use."""
    return {"date": _is_time, "date-time": _is_time, "path-pattern": _is_path_pattern}


def _is_valid_if_text(is_valid: Callable[[str], bool], value: object) -> bool:
    return not isinstance(value, str) or is_valid(value)


def _is_time(text: str) -> bool:
    """Return whether Python can read the time later. It knows no leap second and no year 0."""
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _is_path_pattern(text: str) -> bool:
    return cure_for_path_pattern(text) is None
