"""Ledger lines that wait in the git directory for the next command that commits. They are data, not cache.

Each has a file of its own, so writers need no lock and cannot lose each other's lines.
"""

import json
import os
import time
from collections.abc import Callable, Collection
from typing import Any

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Line
from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, whole_files, write_whole

_Batch = dict[str, Any]  # The data of a ledger file.


def pending_lines(clone: Clone, stream: str, lines_in: Callable[[_Batch], list[Line]]) -> list[Line]:
    """In the order in which they were written."""
    lines = []
    for path in whole_files(clone.state("waiting", stream)):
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
    return [os.path.basename(path) for path in whole_files(clone.state("waiting")) if whole_files(path)]


def keep(clone: Clone, line_id: str, batch: _Batch) -> None:
    path = clone.state("waiting", batch["stream"], f"{time.time_ns():020}-{line_id}.json")
    write_whole(path, json.dumps(batch).encode())


def release(clone: Clone, stream: str, ids: Collection[str]) -> None:
    """Forget lines that a ledger file now holds."""
    for path in whole_files(clone.state("waiting", stream)):
        if path.removesuffix(".json").rpartition("-")[2] in ids:
            remove(path)
