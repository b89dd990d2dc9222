"""`sessionkit back`."""

import argparse

from sessionkit.cli import options
from sessionkit.work.turning import back

EXAMPLE = 'sessionkit back planning --reason "A repeated PUT is billed twice."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", metavar="MODE", help="the earlier mode")
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work goes back"
    )
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    return options.write(
        args,
        lambda desk: back(desk, options.mode_called(desk.policy, args.mode), args.reason),
        "Went back. Your commits stay as they are.",
    )
