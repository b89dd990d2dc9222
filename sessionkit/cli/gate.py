"""This module holds the command `gate`, which judges a push, a merge or a pull request.

It has a module to itself, because CI and people wait for everything that it imports.
"""

import argparse
import sys

from sessionkit.cli.output import show_verdict
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update, for_head
from sessionkit.git.repository import Repository
from sessionkit.local.last_gate import remember
from sessionkit.output.progress import progress_on


def configure_gate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--for",
        dest="purpose",
        choices=("push", "merge"),
        default="merge",
        help="what to judge; by default, a merge",
    )
    add("--base", metavar="REV", help="the target branch; by default, the nearest protected one")
    add("--head", metavar="REV", default="HEAD", help="the commit to judge")
    one_or_all = parser.add_mutually_exclusive_group()
    one_or_all.add_argument(
        "--pull-request",
        metavar="URL",
        help="judge that pull request, with its reviews; SESSIONKIT_TOKEN is the token",
    )
    one_or_all.add_argument(
        "--open",
        nargs="?",
        const="",
        metavar="URL",
        help="judge every open pull request, of that repository or else of this clone's",
    )
    add("--post-status", action="store_true", help="also set the commit status, and keep the comment")


def run_gate(args: argparse.Namespace) -> int:
    """Print the verdict, and keep it for the next brief. Return the exit status, which is 1 for a refusal."""
    repo = Repository()
    is_for_a_forge = args.pull_request is not None or args.open is not None
    if is_for_a_forge and (args.purpose != "merge" or args.base is not None or args.head != "HEAD"):
        raise SessionkitError(
            "A pull request has its own base and head, and is judged for merge. Leave those flags out."
        )
    if args.open is not None:
        from sessionkit.cli.open_pull_requests import judge_and_show  # noqa: PLC0415

        return judge_and_show(args, repo)
    if args.pull_request is not None:
        update, verdict = _judge_pull_request(args, repo)
    elif args.post_status:
        raise SessionkitError(
            "--post-status needs --pull-request URL or --open, which says where to post it."
        )
    else:
        update = for_head(repo, args.purpose, args.base, args.head)
        verdict = judge(repo, update, progress=progress_on(sys.stderr))
    remember(repo, verdict, update.purpose, update.head)
    return show_verdict(args, verdict, f"Merge into {update.target}" if args.purpose == "merge" else "Push")


def _judge_pull_request(args: argparse.Namespace, repo: Repository) -> tuple[Update, Verdict]:
    # The forges' code is slow to load, and a local gate does not need it.
    from sessionkit.forges.addresses import pull_request_at  # noqa: PLC0415
    from sessionkit.forges.any_ci import judge_pull_request  # noqa: PLC0415

    forge, number = pull_request_at(args.pull_request)
    return judge_pull_request(repo, forge, number, posts=args.post_status, progress=progress_on(sys.stderr))
