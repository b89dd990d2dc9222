"""The whole page: one file that loads nothing, and reads the same with scripts turned off."""

import os
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from sessionkit.audit.html.markup import Content, Html, tag
from sessionkit.audit.html.sections import Sections
from sessionkit.audit.html.streams import streams_part
from sessionkit.audit.metrics import Report
from sessionkit.discipline.wording import count


def page(report: Report) -> str:
    audit, parts = report.audit, Sections(report)
    sections: list[tuple[str, str, Content]] = [
        ("Landings", "What landed, and how?", parts.landings()),
        ("Waiting", "Where do streams wait?", parts.waits()),
        ("Handoffs", "Which handoffs fall short?", parts.handoffs()),
        ("Validation", "What does validation catch?", parts.validation()),
        ("Exceptions", "What went around the discipline?", parts.exceptions()),
        ("Comparison", "Does the discipline work?", parts.comparison()),
        ("Cost", "What does it cost?", parts.cost()),
        ("Agents", "What did agents spend?", parts.spend()),
        ("Streams", "Every stream", streams_part(report)),
    ]
    name = os.path.basename(audit.trail.repo.root).removesuffix(".git")
    title = f"{name}: {audit.branch}"
    extent = f"Range {audit.span}" if audit.span else f"Up to {audit.tip[:10]}"
    header = tag(
        "header",
        tag("h1", title),
        tag("p.note", f"sessionkit report. {extent}, written {report.now:%Y-%m-%d %H:%M}. Times are UTC."),
        _unreadable(report),
        _headlines(report),
        tag(
            "nav", (tag("a", word, href=f"#{word.lower()}") for word, _, _ in sections), aria_label="Sections"
        ),
    )
    main = tag(
        "main", (tag("section", tag("h2", ask), answer, id=word.lower()) for word, ask, answer in sections)
    )
    style, script = (files(__package__).joinpath(each).read_text("utf-8") for each in ("page.css", "page.js"))
    allowed = f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(
            '<meta http-equiv="Content-Security-Policy" '
            f"content=\"default-src 'none'; style-src 'unsafe-inline'; {allowed}\">"
        ),
        tag("title", f"{title}: sessionkit report"),
        tag("style", Html(style)),
    )
    body = tag("body", header, main, tag("script", Html(script)))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _headlines(report: Report) -> Html:
    audit = report.audit
    bypasses, unreviewed = audit.counts["bypassed"], len(audit.unreviewed)
    tiles = (
        ("landings", len(audit.landings), "landing", "landings", "plain"),
        ("streams", len(report.streams), "stream", "streams", "plain"),
        ("exceptions", bypasses, "bypass", "bypasses", "bypassed" if bypasses else "plain"),
        (
            "exceptions",
            unreviewed,
            "override to review",
            "overrides to review",
            "overridden" if unreviewed else "plain",
        ),
    )
    return tag(
        "div.tiles",
        (
            tag(f"a.{kind}", tag("b", f"{number:,}"), " ", one if number == 1 else many, href=f"#{target}")
            for target, number, one, many, kind in tiles
        ),
    )


def _unreadable(report: Report) -> Html | None:
    if not report.unreadable:
        return None
    names = ", ".join(report.unreadable)
    return tag("p", f"Left out: {count(len(report.unreadable), 'stream')} with damaged records ({names}).")
