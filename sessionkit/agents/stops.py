"""A builder or resolver says that it is done. Done means that the contract passes now."""

import os

from msgspec import Struct, to_builtins

from sessionkit.agents.events import Event, Reply
from sessionkit.agents.identity import MODE_VARIABLE
from sessionkit.agents.reports import for_the_record, problems_said, unclaimed_files
from sessionkit.agents.sessions import OpenSession, open_session_of, session_just_left
from sessionkit.discipline.advice import CLAIM
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules.commands import UNEARNED, checks_due
from sessionkit.discipline.wording import some_of
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import state_of, uncommitted_paths
from sessionkit.local.agents import Shelf
from sessionkit.local.clone import Clone
from sessionkit.output.terminal import one_line
from sessionkit.work.contracts import run_contract
from sessionkit.work.notes import log_line
from sessionkit.work.workspace import Workspace

MOST_BLOCKS = 3
_RECORDED_OUTPUT = 500
_WAY_OUT = 'To ask the user something, log the question and then stop: sessionkit note --kind question "..."'


class _Stops(Struct):
    """What is remembered of one session's stops. Some tools would let a hook block for ever."""

    state: str = ""  # Of the work tree, when the contract last ran.
    blocks: int = 0  # Since the agent was last let go.
    red: str = ""
    questions: list[str] = []


def judge_stop(event: Event, clone: Clone, *, has_claimed: bool) -> Reply:
    opened = (session_just_left(event, clone) if has_claimed else None) or open_session_of(event, clone)
    if opened is None or MODES[opened.session.mode].read_only:
        return Reply()
    shelf = Shelf(clone, "stops")
    stops = _Stops(**(shelf.get(opened.session.id) or {}))
    reply = _judged(opened, stops)
    stops.blocks = stops.blocks + 1 if reply.objection else 0
    shelf.put(
        opened.session.id, to_builtins(stops)
    )  # If this fails, so does the block: it could not be counted.
    return reply


def judge_sessionless(event: Event, clone: Clone) -> Reply:
    """An agent that changed governed files outside any session is told so, once for each file."""
    workspace, shelf = Workspace(Repository(clone.root), None), Shelf(clone, "unclaimed")
    if (
        MODE_VARIABLE in os.environ
        or not workspace.repo.commit("HEAD")
        or workspace.repo.operation_in_progress()
    ):
        return Reply()
    known, now = shelf.get(event.session) or {}, unclaimed_files(workspace)
    before, told = known.get("at_start", {}), known.get("told", [])
    changed = [path for path, mark in now.items() if before.get(path) != mark]
    shelf.put(event.session, {"at_start": before, "told": changed})
    if set(changed) <= set(told):
        return Reply()
    said = for_the_record(one_line(f"{some_of(changed, 5)} changed, and no claims describe that."))
    if workspace.policy.only_warns:
        return Reply(notice=f"sessionkit: {said}")
    advice = "If the work is finished, get `sessionkit done` to pass, commit it on a branch, and then:"
    way_out = "If it is unfinished, or not yours, tell the user so and stop."
    return Reply(objection=f"{said}\n{advice}\n  {CLAIM}\n{way_out}")


def _judged(opened: OpenSession, stops: _Stops) -> Reply:
    workspace, session = opened
    questions = [
        note.id
        for note in workspace.stream.lines_of(Note)
        if note.kind == "question" and note.at >= session.opening.at
        if note.session == session.id or note.context == workspace.actor.context
    ]
    is_asking, stops.questions = bool(set(questions) - set(stops.questions)), questions
    if is_asking:
        stops.state = ""  # So that the next stop is judged afresh.
        return Reply()
    if state_of(workspace.repo) == stops.state:
        return _let_go(opened, stops, "nothing changed after the last block") if stops.blocks else Reply()
    if not checks_due(workspace.stream) and not _has_governed_changes(workspace):
        return Reply()
    verdict = run_contract(workspace)
    stops.state = state_of(workspace.repo)  # Afterwards, since the commands may leave files of their own.
    red = [
        problem for problem in verdict.problems if problem.rule in ("contract-red", "checker-red", UNEARNED)
    ]
    stops.red = "\n".join(map(_summary, red))
    if not red:
        return Reply()
    if not errors_in(red):
        return _let_go(opened, stops, "the policy only warns")
    if stops.blocks >= MOST_BLOCKS:
        return _let_go(opened, stops, f"it had been sent back {MOST_BLOCKS} times")
    again = f"Your claims are sealed, so after the fix: {CLAIM}\n" if session.handoff else ""
    return Reply(objection=f"{problems_said('The work is not done.', red)}\n\n{again}{_WAY_OUT}")


def _has_governed_changes(workspace: Workspace) -> bool:
    return any(map(workspace.policy.governs, uncommitted_paths(workspace.repo, "all"))) or bool(
        workspace.edits()
    )


def _let_go(opened: OpenSession, stops: _Stops, why: str) -> Reply:
    text = f"The agent stopped red: {why}.\n{stops.red}"
    log_line(opened.workspace, Note(kind="stopped-red", text=text), opened.session)
    return Reply(notice=f"sessionkit: the agent stopped red ({why}). To see what fails: sessionkit done")


def _summary(problem: Problem) -> str:
    # Cut only after redacting: half of a credential would no longer be recognised.
    return f"{for_the_record(problem.message)}\n{for_the_record(problem.output)[-_RECORDED_OUTPUT:]}".strip()
