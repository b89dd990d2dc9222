"""`sessionkit audit`."""

import argparse
import sys

from sessionkit.cli.output import emit
from sessionkit.insight.audit import audit
from sessionkit.store.git import Repository
from sessionkit.views.audit import audit_data, audit_text, counting_on

EXAMPLE = "sessionkit audit v1.4..main"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "range",
        nargs="?",
        metavar="RANGE",
        help="a branch, FROM..TO or FROM.. (default: all of the default branch, as last fetched)",
    )


def run(args: argparse.Namespace) -> int:
    with counting_on(sys.stderr) as progress:
        found = audit(Repository(), args.range, progress)
    emit(args, audit_data(found), audit_text(found, sys.stdout))
    return 1 if found.counts["bypassed"] else 0
