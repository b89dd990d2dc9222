"""This module is the entry point. It runs one command line, and turns any failure into an exit status.

Every hook starts here, so it imports as little as it can until it knows what was asked for.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

_WRONG_USAGE = 2
_INTERRUPTED = 130
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000  # A command makes many objects and few cycles, and is soon over.


def main(argv: list[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit status.

    That is 0 for fine, 1 for refused or invalid, and 2 for wrong usage or a command that could not run.
    """
    quick_exit = _QuickExit()
    if argv is None:  # The process is ours, and not that of a program that calls us.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(quick_exit.leave)  # It is registered first, so that it runs last.
    _prepare_standard_streams()
    try:
        status = _run_and_report_failure(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError as error:
        from sessionkit.cli.failures import report_lost_output

        return report_lost_output(error)
    quick_exit.status = status
    return status


class _QuickExit:
    """Ends the process before Python takes every module apart, which is a twentieth of a gate's time."""

    status: int | None = None  # While this is None, Python exits in its usual way.

    def leave(self) -> None:
        if self.status is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(self.status)


def _prepare_standard_streams() -> None:
    """Replace any that the caller closed, and let the output hold characters that its encoding lacks."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _run_and_report_failure(words: list[str]) -> int:
    try:
        return _run(words)
    except SystemExit as stop:  # argparse raises it, as after `--help`.
        return stop.code if isinstance(stop.code, int) else _WRONG_USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        raise  # Nobody is left to report it to.
    except Exception as failure:
        from sessionkit.cli.failures import report_failure

        return report_failure(failure, words)


def _run(words: list[str]) -> int:
    is_a_hook = len(words) > 1 and words[0] == "hook" and words[1] not in ("-h", "--help")
    if is_a_hook:  # Hooks run on every commit, and cannot afford argparse.
        from sessionkit.cli.hook import dispatch

        return dispatch(words[1:])
    from sessionkit.cli.commands import run_command

    return run_command(words)
