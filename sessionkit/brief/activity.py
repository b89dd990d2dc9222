"""Says when a stream was last worked on, and which paths it is about."""

from sessionkit.discipline.handoffs import Plan, Work
from sessionkit.discipline.stream import Stream


def files_of(stream: Stream) -> list[str]:
    """Return, sorted, every path that the stream ever claimed, in claims that were replaced too."""
    return sorted({edit.path for work in stream.handoffs_of(Work) for edit in stream.changes_of(work)})


def planned_paths(stream: Stream) -> tuple[str, ...]:
    """Return the patterns in the scope of any plan that the stream ever had."""
    return tuple(dict.fromkeys(path for plan in stream.handoffs_of(Plan) for path in plan.scope.paths))


def last_active(stream: Stream) -> str:
    """Return the time of the stream's newest ledger line, or of its beginning if it has none."""
    return max((line.at for line in stream.lines), default=stream.header.at)


def last_handed_off(stream: Stream) -> str:
    """Return the time of the stream's newest handoff, or of its beginning if it has none."""
    return max((handoff.sealed.at for handoff in stream.handoffs), default=stream.header.at)


def day_of(time: str) -> str:
    """Return the day of a record's time: 2026-01-31 for 2026-01-31T09:30:00Z."""
    return time[: len("YYYY-MM-DD")]
