"""`sessionkit end`."""

import argparse
import sys

from sessionkit.cli import options, recording
from sessionkit.cli.briefing import write_derived
from sessionkit.discipline.errors import SessionkitError
from sessionkit.store.git import Repository
from sessionkit.views.terminal import visible
from sessionkit.work.desk import Desk
from sessionkit.work.ending import end
from sessionkit.work.writing import Written

EXAMPLE = 'sessionkit end --next "The backoff works. Cap it, then test the 503 case."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--next", type=options.text, metavar="TEXT", help="the next step, for whoever resumes"
    )
    parser.add_argument("--session", metavar="ID", help="end a session that someone left open")
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    status = recording.write(args, lambda desk: end(desk, args.next, args.session), _headline)
    try:
        write_derived(Repository())
    except SessionkitError as error:  # The records are safe, and these files can be made again.
        print(visible(error.message), file=sys.stderr)
    return status


def _headline(desk: Desk, written: Written) -> str:
    if written.session:
        word = desk.policy.word_for(written.session.mode)
        return f"Ended the session. The next `sessionkit start` resumes {word}."
    return "No session was open. " + (
        "The waiting lines are recorded." if written.files else "No lines were waiting."
    )
