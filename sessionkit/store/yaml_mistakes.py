"""This module notices unquoted text that is valid YAML, but that YAML reads otherwise than it was meant.

    summary: fixes #12           loses `#12` to a comment
    context: [one, and two]      is two items
    paths: src/**, lib/**        is one pattern

Each public function looks for one such mistake. It returns a message, or None if the text looks right.
"""

import re
from itertools import pairwise

from sessionkit.store.yaml_limits import QUOTE_IT, Fault, excerpt
from sessionkit.store.yaml_reader import Node

# No sentence ends with one of these words, so a comment after one is the rest of the sentence.
_ENDS_MID_SENTENCE = re.compile(r"(?i)\b(an?|the|and|or|of|with|by|as|to|uses?|leading|every|each)$")
_ENDS_BEFORE_A_NUMBER = re.compile(r"(?i)\b(issue|pr|request|ticket|bug|see|fix|fixes|closes|resolves|in)$")
_ROOM_FOR_LAST_WORD = 20
_CONJUNCTIONS = ("and ", "or ", "but ", "which ", "so ", "because ", "though ", "although ", "unless ")
# A line may hold a whole list, and copying all the rest of it for each item would take minutes.
_MOST_LOOKAHEAD = 500
# An escaped character, or a whole quoted string, as a shell reads them.
_SHELL_QUOTING = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+\"""")


def cut_by_comment(node: Node, lines: list[str], *, is_command: bool) -> str | None:
    """Return a message if the comment after an unquoted text looks like the rest of that text.

    `# words` is a comment, also after a single space, which is how prettier leaves it. `#12` is not.
    In a shell command, ` #` begins a comment wherever it does for the shell.
    """
    end = node.event.end_mark
    rest_of_line = lines[end.line][end.column : end.column + _MOST_LOOKAHEAD] if end.line < len(lines) else ""
    comment = rest_of_line.lstrip()
    if not comment and node.value and not is_command:
        comment = _number_wrapped_to_next_line(node, lines)
    if not comment.startswith("#"):
        return None
    if is_command:
        is_cut = _ends_inside_quotes(node.value)
    else:
        is_cut = _reads_on(node.value, comment, spaces_between=len(rest_of_line) - len(comment))
    if not is_cut:
        return None
    return (
        f"an unquoted ` #` begins a comment, so `{excerpt(comment)}` would be lost. {QUOTE_IT} "
        "If it is a comment, move it to a line of its own."
    )


def split_by_comma(items: list[Node]) -> Fault | None:
    """Return a line and a message if an item of a `[...]` list reads as the rest of the item before it."""
    for previous, item in pairwise(items):
        if not (previous.is_plain and item.is_plain):
            continue
        if item.value.startswith(_CONJUNCTIONS) or _is_one_number(previous, item):
            cause = f"inside `[]` a comma ends an item, so `{excerpt(item.value)}` would stand alone."
            return item.line, f"{cause} Put each item in quotes."
    return None


def joined_items(item: Node, lines: list[str], *, is_prose: bool) -> str | None:
    """Return a message if an unquoted item has swallowed the next lines, which were meant as more items.

    Prose may be wrapped over several lines. A name or a path may not.
    """
    start, end = item.event.start_mark, item.event.end_mark
    later_lines = lines[start.line + 1 : end.line + 1]
    if not later_lines:
        return None
    # A dash right under the item's first letter is part of a wrapped sentence. Any other begins an item.
    has_stray_dash = any(
        line.lstrip().startswith("- ") and line.index("-") != start.column for line in later_lines
    )
    if is_prose and not has_stray_dash:
        return None
    cause = f"these lines are read as one item, `{excerpt(item.value)}`."
    return f"{cause} Begin each item with `- `, at the same indentation."


def meant_as_several(text: str, *, is_prose: bool) -> str | None:
    """Return a message if an unquoted text that stands for a list of one was meant as several items."""
    if text.startswith("-"):
        return "this is read as one text, dash and all. Put a space after each item's dash."
    if not is_prose and ", " in text:
        return f"`{excerpt(text)}` is read as one value. For several, write a list: [{excerpt(text)}]."
    return None


def _is_one_number(previous: Node, item: Node) -> bool:
    """Return whether the comma between two items separates thousands, as in `[Tried 1,000 files]`."""
    has_no_space = item.event.start_mark.index == previous.event.end_mark.index + 1
    return bool(has_no_space and previous.value[-1:].isdigit() and re.match(r"\d{3} ", item.value))


def _reads_on(text: str, comment: str, *, spaces_between: int) -> bool:
    """Return whether the comment, which begins with `#`, reads as more of the text before it."""
    after_hash = comment[1:2]
    if after_hash.isdigit():  # fixes #12
        return True
    if spaces_between != 1 or not text or text.endswith((".", "!", "?")):
        return False
    if after_hash not in ("", " ", "#"):  # Post to #releases
        return True
    ending = text[-_ROOM_FOR_LAST_WORD:]
    if re.match(r"# \d", comment) and _ENDS_BEFORE_A_NUMBER.search(ending):  # See issue # 12
        return True
    if comment.startswith("# of "):  # Caps the # of retries
        return True
    return len(text) > 1 and bool(_ENDS_MID_SENTENCE.search(ending))


def _number_wrapped_to_next_line(node: Node, lines: list[str]) -> str:
    """Return the next line if wrapping a sentence has put something like `#12` at its start, or else ""."""
    start, end = node.event.start_mark, node.event.end_mark
    next_line = lines[end.line + 1] if end.line + 1 < len(lines) else ""
    wrapped = re.match(r"(?P<indentation> +)(?P<rest>#\d.*)", next_line)
    own_indentation = len(lines[start.line]) - len(lines[start.line].lstrip())
    return wrapped["rest"] if wrapped and len(wrapped["indentation"]) > own_indentation else ""


def _ends_inside_quotes(command: str) -> bool:
    outside_quotes = _SHELL_QUOTING.sub("", command)
    return "'" in outside_quotes or '"' in outside_quotes
