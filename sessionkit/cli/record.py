"""`record`: putting merged pull requests on the records branch."""

import argparse

from sessionkit.cli.output import emit
from sessionkit.forges.addresses import pull_request_at, remote_for, repository_at
from sessionkit.forges.records_branch import record, record_missed
from sessionkit.forges.remote import Remote
from sessionkit.git.remotes import remote_urls
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches


def configure_record(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument(
        "--pull-request", metavar="URL", help="one that has been merged; SESSIONKIT_TOKEN is the token"
    )
    which.add_argument(
        "--missed",
        nargs="?",
        const="",
        metavar="URL",
        help="all that are not recorded yet, of that repository or else of this clone's",
    )


def run_record(args: argparse.Namespace) -> int:
    repo = Repository()
    if args.pull_request is not None:
        forge, number = pull_request_at(args.pull_request)
        recorded = record(Remote(repo, forge, remote_for(repo, forge, forge.pull_request(number))), number)
    else:
        home = next(iter(Branches(repo).remotes), "")
        forge = repository_at(args.missed or remote_urls(repo).get(home, ""))
        recorded = record_missed(Remote(repo, forge, remote_for(repo, forge)))
    data = {"verdict": "pass", "problems": [], "recorded": recorded.pulls, "files": recorded.files}
    emit(args, data, recorded.words)
    return 0
