"""`sessionkit why`."""

import argparse
import os
import re

from sessionkit.cli.output import emit
from sessionkit.cli.paths import from_root
from sessionkit.discipline.errors import SessionkitError
from sessionkit.insight.survey import Survey
from sessionkit.insight.why import explain
from sessionkit.store.git import Repository
from sessionkit.views.why import why_data, why_text
from sessionkit.work.desk import Desk

EXAMPLE = "sessionkit why src/upload/retry.py:42"

_STREAMS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("place", metavar="PATH[:LINE]", help="a file, one line of it, or a folder")
    limit = f"the newest N streams, or with 0 all; by default {_STREAMS_SHOWN} as text, and all as JSON"
    parser.add_argument("-n", "--limit", type=int, metavar="N", help=limit)


def run(args: argparse.Namespace) -> int:
    survey = Survey(Desk(Repository()))
    typed, line = _split(args.place)
    path = from_root(survey.repo, typed)
    limit = (0 if args.format == "json" else _STREAMS_SHOWN) if args.limit is None else args.limit
    if limit < 0:
        raise SessionkitError("--limit is a number of streams, or 0 for all.")
    if line is not None and not (line and os.path.isfile(typed)):
        cause = "Lines are counted from 1." if os.path.isfile(typed) else f"{typed} is not a file here."
        raise SessionkitError(f"There is no line {line} to trace. {cause}")
    found = explain(survey, path, line, limit)
    if not found.causes and not os.path.lexists(typed):
        raise SessionkitError(f"There is no {typed} here, and no stream ever changed {path}.")
    emit(args, why_data(found), why_text(found))
    return 0


def _split(place: str) -> tuple[str, int | None]:
    """Compilers and grep print PATH:LINE:COLUMN and PATH:LINE:, and people paste that."""
    found = re.fullmatch(r"(.+?):(\d{1,9})(?::\d*)?:?", place, re.S)
    return (found[1], int(found[2])) if found and not os.path.lexists(place) else (place, None)
