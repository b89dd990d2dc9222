"""The commands that change a stream's course."""

import argparse
import os

from msgspec import to_builtins

from sessionkit.brief.focus import deadline_words
from sessionkit.brief.overview import Overview, blockers_of, thing_called
from sessionkit.cli import options
from sessionkit.cli.commands import COMMANDS
from sessionkit.cli.options import add_committing, day, from_root, repository_for
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import already_done, mode_called, record, workspace_for
from sessionkit.discipline.cures import verbatim
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import PRIORITIES, Timing, timing_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import one_line
from sessionkit.output.written import written_data
from sessionkit.work.changeset import Written
from sessionkit.work.course import back, drop, refuse, schedule, widen
from sessionkit.work.overrides import end_overrides, override, review
from sessionkit.work.restore import restore
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def configure_widen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=options.text, metavar="PATH", help="a path, or a pattern as in .gitignore"
    )
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work needs it"
    )
    options.add_writing(parser)


def run_widen(args: argparse.Namespace) -> int:
    return record(
        args,
        lambda workspace: widen(
            workspace, tuple(_pattern(workspace, path) for path in args.paths), args.reason
        ),
        "Widened the scope.",
    )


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
    options.add_writing(parser)


def run_refuse(args: argparse.Namespace) -> int:
    return record(args, lambda workspace: refuse(workspace, tuple(args.question)), "Returned the handoff.")


def configure_back(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", metavar="MODE", help="the earlier mode")
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work goes back"
    )
    options.add_writing(parser)


def run_back(args: argparse.Namespace) -> int:
    return record(
        args,
        lambda workspace: back(workspace, mode_called(workspace.policy, args.mode), args.reason),
        "Went back. Your commits stay as they are.",
    )


def configure_override(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, meaning in (
        (
            "--collapse",
            "FROM:TO",
            "the boundaries to do without; planning:validation is both the plan and the review",
        ),
        ("--waive", "CHECKER", "a checker, or a check of the contract, that need not pass"),
        ("--risk", "TEXT", "what could go wrong"),
    ):
        parser.add_argument(
            flag, type=options.text, nargs="+", action="extend", default=[], metavar=metavar, help=meaning
        )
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
    options.add_writing(parser)


def run_override(args: argparse.Namespace) -> int:
    if args.end:
        return record(args, end_overrides, "Ended the override.")
    if args.review is not None:
        return record(
            args,
            lambda workspace: review(workspace, args.review.strip() or None),
            "Recorded your review. Push it, to clear the override.",
        )
    if not (args.reason and args.risk and (args.collapse or args.waive)):
        raise SessionkitError(
            "An override needs --collapse or --waive, and --reason and --risk. For example:",
            verbatim(COMMANDS["override"].example),
        )

    def action(workspace: Workspace) -> Written:
        spans = tuple(_span(workspace.policy, typed) for typed in args.collapse)
        return override(
            workspace,
            Override(
                stream="",
                reason=args.reason,
                risks=tuple(args.risk),
                collapses=spans,
                waives=tuple(args.waive),
            ),
            args.title,
        )

    return record(
        args,
        action,
        "Overridden. It stays in every brief until someone else runs `sessionkit override --review`.",
    )


def configure_schedule(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--deadline", type=_deadline, metavar="DAY", help="the day when it is due, or none")
    add("--priority", type=str.lower, choices=PRIORITIES, help="how much it matters beside other streams")
    for flag, purpose in (
        ("--waits-for", "a stream that must land first, or anything else that blocks this one"),
        ("--done-waiting", "something that no longer blocks it"),
    ):
        add(flag, type=options.text, action="append", default=[], metavar="THING", help=purpose)
    options.add_writing(parser)


def run_schedule(args: argparse.Namespace) -> int:
    workspace = workspace_for(args)
    if not (args.deadline or args.priority or args.waits_for or args.done_waiting):
        return _show_schedule(args, Overview(workspace), Written(workspace.stream, None, (), ()))
    try:
        with locked(workspace):
            overview = Overview(workspace)
            written = schedule(workspace, _changed(args, overview, workspace.stream))
    except AlreadyDone:
        return already_done(args)
    return _show_schedule(args, overview, written)


def configure_drop(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work is abandoned"
    )
    options.add_writing(parser)


def run_drop(args: argparse.Namespace) -> int:
    return record(
        args, lambda workspace: drop(workspace, args.reason), "Dropped. Your commits stay as they are."
    )


def configure_restore(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="source", metavar="REV", help="a commit that has the records as they were written"
    )
    add_committing(parser)


def run_restore(args: argparse.Namespace) -> int:
    with locked(Workspace(repository_for(args), None, commits=not args.no_commit)) as workspace:
        changes = restore(workspace, args.source)
    removed = sorted(path for path in changes if changes[path] == ABSENT)
    restored = sorted(changes.keys() - set(removed))
    lines = [f"Restored {one_line(path)}" for path in restored]
    lines += [
        f"Removed {one_line(path)}, which no version makes whole. Git's history keeps it." for path in removed
    ]
    emit(
        args,
        {"restored": restored, "removed": removed},
        "\n".join(lines) or "The records are as they were written.",
    )
    return 0


def _pattern(workspace: Workspace, typed: str) -> str:
    """Patterns are from the root, unless the path exists only from where the person stands."""
    is_local = os.path.lexists(typed) and (
        typed.startswith(("..", workspace.repo.root)) or not os.path.lexists(f"{workspace.repo.root}/{typed}")
    )
    return (from_root(workspace.repo, typed) or "**") if is_local else typed


def _span(policy: Policy, typed: str) -> str:
    return ":".join(mode_called(policy, word) for word in typed.split(":"))


def _changed(args: argparse.Namespace, overview: Overview, stream: Stream) -> Timing:
    timing = timing_of(stream)
    waits = [*timing.waits_for, *(thing_called(overview, stream, word) for word in args.waits_for)]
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


def _show_schedule(args: argparse.Namespace, overview: Overview, written: Written) -> int:
    stream = written.stream
    timing, blockers = timing_of(stream), blockers_of(overview, stream)
    due = deadline_words(timing.deadline) if timing.deadline else "has no deadline"
    lines = [f"{stream.name} {due}, and has {timing.priority} priority."]
    for thing in blockers:
        until = "until that lands" if overview.named(thing) else "which is no stream, until --done-waiting"
        lines.append(f"It waits for {thing}, {until}.")
    lines += ["The record is staged, and not committed."] * bool(args.no_commit and written.files)
    data = written_data(written, overview.workspace.policy) | {
        "schedule": to_builtins(timing),
        "blocked_by": blockers,
    }
    emit(args, data, "\n".join(map(one_line, lines)))
    return 0


def _deadline(typed: str) -> str:
    return "none" if typed.strip().lower() == "none" else day(typed)
