"""What has been worked out before, kept in the git directory. It can be deleted at any time.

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

MOST_BYTES = 512 * 2**20  # Of each cache. The records of 10,000 streams take two thirds of that.
_SHARDS = 256
_ENCODING = 4  # Every Python that we support reads it.
_BLOCK_BYTES = 4096  # The least that a file takes up.


class Cache:
    """Plain values in a folder of their own. A key is a file name that begins with an object id."""

    def __init__(self, clone: Clone, name: str, version: str) -> None:
        self._folder = clone.state("cache", name)
        self._version = version
        self._is_writable = True

    def get(self, key: str) -> Any:
        """The value, or None."""
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                entry = file.read()
            body = entry[8:]
            return marshal.loads(body) if entry[:8] == self._checksum(key, body) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: Any) -> None:
        """Keep the value if the disk allows it."""
        if not self._is_writable:
            return
        body = marshal.dumps(value, _ENCODING)
        try:
            self._write(self._path(key), self._checksum(key, body) + body)
        except OSError:
            self._is_writable = False

    def _write(self, path: str, entry: bytes) -> None:
        _make_room(os.path.dirname(path))
        for is_retry in (False, True):
            try:
                with open(path, "wb", buffering=0) as file:
                    file.write(entry)
                return
            except FileNotFoundError:
                if is_retry:
                    raise
                os.makedirs(os.path.dirname(path), exist_ok=True)

    def _path(self, key: str) -> str:
        return f"{self._folder}{os.sep}{key[:2]}{os.sep}{key[2:]}"

    def _checksum(self, key: str, body: bytes) -> bytes:
        return b"%08x" % zlib.crc32(body, zlib.crc32(f"{_ENCODING} {self._version} {key} ".encode()))


def version_of(*patterns: str) -> str:
    """It changes with the content of any file that matches, so that no release has to remember a cache.

    Patterns are from the package's folder.
    """
    package, checksum = os.path.dirname(os.path.dirname(__file__)), 0
    for path in sorted(
        path for each in patterns for path in glob.glob(each, root_dir=package, recursive=True)
    ):
        with open(os.path.join(package, path), "rb", buffering=0) as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"


@cache
def _make_room(shard: str) -> None:
    """Once in a command, take out the oldest entries that are beyond the shard's share of the limit."""
    room = MOST_BYTES // _SHARDS
    with contextlib.suppress(FileNotFoundError), os.scandir(shard) as entries:
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime):
            room -= max(entry.stat().st_size, _BLOCK_BYTES)
            if room < 0:
                os.unlink(entry)
