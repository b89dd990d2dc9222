"""Which commands have passed on which files, in this clone. Losing it only costs a rerun."""

import contextlib
import hashlib
import os

from sessionkit.discipline.facts import Result
from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.git.repository import Repository
from sessionkit.local.files import whole_files, write_whole

_MOST_KEPT = 200


class Passes:
    def __init__(self, repo: Repository, commit: str, setup: str | None) -> None:
        self._folder = os.path.join(repo.state_dir, "passed")
        listing = repo.run("ls-tree", "-z", commit) + repo.run("ls-tree", "-z", commit, f"{HOME}/")
        skipped = (HOME.encode(), STREAMS.encode())
        entries = [entry for entry in listing.split(b"\0") if entry.partition(b"\t")[2] not in skipped]
        self._files = (entries, setup)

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
