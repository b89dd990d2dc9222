"""`sessionkit schedule`."""

import argparse
from dataclasses import asdict

from sessionkit.cli import options, recording
from sessionkit.cli.days import day
from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.schedules import PRIORITIES, Timing, timing_of
from sessionkit.discipline.stream import Stream
from sessionkit.insight.blockers import blockers_of, thing_called
from sessionkit.insight.focus import deadline_words
from sessionkit.insight.survey import Survey
from sessionkit.store.git import Repository
from sessionkit.views.terminal import one_line
from sessionkit.views.written import written_data
from sessionkit.work.desk import AlreadyDone, Desk, locked
from sessionkit.work.schedule import schedule
from sessionkit.work.writing import Written

EXAMPLE = 'sessionkit schedule --deadline 2027-01-15 --priority high --waits-for "the vendor\'s API key"'


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--deadline", type=_deadline, metavar="DAY", help="the day when it is due, or none")
    add("--priority", type=str.lower, choices=PRIORITIES, help="how much it matters beside other streams")
    for flag, purpose in (
        ("--waits-for", "a stream that must land first, or anything else that blocks this one"),
        ("--done-waiting", "something that no longer blocks it"),
    ):
        add(flag, type=options.text, action="append", default=[], metavar="THING", help=purpose)
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    if not (args.deadline or args.priority or args.waits_for or args.done_waiting):
        desk = Desk(repo, stream=args.stream, command=args.command_line)
        return _show(args, Survey(desk), Written(desk.stream, None, (), ()))
    try:
        with locked(recording.desk_for(args, repo)) as desk:
            survey = Survey(desk)
            written = schedule(desk, _changed(args, survey, desk.stream))
    except AlreadyDone:
        return recording.already_done(args)
    return _show(args, survey, written)


def _changed(args: argparse.Namespace, survey: Survey, stream: Stream) -> Timing:
    timing = timing_of(stream)
    waits = [*timing.waits_for, *(thing_called(survey, stream, word) for word in args.waits_for)]
    for word in args.done_waiting:
        meant = {thing for thing in waits if thing == word} or {
            thing for thing in waits if word.casefold() in thing.casefold()
        }
        if len(meant) != 1:
            listed = "; ".join(waits) or "nothing"
            raise SessionkitError(
                f"{word} is not one thing that {stream.name} waits for. It waits for: {listed}."
            )
        waits = [thing for thing in waits if thing not in meant]
    deadline = None if args.deadline == "none" else args.deadline or timing.deadline
    return Timing(deadline, args.priority or timing.priority, tuple(dict.fromkeys(waits)))


def _show(args: argparse.Namespace, survey: Survey, written: Written) -> int:
    stream = written.stream
    timing, blockers = timing_of(stream), blockers_of(survey, stream)
    due = deadline_words(timing.deadline) if timing.deadline else "has no deadline"
    lines = [f"{stream.name} {due}, and has {timing.priority} priority."]
    for thing in blockers:
        until = "until that lands" if survey.named(thing) else "which is no stream, until --done-waiting"
        lines.append(f"It waits for {thing}, {until}.")
    lines += ["The record is staged, and not committed."] * bool(args.no_commit and written.files)
    data = written_data(written, survey.desk.policy) | {"schedule": asdict(timing), "blocked_by": blockers}
    emit(args, data, "\n".join(map(one_line, lines)))
    return 0


def _deadline(typed: str) -> str:
    return "none" if typed.strip().lower() == "none" else day(typed)
