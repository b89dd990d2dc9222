"""What has been worked out before, kept in the git directory. It can be deleted at any time.

Each entry is one small file, so a look-up costs the same however many there are. It begins with a checksum
of its key, its content and the version of whatever made it. An entry that is stale, torn by a crash, or
half written by another process fails that check and is a miss, so there is nothing to lock.
"""

from __future__ import annotations

import json
import os
import zlib

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class Cache:
    """JSON values under `state_dir/cache/name`. A key is a file name that begins with an object id."""

    def __init__(self, state_dir: str, name: str, version: str) -> None:
        self._folder = os.path.join(state_dir, "cache", name)
        self._version = version
        self._is_writable = True

    def get(self, key: str) -> Any:
        """The value, or None."""
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                entry = file.read()
            body = entry[8:]
            return json.loads(body.decode()) if entry[:8] == self._checksum(key, body) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        """Keep the value if the disk allows it."""
        if not self._is_writable:
            return
        body = json.dumps(value, separators=(",", ":")).encode()
        try:
            self._write(self._path(key), self._checksum(key, body) + body)
        except OSError:
            self._is_writable = False

    def _write(self, path: str, entry: bytes) -> None:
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
        return b"%08x" % zlib.crc32(body, zlib.crc32(f"{self._version} {key} ".encode()))


def version_of(paths: Iterable[str]) -> str:
    """A version that changes when the content of any of these files does."""
    checksums = []
    for path in sorted(paths):
        with open(path, "rb", buffering=0) as file:
            checksums.append(f"{zlib.crc32(file.read()):08x}")
    return "".join(checksums)
