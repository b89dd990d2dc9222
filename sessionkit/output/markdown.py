"""Builds GitHub's Markdown, in which other people's words can add no markup.

`text`, `code`, `path` and `fenced` take anyone's words, and escape them. In a comment, a forge acts even on
escaped words such as `@name` and `#12`, so there `inert` and `literal` take the place of the first three. The
other functions take Markdown.
"""

import re
from collections.abc import Iterable, Sequence

from sessionkit.output.terminal import one_line, visible

_LONGEST_TEXT = 2000
_MOST_ITEMS = 100
_SHORTEST_FENCE = 3
# Inline markup, what begins a block, and what would make a bare address a link. A match ends in the sign.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|^[-+=:]|^\d+[.)]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_WORD_AND_PUNCTUATION = re.compile(r"""([("]*)(.*?)([.,:;!?)"]{0,3})""")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(['-][^\W\d_]+)*|\d{1,3}(,\d{3})*|")
_COMMIT_ID = re.compile("[0-9a-f]{7}")


def text(words: str) -> str:
    """Return Markdown that shows the words as typed, in a paragraph, a heading, a list item or a cell."""
    return "<br>".join(_escaped(line.strip()) for line in _visible_lines(words))


def code(words: str) -> str:
    """Return Markdown that shows the words as inline code."""
    # A span in backticks cannot hold a `|` both inside and outside a table.
    return f"<code>{'<br>'.join(map(_escaped, _visible_lines(words)))}</code>"


def path(name: str) -> str:
    """Return Markdown that shows a name as inline code, with any newline in it spelled out."""
    return code(one_line(name))


def inert(words: str) -> str:
    """Return Markdown that shows the words on one line, with all but the plainest of them as code.

    Those could be a mention, a reference, an address, an emoji or markup.
    """
    shown: list[str] = []
    for word in " ".join(_visible_lines(words)).split():
        parts = _WORD_AND_PUNCTUATION.fullmatch(word)
        assert parts  # Each of its parts may be empty.
        before, core, after = parts.groups()
        is_plain = _PLAIN_WORD.fullmatch(core) and not _COMMIT_ID.search(core)
        begins_a_list = not shown and core.isdigit() and after.startswith((".", ")"))
        shown.append(word if is_plain and not begins_a_list else f"{before}{literal(core)}{after}")
    return " ".join(shown)


def literal(words: str) -> str:
    """Return Markdown that shows the words as one span of code, in which a forge acts on nothing."""
    line = " ".join(_visible_lines(words))
    fence = "`" * (longest_backtick_run(line) + 1)
    padding = " " if "`" in line or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def fenced(words: str, language: str = "text") -> str:
    """Return a block of code, whose fence is longer than any run of backticks in the words."""
    fence = "`" * max(_SHORTEST_FENCE, longest_backtick_run(words) + 1)
    return f"{fence}{language}\n{visible(words).rstrip()}\n{fence}"


def longest_backtick_run(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)


def bullets(items: Iterable[str]) -> str:
    """Return a list, which is empty text for no items. A long one says how many it leaves out."""
    listed = list(items)
    return "\n".join(f"- {item}" for item in listed[:_MOST_ITEMS]) + _how_many_more(len(listed))


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table, which is empty text for no rows. A long one says how many it leaves out."""
    if not rows:
        return ""
    lines = (headings, ["---"] * len(headings), *rows[:_MOST_ITEMS])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + _how_many_more(len(rows))


def folded(title: str, body: str) -> str:
    """Return a block that shows only its title, which is HTML, until it is clicked."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def alert(kind: str, body: str) -> str:
    """Return one of GitHub's coloured boxes. `kind` is, for example, `WARNING`."""
    return "\n".join(f"> {line}".rstrip() for line in (f"[!{kind}]", *body.split("\n")))


def titled(title: str, body: str) -> str:
    """Return the body under a bold title, or empty text if the body is empty."""
    return f"**{title}**\n\n{body}" if body else ""


def blocks(*parts: str) -> str:
    """Return the parts that are not empty, with a blank line between each two."""
    return "\n\n".join(part for part in parts if part)


def _visible_lines(words: str) -> list[str]:
    words = words.strip()
    if len(words) > _LONGEST_TEXT:
        words = f"{words[:_LONGEST_TEXT]}…"
    return visible(words).split("\n")


def _escaped(line: str) -> str:
    return _MARKUP.sub(_with_its_sign_as_an_entity, line)


def _with_its_sign_as_an_entity(markup: re.Match[str]) -> str:
    before, sign = markup[0][:-1], markup[0][-1]
    return f"{before}&#{ord(sign)};"


def _how_many_more(total: int) -> str:
    return f"\n\nAnd {total - _MOST_ITEMS:,} more." if total > _MOST_ITEMS else ""
