"""Which commands have passed or failed on which files, in this clone. Losing it only costs a rerun."""

import contextlib
import hashlib
import os
from collections.abc import Mapping

from sessionkit.discipline.facts import Command, Result
from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, whole_files, write_whole

_MOST_KEPT = 200
_FAILED = ".failed"


class Passes:
    def __init__(self, clone: Clone, files: Mapping[str, str], setup: str | None) -> None:
        """`files` gives versions by path, of all that the commands may depend on."""
        self._folder = clone.state("passed")
        self._files = (sorted(files.items()), setup)

    def of(self, command: Command) -> Result | None:
        """How it last ended."""
        mark = self._mark(command.run)
        if os.path.isfile(mark):
            return Result(command, "passed", 0, remembered=True)
        with contextlib.suppress(OSError, ValueError), open(mark + _FAILED, "rb") as file:
            return Result(command, "failed", int(file.read()), remembered=True)
        return None

    def note(self, result: Result) -> None:
        """One that timed out or could not start says little about the files, and is forgotten."""
        mark = self._mark(result.command.run)
        with contextlib.suppress(OSError):
            remove(mark)
            remove(mark + _FAILED)
            if result.is_green:
                write_whole(mark, b"", is_precious=False)
            elif result.outcome == "failed":
                write_whole(mark + _FAILED, str(result.status).encode(), is_precious=False)
            for old in sorted(whole_files(self._folder), key=os.path.getmtime)[:-_MOST_KEPT]:
                os.unlink(old)

    def _mark(self, run: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(ascii((self._files, run)).encode()).hexdigest())
