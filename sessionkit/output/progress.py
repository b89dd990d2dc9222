"""Which command is running, and for how long."""

import os
import shutil
from typing import TextIO

from sessionkit.checks.process import Progress
from sessionkit.discipline.facts import Command, Result
from sessionkit.output.terminal import one_line

_QUIET_SECONDS = 1
_LOG_QUIET_SECONDS = 2
_LOG_EVERY_SECONDS = 30


def progress_on(stream: TextIO) -> Progress:
    """One updating line on a terminal, and a plain line now and then elsewhere. Quick commands show none."""
    can_redraw = stream.isatty() and os.environ.get("TERM") != "dumb"
    due: float | None = None  # When the next line is, once this command has shown one.

    def show(command: Command, seconds: float, result: Result | None) -> None:
        nonlocal due
        name, time = one_line(command.name), duration(seconds)
        running = f"Running {name} ({time}): {one_line(command.run.strip())}"
        if result is not None:
            if due is not None:
                erase = "\r\x1b[K" if can_redraw else ""
                stream.write(f"{erase}Ran {name}: it {result.ending} ({time}).\n")
            due = None
        elif can_redraw and seconds >= _QUIET_SECONDS:
            stream.write(f"\r\x1b[K{running[: _width(stream) - 1]}")
            due = seconds
        elif not can_redraw and seconds >= (due or _LOG_QUIET_SECONDS):
            stream.write(f"{running[:200]}\n")
            due = seconds + _LOG_EVERY_SECONDS
        stream.flush()

    return show


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _width(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns or 80
    except (OSError, ValueError):
        return shutil.get_terminal_size().columns
