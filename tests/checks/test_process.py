"""A command is ended with its children, however it behaves."""

import os
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest

from sessionkit.checks import process
from sessionkit.checks.process import KEPT_BYTES, MOST_BYTES, run_process, unwinding_on_signals
from sessionkit.discipline.commands import Command


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(process, "_PROGRESS_SECONDS", 0.02)
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.2)


def run(folder, script, timeout=60, progress=lambda *_: None):
    return run_process(Command("check", script, timeout), str(folder), os.environ, progress)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")


@pytest.mark.parametrize(
    ("script", "outcome", "status"),
    [
        ("true", "passed", 0),
        ("cat", "passed", 0),
        ("exit 3", "failed", 3),
        ("kill -9 $$", "failed", 137),
        ("no-such-program", "could-not-start", 127),
        ("touch plain && ./plain", "could-not-start", 126),
        ("echo \0", "could-not-start", None),
    ],
)
def test_how_a_command_ends(tmp_path, script, outcome, status):
    result = run(tmp_path, script)
    assert (result.outcome, result.status) == (outcome, status)


def test_both_outputs_are_kept_in_order_whatever_their_encoding(tmp_path):
    assert run(tmp_path, r"echo one; printf 'tw\377\n' >&2; echo three").output == "one\ntw\ufffd\nthree\n"


@on_linux
def test_a_hanging_command_is_ended_with_children_that_resist(tmp_path, impatient):
    ticks = []
    script = "trap '' TERM; sleep 99 & echo $!; setsid sleep 99 & echo $!; wait"
    result = run(tmp_path, script, timeout=1, progress=lambda *tick: ticks.append(tick))
    assert result.outcome == "timed-out"
    assert ticks
    first, second = result.output.split()
    eventually(lambda: has_ended(first) and has_ended(second))


@on_linux
def test_a_child_left_behind_is_ended_and_not_waited_for(tmp_path):
    result = run(tmp_path, "sleep 999 & echo $!")
    assert result.is_green
    eventually(lambda: has_ended(result.output.strip()))


def test_endless_output_is_ended_in_bounded_memory(tmp_path, monkeypatch, impatient):
    assert MOST_BYTES == 1_073_741_824
    monkeypatch.setattr(process, "MOST_BYTES", 20_000_000)
    tracemalloc.start()
    result = run(tmp_path, "yes", timeout=600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.outcome == "failed"
    assert result.output.endswith("It was ended after printing more than 20,000,000 bytes.")
    assert len(result.output) < 2 * KEPT_BYTES
    assert peak < 2**21


@on_linux
@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_command_and_removes_the_checkout(team, name):
    builder, report = team.found(), team.root / "report"
    builder.write({"notes.txt": ""})
    program = (
        "import signal, sys\n"
        "from sessionkit.checks.commands import Command, Repository, run_commands\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "run_commands(Repository(), [Command('slow', sys.argv[1])], commit='HEAD')"
    )
    script = f"sleep 99 & echo $! $PWD > {report}; wait"
    with subprocess.Popen([sys.executable, "-c", program, script], cwd=builder.path) as gate:
        eventually(lambda: report.exists() and report.read_text())
        gate.send_signal(getattr(signal, name))
    pid, folder = report.read_text().split()
    assert gate.returncode != 0
    assert not os.path.exists(folder)
    eventually(lambda: has_ended(pid))


@on_linux
@pytest.mark.parametrize("while_starting", [0, 1], ids=["the command", "its watchdog"])
def test_a_signal_that_comes_as_a_command_starts_still_ends_it(tmp_path, monkeypatch, while_starting):
    children = []

    class Interrupted(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            children.append(self)
            if len(children) - 1 == while_starting:
                signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    with pytest.raises(SystemExit), unwinding_on_signals():
        run(tmp_path, "sleep 99")
    assert all(has_ended(child.pid) for child in children)


def test_a_command_that_reads_gets_nothing_of_our_own_input(tmp_path):
    program = (
        "from sessionkit.checks.process import Command, run_process\n"
        "print(repr(run_process(Command('reads', 'cat'), '.', {}, print).output), input())"
    )
    done = subprocess.run([sys.executable, "-c", program], input="ours\n", capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "'' ours"
