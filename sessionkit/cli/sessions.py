"""This module holds the commands that are used within a session: `start`, `note`, `done` and `end`.

Each `configure_NAME` declares a command's arguments. Each `run_NAME` has the `work` package do the job,
prints the result, and returns the exit status.
"""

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
from sessionkit.cli.workspace import report_already_done, request_from, workspace_for, write_and_report
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import NOTE_KINDS
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.stream import Stream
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
from sessionkit.work.notes import commit_notes, log_line, new_note, tick_off_tasks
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
    options.add_session_flags(parser)


def run_start(args: argparse.Namespace) -> int:
    """Open a session and print its brief or, with `--run`, give both to a new process."""
    workspace = workspace_for(args)
    open_session_in = partial(_open_session, args, workspace)
    try:
        if args.run:
            return run_session(workspace.repo, args.run, open_session_in, args.format == "json")
        written, brief = open_session_in(workspace.actor.context)
    except AlreadyDone:
        return report_already_done(args)
    emit(args, written_data(written, workspace.policy) | {"brief": brief}, brief)
    return 0


def configure_note(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", type=options.text, metavar="TEXT", help="what to log")
    add("--kind", type=str.lower, choices=NOTE_KINDS, default="note", help="what sort of line it is")
    add("--why", type=options.text, metavar="TEXT", help="the reason for a decision or a rejection")
    add("--corrects", metavar="ID", help="the ledger line that this one corrects")
    add("--push", action="store_true", help="commit it now and push the branch, for the other side")
    options.add_stream_flag(parser)


def run_note(args: argparse.Namespace) -> int:
    """Log a note, which stays pending unless `--push` is given, and print its id."""
    workspace = workspace_for(args)
    clear_up(workspace.repo)
    _ = workspace.policy  # A missing policy is reported before a missing stream.
    if args.push:
        with locked(workspace_for(args)) as workspace:
            note = new_note(workspace, args.text, args.kind, args.why, args.corrects)
            line = commit_notes(workspace, [note]).stream.lines[-1]
        what_next = f"Pushed to {push_branch(workspace)}."
    else:
        line = log_line(workspace, new_note(workspace, args.text, args.kind, args.why, args.corrects))
        what_next = "It is committed with your next handoff, or by `sessionkit end`."
    data = {"verdict": "pass", "problems": [], "stream": workspace.stream.name, "id": line.id}
    emit(args, data, f"Noted as {line.id}. {what_next}")
    return 0


def configure_end(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--next", type=options.text, metavar="TEXT", help="the next step, for whoever resumes"
    )
    parser.add_argument("--session", metavar="ID", help="end a session that someone left open")
    options.add_writing_flags(parser)


def run_end(args: argparse.Namespace) -> int:
    """End the session, and write the files in .sessionkit/derived/ for whoever resumes."""
    status = write_and_report(args, lambda workspace: end(workspace, args.next, args.session), _end_headline)
    try:
        overview = Overview(Workspace(Repository(), args.context))
        write_derived(overview, frame(overview))
    except SessionkitError as error:  # The records are safe, and these files can be made again.
        print(visible(error.message), file=sys.stderr)
    return status


def configure_done(parser: argparse.ArgumentParser) -> None:
    meaning = "tick off that task of the plan, and run nothing"
    parser.add_argument("--task", type=int, nargs="+", action="extend", metavar="N", help=meaning)
    options.add_stream_flag(parser)


def run_done(args: argparse.Namespace) -> int:
    """Run the contract and the checkers, or tick off tasks. The exit status is 1 if the work is not done."""
    workspace = workspace_for(args)
    if args.task:
        stream = tick_off_tasks(workspace, args.task).stream
        data = {"verdict": "pass", "problems": [], "tasks_left": tasks_data(stream)}
        emit(args, data, "\n".join(section(TASKS_LEFT, task_words(stream))) or "No task is left.")
        return 0
    verdict = run_contract(workspace, progress_on(sys.stderr))
    emit(args, verdict_data(verdict), _done_text(verdict, workspace.current))
    return 0 if verdict.passes else 1


def _open_session(args: argparse.Namespace, workspace: Workspace, context: str | None) -> tuple[Written, Any]:
    """Open a session in this agent context, and print any warnings. Return what was written, and the brief.

    The brief is data if it will be printed as JSON, and otherwise text.
    """
    workspace.actor.context = context
    with locked(workspace):
        written = start(workspace, request_from(args, workspace.policy))
    assert written.session
    brief_for = role_brief_data if args.format == "json" and not args.run else role_brief
    brief = brief_for(workspace, written.stream, written.session)
    if warning := hooks_warning(workspace.repo):
        print(warning, end="\n\n", file=sys.stderr)
    if written.warnings and args.format == "text":
        print(problems_text(written.warnings, sys.stderr), end="\n\n", file=sys.stderr)
    return written, brief


def _end_headline(workspace: Workspace, written: Written) -> str:
    if written.session:
        mode = workspace.policy.word_for(written.session.mode)
        return f"Ended the session. The next `sessionkit start` resumes {mode}."
    if written.files:
        return "No session was open. The waiting lines are recorded."
    return "No session was open. No lines were waiting."


def _done_text(verdict: Verdict, stream: Stream | None) -> str:
    lines = [_done_headline(verdict)]
    lines += [f"  {result.command.name} passed." for result in verdict.facts.results if result.is_green]
    lines += [f"  {notice.text}" for notice in verdict.notices]
    if stream:
        lines += [f"  {check.name} is for the validator: {check.manual}" for check in manual_checks(stream)]
    text = visible("\n".join(lines))
    return f"{text}\n\n{problems_text(verdict.problems, sys.stdout)}" if verdict.problems else text


def _done_headline(verdict: Verdict) -> str:
    results = verdict.facts.results
    if not results:
        return "There is nothing to run: no contract has a command, and the policy has no checker."
    sources = ["the contract" if result.command.stream else "the policy's checkers" for result in results]
    what_ran = " and ".join(dict.fromkeys(sources))
    if failures := sum(not result.is_green for result in results):
        return f"Not done: {failures} of {len(results)} failed, in {what_ran}."
    if verdict.passes:
        return f"Done: all of {what_ran} passed."
    return f"Not done, though all of {what_ran} passed."
