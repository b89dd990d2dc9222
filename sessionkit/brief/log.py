"""`log`: the ledger of every stream that this clone can see, filtered."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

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
from sessionkit.output.terminal import indented, one_line
from sessionkit.store import codec

_STREAMS_AT_ONCE = 50


class Filter(Struct, frozen=True, kw_only=True):
    """An empty field lets everything through. `since` and `until` are days, and both count."""

    stream: str | None = None
    modes: tuple[Mode, ...] = ()
    kinds: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    since: str = ""
    until: str = ""


class Excerpt(Struct, frozen=True):
    lines: list[tuple[Stream, Line]]  # Oldest first.
    has_more: bool
    is_screened: bool


def excerpt(overview: Overview, wanted: Filter, limit: int) -> Excerpt:
    """The newest `limit` lines that match, or with 0, all."""
    found: list[tuple[str, str, int, Stream, Line]] = []
    for newest, streams in _batches(overview, wanted):
        if limit and len(found) > limit and found[-limit - 1][0] > newest:
            break
        for stream in streams:
            session = overview.validation_of(stream)
            seen = visible_lines(stream, "validation", session) if session else stream.lines
            shown = {line.id: line for line in seen if matches(overview, wanted, line)}
            found += [
                (time, stream.name, place, stream, shown[line.id])
                for place, (time, line) in enumerate(in_order(stream))
                if line.id in shown
            ]
        found = sorted(found, key=lambda each: each[:3])[-limit - 1 if limit else 0 :]
    lines = [(stream, line) for *_, stream, line in found]
    is_screened = any(overview.validation_of(each) for each in overview.streams)
    return Excerpt(lines[-limit:], 0 < limit < len(lines), is_screened)


def streams_for(overview: Overview, wanted: Filter) -> Iterator[Stream]:
    return (stream for _, streams in _batches(overview, wanted) for stream in streams)


def matches(overview: Overview, wanted: Filter, line: Line) -> bool:
    kind = line.kind if isinstance(line, Note) else line.event
    names = (line.by.casefold(), overview.person(line.by))
    return (
        (not wanted.modes or line.mode in wanted.modes)
        and (not wanted.kinds or kind in wanted.kinds)
        and (
            not wanted.authors
            or any(overview.person(part) in name for part in wanted.authors for name in names)
        )
        and wanted.since <= line.at[:10] <= (wanted.until or "9")
    )


def log_text(policy: Policy, excerpt: Excerpt) -> str:
    lines, last = [], None
    if excerpt.has_more:
        lines += [f"The newest {count(len(excerpt.lines), 'line')}. For all of them, add --limit 0.", ""]
    for stream, line in excerpt.lines:
        if stream.name != last:
            lines += [*([""] if last else []), one_line(f"{stream.header.title} ({stream.name})")]
            last = stream.name
        mode = f", {policy.word_for(line.mode)}" if line.mode else ""
        waits = "" if line.file else ", not yet committed"
        lines.append(one_line(f"  {line.at[:10]} {line.at[11:16]}  {line.by}{mode}  [{line.id}{waits}]"))
        lines.append(f"    {indented(line_words(policy, stream, line), '    ')}")
    if not excerpt.lines:
        lines.append("No ledger line matches.")
    if excerpt.is_screened:
        lines += [
            "",
            "You have a validation session open, so other sessions' notes and findings are withheld.",
        ]
    return "\n".join(lines)


def log_data(policy: Policy, excerpt: Excerpt) -> dict[str, Any]:
    return {
        "lines": [line_data(policy, stream, line) for stream, line in excerpt.lines],
        "has_more": excerpt.has_more,
        "is_screened": excerpt.is_screened,
    }


def line_data(policy: Policy, stream: Stream, line: Line) -> dict[str, Any]:
    place = {"stream": stream.name, "session": line.session, "mode": line.mode, "committed": bool(line.file)}
    kind = {"kind": line.kind} if isinstance(line, ledger.Note) else {}
    return {**codec.encode(line), **kind, **place, "summary": line_words(policy, stream, line)}


def line_words(policy: Policy, stream: Stream, line: Line) -> str:
    """What happened, as a sentence without its subject. A handoff is named and never quoted."""
    match line:
        case ledger.Opening():
            return _opening_words(policy, line)
        case ledger.Note():
            label = {**LABELS, "task": "Task done"}.get(line.kind, line.kind.replace("-", " ").capitalize())
            later = [each.id for each in stream.lines_of(ledger.Note) if each.corrects == line.id]
            mark = (
                f" (corrected by {later[-1]})" if later else f" of {line.corrects}" if line.corrects else ""
            )
            return f"{label}{mark}: {with_reason(line.text, line.why)}"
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
            return _with("Refused the handoff", " ".join(line.questions))
        case ledger.Reversion():
            return _with(f"Went back to {policy.word_for(line.to)}", line.reason)
        case ledger.Drop():
            return f"Dropped the stream: {line.reason}"
        case ledger.Override():
            what = ", ".join((*map(policy.words_for, line.collapses), *line.waives))
            return f"Overrode {what}: {line.reason} Risks: {'; '.join(line.risks)}"
        case ledger.OverrideEnd():
            return "Ended the override."
        case ledger.OverrideReview():
            return _with("Reviewed the override", line.text)
        case ledger.Schedule():
            return f"Scheduled: {schedule_words(line.deadline, line.priority, line.waits_for) or 'nothing'}."
        case ledger.Merge():
            return f"{'Reverted it in' if line.undoes else 'Merged'} {line.url}"
        case ledger.Receipt():
            return _with(f"Ran a {line.agent_type} subagent on {line.model}", line.commission)
    return "Joined the session."


def schedule_words(deadline: str | None, priority: str | None, waits_for: Sequence[str]) -> str:
    said = [f"due {deadline}"] if deadline else []
    said += [f"{priority} priority"] if priority not in (None, "normal") else []
    return ", ".join(said + ([f"waits for {' and '.join(waits_for)}"] if waits_for else []))


def _batches(overview: Overview, wanted: Filter) -> Iterator[tuple[str, list[Stream]]]:
    """Most lately active first, each with a time that none of its lines is newer than."""
    if wanted.stream:
        yield "9", list(filter(None, [overview.named(overview.full_name(wanted.stream))]))
        return
    annotated = overview.annotated()
    yield "9", [*overview.streams, *annotated]
    known = {*overview.unlanded, *(stream.name for stream in annotated)}
    entries = [
        entry
        for entry in overview.catalogue.entries("all")
        if entry.at >= wanted.since and name_of(entry.folder) not in known
    ]
    for start in range(0, len(entries), _STREAMS_AT_ONCE):
        some = entries[start : start + _STREAMS_AT_ONCE]
        yield some[0].at, list(overview.catalogue.each([entry.folder for entry in some]))


def _opening_words(policy: Policy, line: ledger.Opening) -> str:
    word = policy.word_for(line.mode) if line.mode else "a session"
    said = [f"Took over {word}" if line.takes_over else f"Opened {'a fan-in of ' * line.fan_in}{word}"]
    said += [f"with the {line.lens} lens"] if line.lens else []
    said += [f"with {' and '.join(line.participants)}"] if line.participants else []
    said += [f"skipping {' and '.join(map(policy.word_for, line.skips))}"] if line.skips else []
    said += ["of their own work"] if line.self_reason else []
    return _with(", ".join(said), line.reason or line.self_reason)


def _with(words: str, detail: str | None) -> str:
    return f"{words}: {detail}" if detail else f"{words}."
