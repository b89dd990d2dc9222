"""Spares each `sessionkit` that a test's agent runs the start of Python, which is most of what it costs.

The fixture `warm_folder` gives a folder to put on PATH. The `sessionkit` in it is the client script of
`tests/hooks/warm_start.py`, and its server has the package loaded already. This server forks for each call,
so commands are still separate processes, which may run side by side and start one another.

A test that sends signals to a command, or looks at what it loads, must use the real program.
"""

import contextlib
import gc
import importlib
import os
import pkgutil
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from sessionkit.discipline.policy import Policy
from sessionkit.discipline.secrets import redact
from sessionkit.store.hunks import load_pygit2
from sessionkit.store.schema_validators import _quick_validator
from sessionkit.store.schemas import SUFFIX, schema_at, schema_names
from tests.hooks.warm_start import CLIENT_SCRIPT, nul_terminated, run_call

_PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def warm_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm-command")
    (folder / "sessionkit").write_text(CLIENT_SCRIPT)
    (folder / "sessionkit").chmod(0o755)
    os.mkfifo(folder / "calls")
    # The server reads until every writer is gone, so it ends with this process even if that is killed.
    writer = os.open(folder / "calls", os.O_RDWR)
    with open(folder / "calls") as calls:
        server = subprocess.Popen([sys.executable, "-Em", __name__], stdin=calls, cwd=_PROJECT)
    yield folder
    os.close(writer)
    assert server.wait() == 0


@pytest.fixture
def warm_command(monkeypatch, warm_folder):
    """Make every `sessionkit` that this test runs through a shell a warm one."""
    monkeypatch.setenv("PATH", str(warm_folder), prepend=os.pathsep)


def _load_everything():
    for package in ("agents", "brief", "checks", "cli", "gate", "hooks", "output", "store", "work"):
        for module in pkgutil.iter_modules([_PROJECT / "sessionkit" / package]):
            importlib.import_module(f"sessionkit.{package}.{module.name}")
    for library in ("filelock", "pathspec", "ruamel.yaml"):
        importlib.import_module(library)
    load_pygit2()
    for name in schema_names():
        schema_at(name + SUFFIX)
        _quick_validator(name)
    # Each of these compiles its patterns when it is first used.
    redact("")
    Policy().governs("src/app.txt")
    Policy().is_test("src/app.txt")
    gc.disable()  # A collection would make each fork copy all of that.


def _serve(calls):
    for line in calls:
        if os.fork() == 0:
            _answer(Path(line.rstrip("\n")))
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG) != (0, 0):
                pass
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def _answer(call):
    try:
        os.setsid()  # `run` ends the whole group of any process that has its role's environment.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _folder, *words = nul_terminated(call / "words")
        sys.argv = ["sessionkit", *words]
        with open(call / "status", "w") as status:
            print(run_call(call), file=status)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _load_everything()
    _serve(sys.stdin)
