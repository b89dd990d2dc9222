"""This module defines the program that plays a role of `run`: how it is started, and how its log is read."""

import os
import re
import shlex
from datetime import datetime

from msgspec import Struct

from sessionkit.agents.tools.base import Rights, Tool
from sessionkit.agents.tools.limits import end_of_limit
from sessionkit.agents.tools.transcripts import Activity
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.git.repository import Repository

_END_OF_LOG_BYTES = 2000  # How far back to look for an agent's last words.


class Agent(Struct, frozen=True):
    """With a `tool`, `words` are more flags for it. With none, they are the user's own shell command."""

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
            uses_mcp=not MODES[mode].read_only,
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
        lines = _last_lines(path)
        plain_lines = [line for line in lines if not line.endswith("}")]  # The others are JSON.
        if activity.limited_until is None:
            words = "\n".join([activity.last_words, *plain_lines])
            activity.limited_until = end_of_limit(words, datetime.now())
        activity.last_words = activity.last_words.strip() or (lines[-1] if lines[-1] in plain_lines else "")
        return activity


def _last_lines(path: str) -> list[str]:
    """Return the log's last lines, each with any indented ones under it."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _END_OF_LOG_BYTES))
        return re.split(r"\n(?=\S)", file.read().decode(errors="replace").strip())
