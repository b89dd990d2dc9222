"""`sessionkit restore`."""

import argparse

from sessionkit.cli.output import emit
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.store.git import Repository
from sessionkit.views.terminal import one_line
from sessionkit.work.desk import Desk, locked
from sessionkit.work.restoring import restore

EXAMPLE = "sessionkit restore"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="source", metavar="REV", help="a commit that has the records as they were written"
    )
    parser.add_argument("--no-commit", action="store_true", help="only stage the records")


def run(args: argparse.Namespace) -> int:
    with locked(Desk(Repository(), commits=not args.no_commit)) as desk:
        changes = restore(desk, args.source)
    removed = sorted(path for path in changes if changes[path] == ABSENT)
    restored = sorted(changes.keys() - set(removed))
    lines = [f"Restored {one_line(path)}" for path in restored]
    lines += [
        f"Removed {one_line(path)}, which no version makes whole. Git's history keeps it." for path in removed
    ]
    emit(
        args,
        {"restored": restored, "removed": removed},
        "\n".join(lines) or "The records are as they were written.",
    )
    return 0
