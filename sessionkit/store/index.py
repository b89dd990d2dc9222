"""Git's index. It lists every record, so in a long history git takes a while just to load it."""

import os

from sessionkit.store.background import soon
from sessionkit.store.git import Repository

_LARGE_BYTES = 1_000_000  # Some thousands of files.


def is_large(repo: Repository) -> bool:
    stamp = _stamp(repo)
    return stamp is not None and stamp[0] > _LARGE_BYTES


class Glance:
    """Whether anything is staged under a path. For a large index, git finds out while the command loads."""

    def __init__(self, repo: Repository, path: str) -> None:
        self._repo, self._stamp = repo, _stamp(repo)
        self._clean_at = soon(lambda: _head_if_clean(repo, path)) if is_large(repo) else lambda: None

    def found_nothing(self, head: str) -> bool:
        """False also where it did not look, and where HEAD or the index has moved since."""
        return self._clean_at() == head and _stamp(self._repo) == self._stamp


def _head_if_clean(repo: Repository, path: str) -> str | None:
    head = repo.commit("HEAD")
    words = ("diff-index", "--cached", "--raw", "--ignore-submodules=none")
    return head if head and not repo.run(*words, head, "--", path) else None


def _stamp(repo: Repository) -> tuple[int, int, int] | None:
    """Git writes a new file for each change."""
    path = os.environ.get("GIT_INDEX_FILE") or os.path.join(repo.git_dir, "index")
    try:
        found = os.stat(os.path.join(repo.root, path))
    except OSError:
        return None
    return found.st_size, found.st_ino, found.st_mtime_ns
