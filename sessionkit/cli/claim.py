"""`sessionkit claim`."""

import argparse

from sessionkit.cli import options, recording
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.wording import count
from sessionkit.views.terminal import one_line
from sessionkit.work.claiming import claim, claim_from_commits, uncommitted
from sessionkit.work.desk import Desk
from sessionkit.work.writing import Written

EXAMPLE = 'sessionkit claim "Uploads are retried three times on a timeout."'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", nargs="?", type=options.text, metavar="TEXT", help="what the committed change does"
    )
    parser.add_argument(
        "--answer",
        type=_answer,
        action="append",
        default=[],
        metavar="ID=TEXT",
        help="the answer to one of several findings",
    )
    parser.add_argument(
        "--from-commits",
        action="store_true",
        help="record the commit messages as claims, in their authors' names",
    )
    parser.add_argument(
        "--skip",
        choices=("validation",),
        help="finish without a validator, where the policy allows it; needs --reason",
    )
    options.add_opening(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.text) == args.from_commits:
        raise SessionkitError("Give either the text of the claim or --from-commits. For example:", EXAMPLE)

    def action(desk: Desk) -> Written:
        request, answers = recording.request_from(args, desk.policy), dict(args.answer)
        if args.from_commits:
            return claim_from_commits(desk, request, answers)
        return claim(desk, args.text, request, answers, skips_validation=bool(args.skip))

    return recording.write(args, action, _headline)


def _answer(typed: str) -> tuple[str, str]:
    finding, is_split, answer = typed.partition("=")
    if not is_split:
        raise argparse.ArgumentTypeError('write it as "F1=what you did"')
    return options.text(finding), options.text(answer)


def _headline(desk: Desk, written: Written) -> str:
    edits = written.stream.changes_of(position(written.stream).claims)
    said = (
        f"Claimed {count(len(edits), 'governed file')}, {count(sum(edit.lines for edit in edits), 'line')}."
    )
    dirty = uncommitted(desk)
    return f"{said} Uncommitted edits, as in {one_line(dirty[0])}, are not part of it." if dirty else said
