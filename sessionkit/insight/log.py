"""The ledger of every stream that this clone can see, filtered."""

from collections.abc import Iterator

from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.stream import Stream
from sessionkit.insight.survey import Survey
from sessionkit.insight.visibility import in_order, visible_lines

_STREAMS_AT_ONCE = 50


@frozen(kw_only=True)
class Filter:
    """An empty field lets everything through. `since` and `until` are days, and both count."""

    stream: str | None = None
    modes: tuple[Mode, ...] = ()
    kinds: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    since: str = ""
    until: str = ""


@frozen
class Excerpt:
    lines: list[tuple[Stream, Line]]  # Oldest first.
    has_more: bool
    is_screened: bool


def excerpt(survey: Survey, wanted: Filter, limit: int) -> Excerpt:
    """The newest `limit` lines that match, or with 0, all."""
    found: list[tuple[str, str, int, Stream, Line]] = []
    for newest, streams in _batches(survey, wanted):
        if limit and len(found) > limit and found[-limit - 1][0] > newest:
            break
        for stream in streams:
            session = survey.validation_of(stream)
            seen = visible_lines(stream, "validation", session) if session else stream.lines
            shown = {line.id: line for line in seen if matches(survey, wanted, line)}
            found += [
                (time, stream.name, place, stream, shown[line.id])
                for place, (time, line) in enumerate(in_order(stream))
                if line.id in shown
            ]
        found = sorted(found, key=lambda each: each[:3])[-limit - 1 if limit else 0 :]
    lines = [(stream, line) for *_, stream, line in found]
    is_screened = any(survey.validation_of(held.stream) for held in survey.unlanded.values())
    return Excerpt(lines[-limit:], 0 < limit < len(lines), is_screened)


def streams_for(survey: Survey, wanted: Filter) -> Iterator[Stream]:
    return (stream for _, streams in _batches(survey, wanted) for stream in streams)


def matches(survey: Survey, wanted: Filter, line: Line) -> bool:
    kind = line.kind if isinstance(line, Note) else line.event
    names = (line.by.casefold(), survey.person(line.by))
    return (
        (not wanted.modes or line.mode in wanted.modes)
        and (not wanted.kinds or kind in wanted.kinds)
        and (
            not wanted.authors
            or any(survey.person(part) in name for part in wanted.authors for name in names)
        )
        and wanted.since <= line.at[:10] <= (wanted.until or "9")
    )


def _batches(survey: Survey, wanted: Filter) -> Iterator[tuple[str, list[Stream]]]:
    """Most lately active first, each with a time that none of its lines is newer than."""
    if wanted.stream:
        yield "9", list(filter(None, [survey.named(survey.full_name(wanted.stream))]))
        return
    annotated = survey.annotated()
    yield "9", [*(held.stream for held in survey.unlanded.values()), *annotated]
    known = {*survey.unlanded, *(stream.name for stream in annotated)}
    entries = [
        entry
        for entry in survey.catalogue.entries("all")
        if entry.at >= wanted.since and name_of(entry.folder) not in known
    ]
    for start in range(0, len(entries), _STREAMS_AT_ONCE):
        some = entries[start : start + _STREAMS_AT_ONCE]
        yield some[0].at, list(survey.catalogue.each([entry.folder for entry in some]))
