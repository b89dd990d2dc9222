"""`sessionkit log`."""

import argparse
from dataclasses import replace

from sessionkit.cli.days import day
from sessionkit.cli.output import emit
from sessionkit.cli.recording import mode_called
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import LINE_TYPES, NOTE_KINDS
from sessionkit.insight.log import Filter, excerpt, matches, streams_for
from sessionkit.insight.survey import Survey
from sessionkit.store.git import Repository
from sessionkit.views.log import log_data, log_text
from sessionkit.work.desk import Desk

EXAMPLE = "sessionkit log --kind decision --kind rejected --since 2026-01-02"

_KINDS = tuple(dict.fromkeys((*NOTE_KINDS, "checkpoint", "stopped-red", *LINE_TYPES)))
_LINES_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stream", metavar="NAME", help="only this stream; by default every stream, on any branch")
    add("--mode", action="append", default=[], help="only lines from sessions in this mode")
    kinds = f"only this kind of line: {', '.join(_KINDS)}"
    add("--kind", action="append", default=[], type=str.lower, choices=_KINDS, metavar="KIND", help=kinds)
    add(
        "--author",
        action="append",
        default=[],
        metavar="EMAIL",
        help="only lines whose author's email holds this",
    )
    add("--since", type=day, metavar="DAY", help="only lines from this day on, in UTC")
    add("--until", type=day, metavar="DAY", help="only lines up to the end of this day")
    limit = f"the newest N lines, or with 0 all; by default {_LINES_SHOWN} as text, and all as JSON"
    add("-n", "--limit", type=int, metavar="N", help=limit)
    add(
        "--spend",
        action="store_true",
        help="total the tokens that subagents spent, by stream, mode and model",
    )


def run(args: argparse.Namespace) -> int:
    survey = Survey(Desk(Repository()))
    policy = survey.desk.policy
    wanted = Filter(
        stream=args.stream,
        modes=tuple(mode_called(policy, word) for word in args.mode),
        kinds=tuple(args.kind),
        authors=tuple(args.author),
        since=args.since or "",
        until=args.until or "",
    )
    if args.spend:
        return _spend(args, survey, wanted)
    limit = (0 if args.format == "json" else _LINES_SHOWN) if args.limit is None else args.limit
    if limit < 0:
        raise SessionkitError("--limit is a number of lines, or 0 for all.")
    found = excerpt(survey, wanted, limit)
    emit(args, log_data(policy, found), log_text(policy, found))
    return 0


def _spend(args: argparse.Namespace, survey: Survey, wanted: Filter) -> int:
    from sessionkit.insight.spend import spend_of
    from sessionkit.views.spend import spend_data, spend_text

    spend = spend_of(
        replace(stream, lines=tuple(line for line in stream.lines if matches(survey, wanted, line)))
        for stream in streams_for(survey, wanted)
    )
    emit(args, spend_data(spend), spend_text(spend))
    return 0
