"""Ledger lines that wait in the git directory for the next command that commits. They are data, not cache.

Each has a file of its own, so writers need no lock and cannot lose each other's lines.
"""

import json
import os
import time
from collections.abc import Collection

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Line
from sessionkit.git.repository import Repository
from sessionkit.local.files import remove, whole_files, write_whole
from sessionkit.store import codec


def pending_lines(repo: Repository, stream: str) -> list[Line]:
    """In the order in which they were written."""
    lines = []
    for path in whole_files(_folder(repo, stream)):
        try:
            with open(path, "rb") as file:
                lines += codec.decode_lines(json.load(file), None)
        except FileNotFoundError:
            continue  # Another command has just committed it.
        except (ValueError, KeyError, TypeError) as error:
            raise SessionkitError(
                f"{path} should hold a waiting ledger line, and is damaged. Move it away."
            ) from error
    return lines


def streams_with_pending_lines(repo: Repository) -> list[str]:
    return [os.path.basename(path) for path in whole_files(_folder(repo, "")) if whole_files(path)]


def keep(repo: Repository, stream: str, line: Line) -> None:
    path = os.path.join(_folder(repo, stream), f"{time.time_ns():020}-{line.id}.json")
    write_whole(path, json.dumps(codec.encode_lines(stream, [line])).encode())


def release(repo: Repository, stream: str, ids: Collection[str]) -> None:
    """Forget lines that a ledger file now holds."""
    for path in whole_files(_folder(repo, stream)):
        if path.removesuffix(".json").rpartition("-")[2] in ids:
            remove(path)


def _folder(repo: Repository, stream: str) -> str:
    return os.path.join(repo.state_dir, "waiting", stream)
