"""This module explains in plain words why a YAML parser rejected a text.

A parser says "mapping values are not allowed here". The person who typed `summary: Note: it is slow` needs
to hear that the value must be quoted. So the cause is guessed from the parser's words and from the line.
"""

import re
from collections.abc import Sequence

from sessionkit.store.yaml_limits import QUOTE_IT, Fault

LEADING_TAG = f"YAML takes a leading `!` for a tag and drops it, and records have no tags. {QUOTE_IT}"
UNKNOWN_ALIAS = f"YAML takes a leading `*` for an alias, and no `&` anchor above has that name. {QUOTE_IT}"
COMPLEX_KEY = f"YAML takes these brackets or braces for a key, and a key must be text. {QUOTE_IT}"
_UNQUOTED_COLON = f"An unquoted `: ` turns the text into a mapping. {QUOTE_IT}"
_TAB = "A tab stands where YAML allows only spaces. Replace it with spaces."
_BAD_INDENT = "The indentation does not match the lines above. Line it up with its neighbours, using spaces."
_INDENTED_TOO_FAR = (
    "This indentation makes the line part of the text above, which cannot hold an unquoted `: `. "
    "Line it up with its neighbours, or put that whole text in quotes."
)
_NO_COLON = "The line is neither `key: value` nor `- item`. Add `: `, or indent it if it continues a text."
_BAD_ESCAPE = "Inside double quotes a backslash begins an escape. Use single quotes, or double the backslash."

_NO_BREAK_SPACE = "\xa0"
_YAML_PUNCTUATION = frozenset("`@%&|>[]{},?-")
# What comes before the value on a line: the indentation, any dashes, and a key.
_BEFORE_VALUE = re.compile(r" *(?:- +)*(?:[\w-]+: +)?")


def syntax_fault(errors: Sequence[Exception], text: str) -> Fault:
    """Return the line and the cause of a syntax error, given the error of each parser that tried the text.

    The parser that got furthest is believed, because the other stopped at something harmless.
    """
    error = max(reversed(errors), key=lambda error: _position(error, "problem_mark"))
    complaint = f"{getattr(error, 'context', '')} {getattr(error, 'problem', '')}"
    lines = text.removesuffix("\n").split("\n")
    # Rows count from 0. The parser stopped in `row`, inside something that began in `start_row`.
    row, column = _position(error, "problem_mark")
    start_row, _ = _position(error, "context_mark")
    row, start_row = min(row, len(lines) - 1), min(start_row, len(lines) - 1)

    if _is_about_a_tab(complaint, lines[row], column):
        return row + 1, _TAB
    if fault := _no_break_space_fault(lines, start_row, row):
        return fault
    if cause := _cause_of_unfinished(complaint, lines[start_row], stopped_in_line=start_row == row):
        return start_row + 1, cause
    return row + 1, _cause_in_line(complaint, lines[row], column)


def _position(error: Exception, mark_name: str) -> tuple[int, int]:
    """Return the row and the column of one of the error's marks, or of the start if it has none."""
    mark = getattr(error, mark_name, None) or getattr(error, "problem_mark", None)
    return (mark.line, mark.column) if mark else (0, 0)


def _indentation(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _is_about_a_tab(complaint: str, line: str, column: int) -> bool:
    if "\t" not in line[: column + 1]:
        return False
    return "\t" in _indentation(line) or "\\t" in complaint or "tab" in complaint


def _no_break_space_fault(lines: list[str], start_row: int, row: int) -> Fault | None:
    """Look near the error for a no-break space, which pasting from a web page leaves."""
    for suspect in (start_row, row):
        if _NO_BREAK_SPACE in _indentation(lines[suspect]):
            message = "The line is indented with no-break spaces. Replace them with ordinary spaces."
            return suspect + 1, message
    for suspect in (start_row, _previous_row_with_content(lines, row), row):
        if re.match(r" *(- +)*([\w-]+:|-)\xa0", lines[suspect]):
            return suspect + 1, "A no-break space follows the `:` or `-`. Replace it with an ordinary space."
        if re.match(r" *(- +)*[\w-]+ *\xa0\s*:", lines[suspect]):
            return suspect + 1, "A no-break space follows the key. Take it out."
    return None


def _previous_row_with_content(lines: list[str], row: int) -> int:
    """Return the nearest row above that is neither blank nor a comment, or else `row` itself."""
    for earlier in reversed(range(row)):
        content = lines[earlier].strip()
        if content and not content.startswith("#"):
            return earlier
    return row


def _cause_of_unfinished(complaint: str, line: str, *, stopped_in_line: bool) -> str | None:
    """Return the cause if a quote, a key or a bracket began in this line and did not end properly."""
    if "escape" in complaint or "hexdecimal" in complaint:  # The parser's own spelling.
        return _BAD_ESCAPE
    if "quoted scalar" in complaint:
        return "A quote opens here and never closes. Close it, or put the whole value in the other quotes."
    if "simple key" in complaint:
        return _NO_COLON
    if "flow sequence" not in complaint and "flow mapping" not in complaint:
        return None
    opening, closing = ("[", "]") if "sequence" in complaint else ("{", "}")
    inside = line.partition(opening)[2].rpartition(closing)[0]
    if re.search(r"\s#", inside):
        return f"An unquoted ` #` begins a comment, which hides the `{closing}`. Put that item in quotes."
    if stopped_in_line and closing in line:
        return f"An item inside `{opening}{closing}` holds YAML's own punctuation. Put that item in quotes."
    return f"A `{opening}` opens here and does not close. Add the `{closing}`, or a missing comma or quote."


def _cause_in_line(complaint: str, line: str, column: int) -> str:
    """Return the likeliest cause of an error at this column of the line."""
    if line.startswith("%"):
        return "Records need no `%` directive, and this one cannot be read. Delete the line."
    if line.lstrip().startswith("* "):
        return "In YAML a list's items begin with `- `. Replace each `*` with `-`."
    if line.startswith("```"):
        return "A Markdown code fence is not YAML. Delete this line, and the one that closes it."

    value = _BEFORE_VALUE.sub("", line, count=1)
    value_column = len(line) - len(value)
    first_char, stop_char = value[:1], line[column : column + 1]
    if "alias" in complaint or stop_char == "*":
        return UNKNOWN_ALIAS
    if "tag" in complaint or first_char == "!":
        return LEADING_TAG
    if "mapping values" in complaint:
        # The colon after a line's own key is at fault only if the line is indented too far.
        return _INDENTED_TOO_FAR if column < value_column else _UNQUOTED_COLON
    if column <= len(_indentation(line)) and "cannot start" not in complaint:
        return _BAD_INDENT
    if first_char in ("'", '"'):
        return "Text follows the closing quote. Put the whole value in one pair of quotes, of another kind."

    is_inside_list = line[:column].count("[") != line[:column].count("]")
    suspects = (stop_char, first_char) if is_inside_list else (first_char, stop_char)
    for suspect in suspects:
        if suspect in _YAML_PUNCTUATION:
            name = "backtick" if suspect == "`" else f"`{suspect}`"
            return f"YAML gives a leading {name} a meaning of its own. {QUOTE_IT}"
    return f"This is not valid YAML, from column {column + 1}. Check the indentation, and quote any text."
