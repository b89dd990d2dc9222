"""Building HTML so that a plain string is always text. Only an `Html` is markup."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeAlias

from sessionkit.output.terminal import visible


class Html(str):
    """Already escaped."""


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, /, *children: Content, **attributes: str | None) -> Html:
    """`name` may carry classes, as in `p.note`. An underscore in an attribute's name is a hyphen."""
    element, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{escape(visible(value))}"'
        for key, value in given.items()
        if value is not None
    )
    return Html(f"<{element}{written}>{joined(children)}</{element}>")


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(visible(content), quote=False))
    return Html("".join(map(joined, content or ())))


def table(caption: str, heads: Sequence[str], rows: Iterable[Sequence[Content]]) -> Html:
    """Figures, each row led by its name. A narrow screen shows each cell beside its column's head."""
    body = (
        tag(
            "tr",
            tag("th", name, scope="row"),
            (tag("td", cell, data_head=head) for head, cell in zip(heads[1:], cells, strict=True)),
        )
        for name, *cells in rows
    )
    top = tag("thead", tag("tr", (tag("th", each, scope="col") for each in heads)))
    return tag("table", top, tag("tbody", body), aria_label=caption)


def listing(items: Sequence[Html], shown: int = 5) -> Html:
    """The first few, and the rest folded away."""
    shown = len(items) if len(items) <= shown + 1 else shown
    first, rest = ([tag("li", item) for item in part] for part in (items[:shown], items[shown:]))
    more = folded(f"{len(rest):,} more", tag("ul.items", rest)) if rest else None
    return joined([tag("ul.items", first), more])


def folded(label: str, content: Content) -> Html:
    return tag("details.more", tag("summary", label), content)


def badge(word: str, kind: str) -> Html:
    return tag(f"span.badge.{kind}", word)
