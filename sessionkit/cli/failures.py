"""Saying why a command did not do its job. No input earns a traceback."""

import contextlib
import json
import os
import sys
import tempfile
import traceback
from itertools import pairwise

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text


def refusal(refused: Refused, words: list[str]) -> int:
    if _wants_json(words):
        print(
            json.dumps(
                {"format": 1, "verdict": "refuse", "problems": list(map(problem_data, refused.problems))}
            )
        )
    else:
        headline = paint(visible(refused.headline), "red", sys.stderr)
        print(f"{headline}\n\n{problems_text(refused.problems, sys.stderr)}", file=sys.stderr)
    return 1


def error(failure: SessionkitError, words: list[str]) -> int:
    if _wants_json(words):
        print(json.dumps({"format": 1, "error": {"message": failure.message, "fix": failure.fix}}))
    else:
        fix = "\n" + paint(f"  {visible(failure.fix)}", "bold", sys.stderr) if failure.fix else ""
        print(visible(failure.message) + fix, file=sys.stderr)
    return 2


def unexpected(failure: Exception) -> SessionkitError:
    """The system's complaint or, for a bug, where its traceback was put."""
    if isinstance(failure, OSError):
        where = f"{failure.filename}: " if failure.filename else ""
        return SessionkitError(
            f"{where}{failure.strerror or failure}. Put that right, and run the command again."
        )
    message = f"sessionkit hit a bug ({type(failure).__name__}: {failure})."
    with (
        contextlib.suppress(OSError),
        tempfile.NamedTemporaryFile(
            "w",
            encoding="utf-8",
            errors="backslashreplace",
            prefix="sessionkit-",
            suffix=".log",
            delete=False,
        ) as log,
    ):
        traceback.print_exception(failure, file=log)
        message += f" Please report it, with {log.name}."
    return SessionkitError(message)


def reader_left() -> int:
    """As after `| head`. The verdict went unseen, so this is not a pass."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 2


def _wants_json(words: list[str]) -> bool:
    return "--format=json" in words or ("--format", "json") in pairwise(words)
