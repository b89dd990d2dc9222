"""`sessionkit refuse`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.work.turning import refuse

EXAMPLE = 'sessionkit refuse --question "Which status codes count as a timeout?"'


def configure(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> int:
    return recording.write(args, lambda desk: refuse(desk, tuple(args.question)), "Returned the handoff.")
