"""`sessionkit start`."""

import argparse

from sessionkit.cli import options
from sessionkit.discipline.layout import STREAMS
from sessionkit.store.git import Repository
from sessionkit.store.index import Glance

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
    glance = Glance(repo, STREAMS)
    from sessionkit.cli.starting import start_session  # Git reads a large index while this loads.

    return start_session(args, repo, glance)
