"""Serves `log`: it filters the ledgers of all streams that this clone can see, and words each line."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from sessionkit.brief.activity import day_of
from sessionkit.brief.lessons import LABELS
from sessionkit.brief.overview import Overview
from sessionkit.brief.visibility import in_order, visible_lines
from sessionkit.discipline import ledger
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.terminal import indented, one_line, paragraphs
from sessionkit.store import codec

_STREAMS_AT_ONCE = 50
_NOTE_LABELS = {**LABELS, "task": "Task done"}
_DAY_AND_MINUTE = len("YYYY-MM-DD hh:mm")


class Filter(Struct, frozen=True, kw_only=True):
    """Which lines are wanted. An empty field lets everything through."""

    stream: str | None = None
    modes: tuple[Mode, ...] = ()
    kinds: tuple[str, ...] = ()  # Events, or kinds of note.
    authors: tuple[str, ...] = ()  # Any part of an email will do.
    since: str = ""  # The first day that counts.
    until: str = ""  # The last day that counts.


class Excerpt(Struct, frozen=True):
    """The lines that `log` shows."""

    lines: list[tuple[Stream, Line]]  # The oldest comes first.
    has_more: bool  # Whether older lines match too.
    is_screened: bool  # Whether the reader is validating a stream, so that some lines may be withheld.


class _Match(NamedTuple):
    time: str
    stream: Stream
    number: int  # Its place in its stream's ledger.
    line: Line


class _Batch(NamedTuple):
    streams: list[Stream]
    newest: str | None = None  # No line of this batch or a later one is newer. None if that is not known.


def excerpt(overview: Overview, wanted: Filter, limit: int) -> Excerpt:
    """Return the newest `limit` lines that match, or with 0, all. No more streams are read than it takes."""
    needed = limit + 1  # The extra one shows that there are more.
    newest: list[_Match] = []
    for batch in _batches(overview, wanted):
        has_enough = limit > 0 and len(newest) == needed
        if has_enough and batch.newest is not None and newest[0].time > batch.newest:
            break
        for stream in batch.streams:
            newest += _matches_in(overview, wanted, stream)
        newest.sort(key=lambda match: (match.time, match.stream.name, match.number))
        if limit:
            newest = newest[-needed:]
    has_more = 0 < limit < len(newest)
    shown = newest[-limit:] if has_more else newest
    is_screened = any(overview.validation_of(stream) for stream in overview.streams)
    return Excerpt([(match.stream, match.line) for match in shown], has_more, is_screened)


def streams_for(overview: Overview, wanted: Filter) -> Iterator[Stream]:
    """Yield every stream that may have a line which the filter lets through."""
    for batch in _batches(overview, wanted):
        yield from batch.streams


def passes_filter(overview: Overview, wanted: Filter, line: Line) -> bool:
    """Return whether the filter lets a line through, whichever stream it is in."""
    kind, day = line.kind if isinstance(line, Note) else line.event, day_of(line.at)
    if wanted.modes and line.mode not in wanted.modes:
        return False
    if wanted.kinds and kind not in wanted.kinds:
        return False
    if day < wanted.since or (wanted.until and day > wanted.until):
        return False
    person = overview.workspace.person
    emails = (line.by.casefold(), person(line.by))
    return not wanted.authors or any(person(part) in email for part in wanted.authors for email in emails)


def log_text(policy: Policy, excerpt: Excerpt) -> str:
    """Return the lines for a terminal, with a heading wherever the stream changes."""
    blocks = []
    if excerpt.has_more:
        blocks.append([f"The newest {count(len(excerpt.lines), 'line')}. For all of them, add --limit 0."])
    last_stream = None
    for stream, line in excerpt.lines:
        if stream.name != last_stream:
            blocks.append([one_line(f"{stream.header.title} ({stream.name})")])
            last_stream = stream.name
        blocks[-1] += [_byline(policy, line), f"    {indented(line_words(policy, stream, line), '    ')}"]
    if not excerpt.lines:
        blocks.append(["No ledger line matches."])
    if excerpt.is_screened:
        blocks.append(
            ["You have a validation session open, so other sessions' notes and findings are withheld."]
        )
    return paragraphs(blocks)


def log_data(policy: Policy, excerpt: Excerpt) -> dict[str, Any]:
    """Return the lines as `--format json` prints them."""
    return {
        "lines": [line_data(policy, stream, line) for stream, line in excerpt.lines],
        "has_more": excerpt.has_more,
        "is_screened": excerpt.is_screened,
    }


def line_data(policy: Policy, stream: Stream, line: Line) -> dict[str, Any]:
    """Return a line as `--format json` prints it: its own fields, where it is, and its words."""
    data = dict(codec.encode(line))
    if isinstance(line, Note):
        data["kind"] = line.kind
    return data | {
        "stream": stream.name,
        "session": line.session,
        "mode": line.mode,
        "committed": bool(line.file),
        "summary": line_words(policy, stream, line),
    }


def line_words(policy: Policy, stream: Stream, line: Line) -> str:
    """Return what happened, as a sentence without its subject. A handoff is named and never quoted."""
    match line:
        case ledger.Opening():
            return _opening_words(policy, line)
        case ledger.Note():
            return _note_words(stream, line)
        case ledger.Seal():
            handoff = stream.handoff(line.handoff)
            return f"Handed off the {handoff.kind}." if handoff else "Sealed a handoff that is missing."
        case ledger.Ending() if line.cushion:
            return line.cushion
        case ledger.Ending():
            return f"Stopped. Next: {line.next}" if line.next else "Stopped."
        case ledger.Widening():
            return f"Widened the scope to {', '.join(line.paths)}: {line.reason}"
        case ledger.Refusal():
            return _sentence("Refused the handoff", " ".join(line.questions))
        case ledger.Reversion():
            return _sentence(f"Went back to {policy.word_for(line.to)}", line.reason)
        case ledger.Drop():
            return f"Dropped the stream: {line.reason}"
        case ledger.Override():
            what = ", ".join((*map(policy.words_for, line.collapses), *line.waives))
            return f"Overrode {what}: {line.reason} Risks: {'; '.join(line.risks)}"
        case ledger.OverrideEnd():
            return "Ended the override."
        case ledger.OverrideReview():
            return _sentence("Reviewed the override", line.text)
        case ledger.Schedule():
            return f"Scheduled: {schedule_words(line.deadline, line.priority, line.waits_for) or 'nothing'}."
        case ledger.Merge():
            return f"{'Reverted it in' if line.undoes else 'Merged'} {line.url}"
        case ledger.Receipt():
            return _sentence(f"Ran a {line.agent_type} subagent on {line.model}", line.commission)
    return "Joined the session."


def schedule_words(deadline: str | None, priority: str | None, waits_for: Sequence[str]) -> str:
    """Return words such as "due 2026-01-31, high priority". They are empty if nothing is scheduled."""
    clauses = []
    if deadline:
        clauses.append(f"due {deadline}")
    if priority not in (None, "normal"):
        clauses.append(f"{priority} priority")
    if waits_for:
        clauses.append(f"waits for {' and '.join(waits_for)}")
    return ", ".join(clauses)


def _batches(overview: Overview, wanted: Filter) -> Iterator[_Batch]:
    """Yield the streams to search: those that this clone may have added to, then the rest by age."""
    if wanted.stream:
        stream = overview.named(overview.full_name(wanted.stream))
        yield _Batch([stream] if stream else [])
        return
    first = [*overview.streams, *overview.landed_with_new_lines()]
    yield _Batch(first)
    searched = {stream.name for stream in first}
    rest = [
        entry
        for entry in overview.catalogue.entries("all")
        if entry.at >= wanted.since and name_of(entry.folder) not in searched
    ]
    for start in range(0, len(rest), _STREAMS_AT_ONCE):
        entries = rest[start : start + _STREAMS_AT_ONCE]
        streams = overview.catalogue.passing_through([entry.folder for entry in entries])
        yield _Batch(list(streams), newest=entries[0].at)


def _matches_in(overview: Overview, wanted: Filter, stream: Stream) -> list[_Match]:
    validation = overview.validation_of(stream)
    readable = visible_lines(stream, "validation", validation) if validation else stream.lines
    matching = {line.id: line for line in readable if passes_filter(overview, wanted, line)}
    return [
        _Match(time, stream, number, matching[line.id])
        for number, (time, line) in enumerate(in_order(stream))
        if line.id in matching
    ]


def _byline(policy: Policy, line: Line) -> str:
    time = line.at[:_DAY_AND_MINUTE].replace("T", " ")
    mode = f", {policy.word_for(line.mode)}" if line.mode else ""
    pending = "" if line.file else ", not yet committed"
    return one_line(f"  {time}  {line.by}{mode}  [{line.id}{pending}]")


def _note_words(stream: Stream, note: Note) -> str:
    label = _NOTE_LABELS.get(note.kind, note.kind.replace("-", " ").capitalize())
    if corrections := [other for other in stream.lines_of(Note) if other.corrects == note.id]:
        label += f" (corrected by {corrections[-1].id})"
    elif note.corrects:
        label += f" of {note.corrects}"
    return f"{label}: {with_reason(note.text, note.why)}"


def _opening_words(policy: Policy, opening: ledger.Opening) -> str:
    word = policy.word_for(opening.mode) if opening.mode else "a session"
    if opening.takes_over:
        clauses = [f"Took over {word}"]
    else:
        clauses = [f"Opened a fan-in of {word}" if opening.fan_in else f"Opened {word}"]
    if opening.lens:
        clauses.append(f"with the {opening.lens} lens")
    if opening.participants:
        clauses.append(f"with {' and '.join(opening.participants)}")
    if opening.skips:
        clauses.append(f"skipping {' and '.join(map(policy.word_for, opening.skips))}")
    if opening.self_reason:
        clauses.append("of their own work")
    return _sentence(", ".join(clauses), opening.reason or opening.self_reason)


def _sentence(words: str, detail: str | None) -> str:
    return f"{words}: {detail}" if detail else f"{words}."
