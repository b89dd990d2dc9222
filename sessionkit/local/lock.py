"""One writing command at a time in a work tree. The system lets go of the lock when its holder dies."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from sessionkit.local.sessions import is_own_commit

_PATIENCE_SECONDS = 120


@contextlib.contextmanager
def write_lock(repo: Repository) -> Iterator[None]:
    os.makedirs(repo.work_tree_state_dir, exist_ok=True)
    with open(os.path.join(repo.work_tree_state_dir, "lock"), "ab") as file:
        # The holder of the lock may be waiting for the very commit hook that has run us.
        deadline = time.monotonic() + (0 if is_own_commit() else _PATIENCE_SECONDS)
        while not _take(file.fileno()):
            if time.monotonic() > deadline:
                raise SessionkitError(
                    "Another sessionkit command is still writing in this clone. Let it finish."
                )
            time.sleep(0.02)
        yield


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
