"""`sessionkit brief`."""

import argparse
from dataclasses import asdict
from typing import Any

from sessionkit.cli.output import emit
from sessionkit.cli.places import from_root
from sessionkit.discipline.errors import SessionkitError
from sessionkit.insight.frame import Frame, frame
from sessionkit.insight.survey import Survey
from sessionkit.store.git import Repository
from sessionkit.views.brief import LIMIT, frame_text
from sessionkit.views.brief_data import frame_data
from sessionkit.views.brief_parts import paragraphs, section
from sessionkit.views.terminal import count
from sessionkit.work.desk import Desk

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
    survey = Survey(Desk(Repository()))
    if args.all:
        return _board(args, survey)
    found = frame(survey, args.stream, [f"/{from_root(survey.repo, path) or '**'}" for path in args.path])
    data, below, is_sound = frame_data(survey.desk.policy, found), [], True
    above: list[str] = []
    if args.verify:
        data["verify"], above = _verified(survey, found)
        is_sound = data["verify"]["ok"]
    if args.write:
        data["written"] = _write(survey, found)
        folder = data["written"][0].rpartition("/")[0]
        below = [f"Wrote {', '.join(path.rpartition('/')[2] for path in data['written'])} into {folder}/."]
    room = LIMIT - 1 - sum(len(line) + 2 for line in below)
    emit(
        args,
        data,
        paragraphs([above, [frame_text(survey.desk.policy, found, is_full=args.full, room=room)], below]),
    )
    return 0 if is_sound else 1


def write_derived(repo: Repository) -> list[str]:
    """Returns the paths of the four files, from the root."""
    survey = Survey(Desk(repo))
    return _write(survey, frame(survey))


def _write(survey: Survey, found: Frame) -> list[str]:
    from sessionkit.store.derived import write_files
    from sessionkit.views.derived import derived_files

    return write_files(survey.repo, derived_files(survey, found))


def _board(args: argparse.Namespace, survey: Survey) -> int:
    from sessionkit.insight.board import board
    from sessionkit.views.brief_board import board_data, board_text

    for flag in ("stream", "path", "verify", "write"):
        if getattr(args, flag):
            raise SessionkitError(
                f"--all lists every stream, and --{flag} is about one. Give one or the other."
            )
    cards = board(survey)
    emit(args, board_data(survey, cards), board_text(survey, cards))
    return 0


def _verified(survey: Survey, found: Frame) -> tuple[dict[str, Any], list[str]]:
    from sessionkit.gate.records import judge_records
    from sessionkit.hosts.doctor import examine
    from sessionkit.insight.drift import drift
    from sessionkit.views.brief_drift import moves
    from sessionkit.views.verdict import verdict_data

    diagnoses, verdict, drifted = examine(survey.repo), judge_records(survey.repo), drift(survey, found)
    moved = moves(drifted, found.git)
    data = {
        "ok": verdict.passes and all(each.level != "error" for each in diagnoses),
        "installation": [asdict(each) for each in diagnoses],
        "problems": verdict_data(verdict)["problems"],
        "recorded": asdict(drifted) if drifted else None,
        "moved": moved,
    }
    faults = [
        f"{each.level}: {each.message}" + (f"\n{each.fix}" if each.fix else "")
        for each in diagnoses
        if each.level != "ok"
    ]
    problems = [f"{each.rule}: {each.message}\n{each.fix}" for each in verdict.problems]
    more = f"The records have {count(len(problems), 'problem')}. `sessionkit check` shows each in full."
    still = (
        "Nothing has moved since the last record."
        if drifted
        else "No git position is recorded to compare with."
    )
    return data, [
        *(section("The installation:", faults) or ["The installation works."]),
        *(section(more, problems[:5]) or ["The records are valid, and keep the laws."]),
        *(section("What has moved:", moved) or [still]),
    ]
