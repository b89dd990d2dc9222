"""This module has agents play the roles of `run`, side by side, and collects what they leave.

A role's session is opened and ended on the user's branch. In between, its agent works in a checkout of its
own (`checkouts`), from which only that session's work comes back (`takings`).
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence

from sessionkit.agents import memory
from sessionkit.agents.launch import Launch, wait_for
from sessionkit.agents.messages import safe_to_record
from sessionkit.agents.presence import Presence
from sessionkit.agents.receipts import log_receipts_of_role
from sessionkit.agents.tools.transcripts import Activity
from sessionkit.brief.role import role_brief
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.notes import open_questions
from sessionkit.discipline.wording import some_of
from sessionkit.driver.agents import Agent
from sessionkit.driver.branch import InTheWay, RunBranch
from sessionkit.driver.checkouts import Checkout, Loan
from sessionkit.driver.logs import logging_to, new_log_path
from sessionkit.driver.recovery import end_open_sessions
from sessionkit.driver.takings import Taking
from sessionkit.git.environment import settings_added
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import uncommitted_paths
from sessionkit.local.agents import KeyedFiles
from sessionkit.output.terminal import one_line, section
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request, start
from sessionkit.work.workspace import Workspace

_LONGEST_QUESTION = 2000
_MOST_PATHS_NAMED = 20
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}")


class Role:
    """One session that `run` gives to an agent. `play` fills in what became of it."""

    def __init__(self, request: Request, agent: Agent) -> None:
        assert request.mode
        self.request = request
        self.agent = agent
        self.mode = request.mode
        self.name = role_name(request.mode, request.lens)
        self.launch = Launch()
        self.loan: Loan | None = None
        self.checkout: Checkout | None = None
        self.model = ""  # The one that the policy names for it, if any.
        self.log = ""  # The path of the file that takes the agent's output.
        self.activity = Activity()
        self.dropped: list[str] = []  # These two are as in `Taking`.
        self.has_edited = False


def role_name(mode: Mode, lens: str | None) -> str:
    """Return what a role is called, such as "builder" or "security validator"."""
    return f"{lens} {MODES[mode].role}" if lens else MODES[mode].role


def play(
    branch: RunBranch,
    roles: Sequence[Role],
    addendum: str,
    time_limit: float,
    show_seconds: Callable[[float], None],
) -> None:
    """Have the agents play all the roles at once. `addendum` follows each brief.

    Afterwards no process is left, no session is open, and the roles' work is on the branch or waits for it.
    """
    try:
        with contextlib.ExitStack() as processes:
            for role in roles:
                processes.enter_context(_playing(branch, role, addendum))
            wait_for([role.launch for role in roles], time_limit, show_seconds)
    finally:
        for role in roles:
            _collect(branch, role)
        with contextlib.suppress(InTheWay):  # The loop tries again, and stops for it.
            branch.deliver()


@contextlib.contextmanager
def _playing(branch: RunBranch, role: Role, addendum: str) -> Iterator[None]:
    """Open the role's session, and have its agent run during the block."""
    launch, home = role.launch, branch.repo
    Presence(home).attach_to_process(launch.context, os.getpid())
    visit = branch.visit(launch.context)
    written = start(visit, role.request)
    assert written.session
    stream, session = written.stream, written.session
    branch.advance(visit)
    loan = role.loan = Loan(
        branch=branch.name,
        base=visit.new_tip,
        stream=stream.name,
        session=session.id,
        mode=role.mode,
        context=launch.context,
    )
    with contextlib.suppress(InTheWay):
        branch.deliver()

    if home.settings:
        launch.env |= settings_added(*home.settings.items())
    role.checkout = Checkout.new(home)
    launch.env = role.checkout.fill(loan, visit.policy.borrow, launch.env)
    repo = Repository(role.checkout.root)
    brief = role_brief(Workspace(repo, launch.context, stream=stream.name), stream, session)
    prompt = "\n\n".join(filter(None, [brief, _about_the_last_try(home, repo, loan), addendum]))
    launch.open_session(repo, lambda _context: (written, prompt))

    role.model, role.log = visit.policy.model_for(role.mode), new_log_path(home, stream.name, role.name)
    launch.env |= {"SESSIONKIT_LENS": role.request.lens or "", "SESSIONKIT_MODEL": role.model}
    with (
        logging_to(role.log) as log,
        tempfile.TemporaryDirectory() as scratch,
        launch.running(role.agent.script(repo, role.mode, role.model, scratch), log),
    ):
        yield


def _about_the_last_try(home: Repository, checkout: Repository, loan: Loan) -> str:
    """Return what a role is told of the one that had its job before: what it left, and what was dropped."""
    sentences = list(KeyedFiles(home, memory.DROPPED).get(loan.kind_of_work) or ())
    if home.commit(loan.unfinished_ref) and (paths := uncommitted_paths(checkout, "all")):
        left = one_line(some_of(paths, _MOST_PATHS_NAMED))
        sentences.append(f"It left edits uncommitted, which are here for you to finish or undo: {left}")
    return "\n".join(section("Another agent had this job before you:", sentences))


def _collect(branch: RunBranch, role: Role) -> None:
    """Record what the role's agent cost, take its work back, and end its session."""
    loan, checkout = role.loan, role.checkout
    if loan is None:
        return
    if checkout and os.path.exists(role.log):
        role.activity = role.agent.read_log(role.log)
        visit = branch.visit(loan.context, loan.stream)
        if session := visit.stream.session(loan.session):
            log_receipts_of_role(visit, session, role.activity.tokens_by_model, role.model)
        taking = Taking(branch, checkout, loan)
        taking.take_back()
        role.dropped, role.has_edited = taking.dropped, taking.has_edited
        KeyedFiles(branch.repo, memory.DROPPED).put(loan.kind_of_work, role.dropped)
        _log_an_unlogged_question(branch.visit(loan.context, loan.stream), role)
    end_open_sessions(branch, loan.stream, loan.context, role.launch.ending)
    if checkout:
        checkout.discard()


def _log_an_unlogged_question(workspace: Workspace, role: Role) -> None:
    """Log the agent's last words, if they are a question and it recorded neither that nor an outcome."""
    last_words = role.activity.last_words
    if role.launch.status != 0 or not last_words.endswith(_QUESTION_MARKS):
        return
    session = role.launch.last_session_in(workspace.stream)
    if not session.has_an_outcome and not open_questions(workspace.stream):
        question = Note(kind="question", text=safe_to_record(last_words)[-_LONGEST_QUESTION:])
        log_line(workspace, question, session)
