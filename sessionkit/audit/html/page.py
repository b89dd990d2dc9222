"""This module puts the report's page together: one file that loads nothing, and works without scripts."""

import os
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from sessionkit.audit.html import sections
from sessionkit.audit.html.markup import Content, Html, note, tag
from sessionkit.audit.html.streams import every_stream
from sessionkit.audit.metrics import Report
from sessionkit.audit.output import SHORT_ID, range_words
from sessionkit.discipline.wording import count


class _Section(NamedTuple):
    name: str  # In the navigation.
    heading: str
    content: Content

    @property
    def id(self) -> str:
        return self.name.lower()


def report_page(report: Report) -> str:
    """Return the whole HTML document, with its style and its script inside it."""
    parts = [
        _Section("Landings", "What landed, and how?", sections.landings(report)),
        _Section("Waiting", "Where do streams wait?", sections.waits(report)),
        _Section("Handoffs", "Which handoffs fall short?", sections.handoffs(report)),
        _Section("Validation", "What does validation catch?", sections.validation(report)),
        _Section("Exceptions", "What went around the discipline?", sections.exceptions(report)),
        _Section("Comparison", "Does the discipline work?", sections.comparisons(report)),
        _Section("Cost", "What does it cost?", sections.cost(report)),
        _Section("Agents", "What did agents spend?", sections.agents(report)),
        _Section("Streams", "Every stream", every_stream(report)),
    ]
    project = os.path.basename(report.audit.mainline.repo.root).removesuffix(".git")
    title = f"{project}: {report.audit.audited.branch}"
    script = _shipped_file("page.js")
    main = tag("main", (tag("section", tag("h2", part.heading), part.content, id=part.id) for part in parts))
    body = tag("body", _header(report, title, parts), main, tag("script", script))
    return f"<!doctype html>\n{tag('html', _head(title, script), body, lang='en')}\n"


def _shipped_file(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text("utf-8"))


def _head(title: str, script: str) -> Html:
    """Return the `<head>`. Its security policy lets the browser load nothing, and run only this script."""
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    return tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("title", f"{title}: sessionkit report"),
        tag("style", _shipped_file("page.css")),
    )


def _header(report: Report, title: str, parts: list[_Section]) -> Html:
    asked_for = range_words(report.audit.audited)
    extent = f"Range {asked_for}" if asked_for else f"Up to {report.audit.mainline.tip[:SHORT_ID]}"
    links = [tag("a", part.name, href=f"#{part.id}") for part in parts]
    return tag(
        "header",
        tag("h1", title),
        note(f"sessionkit report. {extent}, written {report.now:%Y-%m-%d %H:%M}. Times are UTC."),
        _damaged_streams(report),
        _headline_figures(report),
        tag("nav", links, aria_label="Sections"),
    )


def _damaged_streams(report: Report) -> Html | None:
    if not report.unreadable:
        return None
    names = ", ".join(report.unreadable)
    return tag("p", f"Left out: {count(len(report.unreadable), 'stream')} with damaged records ({names}).")


def _headline_figures(report: Report) -> Html:
    audit = report.audit
    overrides = len(audit.unreviewed_overrides)
    return tag(
        "div.tiles",
        _tile(len(audit.landings), "landing", "landings", "#landings"),
        _tile(len(report.streams), "stream", "streams", "#streams"),
        _tile(audit.counts["bypassed"], "bypass", "bypasses", "#exceptions", colour="bypassed"),
        _tile(overrides, "override to review", "overrides to review", "#exceptions", colour="overridden"),
    )


def _tile(number: int, singular: str, plural: str, href: str, colour: str = "plain") -> Html:
    """Return a large figure that links to its section. A zero is never coloured."""
    words = singular if number == 1 else plural
    return tag(f"a.{colour if number else 'plain'}", tag("b", f"{number:,}"), " ", words, href=href)
