"""What the hook tests do again and again."""

import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
EXAMPLES = PROJECT / "examples/hooks"


def hooked(team, *args, **options):
    """The builder's clone of a new team, with the hooks installed."""
    builder = team.found(*args, **options)
    builder.run("install")
    return builder


def validated(builder):
    """Take what the builder has committed through a claim and a review."""
    builder.run("claim", "Retries a failed upload once.")
    builder.acting_as("reviewer").run("accept", "Read the change and tried a failed upload.")


def push(clone, *args):
    return clone.shell(["git", "push", *(args or ("origin", "HEAD"))])


def assert_refused(outcome, rule="uncovered-change"):
    assert outcome.status != 0, outcome.text
    assert rule in outcome.text
    assert "Traceback" not in outcome.text


def cure_in(outcome):
    """The last command that a refusal offers."""
    lines = [line.strip() for line in outcome.text.splitlines() if line.startswith(" ")]
    return [line for line in lines if line.startswith(("sessionkit ", "git ", "cd ", "rm ", "chmod "))][-1]


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (path.read_bytes(), path.stat().st_mode, path.is_symlink()) for path in paths}


def path_without_sessionkit():
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not shutil.which("sessionkit", path=folder))


def needs(program):
    """Skip the test unless the program is installed."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
