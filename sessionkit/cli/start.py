"""`sessionkit start`."""

import argparse
import sys

from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.hosts.git.routes import warning
from sessionkit.store.git import Repository
from sessionkit.views.brief.role import role_brief, role_brief_data
from sessionkit.views.verdict import problems_text
from sessionkit.views.written import written_data
from sessionkit.work.desk import AlreadyDone, Desk, locked
from sessionkit.work.opening import start
from sessionkit.work.writing import Written

EXAMPLE = 'sessionkit start planning --title "Retry failed uploads" --reason "The cause is known."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", metavar="MODE", help="by default, the mode that comes next")
    parser.add_argument(
        "--run",
        type=options.text,
        metavar="COMMAND",
        help="give the session to a new process, with its brief on stdin",
    )
    options.add_opening(parser)


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    try:
        if args.run:
            from sessionkit.hosts.agents.spawning import run_session

            return run_session(repo, args.run, lambda: _briefed(*_open(repo, args)), args.format == "json")
        desk, written = _open(repo, args)
    except AlreadyDone:
        return options.already_done(args)
    assert written.session
    if args.format == "json":
        emit(
            args,
            written_data(written, desk.policy)
            | {"brief": role_brief_data(desk, written.stream, written.session)},
            "",
        )
    else:
        print(_briefed(desk, written)[1])
    return 0


def _open(repo: Repository, args: argparse.Namespace) -> tuple[Desk, Written]:
    with locked(repo, stream=args.stream, command=args.command_line, commits=not args.no_commit) as desk:
        written = start(desk, options.request_from(args, desk.policy))
    for remark in filter(
        None, (warning(repo), args.format == "text" and problems_text(written.warnings, sys.stderr))
    ):
        print(remark, end="\n\n", file=sys.stderr)
    return desk, written


def _briefed(desk: Desk, written: Written) -> tuple[Written, str]:
    assert written.session
    return written, role_brief(desk, written.stream, written.session)
