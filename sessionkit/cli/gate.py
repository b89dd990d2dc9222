"""`gate`. It has a module to itself, since CI and people wait for all that it loads."""

import argparse
import sys

from sessionkit.cli.output import show_verdict
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_head
from sessionkit.git.repository import Repository
from sessionkit.local.last_gate import remember
from sessionkit.output.progress import progress_on


def configure_gate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--for",
        dest="purpose",
        choices=("push", "merge"),
        default="merge",
        help="what to judge; by default, a merge",
    )
    parser.add_argument(
        "--base", metavar="REV", help="the target branch; by default, the nearest protected one"
    )
    parser.add_argument("--head", metavar="REV", default="HEAD", help="the commit to judge")


def run_gate(args: argparse.Namespace) -> int:
    repo = Repository()
    update = for_head(repo, args.purpose, args.base, args.head)
    verdict = judge(repo, update, progress=progress_on(sys.stderr))
    remember(repo, verdict, update.purpose, update.head)
    return show_verdict(args, verdict, f"Merge into {update.target}" if args.purpose == "merge" else "Push")
