"""Letting a slow git call run while the command gets on with the rest."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from sessionkit.discipline.errors import SessionkitError

T = TypeVar("T")


def soon(read: Callable[[], T]) -> Callable[[], T]:
    """Starts reading, and returns the function that waits for the answer."""
    outcome: list[T] = []

    def work() -> None:
        with contextlib.suppress(SessionkitError, OSError):  # The second try, below, reports it.
            outcome.append(read())

    def result() -> T:
        thread.join()
        return outcome[0] if outcome else read()

    # A daemon, since an answer that nobody wants must not delay the exit.
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return result


@contextlib.contextmanager
def alongside(write: Callable[[], object]) -> Iterator[None]:
    """Runs `write` once, beside the block. However the block ends, the writing has ended too."""
    failures: list[BaseException] = []
    ended = threading.Event()

    def work() -> None:
        try:
            write()
        except Exception as error:
            failures.append(error)
        finally:
            ended.set()

    threading.Thread(target=work).start()
    try:
        yield
    finally:
        while not ended.is_set():
            try:
                ended.wait()
            except KeyboardInterrupt as interrupt:  # Whoever clears up must see all that was written.
                failures.insert(0, interrupt)
    if failures:
        raise failures[0]
