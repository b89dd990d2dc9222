"""`sessionkit note`."""

import argparse

from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.discipline.ledger import NOTE_KINDS
from sessionkit.store.git import Repository
from sessionkit.store.transaction import clear_up
from sessionkit.work.desk import Desk
from sessionkit.work.notes import note

EXAMPLE = 'sessionkit note --kind rejected "A retry queue" --why "It needs a broker that we do not run."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", type=options.text, metavar="TEXT", help="what to log")
    parser.add_argument(
        "--kind", type=str.lower, choices=NOTE_KINDS, default="note", help="what sort of line it is"
    )
    parser.add_argument(
        "--why", type=options.text, metavar="TEXT", help="the reason for a decision or a rejection"
    )
    parser.add_argument("--corrects", metavar="ID", help="the ledger line that this one corrects")
    options.add_stream(parser)


def run(args: argparse.Namespace) -> int:
    desk = Desk(Repository(), stream=args.stream, command=args.command_line)
    clear_up(desk.repo)
    _ = desk.policy  # It says so where there is none.
    line = note(desk, args.text, args.kind, args.why, args.corrects)
    data = {"verdict": "pass", "problems": [], "stream": desk.stream.name, "id": line.id}
    emit(args, data, f"Noted as {line.id}. It is committed with your next handoff, or by `sessionkit end`.")
    return 0
