"""Where the demo plays: a bare remote and two clones that see none of the user's settings."""

import os
import shlex
import site
import subprocess
import sys
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.hosts.launcher import launcher_words
from sessionkit.views.terminal import paint

_KEPT = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH", "APPDATA")


class Stage:
    def __init__(self, root: Path) -> None:
        self.root = root
        (root / "home").mkdir(parents=True)
        self._env = {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            "HOME": str(root / "home"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath),
            "PYTHONUSERBASE": site.getuserbase(),  # The new home would hide a `pip install --user`.
        }

    def say(self, text: str) -> None:
        print(f"\n{paint(f'# {text}', 'bold', sys.stdout)}", flush=True)

    def show(
        self, who: str, command: str, *, refused_for: str | None = None, lines: int | None = None
    ) -> None:
        """Run a command for real and print what it says. The demo stops if the story goes wrong."""
        done = self._run(who, command)
        print(f"{paint(f'{who}$', 'dim', sys.stdout)} {command}")
        said = [line for line in done.stdout.splitlines() if not line.startswith("error: failed to push")]
        print("".join(f"  {line}".rstrip() + "\n" for line in said[:lines]), end="", flush=True)
        if bool(done.returncode) != bool(refused_for) or (refused_for or "") not in done.stdout:
            raise _went_wrong(command, done.stdout)

    def quietly(self, who: str, *commands: str) -> None:
        for command in commands:
            done = self._run(who, command)
            if done.returncode:
                raise _went_wrong(command, done.stdout)

    def write(self, who: str, path: str, text: str) -> None:
        file = self.root / who / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def commit(self, who: str, path: str, text: str, message: str) -> None:
        self.write(who, path, text)
        self.quietly(who, f"git add {path}")
        self.show(who, f'git commit -qm "{message}"')

    def _run(self, who: str, command: str) -> subprocess.CompletedProcess[str]:
        program, *words = shlex.split(command)
        return subprocess.run(
            [*(launcher_words() if program == "sessionkit" else [program]), *words],
            cwd=self.root / who,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )


def _went_wrong(command: str, output: str) -> SessionkitError:
    return SessionkitError(f"The demo did not go as it should at: {command}\n{output.rstrip()}")
