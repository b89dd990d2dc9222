"""Many jobs of one kind, on several cores."""

import contextlib
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

_J = TypeVar("_J")
_R = TypeVar("_R")
_MOST_WORKERS = 4


def side_by_side(work: Callable[[_J], _R], jobs: Sequence[_J]) -> Iterator[_R]:
    """The results, in order. Where a process can be forked, they are worked out from now on.

    Elsewhere each is when it is asked for: another kind of process would run the caller's script again.
    """
    if (
        sys.platform == "linux"
        and threading.active_count() == 1
        and (cores := len(os.sched_getaffinity(0))) > 1
    ):
        import multiprocessing  # noqa: PLC0415

        with contextlib.suppress(OSError, NotImplementedError):  # A sandbox may have no semaphores.
            forking = multiprocessing.get_context("fork")
            pool = forking.Pool(min(cores, _MOST_WORKERS), _step_back)
            results = pool.imap(work, jobs, 5)

            def each() -> Iterator[_R]:
                with pool:
                    yield from results

            weakref.finalize(answers := each(), pool.terminate)
            return answers
    return map(work, jobs)


def _step_back() -> None:
    """Ctrl-C is for the caller, and so is a core whenever it has work of its own."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in (signal.SIGPIPE, signal.SIGTERM):  # With no traceback, if the caller is killed.
        signal.signal(ending, signal.SIG_DFL)
    os.nice(10)
