"""Writing YAML that every loader reads back as the same data, and that formatters leave the same.

A library's emitter would cost its import, and quotes for one version of YAML only.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

# Lists that a program writes, and that people scan rather than read, each from this many items on.
_ONE_LINE_EACH = {"lines": 1, "changes": 1, "pinned": 1, "files": 3}
_IN_BRACKETS = ("skips", "hunks")
# A word that some loader takes for a boolean or a null, or what could be a number or a time.
_NOT_TEXT = re.compile(r"(?i)y|n|yes|no|on|off|true|false|null|\.inf|\.nan|[._0-9][-+0-9a-f_.:,xotz ]*")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_LONGEST_SIMPLE_KEY = 120
_YAMLLINT_WIDTH = 80


def to_yaml(data: Mapping[str, Any], comment: str = "") -> bytes:
    """A whole file, with `comment` at its top. Scalars are text, integers, booleans or None."""
    lines = [f"# {_escaped(line, '')}".rstrip() for line in comment.splitlines()]
    lines += ["---", *(_fields(data, "") if data else ["{}"])]
    if any(len(line) > _YAMLLINT_WIDTH for line in lines):
        lines.insert(0, "# yamllint disable rule:line-length")
    return "\n".join([*lines, ""]).encode()


def scalar(text: str, *, in_brackets: bool = False) -> str:
    """One value on one line, quoted only when needed. More needs quoting inside `[]` or `{}`."""
    is_plain = (
        (text[:1].isalnum() or text[:1] in ("_", ".", "/", "(", "$"))
        and text.isprintable()
        and not text.endswith((" ", ":"))
        and not any(mark in text for mark in (": ", " #", "  "))
        and not (in_brackets and any(mark in text for mark in ",[]{}:?"))
        and not _NOT_TEXT.fullmatch(text)
        and not text.startswith("...")
    )
    return text if is_plain else _quoted(text)


def _quoted(text: str) -> str:
    if '"' in text and "\\" not in text and text.isprintable():  # As prettier would have it.
        return "'" + text.replace("'", "''") + "'"
    return '"' + _escaped(text, '\\"') + '"'


def _escaped(text: str, also: str) -> str:
    if text.isprintable() and not any(mark in text for mark in also):
        return text
    return "".join(each if each.isprintable() and each not in also else _escape(each) for each in text)


def _escape(character: str) -> str:
    code = ord(character)
    return _ESCAPES.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")


def _fields(data: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in data.items():
        name = scalar(key)
        if len(name) > _LONGEST_SIMPLE_KEY:
            yield f"{indent}? {name}"
            name = ""
        if isinstance(value, list | tuple) and len(value) >= _ONE_LINE_EACH.get(key, math.inf):
            yield f"{indent}# prettier-ignore"  # It would reflow them, and so fail its own `--check`.
            yield f"{indent}{name}:"
            yield from (f"{indent}  - {_inline(item)}" for item in value)
        elif key in _IN_BRACKETS and len(short := f"{indent}{name}: {_inline(value)}") <= _YAMLLINT_WIDTH:
            yield short
        elif _is_nested(value):
            yield f"{indent}{name}:"
            yield from _nested(value, indent + "  ")
        else:
            yield from _leaf(f"{indent}{name}:", value, indent + "  ")


def _is_nested(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple) and bool(value)


def _nested(value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from _fields(value, indent)
        return
    for item in value:
        if _is_nested(item):
            first, *rest = _nested(item, indent + "  ")
            yield f"{indent}- {first.lstrip(' ')}"
            yield from rest
        else:
            yield from _leaf(f"{indent}-", item, indent + "  ")


def _leaf(lead: str, value: object, indent: str) -> Iterator[str]:
    if not isinstance(value, str):
        yield f"{lead} {_inline(value)}"
    elif _suits_a_block(value):
        yield f"{lead} |-"
        yield from (indent + line if line else "" for line in value.split("\n"))
    else:
        yield f"{lead} {scalar(value)}"


def _suits_a_block(text: str) -> bool:
    """Whether the text has several lines, and no space that a whitespace fixer or a linter would touch."""
    return (
        "\n" in text
        and text == text.strip()
        and text.replace("\n", "").isprintable()
        and not any(mark in text for mark in (" \n", "\n\n\n"))
    )


def _inline(value: object) -> str:
    if isinstance(value, str):
        return scalar(value, in_brackets=True)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline_key(key)}: {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        # The reader questions an unquoted item that reads like the rest of the one before it.
        items = (_quoted(each) if isinstance(each, str) and " " in each else _inline(each) for each in value)
        return f"[{', '.join(items)}]"
    if value is None or isinstance(value, int):
        return "null" if value is None else str(value).lower()
    raise TypeError(f"A record cannot hold a {type(value).__name__}.")


def _inline_key(key: str) -> str:
    name = scalar(key, in_brackets=True)
    return f"? {name}" if len(name) > _LONGEST_SIMPLE_KEY else name
