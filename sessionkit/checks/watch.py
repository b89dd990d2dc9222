"""Tells whether a work tree has been left alone: by a command, and by everyone else while it ran.

Comparing contents before and after would miss this, in which the check passes on a file that no commit has:

    cp -p app.py ../saved;  echo clean > app.py;  (the check runs);  cp -p ../saved app.py

So a watch goes by the time at which each file last changed, its ctime, which no program can set back. To
learn the file system's own time, it writes to a file that it calls the *clock*. Whatever has a later ctime
has been written since. A new file changes its folder's ctime, so git is asked for untracked files only when
a folder has changed.
"""

import os
import time
from typing import NamedTuple

from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.discipline.layout import is_record
from sessionkit.git.inspection import WorkTree

_TICK_SECONDS = 0.001
_MOST_TICKS = 20  # A file system that counts whole seconds is not waited for.


class Disturbance(NamedTuple):
    """What has been written in a work tree, as paths from its root. Records are never among them."""

    touched: list[str]  # Tracked files that were written, removed or staged, even if they are as before now.
    added: list[str]  # Files that are neither tracked nor ignored, nor in a tool's cache.


class Watch:
    """Watches a work tree from the moment that it is made."""

    def __init__(
        self, tree: WorkTree, clock: str, commit: str = "", expected: frozenset[str] = frozenset()
    ) -> None:
        """`clock` is a file that the watch may write. Untracked files that are `expected` may stay.

        With `commit`, the index must stay as that commit has it.
        """
        self._tree = tree
        self._clock = clock
        self._commit = commit
        self._expected = expected
        self.restart()

    def restart(self) -> None:
        """Forget what has been written so far."""
        try:
            self._since = self._file_system_time()
            # That time is coarse. Until it has moved on, a write would not look any later.
            for _ in range(_MOST_TICKS):
                if self._file_system_time() > self._since:
                    break
                time.sleep(_TICK_SECONDS)
        except OSError:
            self._since = time.time_ns()

    def look(self) -> Disturbance:
        """Return what has been written since the watch was made or restarted."""
        written = [path for path in self._tree.all_tracked if not is_record(path) and self._has_changed(path)]
        touched = list(dict.fromkeys(written + self._staged()))
        return Disturbance(touched, self._added())

    def _staged(self) -> list[str]:
        if not self._commit or not self._has_changed(os.path.join(self._tree.git_dir, "index")):
            return []
        return [path for path in self._tree.staged(self._commit) if not is_record(path)]

    def _added(self) -> list[str]:
        if not any(self._has_changed(folder) for folder in self._tree.folders):
            return []
        return [
            path
            for path in self._tree.all_untracked()
            if path not in self._expected and not is_record(path) and not is_in_a_cache(path)
        ]

    def _has_changed(self, path: str) -> bool:
        try:
            return _changed_at(os.path.join(self._tree.root, path)) > self._since
        except OSError:  # It has been removed.
            return True

    def _file_system_time(self) -> int:
        os.makedirs(os.path.dirname(self._clock), exist_ok=True)
        with open(self._clock, "wb") as file:
            file.write(b"\n")
        return _changed_at(self._clock)


def _changed_at(path: str) -> int:
    status = os.lstat(path)
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns  # On Windows, ctime is its creation.
