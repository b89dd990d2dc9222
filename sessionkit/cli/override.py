"""`sessionkit override`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.work.desk import Desk
from sessionkit.work.overriding import end_overrides, override, review
from sessionkit.work.writing import Written

EXAMPLE = (
    'sessionkit override --collapse planning:validation --reason "Every card payment fails since 02:10." '
    '--risk "Nobody else has read the fix."'
)


def configure(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, meaning in (
        (
            "--collapse",
            "FROM:TO",
            "the boundaries to do without; planning:validation is both the plan and the review",
        ),
        ("--waive", "CHECKER", "a checker, or a check of the contract, that need not pass"),
        ("--risk", "TEXT", "what could go wrong"),
    ):
        parser.add_argument(
            flag, type=options.text, nargs="+", action="extend", default=[], metavar=metavar, help=meaning
        )
    parser.add_argument(
        "--reason", type=options.text, metavar="TEXT", help="what is broken, and why it cannot wait"
    )
    parser.add_argument("--title", type=options.text, metavar="TEXT", help="begin a new stream")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--end", action="store_true", help="withdraw this stream's overrides")
    instead.add_argument(
        "--review",
        nargs="?",
        const="",
        metavar="TEXT",
        help="record that you have looked at someone else's override",
    )
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    if args.end:
        return recording.write(args, end_overrides, "Ended the override.")
    if args.review is not None:
        return recording.write(
            args,
            lambda desk: review(desk, args.review.strip() or None),
            "Recorded your review. Push it, to clear the override.",
        )
    if not (args.reason and args.risk and (args.collapse or args.waive)):
        raise SessionkitError(
            "An override needs --collapse or --waive, and --reason and --risk. For example:", EXAMPLE
        )

    def action(desk: Desk) -> Written:
        spans = tuple(_span(desk.policy, typed) for typed in args.collapse)
        return override(
            desk,
            Override(
                stream="",
                reason=args.reason,
                risks=tuple(args.risk),
                collapses=spans,
                waives=tuple(args.waive),
            ),
            args.title,
        )

    return recording.write(
        args,
        action,
        "Overridden. It stays in every brief until someone else runs `sessionkit override --review`.",
    )


def _span(policy: Policy, typed: str) -> str:
    return ":".join(recording.mode_called(policy, word) for word in typed.split(":"))
