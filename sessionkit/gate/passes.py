"""Which commands have passed on which files, in this clone. Losing it only costs a rerun."""

import contextlib
import hashlib
from pathlib import Path

from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.discipline.results import Result
from sessionkit.store.git import Repository

_MOST_KEPT = 200


class Passes:
    def __init__(self, repo: Repository, commit: str, setup: str | None) -> None:
        self._folder = Path(repo.state_dir, "passed")
        listing = repo.run("ls-tree", "-z", commit) + repo.run("ls-tree", "-z", commit, f"{HOME}/")
        skipped = (HOME.encode(), STREAMS.encode())
        entries = [entry for entry in listing.split(b"\0") if entry.partition(b"\t")[2] not in skipped]
        self._files = (entries, setup)

    def has(self, run: str) -> bool:
        return self._mark(run).is_file()

    def note(self, result: Result) -> None:
        mark = self._mark(result.command.run)
        with contextlib.suppress(OSError):
            if not result.is_green:
                mark.unlink()
                return
            self._folder.mkdir(parents=True, exist_ok=True)
            mark.touch()
            for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_KEPT]:
                old.unlink()

    def _mark(self, run: str) -> Path:
        return self._folder / hashlib.sha256(ascii((self._files, run)).encode()).hexdigest()
