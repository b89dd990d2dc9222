"""Rendered by cmark-gfm, the parser that GitHub uses."""

import html
import random
import re

import pytest
from cmarkgfm import Options, github_flavored_markdown_to_html

from sessionkit.output import markdown

PIECES = [
    *"\\`*_[]()<>&|~$#!-+=:.\"' 1a",
    *("```", "1. ", "> ", "---", "&amp;", "<b>", "</code>", "<!--", "[x](y)", "![x](y)", "[^1]", "[ ] "),
    *("https://example.com", "www.example.com", "\n", "\n\n", "    ", "é", "[!NOTE]"),
]
PLACES = {
    "paragraph": (markdown.text, "<p>{}</p>"),
    "item": (lambda words: markdown.bullets([markdown.text(words)]), "<ul>\n<li>{}</li>\n</ul>"),
    "heading": (lambda words: f"### {markdown.text(words)}", "<h3>{}</h3>"),
    "cell": (
        lambda words: markdown.table(["x"], [[markdown.code(words)]]),
        "<table>\n<thead>\n<tr>\n<th>x</th>\n</tr>\n</thead>\n<tbody>\n<tr>\n"
        "<td><code>{}</code></td>\n</tr>\n</tbody>\n</table>",
    ),
}


def rendered(source):
    return github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE).strip()


def samples():
    chance = random.Random(1)
    made = ("".join(chance.choices(PIECES, k=chance.randint(1, 6))) for _ in range(2000))
    return [words for words in (*PIECES, *made) if words.strip()]


@pytest.mark.parametrize("place", PLACES)
def test_any_text_is_shown_as_typed(place):
    write, shape = PLACES[place]
    before, after = shape.split("{}")
    for words in samples():
        page = rendered(write(words))
        assert page.startswith(before) and page.endswith(after), words
        lines = page[len(before) : -len(after)].split("<br>")
        assert not any("<" in line for line in lines), words
        assert [html.unescape(line).strip() for line in lines] == [
            line.strip() for line in words.strip().split("\n")
        ]


def test_no_text_ends_its_fence():
    for words in samples():
        (inside,) = re.fullmatch(
            r"<pre[^>]*><code>([^<]*)</code></pre>", rendered(markdown.fenced(words))
        ).groups()
        assert html.unescape(inside).rstrip() == words.rstrip()


def test_control_characters_and_stray_bytes_are_spelled_out():
    assert rendered(markdown.path("a\r\x1b\udcff\n")) == r"<p><code>a\x0d\x1b\xff\n</code></p>"


def test_a_long_list_says_how_much_it_left_out():
    assert markdown.bullets(map(str, range(103))).endswith("- 99\n\nAnd 3 more.")
