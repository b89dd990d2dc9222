"""This module says why a command did not do its job, as text or JSON. No input earns a traceback."""

import contextlib
import errno
import os
import re
import sys
import tempfile
import traceback
from itertools import pairwise

from sessionkit.cli.output import as_json
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.local.clone import locate
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text

_REFUSED = 1
_COULD_NOT_RUN = 2
_ERRNOS_OF_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def report_failure(failure: Exception, words: list[str]) -> int:
    """Print why the command line `words` failed, and return the exit status: 1 for a refusal, and else 2."""
    # The command line may not have parsed, so the flag is looked for by hand.
    wants_json = "--format=json" in words or ("--format", "json") in pairwise(words)
    if isinstance(failure, Refused):
        _print_refusal(failure, wants_json)
        return _REFUSED
    _print_error(_with_advice_on_a_full_disk(_as_error(failure)), wants_json)
    return _COULD_NOT_RUN


def report_lost_output(failure: OSError) -> int:
    """Give up on output that cannot be written, as after `| head`, and return the exit status.

    That is 2 whatever the verdict was, since nobody saw it.
    """
    if not isinstance(failure, BrokenPipeError):
        with contextlib.suppress(OSError):
            print(f"The output could not be written: {failure.strerror}.", file=sys.stderr, flush=True)
    for stream in (sys.stdout, sys.stderr):  # Otherwise Python fails again when it flushes them at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return _COULD_NOT_RUN


def _print_refusal(refusal: Refused, wants_json: bool) -> None:
    if wants_json:
        problems = [problem_data(problem) for problem in refusal.problems]
        print(as_json({"verdict": "refuse", "problems": problems}))
    else:
        headline = paint(visible(refusal.headline), "red", sys.stderr)
        print(f"{headline}\n\n{problems_text(refusal.problems, sys.stderr)}", file=sys.stderr)


def _print_error(error: SessionkitError, wants_json: bool) -> None:
    if wants_json:
        print(as_json({"error": {"message": error.message, "fix": error.fix}}))
        return
    print(visible(error.message), file=sys.stderr)
    if error.fix:
        print(paint(f"  {visible(error.fix)}", "bold", sys.stderr), file=sys.stderr)


def _as_error(failure: Exception) -> SessionkitError:
    """Return any failure as an error for the user: ours, the system's, or a bug."""
    if isinstance(failure, SessionkitError):
        return failure
    if isinstance(failure, MemoryError) or "can't start new thread" in str(failure):
        return SessionkitError("sessionkit ran out of memory. Give it more, or make the change smaller.")
    if isinstance(failure, OSError):
        return _error_of_the_system(failure)
    return _error_for_a_bug(failure)


def _error_of_the_system(failure: OSError) -> SessionkitError:
    if failure.errno == errno.ENOENT and "temporary directory" in str(failure):
        return SessionkitError("No temporary folder can be written to. Make room in one, or set TMPDIR.")
    clone = locate(".") if failure.errno in _ERRNOS_OF_READ_ONLY else None
    if clone and str(failure.filename).startswith(clone.common_dir):
        return SessionkitError(
            f"{clone.common_dir} cannot be written to: {failure.strerror}. An agent's sandbox may keep it "
            "so. Ask to run the command outside that, or have the user start Codex with:",
            Cure("codex --sandbox workspace-write --add-dir", clone.common_dir),
        )
    where = f"{failure.filename}: " if failure.filename else ""
    return SessionkitError(
        f"{where}{failure.strerror or failure}. Put that right, and run the command again."
    )


def _error_for_a_bug(failure: Exception) -> SessionkitError:
    """Write the traceback to a temporary file, if that can be done, and return an error that names it."""
    message = f"sessionkit hit a bug ({type(failure).__name__}: {failure})."
    with contextlib.suppress(OSError):
        descriptor, path = tempfile.mkstemp(prefix="sessionkit-", suffix=".log")
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as log:
            traceback.print_exception(failure, file=log)
        message += f" Please report it, with {path}."
    return SessionkitError(message)


def _with_advice_on_a_full_disk(error: SessionkitError) -> SessionkitError:
    # Git's complaints reach us only as text, so there is no errno to go by.
    if not re.search("No space left on device|Disk quota exceeded", error.message):
        return error
    where = f"this repository and in {os.environ.get('TMPDIR', 'the temporary folder')}"
    return SessionkitError(f"{error.message}\nA disk is full. Make room in {where}, or set TMPDIR.")
