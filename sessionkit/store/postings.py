"""An inverted index in the cache: each key has a list of entries, greatest first.

The keys are spread over a fixed number of files, so a look-up or an update touches few of them, and an update
overwrites its files instead of piling up copies. A small root names the checksum of each.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sessionkit.store.cache import Cache

_SHARDS = 128
_ROOT = "00root"
Posting = tuple[str, str]  # A key, and an entry with no newline in it.


class Lost(Exception):
    """A part of the index is missing, or belongs to another state of it. Build it again."""


class Postings:
    """`label` is the caller's word for what is indexed. It is empty for an index with nothing in it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._loaded: dict[str, dict[str, str]] = {}
        self.label: list[str]
        self._checksums: dict[str, int]
        self.label, self._checksums = cache.get(_ROOT) or ([], {})

    def entries(self, key: str) -> Iterator[str]:
        """Raises Lost at once, or not at all."""
        return _lines(self._shard(_shard_of(key)).get(key, ""))

    def clear(self) -> None:
        self.label, self._checksums, self._loaded = [], {}, {}

    def update(self, label: list[str], removed: Iterable[Posting], added: Iterable[Posting]) -> None:
        changes: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, postings in enumerate((removed, added)):
            for key, entry in postings:
                changes[key][side].append(entry)
        for key, (gone, new) in changes.items():
            shard = self._shard(_shard_of(key))
            entries = {*shard.pop(key, "").split("\n")[:-1]}.difference(gone).union(new)
            if entries:
                shard[key] = "\n".join(sorted(entries, reverse=True)) + "\n"
        for name in {_shard_of(key) for key in changes}:
            shard = self._loaded[name]
            self._checksums[name] = zlib.crc32(repr(sorted(shard.items())).encode())
            self._cache.put(f"00{name}", [self._checksums[name], shard])
        self.label = label
        self._cache.put(_ROOT, [label, self._checksums])

    def _shard(self, name: str) -> dict[str, str]:
        if name not in self._loaded:
            checksum, shard = None, {}
            if name in self._checksums:
                checksum, shard = self._cache.get(f"00{name}") or (None, {})
            if checksum != self._checksums.get(name):
                raise Lost
            self._loaded[name] = shard
        return self._loaded[name]


def _shard_of(key: str) -> str:
    return f"{zlib.crc32(key.encode('utf-8', 'surrogatepass')) % _SHARDS:02x}"


def _lines(text: str) -> Iterator[str]:
    """Lazily, since most callers want the first few of thousands."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
