"""Plain words for the ways in which ordinary text trips YAML up."""

import re
from collections.abc import Sequence

from sessionkit.store.yaml_limits import Fault

QUOTE = "Put the whole value in quotes."
COLON = f"An unquoted `: ` turns the text into a mapping. {QUOTE}"
TAG = f"YAML takes a leading `!` for a tag and drops it, and records have no tags. {QUOTE}"
ALIAS = f"YAML takes a leading `*` for an alias, and no `&` anchor above has that name. {QUOTE}"
COMPLEX_KEY = f"YAML takes these brackets or braces for a key, and a key must be text. {QUOTE}"
_TAB = "A tab stands where YAML allows only spaces. Replace it with spaces."
_INDENT = "The indentation does not match the lines above. Line it up with its neighbours, using spaces."
_CONTINUED = (
    "This indentation makes the line part of the text above, which cannot hold an unquoted `: `. "
    "Line it up with its neighbours, or put that whole text in quotes."
)
_NO_COLON = "The line is neither `key: value` nor `- item`. Add `: `, or indent it if it continues a text."
# What comes before the value on a line: the indentation, any dashes, and a key.
_LEAD = re.compile(r" *(?:- +)*(?:[\w-]+: +)?")


def shown(text: str) -> str:
    """Someone's text, short and on one line, for a message."""
    short = text if len(text) <= 60 else text[:57] + "..."
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in short)


def duplicate_key(name: str, first_line: int) -> str:
    return f"{shown(name)}: duplicate key, first given on line {first_line}. Keep one, or join the two."


def syntax_fault(failures: Sequence[Exception], text: str) -> Fault:
    """The cause of the failure that came latest: the other parser stopped at something harmless."""
    error = max(reversed(failures), key=lambda failure: _place(failure, "problem_mark"))
    lines = text.removesuffix("\n").split("\n")
    row, column = _place(error, "problem_mark")
    begun = min(_place(error, "context_mark")[0], len(lines) - 1)
    row = min(row, len(lines) - 1)
    said = f"{getattr(error, 'context', '')} {getattr(error, 'problem', '')}"
    if "\t" in lines[row][: column + 1] and ("\t" in _indent(lines[row]) or "\\t" in said or "tab" in said):
        return row + 1, _TAB
    for number in (begun, row):
        if "\xa0" in _indent(lines[number]):
            return number + 1, "The line is indented with no-break spaces. Replace them with ordinary spaces."
    for number in (begun, max(0, row - 1), row):
        if re.match(r" *(- +)*([\w-]+:|-)\xa0", lines[number]):
            return number + 1, "A no-break space follows the `:` or `-`. Replace it with an ordinary space."
    if cause := _unfinished(said, lines[begun], begun == row):
        return begun + 1, cause
    return row + 1, _on_the_line(said, lines[row], column)


def _place(error: Exception, name: str) -> tuple[int, int]:
    mark = getattr(error, name, None) or getattr(error, "problem_mark", None)
    return (mark.line, mark.column) if mark else (0, 0)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _unfinished(said: str, line: str, is_same_line: bool) -> str | None:
    """For what began on this line and went wrong further on."""
    if "escape" in said or "hexdecimal" in said:
        return (
            "Inside double quotes a backslash begins an escape. Use single quotes, or double the backslash."
        )
    if "quoted scalar" in said:
        return "A quote opens here and never closes. Close it, or put the whole value in the other quotes."
    if "simple key" in said:
        return _NO_COLON
    if "flow sequence" in said or "flow mapping" in said:
        opening, closing = "[]" if "sequence" in said else "{}"
        if re.search(r"\s#", line.partition(opening)[2].rpartition(closing)[0]):
            return f"An unquoted ` #` begins a comment, which hides the `{closing}`. Put that item in quotes."
        if is_same_line and closing in line:
            return (
                f"An item inside `{opening}{closing}` holds YAML's own punctuation. Put that item in quotes."
            )
        return (
            f"A `{opening}` opens here and does not close. Add the `{closing}`, or a missing comma or quote."
        )
    return None


def _on_the_line(said: str, line: str, column: int) -> str:
    lead = _LEAD.match(line)
    start = lead.end() if lead else 0
    first, here = line[start : start + 1], line[column : column + 1]
    if line.startswith("%"):
        return "Records need no `%` directive, and this one cannot be read. Delete the line."
    if line.lstrip().startswith("* "):
        return "In YAML a list's items begin with `- `. Replace each `*` with `-`."
    if line.startswith("```"):
        return "A Markdown code fence is not YAML. Delete this line, and the one that closes it."
    if "alias" in said or here == "*":
        return ALIAS
    if "tag" in said or first == "!":
        return TAG
    if "mapping values" in said:
        # The colon after a line's own key is at fault only if the line is indented too far.
        return _CONTINUED if column < start else COLON
    if column <= len(_indent(line)) and "cannot start" not in said:
        return _INDENT
    if first in ("'", '"'):
        return "Text follows the closing quote. Put the whole value in one pair of quotes, of another kind."
    is_closed = line[:column].count("[") == line[:column].count("]")
    suspects = (first, here) if is_closed else (here, first)
    if special := next((each for each in suspects if each and each in "`@%&|>[]{},?-"), None):
        name = "backtick" if special == "`" else f"`{special}`"
        return f"YAML gives a leading {name} a meaning of its own. {QUOTE}"
    return f"This is not valid YAML, from column {column + 1}. Check the indentation, and quote any text."
