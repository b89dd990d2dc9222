"""The commands of a session: `start`, `note`, `done` and `end`."""

import argparse
import sys
from functools import partial
from typing import Any

from sessionkit.agents.spawn import run_session
from sessionkit.brief.derived import write_derived
from sessionkit.brief.frame import frame
from sessionkit.brief.handoffs import TASKS_LEFT, task_words, tasks_data
from sessionkit.brief.overview import Overview
from sessionkit.brief.role import role_brief, role_brief_data
from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import already_done, record, request_from, workspace_for
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.freshness import manual_checks
from sessionkit.discipline.ledger import NOTE_KINDS
from sessionkit.discipline.verdict import Verdict
from sessionkit.git.repository import Repository
from sessionkit.hooks.routes import hooks_warning
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import section, visible
from sessionkit.output.verdict import problems_text, verdict_data
from sessionkit.output.written import written_data
from sessionkit.store.transaction import clear_up
from sessionkit.work.changeset import Written
from sessionkit.work.contracts import run_contract
from sessionkit.work.endings import end
from sessionkit.work.notes import log_line, note, tell, tick
from sessionkit.work.sessions import start
from sessionkit.work.visits import push_branch
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def configure_start(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", metavar="MODE", help="by default, the mode that comes next")
    parser.add_argument(
        "--run",
        type=options.text,
        metavar="COMMAND",
        help="give the session to a new process, with its brief on stdin",
    )
    options.add_opening(parser)


def run_start(args: argparse.Namespace) -> int:
    workspace = workspace_for(args)
    try:
        if args.run:
            return run_session(
                workspace.repo, args.run, partial(_open, args, workspace), args.format == "json"
            )
        written, brief = _open(args, workspace, workspace.actor.context)
    except AlreadyDone:
        return already_done(args)
    emit(args, written_data(written, workspace.policy) | {"brief": brief}, brief)
    return 0


def configure_note(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", type=options.text, metavar="TEXT", help="what to log")
    parser.add_argument(
        "--kind", type=str.lower, choices=NOTE_KINDS, default="note", help="what sort of line it is"
    )
    parser.add_argument(
        "--why", type=options.text, metavar="TEXT", help="the reason for a decision or a rejection"
    )
    parser.add_argument("--corrects", metavar="ID", help="the ledger line that this one corrects")
    parser.add_argument(
        "--push", action="store_true", help="commit it now and push the branch, for the other side"
    )
    options.add_stream(parser)


def run_note(args: argparse.Namespace) -> int:
    workspace = workspace_for(args)
    clear_up(workspace.repo)
    _ = workspace.policy  # It says so where there is none.
    if args.push:
        workspace = workspace_for(args)
        with locked(workspace):
            written = tell(workspace, [note(workspace, args.text, args.kind, args.why, args.corrects)])
        line, then = written.stream.lines[-1], f"Pushed to {push_branch(workspace)}."
    else:
        line = log_line(workspace, note(workspace, args.text, args.kind, args.why, args.corrects))
        then = "It is committed with your next handoff, or by `sessionkit end`."
    data = {"verdict": "pass", "problems": [], "stream": workspace.stream.name, "id": line.id}
    emit(args, data, f"Noted as {line.id}. {then}")
    return 0


def configure_end(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--next", type=options.text, metavar="TEXT", help="the next step, for whoever resumes"
    )
    parser.add_argument("--session", metavar="ID", help="end a session that someone left open")
    options.add_writing(parser)


def run_end(args: argparse.Namespace) -> int:
    status = record(args, lambda workspace: end(workspace, args.next, args.session), _ended)
    try:
        overview = Overview(Workspace(Repository(), args.context))
        write_derived(overview, frame(overview))
    except SessionkitError as error:  # The records are safe, and these files can be made again.
        print(visible(error.message), file=sys.stderr)
    return status


def configure_done(parser: argparse.ArgumentParser) -> None:
    ticks = "tick off that task of the plan, and run nothing"
    parser.add_argument("--task", type=int, nargs="+", action="extend", metavar="N", help=ticks)
    options.add_stream(parser)


def run_done(args: argparse.Namespace) -> int:
    workspace = workspace_for(args)
    if args.task:
        stream = tick(workspace, args.task).stream
        data = {"verdict": "pass", "problems": [], "tasks_left": tasks_data(stream)}
        emit(args, data, "\n".join(section(TASKS_LEFT, task_words(stream)) or ["No task is left."]))
        return 0
    verdict = run_contract(workspace, progress_on(sys.stderr))
    results = verdict.facts.results
    lines = [_done_headline(verdict)]
    lines += [f"  {result.command.name} passed." for result in results if result.is_green]
    lines += [f"  {notice.text}" for notice in verdict.notices]
    lines += [
        f"  {check.name} is for the validator: {check.manual}"
        for check in (manual_checks(workspace.current) if workspace.current else ())
    ]
    text = "\n\n".join(filter(None, (visible("\n".join(lines)), problems_text(verdict.problems, sys.stdout))))
    emit(args, verdict_data(verdict), text)
    return 0 if verdict.passes else 1


def _open(args: argparse.Namespace, workspace: Workspace, context: str | None) -> tuple[Written, Any]:
    """The brief is data where that is what will be printed, and else text."""
    workspace.actor.context = context
    with locked(workspace):
        written = start(workspace, request_from(args, workspace.policy))
    assert written.session
    brief_for = role_brief_data if args.format == "json" and not args.run else role_brief
    brief = brief_for(workspace, written.stream, written.session)
    problems = problems_text(written.warnings, sys.stderr) if args.format == "text" else ""
    for remark in filter(None, (hooks_warning(workspace.repo), problems)):
        print(remark, end="\n\n", file=sys.stderr)
    return written, brief


def _ended(workspace: Workspace, written: Written) -> str:
    if written.session:
        word = workspace.policy.word_for(written.session.mode)
        return f"Ended the session. The next `sessionkit start` resumes {word}."
    return "No session was open. " + (
        "The waiting lines are recorded." if written.files else "No lines were waiting."
    )


def _done_headline(verdict: Verdict) -> str:
    results = verdict.facts.results
    if not results:
        return "There is nothing to run: no contract has a command, and the policy has no checker."
    what = " and ".join(
        dict.fromkeys("the contract" if e.command.stream else "the policy's checkers" for e in results)
    )
    if red := sum(not result.is_green for result in results):
        return f"Not done: {red} of {len(results)} failed, in {what}."
    return f"Done: all of {what} passed." if verdict.passes else f"Not done, though all of {what} passed."
