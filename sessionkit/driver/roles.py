"""Giving sessions to new processes, side by side, and clearing up however those end."""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from sessionkit.agents.identity import CONTEXT_VARIABLE, is_spawned, spawned_context
from sessionkit.agents.presence import Presence
from sessionkit.agents.receipts import log_run
from sessionkit.agents.reports import for_the_record
from sessionkit.agents.sessions import open_sessions
from sessionkit.agents.spawn import end_sessions, environment_for, prompt_for, sessions_of
from sessionkit.agents.tools.base import Account, Rights, Tool
from sessionkit.brief.role import role_brief
from sessionkit.checks.process import end_offspring, started
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.ledger import Note, Opening
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.scope import open_questions
from sessionkit.discipline.stream import Session, Stream
from sessionkit.driver.checkouts import Checkout
from sessionkit.git.environment import settings_added
from sessionkit.git.refs import HEADS
from sessionkit.git.repository import Repository
from sessionkit.local.clone import locate
from sessionkit.local.files import whole_files
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request, start
from sessionkit.work.workspace import Workspace, locked

_LOGS_KEPT = 20  # Streams.
_POLL_SECONDS = 0.02


class Agent(Struct, frozen=True):
    """A tool that we know with more flags of the user's, or else their own shell command."""

    tool: Tool | None
    words: str
    is_granted: bool = False

    def script(self, repo: Repository, mode: Mode, model: str, scratch: str) -> str:
        if self.tool is None:
            return self.words
        rights = Rights(
            edits=mode not in ("exploration", "validation"),
            researches=mode in ("exploration", "planning"),
            granted=self.is_granted,
            clone=repo,
            scratch=scratch,
        )
        named = [f"--model={model}"] if model else []
        return f"exec {shlex.join([*self.tool.headless, *named, *self.tool.flags_for(rights)])} {self.words}"

    def account(self, log: str) -> Account:
        account = self.tool.account_of_run(log) if self.tool else Account()
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - 2000))
            last = re.split(r"\n(?=\S)", file.read().decode(errors="replace").strip())[-1]
        account.last_words = account.last_words.strip() or ("" if last.endswith("}") else last)
        return account


class Role:
    """One session in a process of its own. `status` stays None if that had to be ended."""

    def __init__(self, request: Request) -> None:
        assert request.mode
        self.request, self.mode, self.context = request, request.mode, spawned_context()
        self.checkout: Checkout | None = None
        self.stream = self.log = self.model = ""
        self.status: int | None = None
        self.ending = "was interrupted"
        self.seconds = 0.0
        self.account = Account()

    @property
    def name(self) -> str:
        return role_name(self.mode, self.request.lens)


def role_name(mode: Mode, lens: str | None) -> str:
    return " ".join(filter(None, (lens, MODES[mode].role)))


def play(
    home: Workspace,
    agent: Agent,
    roles: Sequence[Role],
    addendum: str,
    seconds: float,
    watch: Callable[[float], None],
) -> None:
    """Afterwards no process is left, no session is open, and all that they wrote is in the user's clone."""
    branch = home.branch
    try:
        with contextlib.ExitStack() as stack:
            running = {
                role: (stack.enter_context(_started(home, agent, role, addendum)), time.monotonic())
                for role in roles
            }
            while running:
                time.sleep(_POLL_SECONDS)
                for role, (poll, began) in list(running.items()):
                    role.status, role.seconds = poll(), time.monotonic() - began
                    if role.status is not None or role.seconds > seconds:
                        role.ending = (
                            f"exited with status {role.status}"
                            if role.status is not None
                            else "ran out of time"
                        )
                        del running[role]
                watch(max(role.seconds for role in roles))
    finally:
        # On another branch, it is left for `recover`.
        for role in roles if home.repo.branch() == branch else ():
            _settle(home, agent, role)


def recover(home: Workspace) -> None:
    """After a `run` that was killed. Its watchdogs may not have finished yet."""
    for checkout in Checkout.left_behind(home.repo):
        there = Repository(checkout.root) if locate(checkout.root) and os.path.isdir(checkout.root) else None
        if (
            there
            and there.branch() not in (None, home.branch)
            and home.repo.commit(HEADS + str(there.branch()))
        ):
            continue  # It waits for a `run` on its own branch.
        with contextlib.suppress(Refused):  # The branch has gone another way since.
            for context, stream in _unsettled(there) if there and there.branch() == home.branch else ():
                assert there
                _end(there, stream, context, "was killed")
                checkout.bring_back(Workspace(there, context, stream=stream), context, home.command)
        checkout.discard()
    for opened in open_sessions(home.repo, None):
        for context in filter(is_spawned, opened.session.contexts):
            if Presence(home.repo).absence(context):
                _end(home.repo, opened.workspace.stream.name, context, "was killed")


@contextlib.contextmanager
def _started(home: Workspace, agent: Agent, role: Role, addendum: str) -> Iterator[Callable[[], int | None]]:
    """Gives what tells its exit status."""
    repo, env = home.repo, environment_for(role.context, role.mode)
    env |= settings_added(*repo.settings.items()) if repo.settings else {}
    if MODES[role.mode].read_only:
        role.checkout, env = Checkout.made(home, role.mode, env)
        repo = Repository(role.checkout.root)
    Presence(repo).watch(role.context, os.getpid())
    # A commit in a temporary checkout would put an id into the records that nobody else has.
    there = Workspace(repo, role.context, stream=home.named, command=home.command, commits=not role.checkout)
    with locked(there):
        written = start(there, role.request)
    assert written.session
    role.stream, role.model = written.stream.name, home.policy.model_for(role.mode)
    role.log, brief = _new_log(home.repo, role), role_brief(there, written.stream, written.session)
    env |= {"SESSIONKIT_LENS": role.request.lens or "", "SESSIONKIT_MODEL": role.model}
    with (
        open(role.log, "ab") as log,
        tempfile.TemporaryFile() as prompt,
        tempfile.TemporaryDirectory() as scratch,
    ):
        prompt.write(prompt_for(role.mode, f"{brief}\n\n{addendum}".strip()))
        prompt.seek(0)
        script = agent.script(repo, role.mode, role.model, scratch)
        with started(script, repo.root, env, stdin=prompt, stdout=log, mark=_mark(role.context)) as process:
            yield process.poll


def _settle(home: Workspace, agent: Agent, role: Role) -> None:
    if os.path.exists(role.log):
        repo = Repository(role.checkout.root) if role.checkout else home.repo
        fresh = partial(Workspace, repo, role.context, stream=role.stream)
        role.account, there = agent.account(role.log), fresh()
        session = sessions_of(there.stream, role.context)[-1]
        log_run(there, session, role.account, role.model)
        if role.status == 0 and _asks_in_passing(there.stream, session, role.account.last_words):
            log_line(
                fresh(), Note(kind="question", text=for_the_record(role.account.last_words)[-2000:]), session
            )
        if session.is_open:
            end_sessions(fresh(), role.context, role.ending)
        if role.checkout:
            role.checkout.bring_back(fresh(), role.context, home.command)
    if role.checkout:
        role.checkout.discard()


def _asks_in_passing(stream: Stream, session: Session, last_words: str) -> bool:
    """Whether it ended on a question to the user, and forgot to log that."""
    return last_words.endswith(("?", "\uff1f")) and not session.has_an_outcome and not open_questions(stream)


def _unsettled(there: Repository) -> list[tuple[str, str]]:
    """The context that a checkout was made for, with its stream. None if its session never opened."""
    return [
        (line.context, stream.name)
        for stream in Workspace(there, None).streams
        for line in stream.lines_of(Opening)[-1:]
        if line.context and is_spawned(line.context) and line.mode and MODES[line.mode].read_only
    ]


def _end(repo: Repository, stream: str, context: str, ending: str) -> None:
    end_offspring(None, _mark(context))
    end_sessions(Workspace(repo, context, stream=stream), context, ending)


def _mark(context: str) -> str:
    return f"{CONTEXT_VARIABLE}={context}"


def _new_log(repo: Repository, role: Role) -> str:
    folder = repo.state("logs", role.stream)
    os.makedirs(folder, exist_ok=True)
    for old in sorted(whole_files(repo.state("logs")), key=os.path.getmtime)[:-_LOGS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    name = re.sub(r"\W+", "-", role.name, flags=re.ASCII)[-60:]
    return os.path.join(folder, f"{len(os.listdir(folder)) + 1:02}-{name}.log")
