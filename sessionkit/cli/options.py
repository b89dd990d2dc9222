"""The flags that several commands share, and running a command that writes records."""

import argparse
import sys
from collections.abc import Callable

from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.store.git import Repository
from sessionkit.views.progress import progress_on
from sessionkit.views.written import written_data, written_text
from sessionkit.work.desk import AlreadyDone, Desk, locked
from sessionkit.work.opening import Request
from sessionkit.work.writing import Written


def text(typed: str) -> str:
    """An argparse type."""
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return typed.strip().encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def add_stream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stream", metavar="NAME", help="a stream other than this branch's")


def add_writing(parser: argparse.ArgumentParser) -> None:
    add_stream(parser)
    parser.add_argument("--no-commit", action="store_true", help="only stage the records")


def add_opening(parser: argparse.ArgumentParser) -> None:
    add_writing(parser)
    add = parser.add_argument_group("opening a session").add_argument
    add("--title", type=text, metavar="TEXT", help="begin a new stream")
    add("--reason", type=text, metavar="TEXT", help="declare why the modes before this one are skipped")
    add("--from", dest="follows", metavar="STREAM", help="begin a follow-up to that stream")
    add("--poc", action="store_true", help="the new stream is a proof of concept")
    add("--lens", type=text, metavar="NAME", help="this session's angle, beside others in the same mode")
    add(
        "--with",
        dest="participants",
        type=text,
        action="append",
        default=[],
        metavar="EMAIL",
        help="another participant",
    )
    add("--self", dest="self_reason", type=text, metavar="REASON", help="why you validate your own work")
    add(
        "--done-when",
        type=text,
        action="append",
        default=[],
        metavar="COMMAND",
        help="a check for the contract",
    )
    add("--base", metavar="REV", help="the new stream's target branch, or the commit where its work begins")


def request_from(args: argparse.Namespace, policy: Policy) -> Request:
    return Request(
        mode=mode_called(policy, args.mode) if getattr(args, "mode", None) else None,
        title=args.title,
        reason=args.reason,
        follows=args.follows,
        poc=args.poc,
        lens=args.lens,
        participants=tuple(args.participants),
        self_reason=args.self_reason,
        done_when=tuple(args.done_when),
        base=args.base,
        progress=progress_on(sys.stderr),
    )


def mode_called(policy: Policy, word: str) -> Mode:
    if mode := policy.mode_called(word):
        return mode
    raise SessionkitError(f"{word} is not a mode. They are: {', '.join(map(policy.word_for, MODES))}.")


def write(
    args: argparse.Namespace,
    action: Callable[[Desk], Written],
    headline: str | Callable[[Desk, Written], str],
    draft: bytes = b"",
) -> int:
    """Run the action under the lock, and say what comes next."""
    try:
        with locked(
            Repository(),
            stream=args.stream,
            command=args.command_line,
            commits=not args.no_commit,
            draft=draft,
        ) as desk:
            written = action(desk)
    except AlreadyDone:
        return already_done(args)
    said = headline if isinstance(headline, str) else headline(desk, written)
    said += " The records are staged, and not committed." if args.no_commit and written.files else ""
    emit(args, written_data(written, desk.policy), written_text(written, desk.policy, said, sys.stdout))
    return 0


def already_done(args: argparse.Namespace) -> int:
    emit(
        args,
        {"verdict": "pass", "problems": []},
        "The last run of this command was cut short after its commit. It is done.",
    )
    return 0
