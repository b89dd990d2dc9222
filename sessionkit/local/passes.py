"""Which commands have passed on which files, in this clone. Losing it only costs a rerun."""

import contextlib
import hashlib
import os
from collections.abc import Mapping

from sessionkit.discipline.facts import Result
from sessionkit.local.clone import Clone
from sessionkit.local.files import whole_files, write_whole

_MOST_KEPT = 200


class Passes:
    def __init__(self, clone: Clone, files: Mapping[str, str], setup: str | None) -> None:
        """`files` gives versions by path, of all that the commands may depend on."""
        self._folder = clone.state("passed")
        self._files = (sorted(files.items()), setup)

    def has(self, run: str) -> bool:
        return os.path.isfile(self._mark(run))

    def note(self, result: Result) -> None:
        mark = self._mark(result.command.run)
        with contextlib.suppress(OSError):
            if not result.is_green:
                os.unlink(mark)
                return
            write_whole(mark, b"", is_precious=False)
            for old in sorted(whole_files(self._folder), key=os.path.getmtime)[:-_MOST_KEPT]:
                os.unlink(old)

    def _mark(self, run: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(ascii((self._files, run)).encode()).hexdigest())
