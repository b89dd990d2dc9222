"""The streams behind a file or a line."""

from dataclasses import asdict
from typing import Any

from sessionkit.insight.lessons import last_handed_off
from sessionkit.insight.why import Cause, Explanation
from sessionkit.views.plain_text import bullet, indented, paragraphs, section
from sessionkit.views.terminal import one_line

_STATES = {"landed": "landed", "dropped": "dropped", "unlanded": "not landed yet"}


def why_text(found: Explanation) -> str:
    place = one_line(f"{found.path or '.'}{f':{found.line}' if found.line else ''}")
    if found.is_uncommitted:
        return f"{place} is not committed yet, so no stream describes it."
    opening = f"Behind {place}, newest first:" if found.causes else f"No stream has claimed {place}."
    commits = [f"{each.commit[:7]} {each.at[:10]} {each.by}: {each.subject}" for each in found.streamless]
    notes = ["There are older streams. For all of them, add --limit 0."] if found.has_more else []
    if found.is_shallow:
        notes.append(
            "This clone is shallow, so renames and lines are traced only so far: `git fetch --unshallow`."
        )
    causes = [_cause_lines(found, cause) for cause in found.causes]
    return paragraphs(
        [[opening], *causes, section("Commits to this line outside any stream:", commits), notes]
    )


def why_data(found: Explanation) -> dict[str, Any]:
    return {
        "path": found.path,
        "line": found.line,
        "streams": [
            {
                "stream": cause.stream.name,
                "title": cause.stream.header.title,
                "by": cause.stream.header.by,
                "at": last_handed_off(cause.stream),
                "state": cause.state,
                "path": cause.path,
                "summary": cause.summary,
                "items": [
                    {"kind": each.kind, "text": each.text, "why": each.why, "source": each.source}
                    for each in cause.lessons
                ],
            }
            for cause in found.causes
        ],
        "has_more": found.has_more,
        "commits_without_stream": [asdict(touch) for touch in found.streamless],
        "is_uncommitted": found.is_uncommitted,
        "is_shallow": found.is_shallow,
    }


def _cause_lines(found: Explanation, cause: Cause) -> list[str]:
    header = cause.stream.header
    about = f"{header.by}, {last_handed_off(cause.stream)[:10]}, {_STATES[cause.state]}"
    about += f", when the file was {cause.path}" if cause.path != found.path else ""
    lines = [one_line(f'"{header.title}" ({cause.stream.name})'), one_line(f"  {about}")]
    if cause.summary and cause.summary.rstrip(".") != header.title.rstrip("."):
        lines.append(f"  {indented(cause.summary, '  ')}")
    return lines + [bullet(lesson.sentence) for lesson in cause.lessons]
