"""Gives one session to an agent in a new process. `start --run` and `run` both start their agents this way.

    launch = Launch()                              # A context that no agent has had.
    launch.open_session(repo, opener)              # A session under that context, and the prompt for it.
    try:
        with launch.running(script, output):       # The process. It ends with the block, as do its children.
            wait_for([launch])
    finally:
        launch.end_sessions()                      # Those that the agent left open.

The process gets its role's brief on stdin, and nothing that ties it to the caller's conversation.
"""

import contextlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from sessionkit.agents.identity import CONTEXT_VARIABLE, MODE_VARIABLE, new_spawned_context
from sessionkit.agents.presence import Presence
from sessionkit.agents.prompts import prompt_for
from sessionkit.agents.sessions import end_session_left_open, sessions_of
from sessionkit.agents.tools import TOOLS
from sessionkit.checks.process import end_descendants, started
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.environment import TOKEN
from sessionkit.git.repository import Repository
from sessionkit.work.changeset import Written
from sessionkit.work.workspace import Workspace

# It is given a context, opens a session under that, and returns what it wrote and the session's brief.
SessionOpener = Callable[[str], tuple[Written, str]]

_POLL_SECONDS = 0.02


class Launch:
    """One agent, from the opening of its session to the end of its process."""

    _repo: Repository  # Where it works, once its session is open.
    _poll: Callable[[], int | None]  # Gives its exit status, once its process has started.

    def __init__(self) -> None:
        self.context = new_spawned_context()
        self.env = _environment_to_pass_on()  # The caller may change this until the process starts.
        self.stream_name = ""  # Empty until the session is open.
        self.status: int | None = None  # It stays None if we had to end the process.
        self.ending = "was interrupted"  # How the process ended, in words that follow "it".
        self.seconds = 0.0
        self._prompt = b""
        self._began = 0.0

    def open_session(self, repo: Repository, opener: SessionOpener) -> None:
        """Open the agent's session in the work tree that it is to work in, and make its prompt."""
        # If we are killed, that tells whoever comes next that the session is abandoned.
        Presence(repo).attach_to_process(self.context, os.getpid())
        written, brief = opener(self.context)
        assert written.session
        mode = written.session.mode
        self._repo, self.stream_name = repo, written.stream.name
        self._prompt = f"{prompt_for(written.stream, written.session)}\n{brief}\n".encode(errors="replace")
        self.env |= {CONTEXT_VARIABLE: self.context, MODE_VARIABLE: mode}

    @contextlib.contextmanager
    def running(self, script: str, output: IO[bytes] | int) -> Iterator[None]:
        """Run the shell script during the block. Afterwards neither it nor any child of it is left."""
        with tempfile.TemporaryFile() as prompt:
            prompt.write(self._prompt)
            prompt.seek(0)
            root, mark = self._repo.root, _mark_of(self.context)
            with started(script, root, self.env, stdin=prompt, stdout=output, mark=mark) as process:
                self._poll, self._began = process.poll, time.monotonic()
                yield

    def is_over(self, time_limit: float) -> bool:
        """Return whether the process has exited or run out of time. This updates what is known of its end."""
        self.status, self.seconds = self._poll(), time.monotonic() - self._began
        if self.status is not None:
            self.ending = f"exited with status {self.status}"
        elif self.seconds > time_limit:
            self.ending = "ran out of time"
        else:
            return False
        return True

    def workspace(self) -> Workspace:
        """Return a new workspace on the agent's stream, in which the agent's context acts."""
        return Workspace(self._repo, self.context, stream=self.stream_name)

    def last_session_in(self, stream: Stream) -> Session:
        """Return the agent's newest session, as this reading of its stream has it."""
        return sessions_of(stream, self.context)[-1]

    def end_sessions(self) -> None:
        """End the sessions that the agent has left open, with a line that says how its process ended."""
        workspace, why = self.workspace(), f"Its process {self.ending}, and left no handoff."
        for session in sessions_of(workspace.stream, self.context):
            if session.is_open:
                end_session_left_open(workspace, session, why=why)


def wait_for(
    launches: Sequence[Launch],
    time_limit: float = math.inf,
    show_seconds: Callable[[float], None] | None = None,
) -> None:
    """Wait until each running agent has exited, or has had `time_limit` seconds."""
    running = list(launches)
    while running:
        time.sleep(_POLL_SECONDS)
        running = [launch for launch in running if not launch.is_over(time_limit)]
        if show_seconds:
            show_seconds(max(launch.seconds for launch in launches))


def end_processes_of(context: str) -> None:
    """End the processes of an agent whose launcher was killed before it could do so."""
    end_descendants(None, _mark_of(context))


def _mark_of(context: str) -> str:
    """Return the entry of the environment by which the agent's processes are found, even detached ones."""
    return f"{CONTEXT_VARIABLE}={context}"


def _environment_to_pass_on() -> dict[str, str]:
    """Return our environment without a forge's token, and without what names the caller's conversation.

    The caller's account and settings stay in it, and `sessionkit` is on its PATH.
    """
    withheld_names, withheld_prefixes = {TOKEN}, []
    for tool in TOOLS.values():
        withheld_names |= {tool.id_variable, tool.marker_variable}
        withheld_prefixes += list(tool.conversation_variables)
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in withheld_names and not name.startswith(tuple(withheld_prefixes))
    }
    if not shutil.which("sessionkit"):
        env["PATH"] = os.pathsep.join((env.get("PATH", os.defpath), os.path.dirname(sys.executable)))
    return env
