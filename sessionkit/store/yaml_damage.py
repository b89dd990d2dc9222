"""Text that YAML accepts, but not as its writer meant it."""

from __future__ import annotations

import re
from itertools import pairwise

from sessionkit.store.yaml_hints import QUOTE, shown
from sessionkit.store.yaml_tree import Node

# No sentence ends with one of these, so a comment after one is the rest of the sentence.
_DANGLING = r"(?i)\b(an?|the|and|or|of|with|by|as|to|uses?|leading|every|each)$"
_NUMBERED = r"(?i)\b(issue|pr|request|ticket|bug|see|fix|fixes|closes|resolves|in)$"
_REACH = 500  # A line may hold a whole list, and copying the rest of it for each item would take minutes.
_CONTINUATIONS = ("and ", "or ", "but ", "which ", "so ", "because ", "though ", "although ", "unless ")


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
