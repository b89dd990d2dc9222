"""`sessionkit widen`."""

import argparse
import os

from sessionkit.cli import options, recording
from sessionkit.cli.paths import from_root
from sessionkit.work.desk import Desk
from sessionkit.work.turning import widen

EXAMPLE = 'sessionkit widen src/config.py --reason "The retry limit is a setting."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=options.text, metavar="PATH", help="a path, or a pattern as in .gitignore"
    )
    parser.add_argument(
        "--reason", type=options.text, required=True, metavar="TEXT", help="why the work needs it"
    )
    options.add_writing(parser)


def run(args: argparse.Namespace) -> int:
    return recording.write(
        args,
        lambda desk: widen(desk, tuple(_pattern(desk, path) for path in args.paths), args.reason),
        "Widened the scope.",
    )


def _pattern(desk: Desk, typed: str) -> str:
    """Patterns are from the root, unless the path exists only from where the person stands."""
    is_local = os.path.lexists(typed) and (
        typed.startswith(("..", desk.repo.root)) or not os.path.lexists(f"{desk.repo.root}/{typed}")
    )
    return (from_root(desk.repo, typed) or "**") if is_local else typed
