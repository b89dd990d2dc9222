"""Remembers which commands have passed or failed on which files in this clone. Losing it only costs a rerun.

Each result is a file that is named for a digest of the command and of the files that it ran on. A pass is
empty. A failure has a suffix, and holds the exit status. A *note* is kept in the same way, and holds a proof.
"""

import contextlib
import hashlib
import os
from collections.abc import Mapping

from sessionkit.discipline.commands import Command, Result
from sessionkit.local.clone import Clone
from sessionkit.local.files import finished_files, remove, write_whole

_MOST_KEPT = 200
_FAILED, _NOTE = ".failed", ".note"


class PastResults:
    """How commands last ended on one set of files, after one `setup`."""

    def __init__(self, clone: Clone, files: Mapping[str, str], setup: str | None) -> None:
        """`files` gives, by path, the version of all that the commands may depend on."""
        self._folder = clone.state("passed")
        self._inputs = (sorted(files.items()), setup)

    def last(self, command: Command) -> Result | None:
        """Return how the command last ended, without its output, or None if that is not known."""
        path = self._path(command.run)
        if os.path.isfile(path):
            return Result(command, "passed", 0, is_from_earlier_run=True)
        with contextlib.suppress(OSError, ValueError), open(path + _FAILED, "rb") as file:
            return Result(command, "failed", int(file.read()), is_from_earlier_run=True)
        return None

    def remember(self, result: Result) -> None:
        """Keep the result in place of its command's last, if the disk allows it.

        A command that timed out or could not start says little about the files, so nothing is kept of it.
        """
        self.forget(result.command)
        path = self._path(result.command.run)
        with contextlib.suppress(OSError):
            if result.is_green:
                write_whole(path, b"", is_precious=False)
            elif result.outcome == "failed":
                write_whole(path + _FAILED, str(result.status).encode(), is_precious=False)
            self._remove_the_oldest()

    def note(self, key: str) -> bytes:
        """Return what was last kept under this key for these files, which is empty if nothing was."""
        with contextlib.suppress(OSError), open(self._path(key) + _NOTE, "rb") as file:
            return file.read()
        return b""

    def keep_note(self, key: str, content: bytes) -> None:
        """Keep the content under this key, if the disk allows it."""
        with contextlib.suppress(OSError):
            write_whole(self._path(key) + _NOTE, content, is_precious=False)
            self._remove_the_oldest()

    def forget(self, command: Command) -> None:
        """Remove the command's last result, if there is one and the disk allows it."""
        path = self._path(command.run)
        with contextlib.suppress(OSError):
            remove(path)
            remove(path + _FAILED)

    def _remove_the_oldest(self) -> None:
        for old in sorted(finished_files(self._folder), key=os.path.getmtime)[:-_MOST_KEPT]:
            os.unlink(old)

    def _path(self, key: str) -> str:
        digest = hashlib.sha256(ascii((self._inputs, key)).encode())
        return os.path.join(self._folder, digest.hexdigest())
