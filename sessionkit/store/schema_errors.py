"""A schema's errors in plain words. Each gets its line, then its field, the cause and the cure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from typing import Any, cast

from jsonschema_rs import ValidationError

from sessionkit.discipline import patterns
from sessionkit.store.schemas import Schema
from sessionkit.store.yaml_limits import Fault
from sessionkit.store.yaml_mistakes import QUOTE, shown
from sessionkit.store.yaml_reader import Node

# The keys and list positions that lead to a value.
Trail = tuple[str | int, ...]
# Stands in the data for a value that already has its fault, so that one slip gives one message.
# No file gives a float.
REPORTED = 0.5
# A person is told of a value's first error only, and of a misspelt key before the key that it leaves missing.
_TOLD_FIRST = ("type", "enum", "const", "pattern", "format", "additionalProperties")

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


def explained(errors: Iterable[ValidationError], root: Node, top: Schema) -> Iterator[Fault]:
    """The faults for the errors in the data that was made from `root`."""
    by_place: dict[Trail, list[ValidationError]] = {}
    for error in errors:
        if error.instance != REPORTED:
            by_place.setdefault(tuple(error.instance_path), []).append(error)
    for path, own in by_place.items():
        yield from _explained_at(path, sorted(own, key=_rank), root, top)


def case_of(node: Node, schema: Schema) -> Schema:
    """The schema that a mapping picks, as a ledger line does by its `event`."""
    tag = node.get(schema["x-cases-by"]) if "x-cases-by" in schema else None
    return schema.case(tag.value.strip().lower()) if tag and type(tag.value) is str else schema


def located(trail: Trail, message: str) -> str:
    """The message behind its field, such as `checkers[0].run`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{shown(step)}" for step in trail)
    return f"{''.join(steps).removeprefix('.') or 'The file'}: {message}"


def cure_for_pattern(text: str) -> str | None:
    """For a path pattern that git would reject, or that no path can match."""
    if text in ("", ".", "/"):
        return "Write `**` for every file."
    if ".." in text.removeprefix("!").split("/"):
        return "Write it from the top of the repository, without `..`."
    if "\\" in text and re.search(r"\\\w", text.replace("\\\\", "")):
        return "Separate folders with `/`, on Windows too."
    if text.startswith("#"):
        return "Write a leading `#` as `\\#`."
    if "\n" in text:
        return "Write a list, with one pattern in each item."
    if len(text) > 4096 or not patterns.is_valid(text):
        return "Write it as in .gitignore, such as `src/**`."
    return None


def _explained_at(path: Trail, errors: list[ValidationError], root: Node, top: Schema) -> Iterator[Fault]:
    node, schema, trail = _place(root, top, path)
    keys: set[str] = set()  # Those that a fault has already asked for.
    is_told = False
    for error in errors:
        value: Any = error.instance
        keyword = str(error.evaluation_path[-1])
        broken = reduce(getitem, error.evaluation_path[:-1], cast("Any", top))
        rule = broken[keyword]
        if keyword == "additionalProperties":
            yield from _unknown_keys(node, broken, trail, keys)
        elif keyword in ("required", "dependentRequired"):
            groups = [rule] if keyword == "required" else [rule[key] for key in rule if key in value]
            for key in (key for group in groups for key in group if key not in value and key not in keys):
                keys.add(key)
                yield _missing_key(key, node, schema.field(key), trail)
        elif keyword == "oneOf" and (options := _exclusive_keys(rule)) and isinstance(value, dict):
            given = [key for key in options if key in value or key in keys]
            if len(given) != 1:
                yield node.line, located(trail, _not_one_of(options, given))
        elif keyword == "type" and not path:
            held = "a list" if type(root.value) is list else "only text"
            yield root.line, f"The file holds {held}, not fields. {_example(top)}"
        elif not is_told:
            is_told = True
            yield node.line, located(trail, _wrong_value(node, schema, keyword, rule, value))


def _rank(error: ValidationError) -> int:
    keyword = error.evaluation_path[-1]
    return _TOLD_FIRST.index(keyword) if keyword in _TOLD_FIRST else len(_TOLD_FIRST)


def _place(node: Node, schema: Schema, path: Trail) -> tuple[Node, Schema, Trail]:
    """What was typed at a path of the data, what belongs there, and the path as the file has it."""
    trail: Trail = ()
    for step in path:
        # One value may stand for a list of one, and then the file has no such step.
        if isinstance(step, str) or type(node.value) is list:
            node, trail = node.value[step], (*trail, step)
        schema = case_of(node, schema.item if isinstance(step, int) else schema.field(step))
    return node, schema, trail


def _unknown_keys(node: Node, schema: Schema, trail: Trail, meant: set[str]) -> Iterator[Fault]:
    """Adds the fields that were probably meant to `meant`."""
    for key in node.value:
        if not schema.knows(key):
            message, guess = _unknown_key(key, node, schema)
            meant.update([guess] if guess else [])
            yield node.line_of(key), located((*trail, key), message)


def _unknown_key(key: str, parent: Node, schema: Schema) -> tuple[str, str | None]:
    """The message, and the field that was probably meant."""
    if parent.event.flow_style and parent.value[key].value == "":
        if key.partition(":")[0] in schema.fields:
            return "a space must follow the colon. Add one.", key.partition(":")[0]
        return "inside `{}` a comma ends the value, so this is read as a key. Put the value in quotes.", None
    if key.startswith("\xa0"):
        return "the line is indented with no-break spaces. Replace them with ordinary spaces.", None
    if key.rstrip("\xa0 ") in schema.fields:
        return "a no-break space follows the key. Take it out.", key.rstrip("\xa0 ")
    if guess := _nearest(key, [name for name in schema.fields if name not in parent.value]):
        return f"unknown key. Did you mean `{guess}`?", guess
    for name, field in schema.fields.items():
        if key in _entry(field).fields:
            return f"unknown key here. If it belongs to `{name}`, indent it under that.", None
    known = ", ".join(schema.fields)
    return f"unknown key. Use one of these, or begin a key of your own with `x-`: {known}.", None


def _missing_key(key: str, parent: Node, field: Schema, trail: Trail) -> Fault:
    if key in parent.value:
        return parent.line_of(key), located((*trail, key), _empty(field))
    return parent.line, located((*trail, key), f"this field is missing. Add it{_purpose(field)}")


def _exclusive_keys(options: list[Any]) -> list[str]:
    """The keys of a `oneOf` that only demands exactly one of them."""
    keys = [key for each in options if isinstance(each, dict) for key in each.get("required", ())]
    return keys if options == [{"required": [key]} for key in keys] else []


def _wrong_value(node: Node, schema: Schema, keyword: str, rule: Any, value: object) -> str:
    typed = node.value
    if type(typed) is str and not typed.strip():
        return _empty(schema)
    match keyword:
        case "type" if type(typed) is str:
            return f"`{shown(typed)}` is not {_noun(schema)}. {_example(schema)}"
        case "type":
            return _wrong_collection(node, schema)
        case "enum" | "const":
            return _not_allowed(str(value), rule if keyword == "enum" else [rule])
        case "pattern":
            return f"`{shown(str(value))}` is not in the right form. {_wanted(schema.form)}"
        case "format" if rule == "path-pattern":
            cure = cure_for_pattern(str(value))
            return f"`{shown(str(typed))}` is not a pattern that a path can match. {cure}"
        case "format" if rule in ("date", "date-time"):
            return f"`{shown(str(value))}` is not on the calendar. {_wanted(schema.form)}"
        case "minItems":
            least = "one item" if rule == 1 else f"{rule} items"
            return f"the list needs at least {least}. Add to it{_purpose(schema)}"
    if keyword in _BOUNDS:
        return _BOUNDS[keyword].format(value=value, bound=rule)
    broken = shown(f"{keyword}: {json.dumps(rule)}")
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


def _not_one_of(keys: Sequence[str], given: Sequence[str]) -> str:
    if given:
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
