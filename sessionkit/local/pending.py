"""Keeps *pending* ledger lines, which wait in the git directory for the next command that commits.

They are data, and no cache. Each has a file of its own, `waiting/STREAM/TIME-ID.json`, so writers need no
lock and cannot lose each other's lines.
"""

import json
import os
import time
from collections.abc import Callable, Collection
from typing import Any

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Line
from sessionkit.local.clone import Clone
from sessionkit.local.files import finished_files, remove, write_whole

_LedgerData = dict[str, Any]


def pending_lines(clone: Clone, stream: str, lines_in: Callable[[_LedgerData], list[Line]]) -> list[Line]:
    """Return the stream's pending lines, oldest first. Raises SessionkitError if one is damaged.

    `lines_in` turns the data of a ledger file into its lines.
    """
    lines = []
    for path in finished_files(clone.state("waiting", stream)):
        try:
            with open(path, "rb") as file:
                lines += lines_in(json.load(file))
        except FileNotFoundError:
            continue  # Another command has just committed it.
        except (ValueError, KeyError, TypeError) as error:
            raise SessionkitError(
                f"{path} should hold a waiting ledger line, and is damaged. Move it away."
            ) from error
    return lines


def streams_with_pending_lines(clone: Clone) -> list[str]:
    """Return the names of the streams that have at least one pending line."""
    folders = finished_files(clone.state("waiting"))
    return [os.path.basename(folder) for folder in folders if finished_files(folder)]


def keep(clone: Clone, line_id: str, batch: _LedgerData) -> None:
    """Keep a line until it is committed. `batch` is the data of a ledger file that holds just that line."""
    path = clone.state("waiting", batch["stream"], f"{time.time_ns():020}-{line_id}.json")
    write_whole(path, json.dumps(batch).encode())


def release(clone: Clone, stream: str, ids: Collection[str]) -> None:
    """Forget the lines with these ids, which a committed ledger file now holds."""
    for path in finished_files(clone.state("waiting", stream)):
        line_id = path.removesuffix(".json").rpartition("-")[2]
        if line_id in ids:
            remove(path)
