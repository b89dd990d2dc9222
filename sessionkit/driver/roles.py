"""Has agents play the roles of `run`, side by side, and collects what they leave.

`agents.launch` opens each session and starts its process. This module adds what only `run` needs: a checkout
for a read-only role, the agent's command line, a log, and receipts.
"""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from sessionkit.agents.launch import Launch, wait_for
from sessionkit.agents.messages import safe_to_record
from sessionkit.agents.receipts import log_receipts_of_role
from sessionkit.agents.tools.base import Rights, Tool
from sessionkit.agents.tools.transcripts import Activity
from sessionkit.brief.role import role_brief
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.notes import open_questions
from sessionkit.driver.checkouts import Checkout
from sessionkit.git.environment import settings_added
from sessionkit.git.repository import Repository
from sessionkit.local.files import finished_files
from sessionkit.work.changeset import Written
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request, start
from sessionkit.work.workspace import Workspace, locked

_STREAMS_WITH_LOGS = 20  # The logs of older streams are deleted.
_LONGEST_LOG_NAME = 60
_END_OF_LOG_BYTES = 2000  # How far back to look for an agent's last words.
_LONGEST_QUESTION = 2000
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}")


class Agent(Struct, frozen=True):
    """The program that plays every role.

    With a `tool`, `words` are more flags for it. With none, they are the user's own shell command.
    """

    tool: Tool | None
    words: str
    is_granted: bool = False  # Whether the user has given `--allow`.

    def script(self, repo: Repository, mode: Mode, model: str, scratch: str) -> str:
        """Return the shell line that plays this mode in `repo`. Files that it needs go in `scratch`."""
        if self.tool is None:
            return self.words
        rights = Rights(
            edits=mode not in ("exploration", "validation"),  # A planner writes tests.
            researches=mode in ("exploration", "planning"),
            is_granted=self.is_granted,
            clone=repo,
            scratch=scratch,
        )
        command = list(self.tool.headless_command)
        if model:
            command.append(f"--model={model}")
        command += self.tool.flags_for(rights)
        return f"exec {shlex.join(command)} {self.words}"

    def read_log(self, path: str) -> Activity:
        """Return what the log says of the agent. If a tool gives no last words, its last plain line does."""
        activity = self.tool.read_run_log(path) if self.tool else Activity()
        activity.last_words = activity.last_words.strip() or _last_plain_line(path)
        return activity


class Role:
    """One session that `run` gives to an agent. `play` fills in what became of it."""

    def __init__(self, request: Request) -> None:
        assert request.mode
        self.request = request
        self.mode = request.mode
        self.name = role_name(request.mode, request.lens)
        self.launch = Launch()
        self.checkout: Checkout | None = None  # A read-only role works in one.
        self.model = ""  # The one that the policy names for it, if any.
        self.log = ""  # The path of the file that takes the agent's output.
        self.activity = Activity()


def role_name(mode: Mode, lens: str | None) -> str:
    """Return what a role is called, such as "builder" or "security validator"."""
    return f"{lens} {MODES[mode].role}" if lens else MODES[mode].role


def play(
    home: Workspace,
    agent: Agent,
    roles: Sequence[Role],
    addendum: str,
    time_limit: float,
    show_seconds: Callable[[float], None],
) -> None:
    """Have the agent play all the roles at once. `home` is the user's, and `addendum` follows each brief.

    Afterwards no process is left, no session is open, and all that the roles wrote is in the user's clone.
    """
    branch = home.branch
    try:
        with contextlib.ExitStack() as processes:
            for role in roles:
                processes.enter_context(_playing(home, agent, role, addendum))
            wait_for([role.launch for role in roles], time_limit, show_seconds)
    finally:
        if home.repo.branch() == branch:  # Else the next `run` on their branch recovers the roles.
            for role in roles:
                _collect(home, agent, role)


@contextlib.contextmanager
def _playing(home: Workspace, agent: Agent, role: Role, addendum: str) -> Iterator[None]:
    """Open the role's session, and have its agent run during the block."""
    launch, repo = role.launch, home.repo
    if repo.settings:
        launch.env |= settings_added(*repo.settings.items())
    if MODES[role.mode].read_only:
        role.checkout = Checkout.new(home.repo)
        launch.env = role.checkout.fill(home, role.mode, launch.env)
        repo = Repository(role.checkout.root)
    launch.open_session(repo, partial(_open_session, home, repo, role, addendum))
    role.model, role.log = home.policy.model_for(role.mode), _new_log_path(home.repo, role)
    launch.env |= {"SESSIONKIT_LENS": role.request.lens or "", "SESSIONKIT_MODEL": role.model}
    with (
        open(role.log, "ab") as log,
        tempfile.TemporaryDirectory() as scratch,
        launch.running(agent.script(repo, role.mode, role.model, scratch), log),
    ):
        yield


def _open_session(
    home: Workspace, repo: Repository, role: Role, addendum: str, context: str
) -> tuple[Written, str]:
    """Open the role's session in `repo`, and return what that wrote and the role's brief."""
    # A commit in a temporary checkout would put an id into the records that nobody else has.
    workspace = Workspace(repo, context, stream=home.named, command=home.command, commits=not role.checkout)
    with locked(workspace):
        written = start(workspace, role.request)
    assert written.session
    brief = role_brief(workspace, written.stream, written.session)
    return written, f"{brief}\n\n{addendum}".strip()


def _collect(home: Workspace, agent: Agent, role: Role) -> None:
    """Record what the role's agent did, end its session, and bring its records into the user's clone."""
    launch = role.launch
    has_begun = os.path.exists(role.log)
    if has_begun:
        role.activity = agent.read_log(role.log)
        workspace = launch.workspace()
        session = launch.last_session_in(workspace.stream)
        log_receipts_of_role(workspace, session, role.activity.tokens_by_model, role.model)
        if _has_an_unlogged_question(role, workspace):
            question = safe_to_record(role.activity.last_words)[-_LONGEST_QUESTION:]
            log_line(launch.workspace(), Note(kind="question", text=question), session)
        if session.is_open:
            launch.end_sessions()
        if role.checkout:
            role.checkout.bring_back(launch.workspace(), launch.context, home.command)
    if role.checkout:
        role.checkout.discard()


def _has_an_unlogged_question(role: Role, workspace: Workspace) -> bool:
    """Return whether the agent ended on a question to the user, and recorded neither that nor an outcome."""
    if role.launch.status != 0 or not role.activity.last_words.endswith(_QUESTION_MARKS):
        return False
    stream = workspace.stream
    return not role.launch.last_session_in(stream).has_an_outcome and not open_questions(stream)


def _new_log_path(repo: Repository, role: Role) -> str:
    """Return a path such as `logs/STREAM/03-validator.log`, and delete the logs of old streams."""
    folder = repo.state("logs", role.launch.stream_name)
    os.makedirs(folder, exist_ok=True)
    newest_first = sorted(finished_files(repo.state("logs")), key=os.path.getmtime, reverse=True)
    for old_folder in newest_first[_STREAMS_WITH_LOGS:]:
        shutil.rmtree(old_folder, ignore_errors=True)
    number = len(os.listdir(folder)) + 1
    name = re.sub(r"\W+", "-", role.name, flags=re.ASCII)[-_LONGEST_LOG_NAME:]
    return os.path.join(folder, f"{number:02}-{name}.log")


def _last_plain_line(path: str) -> str:
    """Return the log's last line, with any indented ones under it. It is empty if that looks like JSON."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _END_OF_LOG_BYTES))
        end_of_log = file.read().decode(errors="replace").strip()
    last_line = re.split(r"\n(?=\S)", end_of_log)[-1]
    return "" if last_line.endswith("}") else last_line
