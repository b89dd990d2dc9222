"""`sessionkit done`."""

import argparse
import sys

from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.discipline.approval import manual_checks
from sessionkit.discipline.results import Result
from sessionkit.store.git import Repository
from sessionkit.views.progress import progress_on
from sessionkit.views.terminal import visible
from sessionkit.views.verdict import problems_text, verdict_data
from sessionkit.work.desk import Desk
from sessionkit.work.done import run_contract

EXAMPLE = "sessionkit done"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_stream(parser)


def run(args: argparse.Namespace) -> int:
    desk = Desk(Repository(), stream=args.stream, command=args.command_line)
    verdict = run_contract(desk, progress_on(sys.stderr))
    results = verdict.case.results
    lines = [_headline(results)]
    lines += [f"  {result.command.name} passed." for result in results if result.is_green]
    lines += [
        f"  {check.name} is for the validator: {check.manual}"
        for check in (manual_checks(desk.current) if desk.current else ())
    ]
    text = "\n\n".join(filter(None, (visible("\n".join(lines)), problems_text(verdict.problems, sys.stdout))))
    emit(args, verdict_data(verdict), text)
    return 0 if verdict.passes else 1


def _headline(results: tuple[Result, ...]) -> str:
    if not results:
        return "There is nothing to run: no contract has a command, and the policy has no checker."
    what = "the contract" if any(result.command.stream for result in results) else "the policy's checkers"
    if red := sum(not result.is_green for result in results):
        return f"Not done: {red} of {len(results)} failed, in {what}."
    return f"Done: all of {what} passed."
