"""What must not be forgotten, whatever the reader does next."""

from collections.abc import Iterator

from sessionkit.discipline.guidance import Guidance
from sessionkit.discipline.next_steps import review_command
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.schedules import timing_of
from sessionkit.discipline.stream import Stream
from sessionkit.insight.constraints import machine_warnings
from sessionkit.insight.focus import deadline_words
from sessionkit.insight.resuming import poc_warnings
from sessionkit.insight.survey import Survey, Unreviewed

_OVERRIDES_SHOWN = 2


def reminders(survey: Survey, stream: Stream | None, guidance: Guidance, lines: int = 0) -> Iterator[str]:
    """Overrides come first, so that no brief is too short for them. `lines` is the stream's size."""
    overrides, total = survey.unreviewed(_OVERRIDES_SHOWN)
    yield from (override_words(survey.desk.policy, each) for each in overrides)
    if total > len(overrides):
        yield f"{total} overrides await review in all: `sessionkit brief --all`."
    if stream and (deadline := timing_of(stream).deadline):
        yield f"This stream {deadline_words(deadline)}."
    for other in (held.stream for held in survey.unlanded.values()):
        is_focus = stream is not None and other.name == stream.name
        is_promoted = any(held.stream.header.follows == other.name for held in survey.unlanded.values())
        if not is_promoted and (is_focus or survey.person(other.header.by) == survey.me):
            yield from poc_warnings(other, lines if is_focus else 0)
    yield from machine_warnings(survey.desk.policy, stream, survey.repo.root)
    for problem in {problem.path: problem for problem in reversed(guidance.problems)}.values():
        yield f"{problem.place} is invalid, so none of it is shown: {problem.message}"


def override_words(policy: Policy, found: Unreviewed) -> str:
    line = found.override
    what = [
        *(f"collapsed {policy.words_for(span)}" for span in line.collapses),
        *(f"waived {name}" for name in line.waives),
    ]
    return (
        f"An override awaits review: `{review_command(found.stream.name)}`. "
        f"{line.by} {' and '.join(what)}: {line.reason}"
    )
