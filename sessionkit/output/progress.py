"""Shows which checker or contract command is running, and for how long."""

import os
import shutil
from typing import TextIO

from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command, Result
from sessionkit.output.terminal import one_line

_TERMINAL_QUIET_SECONDS = 1
_LOG_QUIET_SECONDS = 2
_LOG_EVERY_SECONDS = 30
_LOG_WIDTH = 200
_DEFAULT_WIDTH = 80
_ERASE_THE_LINE = "\r\x1b[K"


def progress_on(stream: TextIO, *, shows_every_run: bool = False) -> Progress:
    """Return a callback that reports a running command on this stream.

    A terminal gets one line that updates, and a log gets a plain line now and then. A quick command shows
    nothing on either, unless it `shows_every_run`. Then no run leaves a line behind on a terminal.
    """
    return _Display(stream, shows_every_run).show


class _Display:
    def __init__(self, stream: TextIO, shows_every_run: bool) -> None:
        self._stream, self._shows_every_run = stream, shows_every_run
        self._can_redraw = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._last_shown: float | None = None  # How long the present command had run at its last line.

    def show(self, command: Command, seconds: float, result: Result | None) -> None:
        name, time = one_line(command.name), _duration(seconds)
        if result is not None:
            self._finish(f"Ran {name}: it {result.ending} ({time}).")
        elif self._is_due(seconds):
            self._update(f"Running {name} ({time}): {one_line(command.run.strip())}")
            self._last_shown = seconds
        self._stream.flush()

    def _is_due(self, seconds: float) -> bool:
        if self._shows_every_run and self._last_shown is None:
            return True
        if self._can_redraw:
            return seconds >= _TERMINAL_QUIET_SECONDS
        if self._last_shown is None:
            return seconds >= _LOG_QUIET_SECONDS
        return seconds >= self._last_shown + _LOG_EVERY_SECONDS

    def _update(self, line: str) -> None:
        if self._can_redraw:
            self._stream.write(_ERASE_THE_LINE + line[: _width_of(self._stream) - 1])
        else:
            self._stream.write(f"{line[:_LOG_WIDTH]}\n")

    def _finish(self, line: str) -> None:
        if self._last_shown is not None:
            erase = _ERASE_THE_LINE if self._can_redraw else ""
            self._stream.write(erase if self._shows_every_run else f"{erase}{line}\n")
        self._last_shown = None


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _width_of(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns or _DEFAULT_WIDTH
    except (OSError, ValueError):
        return shutil.get_terminal_size().columns
