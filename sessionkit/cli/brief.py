"""`sessionkit brief`."""

import argparse

from sessionkit.discipline.layout import STREAMS
from sessionkit.store.git import Repository
from sessionkit.store.index import Glance
from sessionkit.store.status import status_soon

EXAMPLE = "sessionkit brief --verify"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stream", metavar="NAME", help="the stream to focus on, on any branch")
    add("--path", action="append", default=[], help="also recall what concerns this file or folder")
    add("--full", action="store_true", help="cut nothing to fit the screen")
    add("--all", action="store_true", help="the team's board: every stream under way, on any branch")
    add(
        "--verify", action="store_true", help="check the installation and the records, and say what has moved"
    )
    add("--write", action="store_true", help="write START-HERE.md and three more into .sessionkit/derived/")


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    glance, status = Glance(repo, STREAMS), None if args.all else status_soon(repo)
    from sessionkit.cli.briefing import show_brief  # Git reads a large index while this loads.

    return show_brief(args, repo, glance, status)
