"""The entry point: it picks the command, and is the one place that tells an expected failure from a bug."""

from __future__ import annotations

import atexit
import gc
import os
import sys

from sessionkit.discipline.errors import Refused, SessionkitError

_INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    """Exit status: 0 fine, 1 refused or invalid, 2 wrong usage or could not run."""
    ended: list[int] = []
    if argv is None:  # The process is ours.
        gc.set_threshold(100_000)  # It makes many objects and few cycles, and is soon over.
        atexit.register(_leave, ended)  # First, so that it runs last.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _status_of(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError as error:
        from sessionkit.cli.failures import unheard

        return unheard(error)
    ended.append(status)
    return status


def _leave(ended: list[int]) -> None:
    """Without taking every module apart, which is a twentieth of a gate's time."""
    for status in ended:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _status_of(words: list[str]) -> int:
    try:
        return _dispatch(words)
    except SystemExit as stop:  # From argparse.
        return stop.code if isinstance(stop.code, int) else 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as error:
        from sessionkit.cli import failures

        if isinstance(error, Refused):
            return failures.refusal(error, words)
        return failures.error(
            error if isinstance(error, SessionkitError) else failures.unexpected(error), words
        )


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["hook"] and len(words) > 1 and words[1] not in ("-h", "--help"):
        # Hooks run on every commit, and cannot afford argparse.
        from sessionkit.cli.hook import dispatch

        return dispatch(words[1:])
    from sessionkit.cli.commands import run_command

    return run_command(words)
