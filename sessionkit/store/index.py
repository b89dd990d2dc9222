"""Git's index. It lists every record, so in a long history git takes a while just to load it."""

import os
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache
from sessionkit.store.background import soon

T = TypeVar("T")
_LARGE_BYTES = 1_000_000  # Some thousands of files.
_CHECKSUM_BYTES = 32


class _Stamp(NamedTuple):
    """Git writes a new file for each change. The checksum at its end can be turned off."""

    size: int
    inode: int
    modified: int
    ending: bytes


def is_large(repo: Repository) -> bool:
    stamp = _stamp(_path(repo))
    return stamp is not None and stamp.size > _LARGE_BYTES


def remembered(index: str, name: str, given: str, work_out: Callable[[], T]) -> T:
    """A JSON value that follows from an index file and `given` alone. It is kept until either changes."""
    stamp = _stamp(index)
    kept = Cache(os.path.join(os.path.dirname(index), "sessionkit"), "index", ascii((stamp, given)))
    if found := kept.get(name):
        value: T = found[0]
        return value
    value = work_out()
    if stamp and stamp == _stamp(index):
        kept.put(name, [value])
    return value


class Glance:
    """Whether anything is staged under a path. For a large index, git finds out while the command loads."""

    def __init__(self, repo: Repository, path: str) -> None:
        self._repo, self._path, self._stamp = repo, path, _stamp(_path(repo))
        looks = is_large(repo) and "GIT_INDEX_FILE" not in os.environ
        self._clean_at = soon(self._head_if_clean) if looks else lambda: None

    def found_nothing(self, head: str) -> bool:
        """False also where it did not look, and where HEAD or the index has moved since."""
        return self._clean_at() == head and _stamp(_path(self._repo)) == self._stamp

    def _head_if_clean(self) -> str | None:
        head = self._repo.commit("HEAD")
        if head is None:
            return None
        words = ("diff-index", "--cached", "--raw", "--ignore-submodules=none", head, "--", self._path)
        is_clean = remembered(
            _path(self._repo), "staged", " ".join(words), lambda: not self._repo.run(*words)
        )
        return head if is_clean else None


def _path(repo: Repository) -> str:
    return os.path.join(repo.git_dir, "index")


def _stamp(index: str) -> _Stamp | None:
    try:
        with open(index, "rb") as file:
            found = os.fstat(file.fileno())
            file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
            return _Stamp(found.st_size, found.st_ino, found.st_mtime_ns, file.read())
    except OSError:
        return None
