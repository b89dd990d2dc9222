"""This module talks to GitHub's runner, through the log and through the files for outputs and the summary."""

import contextlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterator

_RUNNERS_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")


@contextlib.contextmanager
def plain_log() -> Iterator[None]:
    """Have the runner take whatever is printed meanwhile as text, and obey no `::command::` in it."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


@contextlib.contextmanager
def files_withheld() -> Iterator[None]:
    """Keep the runner's files from the commands that start meanwhile.

    A test reporter that writes a job summary or outputs of its own would mix them with the gate's.
    """
    withheld = {name: os.environ[name] for name in _RUNNERS_FILES if name in os.environ}
    os.environ.update(dict.fromkeys(withheld, os.devnull))
    try:
        yield
    finally:
        os.environ.update(withheld)


def set_outputs(**outputs: str) -> None:
    """Set outputs of the step. Each value is one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    """Append to the page that GitHub shows for the job."""
    _append("GITHUB_STEP_SUMMARY", markdown)


def save_json(data: object, suffix: str) -> str:
    """Write a new JSON file outside the checkout, and return its path. It lasts as long as the job."""
    handle, path = tempfile.mkstemp(suffix, "sessionkit-", os.environ.get("RUNNER_TEMP"))
    with open(handle, "w", encoding="utf-8") as file:
        json.dump(data, file, indent=2)
    os.chmod(path, 0o644)  # A later step may run in a container, as another user.
    return path


def _append(variable: str, text: str) -> None:
    with open(os.environ.get(variable) or os.devnull, "a", encoding="utf-8", newline="\n") as file:
        file.write(text)
