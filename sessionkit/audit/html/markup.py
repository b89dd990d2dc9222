"""This module builds HTML in such a way that a plain string is always text. Only an `Html` is markup."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeAlias

from sessionkit.output.terminal import visible


class Html(str):
    """Markup, in which all text is escaped already."""


# What an element can hold: text, markup, nothing, or any nesting of those in lists and generators.
Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, /, *children: Content, **attributes: str | None) -> Html:
    """Return an element. `tag("p.note", "Hi", aria_label="x")` is `<p class="note" aria-label="x">Hi</p>`.

    An attribute whose value is None is left out.
    """
    element, *classes = name.split(".")
    if classes:
        attributes = {"class": " ".join(classes), **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{escape(visible(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{element}{written}>{joined(children)}</{element}>")


def joined(content: Content) -> Html:
    """Return the content as one piece of markup, with its plain strings escaped."""
    if content is None:
        return Html("")
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(visible(content), quote=False))
    return Html("".join(map(joined, content)))


def quoted(text: str) -> Html:
    """Return text that a person typed, isolated so that its writing direction cannot reorder the page's."""
    return tag("bdi", text)


def note(*content: Content) -> Html:
    """Return a paragraph in the page's quiet style."""
    return tag("p.note", content)


def badge(word: str, colour: str) -> Html:
    """Return a word on a coloured ground. `colour` is a class of page.css."""
    return tag(f"span.badge.{colour}", word)


def table(label: str, heads: Sequence[str], rows: Iterable[Sequence[Content]]) -> Html:
    """Return a table of figures. The first cell of each row is its name."""
    head_row = tag("tr", (tag("th", head, scope="col") for head in heads))
    body_rows = []
    for name, *figures in rows:
        # A narrow screen shows each cell beside its column's head.
        cells = [tag("td", figure, data_head=head) for head, figure in zip(heads[1:], figures, strict=True)]
        body_rows.append(tag("tr", tag("th", name, scope="row"), cells))
    return tag("table", tag("thead", head_row), tag("tbody", body_rows), aria_label=label)


def listing(items: Sequence[Html], shown: int = 5) -> Html:
    """Return a list that shows its first few items, and has the rest folded away."""
    rows = [tag("li", item) for item in items]
    if len(rows) <= shown + 1:  # A fold would take as much room as the one item in it.
        return tag("ul.items", rows)
    first, rest = rows[:shown], rows[shown:]
    return joined([tag("ul.items", first), folded(f"{len(rest):,} more", tag("ul.items", rest))])


def folded(label: str, content: Content) -> Html:
    """Return content that is hidden until the reader opens its label."""
    return tag("details.more", tag("summary", label), content)
