"""Many jobs of one kind, on several cores."""

import contextlib
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_J = TypeVar("_J")
_R = TypeVar("_R")
_MOST_WORKERS = 4
_taken_up: list[Callable[[int], Any]] = []  # In a worker, its work. A closure can be forked, but not sent.


def side_by_side(work: Callable[[_J], _R], jobs: Sequence[_J]) -> Iterator[_R]:
    """The results, in order. Where a process can be forked, they are worked out from now on.

    Elsewhere each is when it is asked for: another kind of process would run the caller's script again.
    `work` gets a copy of all that it refers to, so it must use no pipe or database that is open now.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    if min(cores, len(jobs)) > 1 and threading.active_count() == 1 and not _taken_up:
        import multiprocessing  # noqa: PLC0415

        # A sandbox may have no semaphores, and a caller that is a daemon may have no children.
        with contextlib.suppress(OSError, NotImplementedError, AssertionError):
            forking = multiprocessing.get_context("fork")
            pool = forking.Pool(min(cores, _MOST_WORKERS), _take_up, [work, jobs])
            results = pool.imap(_do, range(len(jobs)), len(jobs) // 100 + 1)

            def each() -> Iterator[_R]:
                with pool:
                    yield from results

            weakref.finalize(answers := each(), pool.terminate)
            return answers
    return map(work, jobs)


def _take_up(work: Callable[[_J], _R], jobs: Sequence[_J]) -> None:
    """Ctrl-C is for the caller, and so is a core whenever it has work of its own."""
    _taken_up.append(lambda number: work(jobs[number]))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in (signal.SIGPIPE, signal.SIGTERM):  # With no traceback, if the caller is killed.
        signal.signal(ending, signal.SIG_DFL)
    os.nice(10)


def _do(number: int) -> Any:
    return _taken_up[0](number)
