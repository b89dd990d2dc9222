"""`sessionkit drop`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.work.turning import drop

EXAMPLE = 'sessionkit drop --reason "The storage client now retries by itself."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work is abandoned"
    )
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    return recording.write(
        args, lambda desk: drop(desk, args.reason), "Dropped. Your commits stay as they are."
    )
