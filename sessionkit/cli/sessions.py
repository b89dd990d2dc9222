"""The commands of a session: `start`, `note` and `end`."""

import argparse
import sys
from functools import cache
from typing import Any

from sessionkit.cli import options, output
from sessionkit.cli.brief import write_derived
from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import NOTE_KINDS
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import visible
from sessionkit.output.verdict import problems_text
from sessionkit.output.written import written_data
from sessionkit.store.index import Glance
from sessionkit.store.transaction import clear_up
from sessionkit.work.changeset import Written
from sessionkit.work.sessions import end, note, start
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def configure_start(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", metavar="MODE", help="by default, the mode that comes next")
    parser.add_argument(
        "--run",
        type=options.text,
        metavar="COMMAND",
        help="give the session to a new process, with its brief on stdin",
    )
    options.add_opening(parser)


def run_start(args: argparse.Namespace) -> int:
    repo = Repository()
    glance = Glance(repo, STREAMS)

    return start_session(args, repo, glance)


def start_session(args: argparse.Namespace, repo: Repository, glance: Glance) -> int:
    workspace = output.desk_for(args, repo, glance)
    try:
        if args.run:
            from sessionkit.agents.spawn import run_session

            return run_session(repo, args.run, lambda: _open(args, workspace), args.format == "json")
        written, brief = _open(args, workspace)
    except AlreadyDone:
        return output.already_done(args)
    emit(args, written_data(written, workspace.policy) | {"brief": brief}, brief)
    return 0


def configure_note(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", type=options.text, metavar="TEXT", help="what to log")
    parser.add_argument(
        "--kind", type=str.lower, choices=NOTE_KINDS, default="note", help="what sort of line it is"
    )
    parser.add_argument(
        "--why", type=options.text, metavar="TEXT", help="the reason for a decision or a rejection"
    )
    parser.add_argument("--corrects", metavar="ID", help="the ledger line that this one corrects")
    options.add_stream(parser)


def run_note(args: argparse.Namespace) -> int:
    workspace = Workspace(Repository(), stream=args.stream, command=args.command_line)
    clear_up(workspace.repo)
    _ = workspace.policy  # It says so where there is none.
    line = note(workspace, args.text, args.kind, args.why, args.corrects)
    data = {"verdict": "pass", "problems": [], "stream": workspace.stream.name, "id": line.id}
    emit(args, data, f"Noted as {line.id}. It is committed with your next handoff, or by `sessionkit end`.")
    return 0


def configure_end(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--next", type=options.text, metavar="TEXT", help="the next step, for whoever resumes"
    )
    parser.add_argument("--session", metavar="ID", help="end a session that someone left open")
    options.add_writing(parser)


def run_end(args: argparse.Namespace) -> int:
    status = output.record(args, lambda workspace: end(workspace, args.next, args.session), _ended)
    try:
        write_derived(Repository())
    except SessionkitError as error:  # The records are safe, and these files can be made again.
        print(visible(error.message), file=sys.stderr)
    return status


def _open(args: argparse.Namespace, workspace: Workspace) -> tuple[Written, Any]:
    """The brief is data where that is what will be printed, and else text."""

    @cache
    def to_say(written: Written) -> tuple[str | None, Any]:
        # Loaded late, so that it can be while git writes a large index.
        from sessionkit.brief.role import role_brief, role_brief_data
        from sessionkit.hooks.routes import warning

        assert written.session
        brief_for = role_brief_data if args.format == "json" and not args.run else role_brief
        return warning(workspace.repo), brief_for(workspace, written.stream, written.session)

    def meanwhile(written: Written) -> None:
        from sessionkit.brief.catalogue import is_indexed

        if is_indexed(
            workspace.repo, workspace.target
        ):  # The commit must not wait while a whole history is read.
            to_say(written)

    with locked(workspace):
        written = start(workspace, output.request_from(args, workspace.policy), meanwhile)
    about_hooks, brief = to_say(written)
    problems = problems_text(written.warnings, sys.stderr) if args.format == "text" else ""
    for remark in filter(None, (about_hooks, problems)):
        print(remark, end="\n\n", file=sys.stderr)
    return written, brief


def _ended(workspace: Workspace, written: Written) -> str:
    if written.session:
        word = workspace.policy.word_for(written.session.mode)
        return f"Ended the session. The next `sessionkit start` resumes {word}."
    return "No session was open. " + (
        "The waiting lines are recorded." if written.files else "No lines were waiting."
    )
