"""This module holds the commands that read streams: `brief`, `log` and `why`.

Each `configure_NAME` declares a command's arguments. Each `run_NAME` prints what the `brief` package finds,
and returns the exit status.
"""

import argparse
import os
import posixpath
import sys
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from sessionkit.agents.identity import current_context, is_main_agent
from sessionkit.brief.board import board_data, board_text
from sessionkit.brief.cards import cards_under_way
from sessionkit.brief.derived import write_derived
from sessionkit.brief.frame import Frame, frame, frame_data
from sessionkit.brief.log import Filter, excerpt, log_data, log_text, passes_filter, streams_for
from sessionkit.brief.overview import Overview
from sessionkit.brief.spend import spend_data, spend_of, spend_text
from sessionkit.brief.text import LIMIT, frame_text
from sessionkit.brief.verify import drift, verify_lines, what_has_moved
from sessionkit.brief.why import explain, why_data, why_text
from sessionkit.cli.options import day, from_root, path_and_line
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import mode_called
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import LINE_TYPES, NOTE_KINDS
from sessionkit.discipline.problems import errors_in
from sessionkit.gate.uncommitted import judge_records
from sessionkit.git.repository import Repository
from sessionkit.hooks.routes import push_hook_warning
from sessionkit.output.terminal import paragraphs
from sessionkit.output.verdict import problem_data
from sessionkit.store.guidance import guidance_problems
from sessionkit.work.workspace import Workspace

_KINDS_OF_LINE = tuple(dict.fromkeys((*NOTE_KINDS, "checkpoint", "stopped-red", "task", *LINE_TYPES)))
_LINES_SHOWN = 50
_STREAMS_SHOWN = 10
_NO_LIMIT = 0


def configure_brief(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stream", metavar="NAME", help="the stream to focus on, on any branch")
    add("--path", action="append", default=[], help="also recall what concerns this file or folder")
    add("--full", action="store_true", help="cut nothing to fit the screen")
    add("--all", action="store_true", help="the team's board: every stream under way, on any branch")
    add(
        "--verify", action="store_true", help="check the installation and the records, and say what has moved"
    )
    add("--write", action="store_true", help="write START-HERE.md and three more into .sessionkit/derived/")


def run_brief(args: argparse.Namespace) -> int:
    """Print where the work stands. Return the exit status, which is 1 only if `--verify` finds an error."""
    overview = _overview()
    if warning := push_hook_warning(overview.repo):
        print(warning, end="\n\n", file=sys.stderr)
    if args.all:
        _print_board(args, overview)
        return 0
    policy = overview.workspace.policy
    patterns = [f"/{from_root(overview.repo, path) or '**'}" for path in args.path]
    brief = frame(overview, args.stream, patterns)
    data = frame_data(policy, brief)
    above: list[str] = []
    below: list[str] = []
    if args.verify:
        data["verify"], above = _verification(overview, brief)
    if args.write:
        data["written"] = paths = write_derived(overview, brief)
        below = [f"Wrote {', '.join(map(posixpath.basename, paths))} into {posixpath.dirname(paths[0])}/."]
    # The limit is on the characters printed, so what follows the brief leaves less room for it.
    room = LIMIT - sum(len(f"\n\n{line}") for line in below) - len("\n")
    text = frame_text(policy, brief, is_full=args.full, room=room)
    emit(args, data, paragraphs([above, [text], below]))
    return 1 if args.verify and not data["verify"]["ok"] else 0


def configure_log(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stream", metavar="NAME", help="only this stream; by default every stream, on any branch")
    add("--mode", action="append", default=[], help="only lines from sessions in this mode")
    add(
        "--kind",
        action="append",
        default=[],
        type=str.lower,
        choices=_KINDS_OF_LINE,
        metavar="KIND",
        help=f"only this kind of line: {', '.join(_KINDS_OF_LINE)}",
    )
    add(
        "--author",
        action="append",
        default=[],
        metavar="EMAIL",
        help="only lines whose author's email holds this",
    )
    add("--since", type=day, metavar="DAY", help="only lines from this day on, in UTC")
    add("--until", type=day, metavar="DAY", help="only lines up to the end of this day")
    _add_limit(parser, "lines", _LINES_SHOWN)
    add(
        "--spend",
        action="store_true",
        help="total the tokens that subagents spent, by stream, mode and model",
    )


def run_log(args: argparse.Namespace) -> int:
    """Print the ledger lines that the flags select or, with `--spend`, their totals of tokens."""
    overview = _overview()
    policy = overview.workspace.policy
    wanted = Filter(
        stream=args.stream,
        modes=tuple(mode_called(policy, word) for word in args.mode),
        kinds=tuple(args.kind),
        authors=tuple(args.author),
        since=args.since or "",
        until=args.until or "",
    )
    if args.spend:
        _print_spend(args, overview, wanted)
    else:
        selected = excerpt(overview, wanted, _limit(args, "lines", _LINES_SHOWN))
        emit(args, log_data(policy, selected), log_text(policy, selected))
    return 0


def configure_why(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("place", metavar="PATH[:LINE]", help="a file, one line of it, or a folder")
    _add_limit(parser, "streams", _STREAMS_SHOWN)


def run_why(args: argparse.Namespace) -> int:
    """Print the streams and decisions behind a file, a line or a folder."""
    overview = _overview()
    typed_path, line = path_and_line(args.place)
    path = from_root(overview.repo, typed_path)
    limit = _limit(args, "streams", _STREAMS_SHOWN)
    if line is not None and not os.path.isfile(typed_path):
        raise SessionkitError(f"There is no line {line} to trace. {typed_path} is not a file here.")
    if line == 0:
        raise SessionkitError("There is no line 0 to trace. Lines are counted from 1.")
    explanation = explain(overview, path, line, limit)
    if not explanation.causes and not os.path.lexists(typed_path):
        raise SessionkitError(f"There is no {typed_path} here, and no stream ever changed {path}.")
    emit(args, why_data(explanation), why_text(explanation))
    return 0


def _overview() -> Overview:
    # Here `--stream` may name a stream on any branch, so the workspace is not told of it.
    repo = Repository()
    context = current_context(repo)
    return Overview(Workspace(repo, context), is_orchestrator=is_main_agent(repo, context))


def _add_limit(parser: argparse.ArgumentParser, things: str, shown_as_text: int) -> None:
    meaning = f"the newest N {things}, or with 0 all; by default {shown_as_text} as text, and all as JSON"
    parser.add_argument("-n", "--limit", type=int, metavar="N", help=meaning)


def _limit(args: argparse.Namespace, things: str, shown_as_text: int) -> int:
    limit: int | None = args.limit
    if limit is None:
        return _NO_LIMIT if args.format == "json" else shown_as_text
    if limit < 0:
        raise SessionkitError(f"--limit is a number of {things}, or 0 for all.")
    return limit


def _print_board(args: argparse.Namespace, overview: Overview) -> None:
    for flag in ("stream", "path", "verify", "write"):
        if getattr(args, flag):
            raise SessionkitError(
                f"--all lists every stream, and --{flag} is about one. Give one or the other."
            )
    cards = cards_under_way(overview)
    emit(args, board_data(overview, cards), board_text(overview, cards))


def _verification(overview: Overview, brief: Frame) -> tuple[dict[str, Any], list[str]]:
    """Check the installation and the records. Return the result as JSON data, and as lines of text."""
    from sessionkit.setup.doctor import diagnose_installation  # noqa: PLC0415

    diagnoses, drifted = diagnose_installation(overview.repo), drift(overview, brief)
    problems = list(judge_records(overview.repo).problems)
    problems += [problem for problem in guidance_problems(overview.repo) if problem not in problems]
    errors = errors_in(problems)  # A warning may quote a note that this role should not see.
    data = {
        "ok": not errors and all(diagnosis.level != "error" for diagnosis in diagnoses),
        "installation": [to_builtins(diagnosis, enc_hook=str) for diagnosis in diagnoses],
        "problems": [problem_data(error) for error in errors],
        "recorded": to_builtins(drifted) if drifted else None,
        "moved": what_has_moved(drifted, brief.git),
    }
    faults = [
        (f"{diagnosis.name} ({diagnosis.level}): {diagnosis.message}", diagnosis.fix)
        for diagnosis in diagnoses
        if diagnosis.level != "ok"
    ]
    return data, verify_lines(faults, problems, drifted, brief.git)


def _print_spend(args: argparse.Namespace, overview: Overview, wanted: Filter) -> None:
    streams_with_selected_lines = (
        replace(stream, lines=tuple(line for line in stream.lines if passes_filter(overview, wanted, line)))
        for stream in streams_for(overview, wanted)
    )
    spend = spend_of(streams_with_selected_lines)
    emit(args, spend_data(spend), spend_text(spend))
