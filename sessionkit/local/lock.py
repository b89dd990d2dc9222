"""Lets only one command at a time write records in a work tree."""

import contextlib
from collections.abc import Iterator

from sessionkit.discipline.errors import SessionkitError
from sessionkit.local.clone import Clone
from sessionkit.local.sessions import is_own_commit

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def write_lock(clone: Clone) -> Iterator[None]:
    """Hold the lock for the block. Raises SessionkitError if another command keeps it for two minutes.

    The system lets go of the lock when its holder dies.
    """
    import filelock  # noqa: PLC0415

    # The holder of the lock may be waiting for the very commit hook that has run us.
    lock = filelock.FileLock(clone.state("lock"), timeout=0 if is_own_commit() else _PATIENCE_SECONDS)
    try:
        held = lock.acquire(poll_interval=_POLL_SECONDS)
    except filelock.Timeout:
        raise SessionkitError(
            "Another sessionkit command is still writing in this clone. Let it finish."
        ) from None
    with held:
        yield
