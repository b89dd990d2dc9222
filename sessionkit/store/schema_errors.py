"""This module words a schema's violations for the person who typed the file.

Each becomes a fault with a line, and a message that gives the field, the cause and the cure:

    line 2    enforce: `wran` is not allowed here. Did you mean `warn`? Write `refuse` or `warn`.

One slip gives one message. A misspelt key, for example, is not reported as missing too.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from sessionkit.store.schema_validators import DataPath, Violation, cure_for_path_pattern
from sessionkit.store.schemas import Schema
from sessionkit.store.yaml_limits import MAX_FAULTS, QUOTE_IT, Fault, excerpt
from sessionkit.store.yaml_reader import Node

# This stands in the data for a value that already has its fault. No file ever gives a float.
ALREADY_REPORTED = 0.5

# Of a value's violations only the first is reported, and an unknown key goes before any that is missing.
_KEYWORD_ORDER = ("type", "enum", "const", "pattern", "format", "additionalProperties")
_NO_BREAK_SPACE = "\xa0"
_LONGEST_MISSPELLING = 60
_LEAST_LIKENESS = 0.7  # From 0 to 1: how like a known word a misspelling must be.
_MOST_EXAMPLE_KEYS = 3
_TYPE_NOUNS = {
    "array": "a list",
    "object": "a mapping",
    "integer": "a whole number",
    "boolean": "true or false",
    "string": "text",
}
_MESSAGE_FOR_KEYWORD = {
    "minimum": "{value} is too small. Write {rule} or more.",
    "maximum": "{value} is too large. Write {rule} or less.",
    "minLength": "it is too short. Write at least {rule} characters.",
    "maxLength": "it is too long. Shorten it to {rule} characters.",
    "maxItems": "the list is too long. Shorten it to {rule} items.",
    "uniqueItems": "the list has the same item twice. Delete one.",
}


class _Place(NamedTuple):
    """A place in a file has what was typed there, the schema of what belongs there, and a path to it."""

    node: Node
    schema: Schema
    path: DataPath

    def fault(self, message: str) -> Fault:
        return self.node.line, with_field_name(self.path, message)

    def fault_of_key(self, key: str, message: str) -> Fault:
        line = self.node.line_of(key) if key in self.node.value else self.node.line
        return line, with_field_name((*self.path, key), message)


def faults_for(violations: Iterable[Violation], root: Node, schema: Schema) -> Iterator[Fault]:
    """Yield the faults that explain the violations. `root` is the parsed file that the data was made from.

    It stops asking for violations once more than MAX_FAULTS values have one.
    """
    by_path: dict[DataPath, list[Violation]] = {}
    for violation in violations:
        if violation.value != ALREADY_REPORTED:
            by_path.setdefault(violation.path, []).append(violation)
        if len(by_path) > MAX_FAULTS:
            break
    for path, violations_here in by_path.items():
        yield from _faults_at(_place_at(path, root, schema), sorted(violations_here, key=_reporting_order))


def case_of(node: Node, schema: Schema) -> Schema:
    """Return the schema that a mapping picks, as a ledger line does by its `event`, or else `schema`."""
    if "x-cases-by" not in schema:
        return schema
    choice = node.get(schema["x-cases-by"])
    if choice is None or type(choice.value) is not str:
        return schema
    return schema.case(choice.value.strip().lower())


def with_field_name(path: DataPath, message: str) -> str:
    """Return the message with its field's name in front, as in `checkers[0].run: it is empty.`"""
    steps = (f"[{step}]" if isinstance(step, int) else f".{excerpt(step)}" for step in path)
    name = "".join(steps).removeprefix(".")
    return f"{name or 'The file'}: {message}"


def _reporting_order(violation: Violation) -> int:
    if violation.keyword in _KEYWORD_ORDER:
        return _KEYWORD_ORDER.index(violation.keyword)
    return len(_KEYWORD_ORDER)


def _place_at(path: DataPath, root: Node, root_schema: Schema) -> _Place:
    """Return the place in the file that a path in the data leads to."""
    node, schema = root, case_of(root, root_schema)
    path_in_file: DataPath = ()
    for step in path:
        # One value may stand for a list of one, and then the file has no such step.
        if isinstance(step, str) or type(node.value) is list:
            node = node.value[step]
            path_in_file = (*path_in_file, step)
        schema = case_of(node, schema.item if isinstance(step, int) else schema.field(step))
    return _Place(node, schema, path_in_file)


def _faults_at(place: _Place, violations: list[Violation]) -> Iterator[Fault]:
    requested_keys: set[str] = set()  # A fault has already asked for these.
    is_value_reported = False
    for violation in violations:
        if violation.keyword == "additionalProperties":
            for key in _unknown_keys(place.node, violation):
                message, intended_key = _explain_unknown_key(key, place.node, place.schema)
                if intended_key:
                    requested_keys.add(intended_key)
                yield place.fault_of_key(key, message)
        elif violation.keyword in ("required", "dependentRequired"):
            for key in _missing_keys(violation):
                if key not in requested_keys:
                    requested_keys.add(key)
                    yield place.fault_of_key(key, _explain_missing_key(key, place))
        elif alternatives := _alternative_keys(violation):
            given = [key for key in alternatives if key in violation.value or key in requested_keys]
            if not given:
                yield place.fault(f"it needs {_listed(alternatives, 'or')}. Fill in one of them.")
            elif len(given) > 1:
                yield place.fault(f"it has both {_listed(given, 'and')}. Keep only one.")
        elif violation.keyword == "type" and not violation.path:
            content = "a list" if type(place.node.value) is list else "only text"
            yield place.node.line, f"The file holds {content}, not fields. {_how_to_write(place.schema)}"
        elif not is_value_reported:
            is_value_reported = True
            yield place.fault(_explain_wrong_value(violation, place.node, place.schema))


def _unknown_keys(mapping: Node, violation: Violation) -> Iterator[str]:
    broken_schema = Schema(violation.schema)
    return (key for key in mapping.value if not broken_schema.knows(key))


def _missing_keys(violation: Violation) -> list[str]:
    if violation.keyword == "required":
        required = violation.rule
    else:  # `dependentRequired` lists, for some keys, the others that must come with them.
        required = [
            other for key in violation.rule if key in violation.value for other in violation.rule[key]
        ]
    return [key for key in required if key not in violation.value]


def _alternative_keys(violation: Violation) -> list[str]:
    """Return the keys of a `oneOf` that only demands exactly one of them. Any other violation has none."""
    if violation.keyword != "oneOf" or not isinstance(violation.value, dict):
        return []
    options = violation.rule
    keys = [key for option in options if isinstance(option, dict) for key in option.get("required", ())]
    return keys if options == [{"required": [key]} for key in keys] else []


def _explain_unknown_key(key: str, mapping: Node, schema: Schema) -> tuple[str, str | None]:
    """Return the message, and the key that was probably intended, if there is one."""
    if mapping.event.flow_style and mapping.value[key].value == "":
        before_colon = key.partition(":")[0]
        if before_colon in schema.fields:
            return "a space must follow the colon. Add one.", before_colon
        return "inside `{}` a comma ends the value, so this is read as a key. Put the value in quotes.", None
    if key.startswith(_NO_BREAK_SPACE):
        return "the line is indented with no-break spaces. Replace them with ordinary spaces.", None
    trimmed = key.rstrip(_NO_BREAK_SPACE + " ")
    if trimmed != key and trimmed in schema.fields:
        return "a no-break space follows the key. Take it out.", trimmed
    unused_keys = [name for name in schema.fields if name not in mapping.value]
    if guess := _closest_word(key, unused_keys):
        return f"unknown key. Did you mean `{guess}`?", guess
    for name, field in schema.fields.items():
        if key in _item_or_itself(field).fields:
            return f"unknown key here. If it belongs to `{name}`, indent it under that.", None
    known_keys = ", ".join(schema.fields)
    return f"unknown key. Use one of these, or begin a key of your own with `x-`: {known_keys}.", None


def _explain_missing_key(key: str, place: _Place) -> str:
    field = place.schema.field(key)
    if key in place.node.value:  # It was typed with nothing after it, and so was left out of the data.
        return _explain_empty(field)
    return _with_purpose("this field is missing. Add it", field)


def _explain_empty(schema: Schema) -> str:
    if not schema.description:
        return "it is empty. Fill it in, or delete it."
    return _with_purpose("it is empty. Fill it in", schema)


def _explain_wrong_value(violation: Violation, node: Node, schema: Schema) -> str:
    is_scalar = type(node.value) is str
    if is_scalar and not node.value.strip():
        return _explain_empty(schema)
    keyword, rule = violation.keyword, violation.rule
    text = str(violation.value)
    match keyword:
        case "type" if is_scalar:
            return f"`{excerpt(node.value)}` is not {_type_noun(schema)}. {_how_to_write(schema)}"
        case "type":
            return _explain_wrong_collection(node, schema)
        case "enum":
            return _explain_not_allowed(text, rule)
        case "const":
            return _explain_not_allowed(text, [rule])
        case "pattern":
            return f"`{excerpt(text)}` is not in the right form. {_expected(schema.type_description)}"
        case "format" if rule == "path-pattern":
            cause = f"`{excerpt(str(node.value))}` is not a pattern that a path can match."
            return f"{cause} {cure_for_path_pattern(text)}"
        case "format" if rule in ("date", "date-time"):
            return f"`{excerpt(text)}` is not on the calendar. {_expected(schema.type_description)}"
        case "minItems":
            least = "one item" if rule == 1 else f"{rule} items"
            return _with_purpose(f"the list needs at least {least}. Add to it", schema)
    if keyword in _MESSAGE_FOR_KEYWORD:
        return _MESSAGE_FOR_KEYWORD[keyword].format(value=text, rule=rule)
    broken_rule = excerpt(f"{keyword}: {json.dumps(rule)}")
    return f"it breaks the schema's rule `{broken_rule}`. {_expected(schema.description)}"


def _explain_wrong_collection(node: Node, schema: Schema) -> str:
    """Return the message for a list or a mapping where something else belongs."""
    is_mapping = type(node.value) is dict
    noun = "a mapping" if is_mapping else "a list"
    if "string" not in schema.types:
        return f"this is {noun}, not {_type_noun(schema)}. {_how_to_write(schema)}"
    # In `[Note: x]` the mapping has no braces, so it starts where its key does.
    start = node.event.start_mark.index
    if is_mapping and any(event.start_mark.index == start for event in node.key_events.values()):
        return f"an unquoted `: ` turns the text into a mapping. {QUOTE_IT}"
    if is_mapping or node.event.flow_style:
        bracket = "{" if is_mapping else "["
        return f"a leading `{bracket}` makes this {noun}, and it must be text. {QUOTE_IT}"
    return "this is a list, and it must be one text. Write it after `|`, on indented lines."


def _explain_not_allowed(text: str, allowed: Sequence[Any]) -> str:
    options = [str(option) for option in allowed]
    guess = _closest_word(text, options) if len(options) > 1 else None
    question = f" Did you mean `{guess}`?" if guess else ""
    return f"`{excerpt(text)}` is not allowed here.{question} Write {_listed(options, 'or')}."


def _with_purpose(advice: str, schema: Schema) -> str:
    """Finish the sentence `advice` with what the field is for."""
    if not schema.description:
        return f"{advice}."
    may_be_empty_list = "array" in schema.types and not schema.get("minItems")
    hint = " Write [] for none." if may_be_empty_list and not schema.get("x-explains-empty") else ""
    return f"{advice}: {schema.description}{hint}"


def _how_to_write(schema: Schema) -> str:
    entry = _item_or_itself(schema)
    if not entry.fields:
        return _expected(schema.description)
    keys = entry.get("required") or list(entry.fields)[:_MOST_EXAMPLE_KEYS]
    return f"Write `key: value` lines, with keys such as {_listed(keys, 'and')}."


def _item_or_itself(schema: Schema) -> Schema:
    return schema.item if "array" in schema.types else schema


def _expected(description: str) -> str:
    return f"Expected: {description}" if description else "Correct it."


def _type_noun(schema: Schema) -> str:
    return next((noun for name, noun in _TYPE_NOUNS.items() if name in schema.types), "a number")


def _listed(names: Sequence[str], conjunction: str) -> str:
    """Return the names as a phrase, such as "`a`, `b` or `c`"."""
    *others, last = [f"`{name}`" for name in names]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _closest_word(text: str, words: Sequence[str]) -> str | None:
    matches = get_close_matches(text[:_LONGEST_MISSPELLING].lower(), words, n=1, cutoff=_LEAST_LIKENESS)
    return matches[0] if matches else None
