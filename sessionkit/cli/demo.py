"""`sessionkit demo`."""

import argparse
import contextlib
import tempfile
from pathlib import Path

from sessionkit.cli.demo_stage import Stage
from sessionkit.cli.demo_story import play
from sessionkit.discipline.errors import SessionkitError

EXAMPLE = "sessionkit demo --keep demo"
FORMATS = ()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the repositories in this new folder")


def run(args: argparse.Namespace) -> int:
    if args.keep and args.keep.exists() and (args.keep.is_file() or any(args.keep.iterdir())):
        raise SessionkitError(f"{args.keep} is in use. Name a new or empty folder.")
    place = (
        contextlib.nullcontext(args.keep)
        if args.keep
        else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    )
    with place as folder:
        play(Stage(Path(folder).resolve()))
    kept = f"The repositories are in {args.keep}. " if args.keep else ""
    print(f"\n{kept}To use it in a repository of your own: sessionkit init")
    return 0
