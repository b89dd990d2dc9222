"""Runs the demo's commands for real, as its two people would type them, and prints the transcript."""

import os
import shlex
import site
import subprocess
import sys
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.hooks.scripts import python_command
from sessionkit.output.terminal import paint

_INHERITED_VARIABLES = (
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LD_LIBRARY_PATH",
    "APPDATA",
)


def narrate(text: str) -> None:
    """Print a line of the story, as a comment in the transcript."""
    print(f"\n{paint(f'# {text}', 'bold', sys.stdout)}", flush=True)


def print_indented(lines: list[str]) -> None:
    """Print lines as the transcript shows a command's output or a file."""
    for line in lines:
        print(f"  {line}".rstrip())
    sys.stdout.flush()


class Terminal:
    """A terminal that is open in one folder, whose name is its prompt. It sees none of the user's settings.

    Each method that runs a command raises SessionkitError if the command does not do what the story expects.
    """

    def __init__(self, folder: Path, home: Path) -> None:
        self._folder = folder
        inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        self._environment = inherited | {
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath),
            "PYTHONUSERBASE": site.getuserbase(),  # The new home would hide a `pip install --user`.
        }

    def show(self, command: str, *, refused_by: str | None = None, most_lines: int | None = None) -> None:
        """Run a command, and print it with its output. It must succeed, or be refused by the rule given."""
        result = self._run(command)
        print(f"{paint(f'{self._folder.name}$', 'dim', sys.stdout)} {command}")
        lines = [line for line in result.stdout.splitlines() if not line.startswith("error: failed to push")]
        print_indented(lines[:most_lines])
        if refused_by is None:
            is_as_expected = result.returncode == 0
        else:
            is_as_expected = result.returncode != 0 and refused_by in result.stdout
        if not is_as_expected:
            raise _unexpected_result(command, result.stdout)

    def run_unseen(self, *commands: str) -> None:
        """Run commands that must succeed, and print nothing."""
        for command in commands:
            result = self._run(command)
            if result.returncode != 0:
                raise _unexpected_result(command, result.stdout)

    def write(self, path: str, text: str) -> None:
        """Write a file in the folder, and print nothing."""
        file = self._folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def commit(self, path: str, text: str, message: str) -> None:
        """Write a file and commit the whole work tree. Only the `git commit` is printed."""
        self.write(path, text)
        self.run_unseen("git add .")
        self.show(f'git commit -qm "{message}"')

    def _run(self, command: str) -> subprocess.CompletedProcess[str]:
        words = shlex.split(command)
        if words[0] == "sessionkit":  # It need not be on PATH.
            words = python_command() + words[1:]
        return subprocess.run(
            words,
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )


def _unexpected_result(command: str, output: str) -> SessionkitError:
    return SessionkitError(f"The demo did not go as it should at: {command}\n{output.rstrip()}")
