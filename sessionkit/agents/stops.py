"""Judges a builder or resolver that wants to stop. It is sent back while its contract fails.

Some tools would let a hook do that for ever, so an agent is also let go when it has a new question for the
user, has changed nothing since it was sent back, or has been sent back too often.
"""

from msgspec import Struct, to_builtins

from sessionkit.agents import memory
from sessionkit.agents.events import Event, Reply
from sessionkit.agents.messages import problems_message, safe_to_record
from sessionkit.agents.sessions import FoundSession, open_session_of, session_just_claimed
from sessionkit.discipline.advice import CLAIM
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules.commands import UNEARNED, checks_due
from sessionkit.git.work_tree import uncommitted_paths, work_tree_digest
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone
from sessionkit.work.contracts import run_contract
from sessionkit.work.notes import log_line
from sessionkit.work.workspace import Workspace

_MOST_BLOCKS = 3
_RULES_ON_COMMANDS = ("contract-red", "checker-red", UNEARNED)
_RECORDED_OUTPUT_CHARACTERS = 500
_WAY_OUT = 'To ask the user something, log the question and then stop: sessionkit note --kind question "..."'


class _EarlierStops(Struct):
    """What is remembered of one session's stops."""

    state: str = ""  # A digest of the work tree when the contract last ran.
    blocks: int = 0  # How often the agent has been sent back since it was last let go.
    red: str = ""  # What failed in that run.
    questions: list[str] = []  # The ids of the questions that the agent had asked by its last stop.


def judge_stop(event: Event, clone: Clone, *, has_claimed: bool) -> Reply:
    """Return an objection if the caller is building and must go on, and a notice if it is let go red.

    `has_claimed` says that the caller may just have ended its session with claims. It is judged all the same.
    """
    building = session_just_claimed(event, clone) if has_claimed else None
    building = building or open_session_of(event, clone)
    if building is None or MODES[building.session.mode].read_only:
        return Reply()
    store = KeyedFiles(clone, memory.STOPS)
    earlier = _EarlierStops(**(store.get(building.session.id) or {}))
    reply = _judge(building, earlier)
    earlier.blocks = earlier.blocks + 1 if reply.objection else 0
    # If this fails then so does the block, which could not have been counted.
    store.put(building.session.id, to_builtins(earlier))
    return reply


def _judge(building: FoundSession, earlier: _EarlierStops) -> Reply:
    """Return the reply to this stop, and bring `earlier` up to date in all but its count of blocks."""
    workspace, session = building
    questions = _ids_of_questions(building)
    has_a_new_question = not set(questions) <= set(earlier.questions)
    earlier.questions = questions
    if has_a_new_question:
        earlier.state = ""  # So that the next stop is judged afresh.
        return Reply()
    if work_tree_digest(workspace.repo) == earlier.state:
        if earlier.blocks:
            return _let_go_red(building, earlier.red, why="nothing changed after the last block")
        return Reply()
    if not checks_due(workspace.stream) and not _has_governed_changes(workspace):
        return Reply()

    verdict = run_contract(workspace)
    failures = [problem for problem in verdict.problems if problem.rule in _RULES_ON_COMMANDS]
    # Afterwards, since the commands may leave files of their own.
    earlier.state = work_tree_digest(workspace.repo)
    earlier.red = "\n".join(_summary_of(failure) for failure in failures)
    if not failures:
        return Reply()
    if not errors_in(failures):
        return _let_go_red(building, earlier.red, why="the policy only warns")
    if earlier.blocks >= _MOST_BLOCKS:
        return _let_go_red(building, earlier.red, why=f"it had been sent back {_MOST_BLOCKS} times")
    claim_again = f"Your claims are sealed, so after the fix: {CLAIM}\n" if session.handoff else ""
    return Reply(
        objection=f"{problems_message('The work is not done.', failures)}\n\n{claim_again}{_WAY_OUT}"
    )


def _ids_of_questions(building: FoundSession) -> list[str]:
    """Return the ids of the questions from the session, or from its agent after it ended."""
    workspace, session = building
    return [
        note.id
        for note in workspace.stream.lines_of(Note)
        if note.kind == "question" and note.at >= session.opening.at
        if note.session == session.id or note.context == workspace.actor.context
    ]


def _has_governed_changes(workspace: Workspace) -> bool:
    if any(workspace.policy.governs(path) for path in uncommitted_paths(workspace.repo, "all")):
        return True
    return bool(workspace.edits())


def _let_go_red(building: FoundSession, what_failed: str, *, why: str) -> Reply:
    """Log that the agent stops although commands fail, and return the notice for the user."""
    note = Note(kind="stopped-red", text=f"The agent stopped red: {why}.\n{what_failed}")
    log_line(building.workspace, note, building.session)
    return Reply(notice=f"sessionkit: the agent stopped red ({why}). To see what fails: sessionkit done")


def _summary_of(failure: Problem) -> str:
    # Cut only after redacting: half of a credential would no longer be recognised.
    end_of_output = safe_to_record(failure.output)[-_RECORDED_OUTPUT_CHARACTERS:]
    return f"{safe_to_record(failure.message)}\n{end_of_output}".strip()
