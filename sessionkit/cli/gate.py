"""`sessionkit gate`."""

import argparse
import sys

from sessionkit.cli.options import VERDICT_FORMATS
from sessionkit.gate.worktree import work_tree_of
from sessionkit.store.git import Repository

EXAMPLE = "sessionkit gate --for merge --base origin/main"
FORMATS = VERDICT_FORMATS


def configure(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    tree = work_tree_of(repo)  # Git looks over a large one while the rest loads.
    from sessionkit.cli import verdicts
    from sessionkit.gate.judge import judge
    from sessionkit.gate.memory import remember
    from sessionkit.gate.updates import for_head
    from sessionkit.views.progress import progress_on

    update = for_head(repo, args.purpose, args.base, args.head)
    verdict = judge(repo, update, progress=progress_on(sys.stderr), tree=tree)
    remember(repo, update, verdict)
    return verdicts.show(args, verdict, f"Merge into {update.target}" if args.purpose == "merge" else "Push")
