"""An inverted index in the cache, in SQLite: each key lists folders, newest first."""

import os
import shutil
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from sessionkit.local.clone import Clone

_MOST_INDEXES = 8
_PATIENCE_SECONDS = 10  # For another command that is bringing the index up to date.
_FIRST_PAGE = 64  # All that most callers want.
_TABLES = """
PRAGMA synchronous = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE IF NOT EXISTS state (label);
CREATE TABLE IF NOT EXISTS postings (key, at, folder, detail, PRIMARY KEY (key, at, folder)) WITHOUT ROWID;
"""
_PAGE = """
SELECT at, folder, detail FROM postings WHERE key = ?1 {} ORDER BY at DESC, folder DESC LIMIT ?2 OFFSET ?3
"""
# With its repeats: to leave those out, SQLite would sort all that it finds and not just one page.
_OR_BELOW = "UNION ALL SELECT at, folder, detail FROM postings WHERE key >= ?4 AND key < ?5"


class Entry(NamedTuple):
    at: str
    folder: str
    detail: str


class Revision(NamedTuple):
    """The folders whose entries no longer hold, or None for all. And the new entries, each with its key."""

    stale: list[str] | None
    added: Iterable[tuple[str, Entry]]


class Postings:
    """`label` names the state that is wanted. `since` is given the label on disk, and says what differs."""

    def __init__(self, clone: Clone, name: str, label: str, since: Callable[[str | None], Revision]) -> None:
        self._path = Path(clone.state("cache", f"catalogue-{name}"))
        self._label, self._since = label, since
        self._database: sqlite3.Connection | None = None

    def entries(self, key: str, prefix: str = "") -> Iterator[Entry]:
        """With those of every key that has the prefix, and each just once."""
        return (Entry(*map(_restored, row)) for row, _ in groupby(self._listed(key, prefix)))

    def _listed(self, key: str, prefix: str) -> Iterator[tuple[str, ...]]:
        # The character that follows the last of the prefix ends its range.
        span = [_stored(each) for each in (prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1))] if prefix else []
        # In pages, since an open cursor would keep every other command from writing.
        given, size = 0, _FIRST_PAGE
        while rows := self._rows(_PAGE.format(_OR_BELOW if span else ""), _stored(key), size, given, *span):
            yield from rows
            if len(rows) < size:
                return
            given, size = given + size, size * 8

    def _rows(self, query: str, *asked: str | int) -> list[tuple[str, ...]]:
        """A damaged index is built again. Where none can be kept, it is built in memory."""
        for _ in range(2):
            try:
                self._database = self._database or self._opened(self._file())
                return self._database.execute(query, asked).fetchall()
            except (sqlite3.OperationalError, OSError):
                break
            except sqlite3.DatabaseError:
                self._database = None
                shutil.rmtree(self._path, ignore_errors=True)
        self._database = self._opened(":memory:")
        return self._database.execute(query, asked).fetchall()

    def _file(self) -> Path:
        if not self._path.exists():
            others = sorted(self._path.parent.glob("catalogue-*"), key=os.path.getmtime, reverse=True)
            for old in others[_MOST_INDEXES - 1 :]:
                shutil.rmtree(old, ignore_errors=True)
            self._path.mkdir(parents=True, exist_ok=True)
        return self._path / "index.sqlite"

    def _opened(self, file: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(file, timeout=_PATIENCE_SECONDS, check_same_thread=False)
        weakref.finalize(self, database.close)
        database.executescript(_TABLES)
        if _label_in(database) != self._label:
            with database:
                database.execute("BEGIN IMMEDIATE")
                self._revise(database)
        return database

    def _revise(self, database: sqlite3.Connection) -> None:
        stale, added = self._since(_label_in(database))  # Asked again, now that nobody else can write.
        if stale is None:
            database.execute("DELETE FROM postings")
        else:  # Not before, since many a clone is asked only once.
            database.execute("CREATE INDEX IF NOT EXISTS by_folder ON postings (folder)")
        database.executemany(
            "DELETE FROM postings WHERE folder = ?", ([_stored(each)] for each in stale or ())
        )
        rows = (
            (_stored(key), _stored(at), _stored(folder), _stored(rest)) for key, (at, folder, rest) in added
        )
        database.executemany("INSERT OR REPLACE INTO postings VALUES (?, ?, ?, ?)", rows)
        database.execute("INSERT OR REPLACE INTO state (rowid, label) VALUES (1, ?)", [self._label])


def _label_in(database: sqlite3.Connection) -> str | None:
    return next((label for (label,) in database.execute("SELECT label FROM state").fetchall()), None)


def _stored(text: str) -> str:
    """A path need not be UTF-8, which SQLite's text must be. Blobs take far longer to hand to it."""
    return text if text.isascii() else text.encode("utf-8", "surrogatepass").decode("latin-1")


def _restored(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode("utf-8", "surrogatepass")
