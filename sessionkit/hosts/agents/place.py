"""Finding the repository by looking at folders, which is several times quicker than asking git."""

from __future__ import annotations

import os

from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.store.files import whole_files


class Place:
    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        common_dir = os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir")))
        self.state_dir = os.path.join(os.path.realpath(common_dir), "sessionkit")

    @property
    def has_policy(self) -> bool:
        return any(os.path.isfile(os.path.join(self.root, name)) for name in POLICY_FILES)

    def policy_mentions(self, word: str) -> bool:
        for path in filter(os.path.isfile, (os.path.join(self.root, name) for name in POLICY_FILES)):
            with open(path, "rb") as file:
                if word.encode() in file.read().replace(b"\0", b"").lower():  # It may be in UTF-16.
                    return True
        return False

    def session_names(self) -> list[str]:
        """`ID.MODE` for each session that is open in this work tree."""
        folder = os.path.join(self.git_dir, "sessionkit", "sessions")
        return [os.path.basename(path) for path in whole_files(folder)]

    def has_session(self, *modes: str) -> bool:
        return any(not modes or name.partition(".")[2] in modes for name in self.session_names())


def locate(path: str) -> Place | None:
    """The work tree that holds this path, which need not exist yet."""
    folder = os.path.realpath(path)
    while not os.path.exists(marker := os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    if os.path.isdir(marker):
        return Place(folder, marker)
    git_dir = os.path.join(folder, _first_line(marker).removeprefix("gitdir: "))
    return Place(folder, git_dir) if os.path.isfile(os.path.join(git_dir, "HEAD")) else None


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline().rstrip(b"\r\n"))
    except FileNotFoundError:
        return ""
