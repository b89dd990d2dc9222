"""Saying why a command did not do its job. No input earns a traceback."""

import contextlib
import errno
import json
import os
import re
import sys
import tempfile
import traceback
from itertools import pairwise

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.local.clone import locate
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text

_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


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
    if re.search("No space left on device|Disk quota exceeded", failure.message):
        where = f"this repository and in {os.environ.get('TMPDIR', 'the temporary folder')}"
        failure = SessionkitError(f"{failure.message}\nA disk is full. Make room in {where}, or set TMPDIR.")
    if _wants_json(words):
        print(json.dumps({"format": 1, "error": {"message": failure.message, "fix": failure.fix}}))
    else:
        fix = "\n" + paint(f"  {visible(failure.fix)}", "bold", sys.stderr) if failure.fix else ""
        print(visible(failure.message) + fix, file=sys.stderr)
    return 2


def unexpected(failure: Exception) -> SessionkitError:
    """The system's complaint or, for a bug, where its traceback was put."""
    if isinstance(failure, MemoryError) or "can't start new thread" in str(failure):
        return SessionkitError("sessionkit ran out of memory. Give it more, or make the change smaller.")
    if (
        isinstance(failure, OSError)
        and failure.errno == errno.ENOENT
        and "temporary directory" in str(failure)
    ):
        return SessionkitError("No temporary folder can be written to. Make room in one, or set TMPDIR.")
    clone = locate(".") if getattr(failure, "errno", None) in _READ_ONLY else None
    if clone and isinstance(failure, OSError) and str(failure.filename).startswith(clone.common_dir):
        return SessionkitError(
            f"{clone.common_dir} cannot be written to: {failure.strerror}. An agent's sandbox may keep it "
            "so. Ask to run the command outside that, or have the user start Codex with:",
            Cure("codex --sandbox workspace-write --add-dir", clone.common_dir),
        )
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


def unheard(failure: OSError) -> int:
    """As after `| head`, or on a full disk. The verdict went unseen, so this is none."""
    with contextlib.suppress(OSError):
        if not isinstance(failure, BrokenPipeError):
            print(f"The output could not be written: {failure.strerror}.", file=sys.stderr, flush=True)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return 2


def _wants_json(words: list[str]) -> bool:
    return "--format=json" in words or ("--format", "json") in pairwise(words)
