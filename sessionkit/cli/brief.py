"""The commands that read streams: `brief`, `log` and `why`."""

import argparse
import os
import sys
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from sessionkit.agents.identity import current_context, is_main_agent
from sessionkit.brief.board import board_data, board_text
from sessionkit.brief.cards import board
from sessionkit.brief.derived import write_derived
from sessionkit.brief.frame import Frame, frame, frame_data
from sessionkit.brief.log import Filter, excerpt, log_data, log_text, matches, streams_for
from sessionkit.brief.overview import Overview
from sessionkit.brief.spend import spend_data, spend_of, spend_text
from sessionkit.brief.text import LIMIT, frame_text
from sessionkit.brief.verify import drift, moves, verify_lines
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

_KINDS = tuple(dict.fromkeys((*NOTE_KINDS, "checkpoint", "stopped-red", "task", *LINE_TYPES)))
_LINES_SHOWN = 50
_STREAMS_SHOWN = 10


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
    overview = _overview(args)
    if lapse := push_hook_warning(overview.repo):
        print(lapse, end="\n\n", file=sys.stderr)
    if args.all:
        return _board(args, overview)
    found = frame(overview, args.stream, [f"/{from_root(overview.repo, path) or '**'}" for path in args.path])
    data, below, is_sound = frame_data(overview.workspace.policy, found), [], True
    above: list[str] = []
    if args.verify:
        data["verify"], above = _verified(overview, found)
        is_sound = data["verify"]["ok"]
    if args.write:
        data["written"] = write_derived(overview, found)
        folder = data["written"][0].rpartition("/")[0]
        below = [f"Wrote {', '.join(path.rpartition('/')[2] for path in data['written'])} into {folder}/."]
    room = LIMIT - 1 - sum(len(line) + 2 for line in below)
    emit(
        args,
        data,
        paragraphs(
            [above, [frame_text(overview.workspace.policy, found, is_full=args.full, room=room)], below]
        ),
    )
    return 0 if is_sound else 1


def configure_log(parser: argparse.ArgumentParser) -> None:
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


def run_log(args: argparse.Namespace) -> int:
    overview = _overview(args)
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
        return _spend(args, overview, wanted)
    limit = (0 if args.format == "json" else _LINES_SHOWN) if args.limit is None else args.limit
    if limit < 0:
        raise SessionkitError("--limit is a number of lines, or 0 for all.")
    found = excerpt(overview, wanted, limit)
    emit(args, log_data(policy, found), log_text(policy, found))
    return 0


def configure_why(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("place", metavar="PATH[:LINE]", help="a file, one line of it, or a folder")
    limit = f"the newest N streams, or with 0 all; by default {_STREAMS_SHOWN} as text, and all as JSON"
    parser.add_argument("-n", "--limit", type=int, metavar="N", help=limit)


def run_why(args: argparse.Namespace) -> int:
    overview = _overview(args)
    typed, line = path_and_line(args.place)
    path = from_root(overview.repo, typed)
    limit = (0 if args.format == "json" else _STREAMS_SHOWN) if args.limit is None else args.limit
    if limit < 0:
        raise SessionkitError("--limit is a number of streams, or 0 for all.")
    if line is not None and not (line and os.path.isfile(typed)):
        cause = "Lines are counted from 1." if os.path.isfile(typed) else f"{typed} is not a file here."
        raise SessionkitError(f"There is no line {line} to trace. {cause}")
    found = explain(overview, path, line, limit)
    if not found.causes and not os.path.lexists(typed):
        raise SessionkitError(f"There is no {typed} here, and no stream ever changed {path}.")
    emit(args, why_data(found), why_text(found))
    return 0


def _board(args: argparse.Namespace, overview: Overview) -> int:
    for flag in ("stream", "path", "verify", "write"):
        if getattr(args, flag):
            raise SessionkitError(
                f"--all lists every stream, and --{flag} is about one. Give one or the other."
            )
    cards = board(overview)
    emit(args, board_data(overview, cards), board_text(overview, cards))
    return 0


def _verified(overview: Overview, found: Frame) -> tuple[dict[str, Any], list[str]]:
    from sessionkit.setup.doctor import diagnose_installation  # noqa: PLC0415

    diagnoses, drifted = diagnose_installation(overview.repo), drift(overview, found)
    problems = [*judge_records(overview.repo).problems]
    problems += [each for each in guidance_problems(overview.repo) if each not in problems]
    errors = errors_in(problems)  # A warning may quote a note that this role should not see.
    data = {
        "ok": not errors and all(each.level != "error" for each in diagnoses),
        "installation": [to_builtins(each, enc_hook=str) for each in diagnoses],
        "problems": [problem_data(each) for each in errors],
        "recorded": to_builtins(drifted) if drifted else None,
        "moved": moves(drifted, found.git),
    }
    faults = [
        (f"{each.name} ({each.level}): {each.message}", each.fix) for each in diagnoses if each.level != "ok"
    ]
    return data, verify_lines(faults, problems, drifted, found.git)


def _spend(args: argparse.Namespace, overview: Overview, wanted: Filter) -> int:
    spend = spend_of(
        replace(stream, lines=tuple(line for line in stream.lines if matches(overview, wanted, line)))
        for stream in streams_for(overview, wanted)
    )
    emit(args, spend_data(spend), spend_text(spend))
    return 0


def _overview(args: argparse.Namespace) -> Overview:
    """Here `--stream` may name a stream on any branch, so the workspace is not told of it."""
    repo = Repository()
    context = current_context(repo)
    return Overview(Workspace(repo, context), is_orchestrator=is_main_agent(repo, context))
