"""GitHub's Markdown. `text`, `code` and `fenced` take anyone's words; the others take Markdown."""

import re
from collections.abc import Iterable, Sequence

from sessionkit.output.terminal import one_line, visible

_LONGEST = 2000
_MOST_ITEMS = 100
# Inline markup, what begins a block, and what would make a bare address a link. A match ends in the sign.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|^[-+=:]|^\d+[.)]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def text(words: str) -> str:
    """Shown as typed, in a paragraph, a heading, a list item or a table cell."""
    return "<br>".join(_escaped(line.strip()) for line in visible(_cut(words.strip())).split("\n"))


def code(words: str) -> str:
    # A span in backticks cannot hold a `|` both inside and outside a table.
    lines = visible(_cut(words.strip())).split("\n")
    return f"<code>{'<br>'.join(map(_escaped, lines))}</code>"


def path(name: str) -> str:
    return code(one_line(name))


def fenced(words: str, language: str = "text") -> str:
    fence = "`" * max((3, *(len(run) + 1 for run in re.findall("`+", words))))
    return f"{fence}{language}\n{visible(words).rstrip()}\n{fence}"


def bullets(items: Iterable[str]) -> str:
    listed = list(items)
    return "\n".join(f"- {item}" for item in listed[:_MOST_ITEMS]) + _more(len(listed))


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Empty when there are no rows."""
    lines = (headings, ["---"] * len(headings), *rows[:_MOST_ITEMS]) if rows else ()
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + _more(len(rows))


def folded(title: str, body: str) -> str:
    """`title` is HTML."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def alert(kind: str, body: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in (f"[!{kind}]", *body.split("\n")))


def titled(title: str, body: str) -> str:
    """Empty when the body is."""
    return f"**{title}**\n\n{body}" if body else ""


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _escaped(line: str) -> str:
    return _MARKUP.sub(lambda found: f"{found[0][:-1]}&#{ord(found[0][-1])};", line)


def _cut(words: str) -> str:
    return words if len(words) <= _LONGEST else f"{words[:_LONGEST]}…"


def _more(total: int) -> str:
    return f"\n\nAnd {total - _MOST_ITEMS:,} more." if total > _MOST_ITEMS else ""
