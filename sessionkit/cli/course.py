"""This module holds the commands that change a stream's course.

They are `widen`, `refuse`, `back`, `override`, `schedule`, `drop` and `restore`. Each `configure_NAME`
declares a command's arguments. Each `run_NAME` has the `work` package write the records, prints the result,
and returns the exit status.
"""

import argparse
import os

from msgspec import to_builtins

from sessionkit.brief.focus import deadline_words
from sessionkit.brief.overview import Overview, blockers_of, thing_to_wait_for
from sessionkit.cli import options
from sessionkit.cli.commands import COMMANDS
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import mode_called, report_already_done, workspace_for, write_and_report
from sessionkit.discipline.cures import verbatim
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.schedules import PRIORITIES, Timing, timing_of
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import one_line
from sessionkit.output.written import written_data
from sessionkit.work.changeset import Written
from sessionkit.work.course import back, drop, refuse, schedule, widen
from sessionkit.work.overrides import end_overrides, override, review_overrides
from sessionkit.work.restore import restore
from sessionkit.work.workspace import AlreadyDone, Workspace, locked

_NO_DEADLINE = "none"


def configure_widen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=options.text, metavar="PATH", help="a path, or a pattern as in .gitignore"
    )
    _add_required_reason(parser, "why the work needs it")
    options.add_writing_flags(parser)


def run_widen(args: argparse.Namespace) -> int:
    def write(workspace: Workspace) -> Written:
        patterns = tuple(_scope_pattern(workspace.repo, path) for path in args.paths)
        return widen(workspace, patterns, args.reason)

    return write_and_report(args, write, "Widened the scope.")


def configure_refuse(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--question",
        type=options.text,
        nargs="+",
        action="extend",
        required=True,
        metavar="TEXT",
        help="what the replacement must answer",
    )
    options.add_writing_flags(parser)


def run_refuse(args: argparse.Namespace) -> int:
    questions = tuple(args.question)
    return write_and_report(args, lambda workspace: refuse(workspace, questions), "Returned the handoff.")


def configure_back(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", metavar="MODE", help="the earlier mode")
    _add_required_reason(parser, "why the work goes back")
    options.add_writing_flags(parser)


def run_back(args: argparse.Namespace) -> int:
    def write(workspace: Workspace) -> Written:
        return back(workspace, mode_called(workspace.policy, args.mode), args.reason)

    return write_and_report(args, write, "Went back. Your commits stay as they are.")


def configure_override(parser: argparse.ArgumentParser) -> None:
    def add_list(flag: str, metavar: str, meaning: str) -> None:
        parser.add_argument(
            flag, type=options.text, nargs="+", action="extend", default=[], metavar=metavar, help=meaning
        )

    add_list(
        "--collapse",
        "FROM:TO",
        "the boundaries to do without; planning:validation is both the plan and the review",
    )
    add_list("--waive", "CHECKER", "a checker, or a check of the contract, that need not pass")
    add_list("--risk", "TEXT", "what could go wrong")
    parser.add_argument(
        "--reason", type=options.text, metavar="TEXT", help="what is broken, and why it cannot wait"
    )
    parser.add_argument("--title", type=options.text, metavar="TEXT", help="begin a new stream")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--end", action="store_true", help="withdraw this stream's overrides")
    instead.add_argument(
        "--review",
        nargs="?",
        const="",
        metavar="TEXT",
        help="record that you have looked at someone else's override",
    )
    options.add_writing_flags(parser)


def run_override(args: argparse.Namespace) -> int:
    """Give an override or, with `--end` or `--review`, withdraw or review those that were given."""
    if args.end:
        return write_and_report(args, end_overrides, "Ended the override.")
    if args.review is not None:
        comment = args.review.strip() or None
        headline = "Recorded your review. Push it, to clear the override."
        return write_and_report(args, lambda workspace: review_overrides(workspace, comment), headline)
    if not (args.reason and args.risk and (args.collapse or args.waive)):
        raise SessionkitError(
            "An override needs --collapse or --waive, and --reason and --risk. For example:",
            verbatim(COMMANDS["override"].example),
        )

    def write(workspace: Workspace) -> Written:
        return override(workspace, _override_asked_for(args, workspace.policy), args.title)

    headline = "Overridden. It stays in every brief until someone else runs `sessionkit override --review`."
    return write_and_report(args, write, headline)


def configure_schedule(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--deadline", type=_day_or_none, metavar="DAY", help="the day when it is due, or none")
    add("--priority", type=str.lower, choices=PRIORITIES, help="how much it matters beside other streams")
    for flag, meaning in (
        ("--waits-for", "a stream that must land first, or anything else that blocks this one"),
        ("--done-waiting", "something that no longer blocks it"),
    ):
        add(flag, type=options.text, action="append", default=[], metavar="THING", help=meaning)
    options.add_writing_flags(parser)


def run_schedule(args: argparse.Namespace) -> int:
    """Change what the flags name of the stream's schedule, if anything, and print the whole of it."""
    workspace = workspace_for(args)
    if not (args.deadline or args.priority or args.waits_for or args.done_waiting):
        _print_schedule(args, Overview(workspace), Written(workspace.stream, None, (), ()))
        return 0
    try:
        with locked(workspace):
            overview = Overview(workspace)
            written = schedule(workspace, _timing_asked_for(args, overview, workspace.stream))
    except AlreadyDone:
        return report_already_done(args)
    _print_schedule(args, overview, written)
    return 0


def configure_drop(parser: argparse.ArgumentParser) -> None:
    _add_required_reason(parser, "why the work is abandoned")
    options.add_writing_flags(parser)


def run_drop(args: argparse.Namespace) -> int:
    headline = "Dropped. Your commits stay as they are."
    return write_and_report(args, lambda workspace: drop(workspace, args.reason), headline)


def configure_restore(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="source", metavar="REV", help="a commit that has the records as they were written"
    )
    options.add_commit_flags(parser)


def run_restore(args: argparse.Namespace) -> int:
    """Repair the branch's records, and list the files that were put back or removed."""
    with locked(Workspace(options.repository_for(args), None, commits=not args.no_commit)) as workspace:
        versions = restore(workspace, args.source)
    restored = sorted(path for path, version in versions.items() if version != ABSENT)
    removed = sorted(path for path, version in versions.items() if version == ABSENT)
    lines = [f"Restored {one_line(path)}" for path in restored]
    lines += [
        f"Removed {one_line(path)}, which no version makes whole. Git's history keeps it." for path in removed
    ]
    text = "\n".join(lines) or "The records are as they were written."
    emit(args, {"restored": restored, "removed": removed}, text)
    return 0


def _add_required_reason(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--reason", type=options.text, required=True, metavar="TEXT", help=meaning)


def _scope_pattern(repo: Repository, typed: str) -> str:
    """Return a pattern from the root. What was typed is one, unless it is plainly a path from here."""
    if not os.path.lexists(typed):
        return typed
    is_from_here = typed.startswith(("..", repo.root)) or not os.path.lexists(f"{repo.root}/{typed}")
    if not is_from_here:
        return typed
    return options.from_root(repo, typed) or "**"


def _override_asked_for(args: argparse.Namespace, policy: Policy) -> Override:
    """Return the flags as a ledger line, which does not name its stream yet."""
    # People may use the policy's own words for the modes, and records hold the standard ones.
    collapses = [":".join(mode_called(policy, word) for word in typed.split(":")) for typed in args.collapse]
    return Override(
        stream="",
        reason=args.reason,
        risks=tuple(args.risk),
        collapses=tuple(collapses),
        waives=tuple(args.waive),
    )


def _timing_asked_for(args: argparse.Namespace, overview: Overview, stream: Stream) -> Timing:
    """Return the stream's schedule with the flags applied to it."""
    timing = timing_of(stream)
    awaited = [*timing.waits_for, *(thing_to_wait_for(overview, stream, word) for word in args.waits_for)]
    for word in args.done_waiting:
        arrived = _awaited_thing_called(word, awaited, stream)
        awaited = [thing for thing in awaited if thing != arrived]
    deadline = args.deadline or timing.deadline
    return Timing(
        deadline=None if deadline == _NO_DEADLINE else deadline,
        priority=args.priority or timing.priority,
        waits_for=tuple(dict.fromkeys(awaited)),
    )


def _awaited_thing_called(word: str, awaited: list[str], stream: Stream) -> str:
    """Return the awaited thing that is this word, or else the only one that contains it."""
    if word in awaited:
        return word
    candidates = {thing for thing in awaited if word.casefold() in thing.casefold()}
    if len(candidates) != 1:
        listed = "; ".join(awaited) or "nothing"
        raise SessionkitError(
            f"{word} is not one thing that {stream.name} waits for. It waits for: {listed}."
        )
    return candidates.pop()


def _print_schedule(args: argparse.Namespace, overview: Overview, written: Written) -> None:
    stream = written.stream
    timing, blockers = timing_of(stream), blockers_of(overview, stream)
    due = deadline_words(timing.deadline) if timing.deadline else "has no deadline"
    lines = [f"{stream.name} {due}, and has {timing.priority} priority."]
    for thing in blockers:
        until = "until that lands" if overview.named(thing) else "which is no stream, until --done-waiting"
        lines.append(f"It waits for {thing}, {until}.")
    if args.no_commit and written.files:
        lines.append("The record is staged, and not committed.")
    data = written_data(written, overview.workspace.policy)
    data |= {"schedule": to_builtins(timing), "blocked_by": blockers}
    emit(args, data, "\n".join(map(one_line, lines)))


def _day_or_none(typed: str) -> str:
    return _NO_DEADLINE if typed.strip().lower() == _NO_DEADLINE else options.day(typed)
