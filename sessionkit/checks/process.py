"""Runs one shell command, and ends it with all its children however it behaves.

It may hang, print without end, leave a daemon behind or ignore SIGTERM. And sessionkit itself may be killed,
so a second small process, the *watchdog*, stands by to end the command then.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from sessionkit.discipline.commands import Command, Result
from sessionkit.local.clone import system_name

# It is given a command, the seconds for which it has run, and its result once it has one.
Progress = Callable[[Command, float, Result | None], None]

COULD_NOT_START = (126, 127)  # A shell's statuses for a program that is not executable, or not there.
KEPT_BYTES = 16 * 1024  # How much is kept of the end of a command's output.
MOST_BYTES = 2**30  # A command that prints more is ended.
_CHUNK_BYTES = 64 * 1024
_PROGRESS_SECONDS = 1.0
_GRACE_SECONDS = 1.0  # Between SIGTERM and SIGKILL.
_KILLED_BY = 128  # A shell's status for a process that a signal ended is this plus the signal's number.
_REQUESTS_TO_END = ("SIGTERM", "SIGHUP", "SIGQUIT")


class _ProcessIds(NamedTuple):
    own: int
    parent: int
    group: int
    session: int


def run_process(command: Command, folder: str, env: Mapping[str, str], progress: Progress) -> Result:
    """Run the command with no input, and return how it ended. Nothing in its process group outlives this."""
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        try:
            process = stack.enter_context(started(command.run, folder, env))
        except (OSError, ValueError) as error:
            return Result(command, "could-not-start", output=str(error))
        assert process.stdout
        output = _OutputTail(process.stdout)
        while process.poll() is None and not output.is_too_long:
            seconds_left = command.timeout - (time.monotonic() - began)
            if seconds_left <= 0:
                break
            try:
                process.wait(min(seconds_left, _PROGRESS_SECONDS))
            except subprocess.TimeoutExpired:
                progress(command, time.monotonic() - began, None)
        status, seconds = process.poll(), time.monotonic() - began
    return _result(command, status, seconds, output)


@contextlib.contextmanager
def started(
    script: str,
    folder: str,
    env: Mapping[str, str],
    *,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.PIPE,
    mark: str = "",
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a shell command, and give its process. It ends with the block, or with us if we are killed.

    Its errors go where its output does. `mark` is as for `end_descendants`.
    """
    process = watchdog = None
    try:
        with _signals_put_off():  # An exception from inside Popen would leave a process that nobody knows of.
            process = subprocess.Popen(
                [shell(), "-c", system_name(script)],
                cwd=folder,
                env=env,
                bufsize=0,
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            if sys.platform != "win32":
                watchdog = _start_watchdog(process.pid, mark)
        yield process
    finally:
        if process:
            _end(process, mark)
        if watchdog:
            watchdog.communicate(b"\n")


def end_descendants(leader: int | None, mark: str, wait: Callable[[float], object] = time.sleep) -> None:
    """End the leader's process group and, where /proc tells, the groups that its descendants have made.

    `mark` is empty or `NAME=value`. Any process with that in its environment counts as a descendant too.
    They get SIGTERM, and then SIGKILL once `wait`, which is given the seconds of grace, has returned.
    """
    groups = _descendant_groups(leader, mark)
    try:
        _signal_groups(groups, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            wait(_GRACE_SECONDS if groups else 0)
    finally:
        _signal_groups(groups, signal.SIGKILL)


def shell(platform: str = sys.platform) -> str:
    """Return the path of a POSIX shell. On Windows, raises FileNotFoundError if there is none.

    It is never cmd.exe, which takes `PATH="..." pytest` for a command of its own, and passes.
    """
    if platform != "win32":
        return "/bin/sh"
    if on_path := shutil.which("sh"):
        return on_path
    if git := shutil.which("git"):
        for folder in Path(git).parents[:3]:  # Git is in cmd/, bin/ or mingw64/bin/ of its installation.
            if (folder / "bin/sh.exe").is_file():
                return str(folder / "bin/sh.exe")
    raise FileNotFoundError("There is no sh on PATH or beside git. Install Git for Windows, which has one.")


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Within the block, make a request to terminate run `finally` blocks, as Ctrl-C does."""
    fatal = [number for number in _signals(*_REQUESTS_TO_END) if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _frame: sys.exit(_KILLED_BY + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def _signals_put_off() -> Iterator[None]:
    """Make the signals that would raise an exception within the block wait until its end."""
    handled = [
        number for number in _signals("SIGINT", *_REQUESTS_TO_END) if callable(signal.getsignal(number))
    ]
    waiting: list[int] = []
    handlers = {}
    for number in handled:
        handlers[number] = signal.signal(number, lambda received, _frame: waiting.append(received))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in waiting:
            signal.raise_signal(number)


def _signals(*names: str) -> list[int]:
    """Return the numbers of those that this system has. Only the main thread may handle any."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


class _OutputTail:
    """Drains a pipe in a thread of its own, and keeps only the end."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._kept = b""
        self._total_bytes = 0
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    @property
    def is_too_long(self) -> bool:
        return self._total_bytes > MOST_BYTES

    def text(self) -> str:
        """Return the end of the output, without a first line that was cut, unless that is all there is."""
        self._reader.join(_GRACE_SECONDS)  # A daemon that detached itself may hold the pipe open for ever.
        text = self._kept.decode("utf-8", "replace")
        if self._total_bytes <= KEPT_BYTES:
            return text
        _cut_line, _, whole_lines = text.partition("\n")
        return whole_lines or text

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(_CHUNK_BYTES):
                self._total_bytes += len(chunk)
                self._kept = (self._kept + chunk[-KEPT_BYTES:])[-KEPT_BYTES:]


def _result(command: Command, status: int | None, seconds: float, output: _OutputTail) -> Result:
    """Return the command's result. `status` is None if we had to end it, and negative if a signal did."""
    text = output.text()
    if status is None and output.is_too_long:
        ending = f"It was ended after printing more than {MOST_BYTES:,} bytes."
        return Result(command, "failed", _KILLED_BY + signal.SIGTERM, seconds, f"{text}\n{ending}")
    if status is None:
        return Result(command, "timed-out", None, seconds, text)
    if status in COULD_NOT_START:
        return Result(command, "could-not-start", status, seconds, text)
    if status < 0:
        status = _KILLED_BY + abs(status)
    return Result(command, "passed" if status == 0 else "failed", status, seconds, text)


def _start_watchdog(leader: int, mark: str) -> subprocess.Popen[bytes]:
    """Start a shell that waits for a line from us. If the pipe closes without one, we have been killed."""
    ending = f"from {__name__} import end_descendants; end_descendants({leader}, {mark!a})"
    return subprocess.Popen(
        [shell(), "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-P", "-c", ending],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _end(process: subprocess.Popen[bytes], mark: str) -> None:
    if sys.platform != "win32":
        end_descendants(process.pid, mark, process.wait)
    elif process.poll() is None:
        subprocess.run(("taskkill", "/T", "/F", "/PID", str(process.pid)), capture_output=True)
    process.wait()


def _signal_groups(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _descendant_groups(leader: int | None, mark: str) -> set[int]:
    """Return the process groups of the leader, of marked processes, and of all that descend from those."""
    processes = list(_all_processes())
    groups = {leader} if leader else set()
    if mark:
        groups |= {ids.group for ids in processes if _is_marked(ids.own, mark)}
    family = set(groups)  # A group's id is also that of the process that leads it.
    while True:
        newcomers = [
            ids
            for ids in processes
            if ids.own not in family and (ids.parent in family or ids.session in family)
        ]
        if not newcomers:
            return groups
        family.update(ids.own for ids in newcomers)
        groups.update(ids.group for ids in newcomers)


def _is_marked(process: int, mark: str) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{process}/environ", "rb") as file:
        return mark.encode() in file.read().split(b"\0")
    return False


def _all_processes() -> Iterator[_ProcessIds]:
    """Yield the ids of every process that /proc lists. There are none but on Linux."""
    if sys.platform != "linux" or not os.path.isdir("/proc"):
        return
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
            # The line is "ID (PROGRAM) STATE PARENT GROUP SESSION ...", and PROGRAM may hold anything.
            _state, parent, group, session, _rest = file.read().rpartition(b")")[2].split(maxsplit=4)
            yield _ProcessIds(int(name), int(parent), int(group), int(session))
