"""This module keeps what the agents of `run` print. Of a long log, only the beginning and the end stay."""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Iterator

from sessionkit.git.repository import Repository
from sessionkit.local.files import finished_files

KEPT_BYTES = 4 * 2**20  # At each end of a log.
_STREAMS_WITH_LOGS = 20  # The logs of older streams are deleted.
_LONGEST_NAME = 60
_CHUNK_BYTES = 2**16
_PATIENCE_SECONDS = 5  # A process that has escaped being ended may hold the pipe open for ever.


def new_log_path(repo: Repository, stream: str, role: str) -> str:
    """Return a path such as `logs/STREAM/03-validator.log`, and delete the logs of old streams."""
    folder = repo.state("logs", stream)
    os.makedirs(folder, exist_ok=True)
    newest_first = sorted(finished_files(repo.state("logs")), key=os.path.getmtime, reverse=True)
    for old_folder in newest_first[_STREAMS_WITH_LOGS:]:
        shutil.rmtree(old_folder, ignore_errors=True)
    number = len(os.listdir(folder)) + 1
    name = re.sub(r"\W+", "-", role, flags=re.ASCII)[-_LONGEST_NAME:]
    return os.path.join(folder, f"{number:02}-{name}.log")


@contextlib.contextmanager
def logging_to(path: str) -> Iterator[int]:
    """Give a file descriptor for a process to print to. The log is complete once the block has ended."""
    open(path, "wb").close()  # The next log's number counts this one.
    reading, writing = os.pipe()
    copier = threading.Thread(target=_copy_both_ends, args=(reading, path), daemon=True)
    copier.start()
    try:
        yield writing
    finally:
        os.close(writing)
        copier.join(_PATIENCE_SECONDS)


def _copy_both_ends(reading: int, path: str) -> None:
    end, room, left_out = bytearray(), KEPT_BYTES, 0
    with open(reading, "rb", buffering=0) as pipe, open(path, "ab", buffering=0) as log:
        while chunk := pipe.read(_CHUNK_BYTES):
            log.write(chunk[:room])
            end += chunk[room:]
            room = max(0, room - len(chunk))
            left_out += max(0, len(end) - KEPT_BYTES)
            del end[:-KEPT_BYTES]
        if left_out:
            log.write(f"\n[{left_out:,} bytes are left out here.]\n".encode())
        log.write(end)
