"""Keeps what has been worked out before, in the git directory. It can be deleted at any time.

Each entry is one small file, so a look-up costs the same however many there are. It begins with a checksum
of its key, its content and the version of whatever made it. An entry that is stale, torn by a crash, or
half written by another process fails that check and is a miss, so there is nothing to lock.
"""

import contextlib
import glob
import marshal
import os
import zlib
from functools import cache
from typing import Any

from sessionkit.local.clone import Clone

MOST_BYTES = 512 * 2**20  # For each cache. The records of 10,000 streams take two thirds of that.
_SHARDS = 256  # An entry's folder is named for the first two hexadecimal digits of its key.
_MARSHAL_VERSION = 4  # Every Python that we support reads it.
_CHECKSUM_BYTES = 8
_BLOCK_BYTES = 4096  # The least that a file takes up.


class Cache:
    """A named cache of plain values, such as `marshal` can store. A key is a file name that begins in hex.

    Entries that were put under another `version` are misses.
    """

    def __init__(self, clone: Clone, name: str, version: str) -> None:
        self._folder = clone.state("cache", name)
        self._version = version
        self._is_writable = True

    def get(self, key: str) -> Any:
        """Return the value, or None for a miss."""
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                entry = file.read()
            checksum, body = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            return marshal.loads(body) if checksum == self._checksum(key, body) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: Any) -> None:
        """Keep the value if the disk allows it. After one failure, this cache stops trying."""
        if not self._is_writable:
            return
        body = marshal.dumps(value, _MARSHAL_VERSION)
        try:
            _write_entry(self._path(key), self._checksum(key, body) + body)
        except OSError:
            self._is_writable = False

    def _path(self, key: str) -> str:
        return f"{self._folder}{os.sep}{key[:2]}{os.sep}{key[2:]}"

    def _checksum(self, key: str, body: bytes) -> bytes:
        heading = f"{_MARSHAL_VERSION} {self._version} {key} ".encode()
        return b"%08x" % zlib.crc32(body, zlib.crc32(heading))


def version_of(*patterns: str) -> str:
    """Return a checksum of the package's files that match the patterns, which are from its folder.

    As a cache's version, it makes the entries go stale when the code behind them changes, so that no release
    has to remember to.
    """
    package = os.path.dirname(os.path.dirname(__file__))
    paths = [path for pattern in patterns for path in glob.glob(pattern, root_dir=package, recursive=True)]
    checksum = 0
    for path in sorted(paths):
        with open(os.path.join(package, path), "rb", buffering=0) as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"


def _write_entry(path: str, entry: bytes) -> None:
    shard = os.path.dirname(path)
    _make_room(shard)
    if not os.path.isdir(shard):
        os.makedirs(shard, exist_ok=True)
    with open(path, "wb", buffering=0) as file:
        file.write(entry)


@cache
def _make_room(shard: str) -> None:
    """Remove the oldest entries that are beyond the shard's share of the limit, once in a process."""
    room = MOST_BYTES // _SHARDS
    with contextlib.suppress(FileNotFoundError), os.scandir(shard) as entries:
        newest_first = sorted(entries, key=lambda entry: entry.stat().st_mtime, reverse=True)
        for entry in newest_first:
            room -= max(entry.stat().st_size, _BLOCK_BYTES)
            if room < 0:
                os.unlink(entry)
