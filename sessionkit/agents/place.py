"""Finding the repository by looking at folders, which is several times quicker than asking git."""

from __future__ import annotations

import os

from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.local.files import whole_files


class Place:
    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        common_dir = os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir")))
        self.state_dir = os.path.join(os.path.realpath(common_dir), "sessionkit")

    @property
    def has_policy(self) -> bool:
        return any(os.path.isfile(os.path.join(self.root, name)) for name in POLICY_FILES)

    def policy_mark(self) -> str:
        """Changes when the work tree's policy does."""
        paths = filter(os.path.isfile, (os.path.join(self.root, name) for name in POLICY_FILES))
        return " ".join(f"{about.st_size}:{about.st_mtime_ns}" for about in map(os.stat, paths))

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
