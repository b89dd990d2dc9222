"""This module writes YAML that every loader reads back as the same data, and that linters leave alone.

    ---
    summary: |-
      Text of several lines
      is a block.
    why: "no"
    # prettier-ignore
    lines:
      - {event: note, text: A ledger line takes one line of the file.}

ruamel.yaml's emitter is not used. It leaves `no` and `12:30` unquoted, which YAML 1.1 reads as other types,
it writes characters that our reader refuses, and its nested lists fail yamllint.

`outlines` searches records for this spelling, so change the two together.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# A program writes these lists, and people only scan them. From this many items on, each item gets one line.
_ONE_LINE_PER_ITEM_FROM = {"lines": 1, "changes": 1, "pinned": 1, "files": 3}
# These lists of single words go inside `[]`, where they fit on the line.
_BRACKETED_KEYS = ("skips",)
# A word that some loader takes for a boolean or a null, or what could be a number or a time.
_LOOKS_LIKE_ANOTHER_TYPE = re.compile(
    r"(?i)y|n|yes|no|on|off|true|false|null|\.inf|\.nan|[._0-9][-+0-9a-f_.:,xotz ]*"
)
_SHORT_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}
_LONGEST_UNMARKED_KEY = (
    120  # A longer key needs `? ` before it, since a parser looks only so far for the colon.
)
_YAMLLINT_WIDTH = 80
_INDENT = "  "


def to_yaml(data: Mapping[str, Any], comment: str = "") -> bytes:
    """Return a whole file in UTF-8, with `comment` at its top.

    Raises TypeError for a scalar that is not text, an integer, a boolean or None.
    """
    lines = [f"# {_escape_unprintable(line)}".rstrip() for line in comment.splitlines()]
    lines.append("---")
    lines += _mapping_lines(data, "") if data else ["{}"]
    if any(len(line) > _YAMLLINT_WIDTH for line in lines):
        lines.insert(0, "# yamllint disable rule:line-length")
    return "".join(f"{line}\n" for line in lines).encode()


def scalar(text: str, *, in_brackets: bool = False) -> str:
    """Return the text as a YAML value on one line, quoted only if it must be.

    Set `in_brackets` for a value inside `[]` or `{}`, where more characters need quotes.
    """
    needs_no_quotes = (
        (text[:1].isalnum() or text.startswith(("_", ".", "/", "(", "$")))
        and text.isprintable()
        and not text.startswith("...")
        and not text.endswith((" ", ":"))
        and not any(mark in text for mark in (": ", " #", "  "))
        and not (in_brackets and any(mark in text for mark in ",[]{}:?"))
        and not _LOOKS_LIKE_ANOTHER_TYPE.fullmatch(text)
    )
    return text if needs_no_quotes else _quoted(text)


def _quoted(text: str) -> str:
    if '"' in text and "\\" not in text and text.isprintable():  # Here prettier prefers single quotes.
        return "'" + text.replace("'", "''") + "'"
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{_escape_unprintable(escaped)}"'


def _escape_unprintable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def _escape(char: str) -> str:
    if char in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[char]
    code = ord(char)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _mapping_lines(mapping: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in mapping.items():
        name = scalar(key)
        if len(name) > _LONGEST_UNMARKED_KEY:
            yield f"{indent}? {name}"
            name = ""
        label = f"{indent}{name}:"
        if _takes_one_line_per_item(key, value):
            yield f"{indent}# prettier-ignore"  # It would reflow the items, and so fail its own `--check`.
            yield label
            yield from (f"{indent}{_INDENT}- {_inline(item)}" for item in value)
        elif key in _BRACKETED_KEYS and len(line := f"{label} {_inline(value)}") <= _YAMLLINT_WIDTH:
            yield line
        elif _has_children(value):
            yield label
            yield from _collection_lines(value, indent + _INDENT)
        else:
            yield from _leaf_lines(label, value, indent + _INDENT)


def _sequence_lines(items: list[Any], indent: str) -> Iterator[str]:
    for item in items:
        if _has_children(item):
            first_line, *other_lines = _collection_lines(item, indent + _INDENT)
            yield f"{indent}- {first_line.lstrip(' ')}"
            yield from other_lines
        else:
            yield from _leaf_lines(f"{indent}-", item, indent + _INDENT)


def _collection_lines(value: Any, indent: str) -> Iterator[str]:
    return _mapping_lines(value, indent) if isinstance(value, Mapping) else _sequence_lines(value, indent)


def _leaf_lines(label: str, value: object, indent: str) -> Iterator[str]:
    """Yield the lines of a scalar or an empty collection. `label` is the key or the dash before it."""
    if not isinstance(value, str):
        yield f"{label} {_inline(value)}"
    elif _suits_a_block(value):
        yield f"{label} |-"
        yield from (indent + line if line else "" for line in value.split("\n"))
    else:
        yield f"{label} {scalar(value)}"


def _takes_one_line_per_item(key: str, value: object) -> bool:
    if key not in _ONE_LINE_PER_ITEM_FROM or not isinstance(value, list | tuple):
        return False
    return len(value) >= _ONE_LINE_PER_ITEM_FROM[key]


def _has_children(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple) and len(value) > 0


def _suits_a_block(text: str) -> bool:
    """Return whether the text has several lines, and no space that a fixer or a linter would touch."""
    return (
        "\n" in text
        and text == text.strip()
        and text.replace("\n", "").isprintable()
        and not any(mark in text for mark in (" \n", "\n\n\n"))
    )


def _inline(value: object) -> str:
    """Return any value on one line, with its collections inside `[]` and `{}`."""
    if isinstance(value, str):
        return scalar(value, in_brackets=True)
    if isinstance(value, Mapping):
        pairs = (f"{_inline_key(key)}: {_inline(child)}" for key, child in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline_item, value)) + "]"
    if value is None:
        return "null"
    if isinstance(value, int):
        return str(value).lower()  # A boolean is an int too.
    raise TypeError(f"A record cannot hold a {type(value).__name__}.")


def _inline_key(key: str) -> str:
    name = scalar(key, in_brackets=True)
    return f"? {name}" if len(name) > _LONGEST_UNMARKED_KEY else name


def _inline_item(item: object) -> str:
    # Our reader refuses an unquoted item, such as `and two`, that reads like the rest of the one before it.
    return _quoted(item) if isinstance(item, str) and " " in item else _inline(item)
