"""What a stream waits for: other streams, and things outside the repository."""

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Opening, Schedule
from sessionkit.discipline.schedules import timing_of
from sessionkit.discipline.stream import Stream
from sessionkit.insight.catalogue import is_closed
from sessionkit.insight.lessons import last_handed_off
from sessionkit.insight.survey import Survey


def blockers_of(survey: Survey, stream: Stream) -> tuple[str, ...]:
    """A stream blocks until it lands or is dropped. Anything else blocks until someone says otherwise."""
    return tuple(thing for thing in timing_of(stream).waits_for if not _is_over(survey, thing))


def lately_cleared(survey: Survey, stream: Stream) -> tuple[str, ...]:
    """For a stream that nothing blocks: what it waited for, where no session has opened since."""
    lines, standing = stream.lines_of(Schedule), timing_of(stream).waits_for
    cleared: dict[str, str] = {}
    for thing in (thing for line in lines for thing in line.waits_for):
        named_at = max(line.at for line in lines if thing in line.waits_for)
        other = survey.named(thing) if thing in standing else None
        without = [line.at for line in lines if thing not in line.waits_for and line.at >= named_at]
        cleared[thing] = max(named_at, last_handed_off(other) if other else min(without, default=""))
    worked_at = max((line.at for line in stream.lines_of(Opening)), default="")
    return tuple(thing for thing, at in cleared.items() if at >= worked_at)


def thing_called(survey: Survey, stream: Stream, word: str) -> str:
    """A stream's whole name where the word lacks only its random ending. Raises for a circle of waits."""
    near = [name for name in survey.unlanded if name.rpartition("-")[0] == word]
    thing = near[0] if len(near) == 1 and not survey.named(word) else word
    ahead = [thing]
    for name in ahead:
        if name == stream.name:
            whom = "itself" if thing == name else f"{thing}, which waits for it"
            raise SessionkitError(f"{stream.name} cannot wait for {whom}.")
        if name in survey.unlanded:
            ahead += [each for each in blockers_of(survey, survey.unlanded[name].stream) if each not in ahead]
    return thing


def _is_over(survey: Survey, thing: str) -> bool:
    other = survey.named(thing)
    return other is not None and bool(position(other).drop if thing in survey.unlanded else is_closed(other))
