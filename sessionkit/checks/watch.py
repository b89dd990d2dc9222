"""Whether a work tree has been left alone: by a command, and by everyone else while it ran."""

import os
import time
from typing import NamedTuple

from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.discipline.layout import is_record
from sessionkit.git.work_tree import WorkTree

_TICK_SECONDS = 0.001


class Disturbance(NamedTuple):
    """Paths from the root. A file is `touched` even if it has its old content again."""

    touched: list[str]
    added: list[str]


class Watch:
    """It goes by the time at which each file last changed, which no program can set back."""

    def __init__(
        self, tree: WorkTree, clock: str, commit: str = "", untracked: frozenset[str] = frozenset()
    ) -> None:
        """`clock` is a file of our own. The index must stay as `commit`. `untracked` files may stay."""
        self._tree, self._clock, self._commit, self._untracked = tree, clock, commit, untracked
        self.begin()

    def begin(self) -> None:
        try:
            self._since = before = self._now()
            # A file system's clock is coarse. One that counts whole seconds is not waited for.
            for _ in range(20):
                if self._now() > before:
                    break
                time.sleep(_TICK_SECONDS)
        except OSError:
            self._since = time.time_ns()

    def look(self) -> Disturbance:
        tree = self._tree
        files = [path for path in tree.all_tracked if not is_record(path)]
        added = tree.all_untracked() if any(map(self._has_changed, tree.folders)) else []
        is_restaged = self._commit and self._has_changed(os.path.join(tree.git_dir, "index"))
        staged = [path for path in tree.staged(self._commit) if not is_record(path)] if is_restaged else []
        return Disturbance(
            list(dict.fromkeys((*filter(self._has_changed, files), *staged))),
            [
                path
                for path in added
                if path not in self._untracked and not is_record(path) and not is_in_a_cache(path)
            ],
        )

    def _has_changed(self, path: str) -> bool:
        try:
            return _changed_at(os.path.join(self._tree.root, path)) > self._since
        except OSError:
            return True

    def _now(self) -> int:
        os.makedirs(os.path.dirname(self._clock), exist_ok=True)
        with open(self._clock, "wb") as file:
            file.write(b"\n")
        return _changed_at(self._clock)


def _changed_at(path: str) -> int:
    about = os.lstat(path)
    return about.st_mtime_ns if os.name == "nt" else about.st_ctime_ns  # There, the other is its creation.
