"""Keeps an index from keys to streams' folders in SQLite, in the cache. The brief's catalogue is built on it.

    key              at            folder
    in:src/app.py    2026-03-02    .sessionkit/streams/2026-03/retry-k3x9
    in:src/app.py    2026-01-15    .sessionkit/streams/2026-01/upload-a7f2
    open             2026-03-02    .sessionkit/streams/2026-03/retry-k3x9

`entries("in:src/app.py")` gives the first two, newest first. The index holds a *label* that names the state
it was made for. When another is wanted, it asks its owner what differs, and changes only those rows.
"""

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
_FIRST_PAGE = 64  # All the rows that most callers want.
_PAGE_GROWTH = 8
_TABLES = """
PRAGMA synchronous = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE IF NOT EXISTS state (label);
CREATE TABLE IF NOT EXISTS postings (key, at, folder, detail, PRIMARY KEY (key, at, folder)) WITHOUT ROWID;
"""
_OF_KEY = "SELECT at, folder, detail FROM postings WHERE key = ?"
# With its repeats: to leave those out, SQLite would sort all that it finds and not just one page.
_AND_OF_RANGE = " UNION ALL SELECT at, folder, detail FROM postings WHERE key >= ? AND key < ?"
_ONE_PAGE = " ORDER BY at DESC, folder DESC LIMIT ? OFFSET ?"

_Row = tuple[str, ...]


class Entry(NamedTuple):
    """One folder under a key. Entries are ordered by the time `at`, and `detail` is for the owner to use."""

    at: str
    folder: str
    detail: str


class Revision(NamedTuple):
    """What must change to bring an index up to date."""

    stale: list[str] | None  # The folders whose entries no longer hold, or None for all.
    added: Iterable[tuple[str, Entry]]  # The new entries, each after its key.


class Postings:
    """One index, which is opened and brought up to date when it is first asked."""

    def __init__(self, clone: Clone, name: str, label: str, since: Callable[[str | None], Revision]) -> None:
        """`label` names the state that is wanted. `since` gets the stored label, and says what differs."""
        self._folder = Path(clone.state("cache", f"catalogue-{name}"))
        self._label = label
        self._revision_since = since
        self._database: sqlite3.Connection | None = None

    def entries(self, key: str, prefix: str = "") -> Iterator[Entry]:
        """Yield the entries of the key and of all keys that begin with `prefix`, newest first, once each."""
        for row, _repeats in groupby(self._rows(key, prefix)):
            yield Entry(*map(_from_sqlite, row))

    def _rows(self, key: str, prefix: str) -> Iterator[_Row]:
        query, parameters = _OF_KEY, [_to_sqlite(key)]
        if prefix:
            # Keys that begin with "a/" sort before "a0".
            past_prefix = prefix[:-1] + chr(ord(prefix[-1]) + 1)
            query += _AND_OF_RANGE
            parameters += [_to_sqlite(prefix), _to_sqlite(past_prefix)]
        # In pages, since an open cursor would keep every other command from writing.
        offset, page_size = 0, _FIRST_PAGE
        while True:
            page = self._fetch(query + _ONE_PAGE, [*parameters, page_size, offset])
            yield from page
            if len(page) < page_size:
                return
            offset += page_size
            page_size *= _PAGE_GROWTH

    def _fetch(self, query: str, parameters: list[str | int]) -> list[_Row]:
        """Run the query. A damaged index is built again. Where none can be kept, it is built in memory."""
        for _attempt in range(2):
            try:
                self._database = self._database or self._open(self._prepare_file())
                return self._database.execute(query, parameters).fetchall()
            except (sqlite3.OperationalError, OSError):  # It is locked, or cannot be written.
                break
            except sqlite3.DatabaseError:
                self._database = None
                shutil.rmtree(self._folder, ignore_errors=True)
        self._database = self._open(":memory:")
        return self._database.execute(query, parameters).fetchall()

    def _prepare_file(self) -> Path:
        """Return the path of the database. For a new one, make its folder and remove the oldest others."""
        if not self._folder.exists():
            newest_first = sorted(self._folder.parent.glob("catalogue-*"), key=os.path.getmtime, reverse=True)
            for old in newest_first[_MOST_INDEXES - 1 :]:
                shutil.rmtree(old, ignore_errors=True)
            self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / "index.sqlite"

    def _open(self, file: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(file, timeout=_PATIENCE_SECONDS, check_same_thread=False)
        weakref.finalize(self, database.close)
        database.executescript(_TABLES)
        if _stored_label(database) != self._label:
            with database:
                database.execute("BEGIN IMMEDIATE")
                self._bring_up_to_date(database)
        return database

    def _bring_up_to_date(self, database: sqlite3.Connection) -> None:
        # The label is read again, now that nobody else can write.
        stale, added = self._revision_since(_stored_label(database))
        if stale is None:
            database.execute("DELETE FROM postings")
        else:
            # This is not made with the table, since many a clone is asked only once.
            database.execute("CREATE INDEX IF NOT EXISTS by_folder ON postings (folder)")
            folders = ([_to_sqlite(folder)] for folder in stale)
            database.executemany("DELETE FROM postings WHERE folder = ?", folders)
        rows = (
            (_to_sqlite(key), _to_sqlite(at), _to_sqlite(folder), _to_sqlite(detail))
            for key, (at, folder, detail) in added
        )
        database.executemany("INSERT OR REPLACE INTO postings VALUES (?, ?, ?, ?)", rows)
        database.execute("INSERT OR REPLACE INTO state (rowid, label) VALUES (1, ?)", [self._label])


def _stored_label(database: sqlite3.Connection) -> str | None:
    rows = database.execute("SELECT label FROM state").fetchall()
    return str(rows[0][0]) if rows else None


def _to_sqlite(text: str) -> str:
    """Return text with one character for each byte, since a path need not be the UTF-8 that SQLite demands.

    Blobs would do too, but take far longer to hand to it.
    """
    return text if text.isascii() else text.encode("utf-8", "surrogatepass").decode("latin-1")


def _from_sqlite(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode("utf-8", "surrogatepass")
