"""Talking to the runner: the log, the step's outputs and its summary."""

import contextlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterator

_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")


@contextlib.contextmanager
def plain_log() -> Iterator[None]:
    """What is printed to stdout meanwhile is only text to the runner, whoever wrote it."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


@contextlib.contextmanager
def files_withheld() -> Iterator[None]:
    """A test reporter that writes a job summary or outputs of its own would mix them with the gate's."""
    kept = {name: os.environ[name] for name in _FILES if name in os.environ}
    os.environ.update(dict.fromkeys(kept, os.devnull))
    try:
        yield
    finally:
        os.environ.update(kept)


def set_outputs(**outputs: str) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def saved(data: object, suffix: str) -> str:
    """The path of a new JSON file, outside the checkout, that lasts as long as the job."""
    handle, path = tempfile.mkstemp(suffix, "sessionkit-", os.environ.get("RUNNER_TEMP"))
    with open(handle, "w", encoding="utf-8") as file:
        json.dump(data, file, indent=2)
    os.chmod(path, 0o644)  # A later step may run in a container, as another user.
    return path


def _append(variable: str, text: str) -> None:
    with open(os.environ.get(variable) or os.devnull, "a", encoding="utf-8", newline="\n") as file:
        file.write(text)
