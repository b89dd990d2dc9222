"""Plain words for a value that does not fit its schema. Each gives the cause, then the cure."""

from __future__ import annotations

from collections.abc import Sequence

from sessionkit.store.schema_shapes import Shape
from sessionkit.store.yaml_hints import QUOTE, shown
from sessionkit.store.yaml_tree import Node

# The keys and list positions that lead to a value.
Trail = tuple[str | int, ...]

_NOUNS = {
    "array": "a list",
    "object": "a mapping",
    "integer": "a whole number",
    "boolean": "true or false",
    "string": "text",
}


def located(trail: Trail, message: str) -> str:
    """The message behind its field, such as `checkers[0].run`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{shown(step)}" for step in trail)
    return f"{''.join(steps).removeprefix('.') or 'The file'}: {message}"


def wanted(description: str) -> str:
    return f"Expected: {description}" if description else "Correct it."


def missing(shape: Shape | None) -> str:
    return f"this field is missing. Add it{_purpose(shape)}"


def empty(shape: Shape) -> str:
    return f"it is empty. Fill it in{_purpose(shape) if shape.description else ', or delete it.'}"


def ambiguous_blank(shape: Shape) -> str:
    if "array" in shape.types:
        default = ", ".join(map(str, shape.rules["default"]))
        return f"nothing follows it. Write [] for none, or delete the line for the default, [{default}]."
    return "nothing follows it. Write {} to turn it on with its defaults, or delete the line to turn it off."


def too_few(shape: Shape) -> str:
    least = "one item" if shape.min_items == 1 else f"{shape.min_items} items"
    return f"the list needs at least {least}. Add to it{_purpose(shape)}"


def not_one_of(keys: Sequence[str], given: Sequence[str]) -> str:
    if given:
        return f"it has both {_joined(given, 'and')}. Keep only one."
    return f"it needs {_joined(keys, 'or')}. Fill in one of them."


def not_allowed(text: str, allowed: Sequence[object]) -> str:
    options = [str(each) for each in allowed]
    guess = _nearest(text, options) if len(options) > 1 else None
    question = f" Did you mean `{guess}`?" if guess else ""
    return f"`{shown(text)}` is not allowed here.{question} Write {_joined(options, 'or')}."


def unknown_key(key: str, parent: Node, shape: Shape) -> tuple[str, str | None]:
    """The message, and the field that was probably meant."""
    if parent.event.flow_style and parent.value[key].value == "":
        if key.partition(":")[0] in shape.field_names:
            return "a space must follow the colon. Add one.", key.partition(":")[0]
        return "inside `{}` a comma ends the value, so this is read as a key. Put the value in quotes.", None
    if key.startswith("\xa0"):
        return "the line is indented with no-break spaces. Replace them with ordinary spaces.", None
    if guess := _nearest(key, [name for name in shape.field_names if name not in parent.value]):
        return f"unknown key. Did you mean `{guess}`?", guess
    for name in shape.field_names:
        inner = shape.field(name)
        if inner and key in (inner.items if "array" in inner.types else inner).field_names:
            return f"unknown key here. If it belongs to `{name}`, indent it under that.", None
    known = ", ".join(shape.field_names)
    return f"unknown key. Use one of these, or begin a key of your own with `x-`: {known}.", None


def wrong_root(node: Node, shape: Shape) -> str:
    held = "a list" if type(node.value) is list else "only text"
    return f"The file holds {held}, not fields. {_example(shape)}"


def wrong_text(text: str, shape: Shape) -> str:
    return f"`{shown(text)}` is not {_noun(shape)}. {_example(shape)}"


def wrong_collection(node: Node, shape: Shape) -> str:
    is_mapping = type(node.value) is dict
    if "string" not in shape.types:
        return f"this is {'a mapping' if is_mapping else 'a list'}, not {_noun(shape)}. {_example(shape)}"
    start = node.event.start_mark
    # In `[Note: x]` the mapping has no braces, so it starts where its key does.
    if is_mapping and any(key.start_mark.index == start.index for key in node.keys.values()):
        return f"an unquoted `: ` turns the text into a mapping. {QUOTE}"
    if is_mapping or node.event.flow_style:
        opening, noun = ("{", "a mapping") if is_mapping else ("[", "a list")
        return f"a leading `{opening}` makes this {noun}, and it must be text. {QUOTE}"
    return "this is a list, and it must be one text. Write it after `|`, on indented lines."


def _noun(shape: Shape) -> str:
    return next((noun for name, noun in _NOUNS.items() if name in shape.types), "a number")


def _example(shape: Shape) -> str:
    fields = (shape.items if "array" in shape.types else shape).field_names
    if not fields:
        return wanted(shape.description)
    required = (shape.items if "array" in shape.types else shape).required
    return f"Write `key: value` lines, with keys such as {_joined(required or fields[:3], 'and')}."


def _purpose(shape: Shape | None) -> str:
    if shape is None or not shape.description:
        return "."
    may_be_none = "array" in shape.types and not shape.min_items and "[]" not in shape.description
    return f": {shape.description}{' Write [] for none.' if may_be_none else ''}"


def _joined(names: Sequence[str], word: str) -> str:
    quoted = [f"`{name}`" for name in names]
    return f"{', '.join(quoted[:-1])} {word} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def _nearest(text: str, options: Sequence[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(text[:60].lower(), options, n=1, cutoff=0.7)), None)
