"""Words what the reader must not forget.

That is overrides that await review, a deadline, a proof of concept that has grown, programs that this machine
lacks, and files of guidance that are invalid.
"""

from collections.abc import Iterator
from datetime import date

from sessionkit.brief.activity import day_of
from sessionkit.brief.focus import deadline_words
from sessionkit.brief.overview import Overview, Unreviewed
from sessionkit.checks.programs import needs_of
from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fold import position
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import how_to_review
from sessionkit.discipline.schedules import timing_of
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.local.clock import today
from sessionkit.store.guidance import Guidance

_OVERRIDES_SHOWN = 2
# A proof of concept should be promoted or dropped once it is past either of these.
_POC_DAYS = 14
_POC_LINES = 500


def reminders(overview: Overview, stream: Stream | None, guidance: Guidance, lines: int = 0) -> Iterator[str]:
    """Yield the reminders for a reader who works on this stream, whose committed change has so many `lines`.

    Overrides come first, so that no brief is too short for them.
    """
    policy = overview.workspace.policy
    overrides, total = overview.unreviewed(_OVERRIDES_SHOWN)
    yield from (override_words(policy, unreviewed) for unreviewed in overrides)
    if total > len(overrides):
        yield f"{total} overrides await review in all: `sessionkit brief --all`."
    if stream and (deadline := timing_of(stream).deadline):
        yield f"This stream {deadline_words(deadline)}."
    yield from _readers_poc_warnings(overview, stream, lines)
    for kind, name, missing in needs_of(policy, checks_of(stream), overview.repo.root):
        if missing and kind != "setup":
            yield f"The {kind} {name} runs {' and '.join(missing)}, which this machine lacks."
    first_in_each_file = {problem.path: problem for problem in reversed(guidance.problems)}
    for problem in first_in_each_file.values():
        yield f"{problem.place} is invalid, so none of it is shown: {problem.message}"


def override_words(policy: Policy, unreviewed: Unreviewed) -> str:
    """Return sentences on how the override is reviewed, and on who overrode what and why."""
    stream, override = unreviewed
    deeds = [f"collapsed {policy.words_for(span)}" for span in override.collapses]
    deeds += [f"waived {name}" for name in override.waives]
    words, command = how_to_review(stream, override)
    return (
        f"An override awaits review. {words} `{command}`. "
        f"{override.by} {' and '.join(deeds)}: {override.reason}"
    )


def poc_warning(stream: Stream, lines: int = 0) -> str | None:
    """Return a warning if the stream is a proof of concept that has grown old or large, and else None.

    `lines` is its size as committed, where that is known. Its claims give a size too.
    """
    if not stream.header.poc or position(stream).drop:
        return None
    days = (today() - date.fromisoformat(day_of(stream.header.at))).days
    size = max(lines, sum(edit.lines for edit in claimed(stream).values()))
    signs = []
    if days > _POC_DAYS:
        signs.append(f"is {days} days old")
    if size > _POC_LINES:
        signs.append(f"changes {size:,} lines")
    if not signs:
        return None
    return (
        f"The proof of concept {stream.name} {' and '.join(signs)}. "
        f"Promote it with `sessionkit start --from {stream.name}`, or drop it."
    )


def _readers_poc_warnings(overview: Overview, focus: Stream | None, lines: int) -> Iterator[str]:
    """Yield the warnings for the stream in focus and for those that the reader began, unless promoted."""
    promoted = {stream.header.follows for stream in overview.streams}
    for stream in overview.streams:
        is_in_focus = focus is not None and stream.name == focus.name
        concerns_the_reader = is_in_focus or overview.reader.goes_by(stream.header.by)
        if stream.name in promoted or not concerns_the_reader:
            continue
        if warning := poc_warning(stream, lines if is_in_focus else 0):
            yield warning
