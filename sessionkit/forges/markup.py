"""This module reads people's Markdown as a forge shows it: what is hidden, what is quoted, and what is code.

A parser gives no places for what it finds within a line. So the places of interest are numbered first, and
the numbers are then looked for in the rendered page.
"""

import re
from functools import cache
from html.parser import HTMLParser
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LONGEST_INPUT = 80_000  # In characters. No more of a text is read. GitHub takes 65,536.
_MARK = "\ue000"  # This character is for private use, so it means nothing to Markdown.
_QUOTES_AND_CODE = ("blockquote", "q", "pre", "code", "tt", "samp", "kbd", "del", "s")


def as_lines(text: str) -> list[str]:
    """Return the text's lines, numbered as the parser numbers them. A browser ends each with CRLF."""
    return re.split(r"\r\n|\r|\n", text[:LONGEST_INPUT].removeprefix("\ufeff").replace(_MARK, ""))


def blocks_of(text: str) -> list["Token"]:
    """Return the parser's tokens for the text. Each block's `map` gives its lines."""
    return _parser().parse(text)


def without_hidden_comments(text: str) -> str:
    """Return the text without its HTML comments. One in backticks is shown to readers, and so stays."""
    text = "\n".join(as_lines(text))
    if "<!--" not in text:
        return text
    numbers = count()
    numbered = re.sub("<!--(?!-?>)", lambda _: f"<!--{_MARK}{next(numbers)} ", text)
    # In code, the page has `&lt;!--` instead.
    real_comments = set(re.findall(f"<!--{_MARK}([0-9]+) ", _parser().render(numbered)))
    kept, done_up_to = [], 0
    for number, opening in enumerate(re.finditer("<!--(?!-?>)", text)):
        if opening.start() < done_up_to or str(number) not in real_comments:
            continue
        end = text.find("-->", opening.end())
        if end < 0:
            break
        kept.append(text[done_up_to : opening.start()])
        done_up_to = end + len("-->")
    return "".join([*kept, text[done_up_to:]])


def plain_lines_starting(text: str, start: str) -> list[str]:
    """Return the lines that begin so, in any letter case, unless they are quoted, code or hidden."""
    lines = as_lines(text)
    numbers = [number for number, line in enumerate(lines) if line.lstrip().lower().startswith(start)]
    if not numbers:
        return []
    marked = list(lines)
    for number in numbers:
        indent = lines[number].removesuffix(lines[number].lstrip())
        marked[number] = f"{indent}{_MARK}{number} {lines[number].lstrip()}"
    page = _PlainText()
    page.feed(_parser().render("\n".join(marked)))
    shown = set(re.findall(f"{_MARK}([0-9]+) ", "".join(page.texts)))
    return [lines[number].strip() for number in numbers if str(number) in shown]


def fenced_blocks(text: str, language: str) -> list[str]:
    """Return the content of each block of code in this language, unless it is quoted or in a list."""
    tokens = blocks_of("\n".join(as_lines(text)))
    fences = [token for token in tokens if token.type == "fence" and token.level == 0]
    return [fence.content for fence in fences if fence.info.strip() == language]


class _PlainText(HTMLParser):
    """Collects the text of a page that is outside quotes and code, and is not struck out."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self._depth = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _QUOTES_AND_CODE:
            self._depth += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in _QUOTES_AND_CODE:
            self._depth = max(0, self._depth - 1)

    def handle_data(self, data: str) -> None:
        if not self._depth:
            self.texts.append(data)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # noqa: PLC0415

    return MarkdownIt("commonmark").enable("strikethrough")
