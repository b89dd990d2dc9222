"""jsonschema's errors in plain words. Each gets its line, then its field, the cause and the cure."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from jsonschema import ValidationError

from sessionkit.store.schema_validator import ANYTHING, Schema
from sessionkit.store.yaml_limits import Fault
from sessionkit.store.yaml_mistakes import QUOTE, shown
from sessionkit.store.yaml_reader import Node

# The keys and list positions that lead to a value.
Trail = tuple[str | int, ...]
# Stands in the data for a value that already has its fault, so that one slip gives one message.
REPORTED = object()

_NOUNS = {
    "array": "a list",
    "object": "a mapping",
    "integer": "a whole number",
    "boolean": "true or false",
    "string": "text",
}
_BOUNDS = {
    "minimum": "{value} is too small. Write {bound} or more.",
    "maximum": "{value} is too large. Write {bound} or less.",
    "minLength": "it is too short. Write at least {bound} characters.",
    "maxLength": "it is too long. Shorten it to {bound} characters.",
    "maxItems": "the list is too long. Shorten it to {bound} items.",
    "uniqueItems": "the list has the same item twice. Delete one.",
}


class _Place(NamedTuple):
    """One value: as it was typed, as jsonschema saw it, and what it should be."""

    node: Node
    value: Any
    schema: Schema
    trail: Trail

    def down(self, path: Iterable[str | int]) -> _Place:
        node, value, schema, trail = self
        for step in path:
            value = value[step]
            schema = schema.item if isinstance(step, int) else schema.field(step) or ANYTHING
            schema = schema.case(value) if isinstance(value, dict) else schema
            # One value may stand for a list of one, and then the file has no such step.
            if isinstance(step, str) or type(node.value) is list:
                node, trail = node.value[step], (*trail, step)
        return _Place(node, value, schema, trail)


def explained(errors: Iterable[ValidationError], root: Node, data: Any, schema: Schema) -> Iterator[Fault]:
    """The faults for the errors that jsonschema finds in `data`, which was made from `root`."""
    top = _Place(root, data, schema, ())
    told: set[tuple[Trail, str]] = set()
    first_lines: dict[Trail, dict[str, int]] = {}
    for error in errors:
        keyword, path = str(error.validator), tuple(error.absolute_path)
        is_about_keys = keyword in ("additionalProperties", "required", "dependentRequired", "x-unique-by")
        subject = (path, f"{keyword} {error.validator_value}" if is_about_keys else "value")
        if error.instance is REPORTED or subject in told:
            continue
        told.add(subject)
        place = top.down(path)
        if keyword == "additionalProperties":
            yield from _unknown_keys(place, Schema(error.schema))  # type: ignore[arg-type]
        elif keyword in ("required", "dependentRequired"):
            yield from _missing_keys(place, error.validator_value)
        elif keyword == "x-unique-by":
            if path[:-2] not in first_lines:
                first_lines[path[:-2]] = _first_lines(top.down(path[:-2]), str(path[-1]))
            yield _duplicate(place, first_lines[path[:-2]][place.value])
        elif keyword == "type" and not path:
            held = "a list" if type(root.value) is list else "only text"
            yield root.line, f"The file holds {held}, not fields. {_example(schema)}"
        else:
            yield place.node.line, located(place.trail, _wrong_value(place, error))


def located(trail: Trail, message: str) -> str:
    """The message behind its field, such as `checkers[0].run`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{shown(step)}" for step in trail)
    return f"{''.join(steps).removeprefix('.') or 'The file'}: {message}"


def _unknown_keys(place: _Place, schema: Schema) -> Iterator[Fault]:
    for key in place.node.value:
        if schema.field(key) is None:
            message, meant = _unknown_key(key, place.node, schema)
            if meant:
                # jsonschema has yet to look for missing keys, and must not call this one missing as well.
                place.value.setdefault(meant, REPORTED)
            yield place.node.line_of(key), located((*place.trail, key), message)


def _unknown_key(key: str, parent: Node, schema: Schema) -> tuple[str, str | None]:
    """The message, and the field that was probably meant."""
    if parent.event.flow_style and parent.value[key].value == "":
        if key.partition(":")[0] in schema.fields:
            return "a space must follow the colon. Add one.", key.partition(":")[0]
        return "inside `{}` a comma ends the value, so this is read as a key. Put the value in quotes.", None
    if key.startswith("\xa0"):
        return "the line is indented with no-break spaces. Replace them with ordinary spaces.", None
    if guess := _nearest(key, [name for name in schema.fields if name not in parent.value]):
        return f"unknown key. Did you mean `{guess}`?", guess
    for name, field in schema.fields.items():
        if key in _entry(field).fields:
            return f"unknown key here. If it belongs to `{name}`, indent it under that.", None
    known = ", ".join(schema.fields)
    return f"unknown key. Use one of these, or begin a key of your own with `x-`: {known}.", None


def _missing_keys(place: _Place, demanded: Any) -> Iterator[Fault]:
    if isinstance(demanded, dict):
        demanded = [key for given, keys in demanded.items() if given in place.value for key in keys]
    for key in demanded:
        if key in place.value:
            continue
        field, trail = place.schema.field(key) or ANYTHING, (*place.trail, key)
        if key in place.node.value:
            yield place.node.line_of(key), located(trail, _empty(field))
        else:
            yield place.node.line, located(trail, f"this field is missing. Add it{_purpose(field)}")


def _first_lines(items: _Place, key: str) -> dict[str, int]:
    """The line on which each of the key's values first stands."""
    names = (item.value.get(key) for item in reversed(items.node.value) if type(item.value) is dict)
    return {name.value: name.line for name in names if name and type(name.value) is str}


def _duplicate(place: _Place, first_line: int) -> Fault:
    cause = f"`{shown(place.value)}` is a duplicate of the {place.trail[-1]} on line {first_line}."
    return place.node.line, located(place.trail, f"{cause} Give each its own.")


def _wrong_value(place: _Place, error: ValidationError) -> str:
    keyword, typed, schema = str(error.validator), place.node.value, place.schema
    rule: Any = error.validator_value
    if type(typed) is str and not typed.strip():
        return _empty(schema)
    match keyword:
        case "type" if type(typed) is str:
            return f"`{shown(typed)}` is not {_noun(schema)}. {_example(schema)}"
        case "type":
            return _wrong_collection(place.node, schema)
        case "enum" | "const":
            return _not_allowed(str(place.value), rule if keyword == "enum" else [rule])
        case "pattern":
            return f"`{shown(typed)}` is not in the right form. {_wanted(schema.form)}"
        case "format" if rule == "path-pattern":
            return f"`{shown(typed)}` is not a pattern that a path can match. {error.cause}"
        case "format":
            return f"`{shown(typed)}` is not on the calendar. {_wanted(schema.form)}"
        case "minItems":
            least = "one item" if rule == 1 else f"{rule} items"
            return f"the list needs at least {least}. Add to it{_purpose(schema)}"
        case "oneOf" if all(each.keys() == {"required"} and len(each["required"]) == 1 for each in rule):
            return _not_one_of([each["required"][0] for each in rule], place.value)
    if keyword in _BOUNDS:
        return _BOUNDS[keyword].format(value=place.value, bound=rule)
    broken = shown(f"{keyword}: {json.dumps(rule, skipkeys=True)}")
    return f"it breaks the schema's rule `{broken}`. {_wanted(schema.description)}"


def _wrong_collection(node: Node, schema: Schema) -> str:
    is_mapping = type(node.value) is dict
    if "string" not in schema.types:
        return f"this is {'a mapping' if is_mapping else 'a list'}, not {_noun(schema)}. {_example(schema)}"
    start = node.event.start_mark
    # In `[Note: x]` the mapping has no braces, so it starts where its key does.
    if is_mapping and any(key.start_mark.index == start.index for key in node.keys.values()):
        return f"an unquoted `: ` turns the text into a mapping. {QUOTE}"
    if is_mapping or node.event.flow_style:
        opening, noun = ("{", "a mapping") if is_mapping else ("[", "a list")
        return f"a leading `{opening}` makes this {noun}, and it must be text. {QUOTE}"
    return "this is a list, and it must be one text. Write it after `|`, on indented lines."


def _not_allowed(text: str, allowed: Sequence[object]) -> str:
    options = [str(each) for each in allowed]
    guess = _nearest(text, options) if len(options) > 1 else None
    question = f" Did you mean `{guess}`?" if guess else ""
    return f"`{shown(text)}` is not allowed here.{question} Write {_joined(options, 'or')}."


def _not_one_of(keys: Sequence[str], mapping: dict[str, Any]) -> str:
    if given := [key for key in keys if key in mapping]:
        return f"it has both {_joined(given, 'and')}. Keep only one."
    return f"it needs {_joined(keys, 'or')}. Fill in one of them."


def _empty(schema: Schema) -> str:
    return f"it is empty. Fill it in{_purpose(schema) if schema.description else ', or delete it.'}"


def _purpose(schema: Schema) -> str:
    if not schema.description:
        return "."
    may_be_none = "array" in schema.types and not schema.get("minItems")
    hint = " Write [] for none." if may_be_none and not schema.get("x-explains-empty") else ""
    return f": {schema.description}{hint}"


def _example(schema: Schema) -> str:
    entry = _entry(schema)
    if not entry.fields:
        return _wanted(schema.description)
    keys = entry.get("required") or list(entry.fields)[:3]
    return f"Write `key: value` lines, with keys such as {_joined(keys, 'and')}."


def _entry(schema: Schema) -> Schema:
    return schema.item if "array" in schema.types else schema


def _wanted(description: str) -> str:
    return f"Expected: {description}" if description else "Correct it."


def _noun(schema: Schema) -> str:
    return next((noun for name, noun in _NOUNS.items() if name in schema.types), "a number")


def _joined(names: Sequence[str], word: str) -> str:
    quoted = [f"`{name}`" for name in names]
    return f"{', '.join(quoted[:-1])} {word} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def _nearest(text: str, options: Sequence[str]) -> str | None:
    return next(iter(get_close_matches(text[:60].lower(), options, n=1, cutoff=0.7)), None)
