"""`sessionkit back`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.work.turning import back

EXAMPLE = 'sessionkit back planning --reason "A repeated PUT is billed twice."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", metavar="MODE", help="the earlier mode")
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work goes back"
    )
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    return recording.write(
        args,
        lambda desk: back(desk, recording.mode_called(desk.policy, args.mode), args.reason),
        "Went back. Your commits stay as they are.",
    )
