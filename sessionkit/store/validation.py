"""This module turns a parsed YAML file into valid data, or says what is wrong with the file.

Every scalar in the parsed tree is text. First each value gets the type that its schema asks for:

    small_change: 030    ->  30          the schema asks for an integer
    protect: 1.10        ->  ["1.10"]    it asks for a list of text
    enforce: WARN        ->  "warn"      it asks for one of a few words

Then the schema judges the result. `documents.read_document` lists these steps, which digests depend on.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any

from sessionkit.store import yaml_mistakes
from sessionkit.store.schema_errors import ALREADY_REPORTED, case_of, faults_for, with_field_name
from sessionkit.store.schema_validators import DataPath, violations_of
from sessionkit.store.schemas import SUFFIX, Schema, schema_at
from sessionkit.store.yaml_limits import MAX_FAULTS, Fault, Unreadable, excerpt
from sessionkit.store.yaml_reader import Node, Tree

_NULLS = ("", "~", "null", "Null", "NULL")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}(\.0)?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LEADING_DOT_SLASH = re.compile(r"^(?P<negation>!?)(\./+)+")


def valid_data(tree: Tree, schema_name: str) -> dict[str, Any]:
    """Return the file's data, normalised. Raises Unreadable with its faults, if it has any.

    A name such as `claims+record` gives a schema for each format, and the file's own `format` picks one.
    """
    schema_name = _name_for_format(schema_name.split("+"), _format_of(tree.root))
    schema = schema_at(schema_name + SUFFIX)
    normaliser = _Normaliser(tree)
    data: dict[str, Any] = normaliser.value(tree.root, schema, ())
    schema_faults = faults_for(violations_of(data, schema_name), tree.root, schema)
    # One more than the limit tells the caller that the list was cut short.
    faults = [*normaliser.faults, *islice(schema_faults, MAX_FAULTS + 1)]
    if faults:
        raise Unreadable(*faults)
    return data


def _name_for_format(names: Sequence[str], format_number: int) -> str:
    """Return the first name for format 1, and so on. The last name serves for all later formats."""
    return names[min(format_number, len(names)) - 1]


def _format_of(root: Node) -> int:
    """Return the file's format, or 1 if it gives none.

    A format that is too new raises Unreadable with just that fault, because any other would mislead.
    """
    node = root.get("format")
    if node is None or type(node.value) is not str:
        return 1
    number, newest = _integer_in(node.value) or 1, _newest_format()
    if number > newest:
        cause = f"a newer sessionkit wrote this in format {number}. This one reads up to format {newest}."
        raise Unreadable((node.line, f"format: {cause} Upgrade sessionkit."))
    return max(number, 1)


@cache
def _newest_format() -> int:
    return int(max(schema_at(f"common{SUFFIX}#/$defs/format").allowed))


class _Normaliser:
    """This gives each value the type that its schema asks for, where it can, and leaves the rest as it is.

    It reports only the faults that a schema cannot see: text that YAML has cut, split or joined, a key whose
    blank could mean two things, and two items with one name.
    """

    def __init__(self, tree: Tree) -> None:
        self.faults: list[Fault] = list(tree.faults)
        self._text = tree.text
        self._has_comments = " #" in tree.text or "\t#" in tree.text

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    def value(self, node: Node, schema: Schema, path: DataPath) -> Any:
        """Return the data for any node."""
        if type(node.value) is dict and "object" in schema.types:
            return self._mapping(node, case_of(node, schema), path)
        if "array" in schema.types:
            if type(node.value) is list:
                return self._list(node, schema, path)
            return self._list_of_one(node, schema.item, path)
        if type(node.value) is not str or not schema.types:
            return _untyped_data(node)
        if schema.is_prose and self._report_if_cut(node, schema, path):
            return ALREADY_REPORTED
        return _typed_scalar(node.value, schema)

    def _mapping(self, node: Node, schema: Schema, path: DataPath) -> dict[str, Any]:
        """Return a mapping's data, without the keys that have nothing after them."""
        data: dict[str, Any] = {}
        required = schema.get("required", ())
        for key, child in node.value.items():
            field = schema.field(key)
            if field.is_kept_as_typed and not self._has_comments and _is_real_text(child.value):
                data[key] = child.value  # Most values in a record take this short cut.
                continue
            field_path = (*path, key)
            if not _is_blank(child, field, is_required=key in required):
                data[key] = self.value(child, field, field_path)
            elif (field.is_prose or field.item.is_prose) and self._report_if_cut(child, field, field_path):
                data[key] = ALREADY_REPORTED
            elif key not in required and (message := _why_blank_is_ambiguous(field)):
                self._report(node.line_of(key), field_path, message)
                data[key] = ALREADY_REPORTED
        return data

    def _list(self, node: Node, schema: Schema, path: DataPath) -> list[Any]:
        is_prose_in_brackets = schema.item.is_prose and node.event.flow_style
        if is_prose_in_brackets and (fault := yaml_mistakes.split_by_comma(node.value)):
            line, message = fault
            self._report(line, path, message)
        items = [self._item(child, schema.item, (*path, index)) for index, child in enumerate(node.value)]
        if unique_key := schema.get("x-unique-by"):
            self._report_duplicates(node.value, items, unique_key, path)
        return items

    def _list_of_one(self, node: Node, item_schema: Schema, path: DataPath) -> Any:
        """Return the data for a single value that was typed where a list belongs."""
        if node.is_plain and item_schema.types == {"string"}:
            message = yaml_mistakes.meant_as_several(node.value, is_prose=item_schema.is_prose)
            if message:
                self._report(node.line, path, message)
                return ALREADY_REPORTED
        return [self._item(node, item_schema, path)]

    def _item(self, node: Node, schema: Schema, path: DataPath) -> Any:
        is_wrapped = node.is_plain and node.event.end_mark.line > node.event.start_mark.line
        if is_wrapped and "string" in schema.types:
            message = yaml_mistakes.joined_items(node, self._lines, is_prose=schema.is_prose)
            if message:
                self._report(node.line, path, message)
                return ALREADY_REPORTED
        return self.value(node, schema, path)

    def _report_duplicates(self, nodes: list[Node], items: list[Any], key: str, path: DataPath) -> None:
        """Report each item that has the same value under `key` as an earlier one."""
        first_line_of: dict[str, int] = {}
        for index, (node, item) in enumerate(zip(nodes, items, strict=True)):
            name = item.get(key) if isinstance(item, dict) else None
            if not isinstance(name, str):
                continue
            line = node.value[key].line
            if name in first_line_of:
                cause = f"`{excerpt(name)}` is a duplicate of the {key} on line {first_line_of[name]}."
                self._report(line, (*path, index, key), f"{cause} Give each its own.")
            else:
                first_line_of[name] = line

    def _report_if_cut(self, node: Node, schema: Schema, path: DataPath) -> bool:
        """Report a text that has lost its end to a comment, and return whether it has."""
        if not (self._has_comments and node.is_plain):
            return False
        is_command = schema.get("x-shell-command", False)
        message = yaml_mistakes.cut_by_comment(node, self._lines, is_command=is_command)
        if message:
            self._report(node.event.end_mark.line + 1, path, message)
        return message is not None

    def _report(self, line: int, path: DataPath, message: str) -> None:
        self.faults.append((line, with_field_name(path, message)))
        if len(self.faults) > MAX_FAULTS:
            raise Unreadable(*self.faults)


def _typed_scalar(text: str, schema: Schema) -> str | int | bool:
    """Return the text as the type that the schema asks for, or unchanged if it is not of that type."""
    word = text.strip().lower()
    if not word:
        return ""
    if "integer" in schema.types and (number := _integer_in(text)) is not None:
        return number
    if "boolean" in schema.types:
        return _BOOLEANS.get(word, text)
    if schema.allowed and text not in schema.allowed:
        return next((option for option in schema.allowed if str(option).lower() == word), text)
    if schema.get("format") == "path-pattern":
        return _LEADING_DOT_SLASH.sub(r"\g<negation>", text)
    return text


def _integer_in(text: str) -> int | None:
    digits = text.strip()
    return int(digits.removesuffix(".0")) if _INTEGER.fullmatch(digits) else None


def _untyped_data(node: Node) -> Any:
    """Return the data for a value that no schema describes, such as that of an `x-` key."""
    if type(node.value) is dict:
        return {key: _untyped_data(child) for key, child in node.value.items()}
    if type(node.value) is list:
        return [_untyped_data(child) for child in node.value]
    return None if node.value in _NULLS and node.is_plain else node.value


def _is_real_text(value: object) -> bool:
    return type(value) is str and value.strip() not in _NULLS


def _is_blank(node: Node, field: Schema, *, is_required: bool) -> bool:
    """Return whether a key's value says nothing, so that the key counts as left out."""
    if type(node.value) is not str or not field.types:
        return False
    if node.value.strip():
        # `null` is how JSON says nothing. Only where text must be given is it taken for that word.
        must_be_text = is_required and field.types == {"string"}
        return node.is_plain and node.value in _NULLS and not must_be_text
    may_be_empty_text = field.is_prose and not field.get("minLength")
    return node.is_plain or not may_be_empty_text


def _why_blank_is_ambiguous(field: Schema) -> str | None:
    """Return a message if the blank could mean `[]` or `{}`, and that differs from leaving the key out."""
    if "array" in field.types and field.get("default") and not field.get("minItems"):
        default = ", ".join(map(str, field["default"]))
        return f"nothing follows it. Write [] for none, or delete the line for the default, [{default}]."
    if field.get("x-switch"):
        return (
            "nothing follows it. Write {} to turn it on with its defaults, or delete the line to turn it off."
        )
    return None
