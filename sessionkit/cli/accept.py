"""`sessionkit accept`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.discipline.approval import manual_checks
from sessionkit.work.desk import Desk
from sessionkit.work.short_validations import accept
from sessionkit.work.writing import Written

EXAMPLE = 'sessionkit accept "Read the diff, and ran an upload against a server that times out."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        type=options.text,
        metavar="TEXT",
        help="what you examined; this also confirms the contract's manual checks",
    )
    options.add_opening(parser)


def run(args: argparse.Namespace) -> int:
    return recording.write(
        args, lambda desk: accept(desk, args.text, recording.request_from(args, desk.policy)), _headline
    )


def _headline(desk: Desk, written: Written) -> str:
    confirmed = [f"\nYou confirmed {check.name}: {check.manual}" for check in manual_checks(written.stream)]
    return "Accepted." + "".join(confirmed)
