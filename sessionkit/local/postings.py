"""An inverted index in the cache: each key has a list of entries, greatest first.

The keys are spread over a fixed number of files, so a look-up or an update touches few of them, and an update
overwrites its files instead of piling up copies. A small root names the checksum of each. The rest of a long
list is kept apart from its first entries, which are all that most callers want.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sessionkit.local.cache import Cache

_SHARDS = 256
_FIRST = 16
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
        """May raise Lost partway."""
        first = self._part(_shard_of(key), key)
        yield from first
        if len(first) == _FIRST:
            yield from self._part(_rest_of(key), key)

    def clear(self) -> None:
        self.label, self._checksums, self._loaded = [], {}, {}

    def update(self, label: list[str], removed: Iterable[Posting], added: Iterable[Posting]) -> None:
        changes: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, postings in enumerate((removed, added)):
            for key, entry in postings:
                changes[key][side].append(entry)
        altered: set[str] = set()
        for key, (gone, new) in changes.items():
            before = set(self.entries(key))
            entries = sorted(before.difference(gone).union(new), reverse=True)
            parts = {_shard_of(key): entries[:_FIRST]}
            if max(len(before), len(entries)) > _FIRST:
                parts[_rest_of(key)] = entries[_FIRST:]
            altered.update(name for name, part in parts.items() if self._replace(name, key, part))
        for name in altered:
            shard = self._loaded[name]
            self._checksums[name] = zlib.crc32(repr(sorted(shard.items())).encode())
            self._cache.put(f"00{name}", [self._checksums[name], shard])
        self.label = label
        self._cache.put(_ROOT, [label, self._checksums])

    def _part(self, name: str, key: str) -> list[str]:
        return self._shard(name).get(key, "").split("\n")[:-1]

    def _replace(self, name: str, key: str, entries: list[str]) -> bool:
        """Whether that changed anything."""
        shard, text = self._shard(name), "".join(f"{entry}\n" for entry in entries)
        before = shard.pop(key, "")
        if text:
            shard[key] = text
        return text != before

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


def _rest_of(key: str) -> str:
    return f"{_shard_of(key)}-rest"
