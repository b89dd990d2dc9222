"""The ways in which ordinary text trips YAML up: what it rejects, and what it reads otherwise than meant."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from sessionkit.store.yaml_limits import Fault

if TYPE_CHECKING:
    from sessionkit.store.yaml_reader import Node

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
# No sentence ends with one of these, so a comment after one is the rest of the sentence.
_DANGLING = r"(?i)\b(an?|the|and|or|of|with|by|as|to|uses?|leading|every|each)$"
_NUMBERED = r"(?i)\b(issue|pr|request|ticket|bug|see|fix|fixes|closes|resolves|in)$"
_REACH = 500  # A line may hold a whole list, and copying the rest of it for each item would take minutes.
_CONTINUATIONS = ("and ", "or ", "but ", "which ", "so ", "because ", "though ", "although ", "unless ")


def shown(text: str) -> str:
    """Someone's text, short and on one line, for a message."""
    short = text if len(text) <= 60 else text[:57] + "..."
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in short)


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
    before = next((each for each in reversed(range(row)) if lines[each].strip()[:1] not in ("", "#")), row)
    for number in (begun, before, row):
        if re.match(r" *(- +)*([\w-]+:|-)\xa0", lines[number]):
            return number + 1, "A no-break space follows the `:` or `-`. Replace it with an ordinary space."
        if re.match(r" *(- +)*[\w-]+ *\xa0\s*:", lines[number]):
            return number + 1, "A no-break space follows the key. Take it out."
    if cause := _unfinished(said, lines[begun], begun == row):
        return begun + 1, cause
    return row + 1, _on_the_line(said, lines[row], column)


def cut_by_comment(node: Node, lines: list[str], is_command: bool) -> str | None:
    """A message, if the comment after an unquoted text looks like the rest of it.

    `# words` is a comment, also after a single space, which is how prettier leaves it. `#12` is not.
    """
    end = node.event.end_mark
    rest = lines[end.line][end.column : end.column + _REACH] if end.line < len(lines) else ""
    comment = rest.lstrip()
    if not comment and node.value and not is_command:
        comment = _wrapped_reference(node, lines)
    if not comment.startswith("#"):
        return None
    if is_command:
        is_cut = _ends_inside_quotes(node.value)
    else:
        is_cut = _continues(node.value, comment, is_close=len(rest) - len(comment) == 1)
    if not is_cut:
        return None
    return (
        f"an unquoted ` #` begins a comment, so `{shown(comment)}` would be lost. {QUOTE} "
        "If it is a comment, move it to a line of its own."
    )


def split_by_comma(items: list[Node]) -> tuple[Node, str] | None:
    """The first item of a `[...]` list that reads as the rest of the item before it, with a message."""
    for before, item in pairwise(items):
        if not (before.is_plain and item.is_plain):
            continue
        touches = item.event.start_mark.index == before.event.end_mark.index + 1
        is_number = touches and before.value[-1:].isdigit() and re.match(r"\d{3} ", item.value)
        if is_number or item.value.startswith(_CONTINUATIONS):
            cause = f"inside `[]` a comma ends an item, so `{shown(item.value)}` would stand alone."
            return item, f"{cause} Put each item in quotes."
    return None


def joined_items(item: Node, lines: list[str], is_prose: bool) -> str | None:
    """A message, if an unquoted item has swallowed the next lines, which were meant as more items."""
    start, end = item.event.start_mark, item.event.end_mark
    following = lines[start.line + 1 : end.line + 1]
    # In prose, a dash under the item's first letter is where a sentence was wrapped.
    slipped = any(line.lstrip().startswith("- ") and line.index("-") != start.column for line in following)
    if following and (slipped or not is_prose):
        cause = f"these lines are read as one item, `{shown(item.value)}`."
        return f"{cause} Begin each item with `- `, at the same indentation."
    return None


def run_together(node: Node, is_prose: bool) -> str | None:
    """A message, if the one unquoted value that stands for a list was meant as several."""
    if node.value.startswith("-"):
        return "this is read as one text, dash and all. Put a space after each item's dash."
    if not is_prose and ", " in node.value:
        return (
            f"`{shown(node.value)}` is read as one value. For several, write a list: [{shown(node.value)}]."
        )
    return None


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


def _continues(text: str, comment: str, is_close: bool) -> bool:
    if comment[1:2].isdigit():
        return True
    if not is_close or not text or text[-1] in ".!?":
        return False
    if comment[1:2] not in ("", " ", "#"):
        return True
    if re.match(r"# \d", comment) and re.search(_NUMBERED, text[-20:]):
        return True
    return comment.startswith("# of ") or (len(text) > 1 and bool(re.search(_DANGLING, text[-20:])))


def _wrapped_reference(node: Node, lines: list[str]) -> str:
    """`#12`, where wrapping a sentence has put it at the start of the next line."""
    start, end = node.event.start_mark, node.event.end_mark
    following = lines[end.line + 1] if end.line + 1 < len(lines) else ""
    wrapped = re.match(r"( +)(#\d.*)", following)
    indent = len(lines[start.line]) - len(lines[start.line].lstrip())
    return wrapped[2] if wrapped and len(wrapped[1]) > indent else ""


def _ends_inside_quotes(command: str) -> bool:
    """Anywhere else, the shell too would take ` #` for a comment."""
    return bool(re.search("['\"]", re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+\"""", "", command)))
