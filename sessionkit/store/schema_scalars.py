"""One typed text, turned into the value that its schema asks for."""

from __future__ import annotations

import re
from datetime import date, datetime

from sessionkit.discipline import patterns
from sessionkit.store import schema_words as words
from sessionkit.store.schema_shapes import Shape
from sessionkit.store.yaml_hints import shown

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}(\.0)?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CALENDAR = {"date": date.fromisoformat, "date-time": datetime.fromisoformat}


class Misfit(Exception):
    """The text cannot be such a value. The argument gives the cause and the cure."""


def integer_in(text: str) -> int | None:
    return int(text.strip().removesuffix(".0")) if _INTEGER.fullmatch(text.strip()) else None


def convert(text: str, shape: Shape) -> str | int | bool:
    """Raises Misfit."""
    types = shape.types
    if "integer" in types and (number := integer_in(text)) is not None:
        return _within_range(number, shape)
    if "boolean" in types and text.strip().lower() in _BOOLEANS:
        return _listed(_BOOLEANS[text.strip().lower()], shape)
    if "string" not in types:
        raise Misfit(words.wrong_text(text, shape))
    if shape.allowed is not None:
        spellings = (each for each in shape.allowed if str(each).lower() == text.strip().lower())
        return _listed(text if text in shape.allowed else next(spellings, text), shape)
    if shape.format == "path-pattern":
        text = _path_pattern(text)
    if len(text) < shape.min_length:
        raise Misfit(f"it is too short. Write at least {shape.min_length} characters.")
    if shape.pattern and not shape.pattern.search(text):
        raise Misfit(f"`{shown(text)}` is not in the right form. {words.wanted(shape.form)}")
    if shape.format in _CALENDAR:
        try:
            _CALENDAR[shape.format](text)
        except ValueError:
            raise Misfit(f"`{shown(text)}` is not on the calendar. {words.wanted(shape.form)}") from None
    return text


def _listed(value: str | int | bool, shape: Shape) -> str | int | bool:
    if shape.allowed is not None and value not in shape.allowed:
        raise Misfit(words.not_allowed(str(value), shape.allowed))
    return value


def _within_range(number: int, shape: Shape) -> str | int | bool:
    least, most = shape.rules.get("minimum", number), shape.rules.get("maximum", number)
    if number < least:
        raise Misfit(f"{number} is too small. Write {least} or more.")
    if number > most:
        raise Misfit(f"{number} is too large. Write {most} or less.")
    return _listed(number, shape)


def _path_pattern(typed: str) -> str:
    """Besides what git would reject, this refuses what git accepts and no path can match."""
    text = re.sub(r"^(!?)(\./+)+", r"\1", typed) if "./" in typed else typed
    if text in ("", ".", "/"):
        cure = "Write `**` for every file."
    elif ".." in text.removeprefix("!").split("/"):
        cure = "Write it from the top of the repository, without `..`."
    elif "\\" in text and re.search(r"\\\w", text.replace("\\\\", "")):
        cure = "Separate folders with `/`, on Windows too."
    elif text.startswith("#"):
        cure = "Write a leading `#` as `\\#`."
    elif "\n" in text:
        cure = "Write a list, with one pattern in each item."
    elif len(text) > 4096 or not patterns.is_valid(text):
        cure = "Write it as in .gitignore, such as `src/**`."
    else:
        return text
    raise Misfit(f"`{shown(typed)}` is not a pattern that a path can match. {cure}")
