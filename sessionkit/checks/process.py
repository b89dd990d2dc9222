"""One shell command, ended with its children however it behaves."""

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
from typing import IO

from sessionkit.discipline.facts import Command, Result
from sessionkit.local.clone import system_name

Progress = Callable[[Command, float, Result | None], None]

KEPT_BYTES = 16 * 1024
MOST_BYTES = 2**30
_GRACE_SECONDS = 1.0
COULD_NOT_START = (126, 127)  # A shell's statuses for a program that is not executable, or not there.


def run_process(command: Command, folder: str, env: Mapping[str, str], progress: Progress) -> Result:
    """Run the command with no input. Nothing in its process group outlives this call."""
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        try:
            process = stack.enter_context(started(command.run, folder, env))
        except (OSError, ValueError) as error:
            return Result(command, "could-not-start", output=str(error))
        assert process.stdout
        output = _Tail(process.stdout)
        while process.poll() is None and not output.is_flood:
            left = command.timeout - (time.monotonic() - began)
            if left <= 0:
                break
            try:
                process.wait(min(left, 1.0))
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
    """It ends with the block, or with us if we are killed. `mark` is as for `end_offspring`."""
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
    watchdog = None
    try:
        watchdog = _watchdog(process.pid, mark) if sys.platform != "win32" else None
        yield process
    finally:
        if sys.platform != "win32":
            end_offspring(process.pid, mark, process.wait)
        elif process.poll() is None:
            subprocess.run(("taskkill", "/T", "/F", "/PID", str(process.pid)), capture_output=True)
        process.wait()
        if watchdog:
            watchdog.communicate(b"\n")


def end_offspring(leader: int | None, mark: str, wait: Callable[[float], object] = time.sleep) -> None:
    """The leader's process group and, where /proc tells, those that its offspring made for themselves.

    `mark` is a variable and its value. Whatever has that in its environment is offspring too.
    """
    groups = _groups_under(leader, mark)
    try:
        _signal(groups, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            wait(_GRACE_SECONDS if groups else 0)
    finally:
        _signal(groups, signal.SIGKILL)


def shell(platform: str = sys.platform) -> str:
    """Never cmd.exe, which takes `PATH="..." pytest` for a command of its own, and passes."""
    if platform != "win32":
        return "/bin/sh"
    git = shutil.which("git")
    beside = [each / "bin/sh.exe" for each in Path(git).parents[:3]] if git else []
    if found := shutil.which("sh") or next((str(each) for each in beside if each.is_file()), None):
        return found
    raise FileNotFoundError("There is no sh on PATH or beside git. Install Git for Windows, which has one.")


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Make a request to terminate run `finally` blocks, as Ctrl-C does."""
    names = ("SIGTERM", "SIGHUP", "SIGQUIT") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


class _Tail:
    """Drains a pipe and keeps its end."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._kept = b""
        self._size = 0
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    @property
    def is_flood(self) -> bool:
        return self._size > MOST_BYTES

    def text(self) -> str:
        self._reader.join(_GRACE_SECONDS)  # A daemon that detached itself may hold the pipe open for ever.
        text = self._kept.decode("utf-8", "replace")
        return (text.partition("\n")[2] or text) if self._size > KEPT_BYTES else text

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                self._size += len(chunk)
                self._kept = (self._kept + chunk[-KEPT_BYTES:])[-KEPT_BYTES:]


def _watchdog(leader: int, mark: str) -> subprocess.Popen[bytes]:
    """A shell that waits for a line from us. If the pipe closes without one, we have been killed."""
    ending = f"from {__name__} import end_offspring; end_offspring({leader}, {mark!a})"
    return subprocess.Popen(
        [shell(), "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-P", "-c", ending],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _result(command: Command, status: int | None, seconds: float, output: _Tail) -> Result:
    text = output.text()
    if status is None and output.is_flood:
        ending = f"It was ended after printing more than {MOST_BYTES:,} bytes."
        return Result(command, "failed", 128 + signal.SIGTERM, seconds, f"{text}\n{ending}")
    if status is None:
        return Result(command, "timed-out", None, seconds, text)
    if status in COULD_NOT_START:
        return Result(command, "could-not-start", status, seconds, text)
    as_a_shell_says = status if status >= 0 else 128 - status
    return Result(command, "failed" if status else "passed", as_a_shell_says, seconds, text)


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _groups_under(leader: int | None, mark: str) -> set[int]:
    known = list(_processes())
    groups = {leader} if leader else set()
    groups |= {group for pid, _, group, _ in known if mark and _is_marked(pid, mark)}
    members = set(groups)
    while found := {
        pid: group
        for pid, parent, group, session in known
        if pid not in members and (parent in members or session in members)
    }:
        members.update(found)
        groups.update(found.values())
    return groups


def _is_marked(process: int, mark: str) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{process}/environ", "rb") as file:
        return mark.encode() in file.read().split(b"\0")
    return False


def _processes() -> Iterator[tuple[int, int, int, int]]:
    """Each process with its parent, group and session."""
    for name in os.listdir("/proc") if sys.platform == "linux" and os.path.isdir("/proc") else ():
        if name.isdigit():
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                parent, group, session = map(int, file.read().rpartition(b")")[2].split()[1:4])
                yield int(name), parent, group, session
