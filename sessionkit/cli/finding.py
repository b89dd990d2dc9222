"""`sessionkit finding`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.discipline.handoffs import Finding
from sessionkit.work.short_validations import record_finding

EXAMPLE = 'sessionkit finding "A 503 is not retried." --evidence "retry.py catches only TimeoutError."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", type=options.text, metavar="TEXT", help="what is wrong")
    parser.add_argument("--evidence", type=options.text, required=True, metavar="TEXT", help="how you know")
    parser.add_argument(
        "--disposition",
        type=str.lower,
        choices=("fix", "pivot", "accept"),
        default="fix",
        help="fix it, plan again, or live with it",
    )
    parser.add_argument(
        "--path",
        type=options.text,
        action="append",
        default=[],
        metavar="PATTERN",
        help="a path outside the plan that the fix may touch",
    )
    options.add_opening(parser)


def run(args: argparse.Namespace) -> int:
    finding = Finding(args.text, args.evidence, args.disposition, paths=tuple(args.path))
    return recording.write(
        args,
        lambda desk: record_finding(desk, finding, recording.request_from(args, desk.policy)),
        "Recorded the finding.",
    )
