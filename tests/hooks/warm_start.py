"""Spares each hook in a test the start of Python, which is most of what a small gate costs.

Under the `warm_hooks` fixture, `install` writes a runner that calls a shell script in place of Python. That
script passes its folder, arguments, environment and input to a server that has sessionkit loaded already.
Git, the hook files, the runner and the gate are all the real ones.

A test of how the runner starts Python must do without the fixture. So must one in which a hook sets off
another, because the server runs one at a time.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sessionkit.cli.main import main

CLIENT_SCRIPT = """\
#!/bin/sh
call=$(mktemp -d "${0%/*}/call.XXXXXX")
printf '%s\\0' "$PWD" "$@" > "$call/words"
env -0 > "$call/environment"
cat > "$call/stdin"
mkfifo "$call/status"
echo "$call" > "${0%/*}/calls"
read -r status < "$call/status"
[ ! -s "$call/stdout" ] || cat "$call/stdout"
[ ! -s "$call/stderr" ] || cat "$call/stderr" >&2
exit "${status:-70}"
"""


@pytest.fixture
def warm_hooks(monkeypatch, hook_client):
    """Have the hooks that this test installs, in process, run by the server."""
    monkeypatch.setattr("sessionkit.hooks.scripts.python_command", lambda: [str(hook_client)])


@pytest.fixture(scope="session")
def hook_client(tmp_path_factory):
    """Start the server, and give the path of the script that calls it."""
    folder = tmp_path_factory.mktemp("warm-start")
    client = folder / "client"
    client.write_text(CLIENT_SCRIPT)
    client.chmod(0o755)
    os.mkfifo(folder / "calls")
    # The server reads until every writer is gone, so it ends with this process even if that is killed.
    writer = os.open(folder / "calls", os.O_RDWR)
    with open(folder / "calls") as calls:
        server = subprocess.Popen([sys.executable, "-EP", __file__], stdin=calls, cwd=folder)
    yield client
    os.close(writer)
    assert server.wait() == 0


def _serve(calls):
    for line in calls:
        call = Path(line.rstrip("\n"))
        with open(call / "status", "w") as status:
            print(run_call(call), file=status)


def run_call(call):
    folder, *words = nul_terminated(call / "words")
    os.environ.clear()
    os.environ.update(variable.split("=", 1) for variable in nul_terminated(call / "environment"))
    with (
        contextlib.chdir(folder),
        open(call / "stdin") as sys.stdin,
        open(call / "stdout", "w", encoding="utf-8") as stdout,
        open(call / "stderr", "w", encoding="utf-8") as stderr,
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        return main(words)


def nul_terminated(path):
    return os.fsdecode(path.read_bytes()).split("\0")[:-1]


if __name__ == "__main__":
    _serve(sys.stdin)
