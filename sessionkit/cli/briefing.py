"""Printing the brief or the board, and writing the files that are derived from them."""

import argparse
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sessionkit.cli.output import emit
from sessionkit.cli.paths import from_root
from sessionkit.discipline.errors import SessionkitError
from sessionkit.insight.frame import Frame, frame
from sessionkit.insight.survey import Survey
from sessionkit.store.git import Repository
from sessionkit.store.guidance import guidance_problems
from sessionkit.store.index import Glance
from sessionkit.store.status import Status
from sessionkit.views.brief import LIMIT, frame_text
from sessionkit.views.brief.data import frame_data
from sessionkit.views.plain_text import paragraphs
from sessionkit.work.desk import Desk


def show_brief(
    args: argparse.Namespace, repo: Repository, glance: Glance, status: Callable[[], Status] | None
) -> int:
    survey = Survey(Desk(repo, glance=glance))
    if args.all:
        return _board(args, survey)
    found = frame(
        survey, args.stream, [f"/{from_root(survey.repo, path) or '**'}" for path in args.path], status
    )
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
    from sessionkit.views.brief.derived import derived_files

    return write_files(survey.repo, derived_files(survey, found))


def _board(args: argparse.Namespace, survey: Survey) -> int:
    from sessionkit.insight.board import board
    from sessionkit.views.brief.board import board_data, board_text

    for flag in ("stream", "path", "verify", "write"):
        if getattr(args, flag):
            raise SessionkitError(
                f"--all lists every stream, and --{flag} is about one. Give one or the other."
            )
    cards = board(survey)
    emit(args, board_data(survey, cards), board_text(survey, cards))
    return 0


def _verified(survey: Survey, found: Frame) -> tuple[dict[str, Any], list[str]]:
    from sessionkit.discipline.problems import errors_in
    from sessionkit.gate.records import judge_records
    from sessionkit.hosts.doctor import examine
    from sessionkit.insight.drift import drift
    from sessionkit.views.brief.verify import moves, verify_lines
    from sessionkit.views.verdict import problem_data

    diagnoses, drifted = examine(survey.repo), drift(survey, found)
    problems = [*judge_records(survey.repo).problems]
    problems += [each for each in guidance_problems(survey.repo) if each not in problems]
    errors = errors_in(problems)  # A warning may quote a note that this role should not see.
    data = {
        "ok": not errors and all(each.level != "error" for each in diagnoses),
        "installation": [asdict(each) for each in diagnoses],
        "problems": [problem_data(each) for each in errors],
        "recorded": asdict(drifted) if drifted else None,
        "moved": moves(drifted, found.git),
    }
    faults = [
        (f"{each.name} ({each.level}): {each.message}", each.fix) for each in diagnoses if each.level != "ok"
    ]
    return data, verify_lines(faults, problems, drifted, found.git)
