"""This module holds the command `record`, which puts merged pull requests on the records branch."""

import argparse

from sessionkit.cli.output import emit
from sessionkit.forges.addresses import pull_request_at, remote_for, repository_at, repository_of_clone
from sessionkit.forges.records_branch import record, record_missed
from sessionkit.forges.remote import Remote
from sessionkit.git.repository import Repository


def configure_record(parser: argparse.ArgumentParser) -> None:
    one_or_all = parser.add_mutually_exclusive_group(required=True)
    one_or_all.add_argument(
        "--pull-request", metavar="URL", help="one that has been merged; SESSIONKIT_TOKEN is the token"
    )
    one_or_all.add_argument(
        "--missed",
        nargs="?",
        const="",
        metavar="URL",
        help="all that are not recorded yet, of that repository or else of this clone's",
    )


def run_record(args: argparse.Namespace) -> int:
    """Record one pull request, or all that were missed. Print what was recorded, and return 0."""
    repo = Repository()
    if args.pull_request is not None:
        forge, number = pull_request_at(args.pull_request)
        git_remote = remote_for(repo, forge, forge.pull_request(number))
        recorded = record(Remote(repo, forge, git_remote), number)
    else:
        forge = repository_at(args.missed) if args.missed else repository_of_clone(repo)
        recorded = record_missed(Remote(repo, forge, remote_for(repo, forge)))
    data = {"verdict": "pass", "problems": [], "recorded": recorded.pulls, "files": recorded.files}
    emit(args, data, recorded.words)
    return 0
