"""The sessions that are open in this work tree. Hooks ask on every commit, so this stays light."""

from __future__ import annotations

import os

from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, whole_files, write_whole

OWN_COMMIT = "SESSIONKIT_COMMITTING"
READ_ONLY_MODES = ("exploration", "planning", "validation")  # The mode table is too slow to load here.


class LocalSession:
    """`done_when` holds the commands that `start` was given for the plan's template."""

    def __init__(
        self,
        id: str,
        folder: str,
        mode: str,
        by: str,
        context: str | None,
        branch: str | None,
        done_when: list[str] | None = None,
    ) -> None:
        self.id = id
        self.folder = folder
        self.mode = mode
        self.by = by
        self.context = context
        self.branch = branch
        self.done_when = done_when or []


def is_own_commit() -> bool:
    """Whether this is the commit of records that a command has just checked."""
    return OWN_COMMIT in os.environ


def session_marks(clone: Clone) -> list[str]:
    """`ID.MODE` for each."""
    return [os.path.basename(path) for path in whole_files(clone.state("sessions"))]


def has_session(clone: Clone, *modes: str) -> bool:
    return any(not modes or mark.partition(".")[2] in modes for mark in session_marks(clone))


def local_sessions(clone: Clone) -> list[LocalSession]:
    import json  # noqa: PLC0415

    found = []
    for path in whole_files(clone.state("sessions")):
        try:
            with open(path, "rb") as file:
                found.append(LocalSession(**json.load(file)))
        except (FileNotFoundError, ValueError, TypeError):
            continue  # Without its note here a session is someone else's, and can still be taken over.
    return found


def mark_open(clone: Clone, session: LocalSession) -> None:
    import json  # noqa: PLC0415

    path = clone.state("sessions", f"{session.id}.{session.mode}")
    write_whole(path, json.dumps(vars(session)).encode(), is_precious=bool(session.done_when))


def mark_closed(clone: Clone, session: str) -> None:
    for path in whole_files(clone.state("sessions")):
        if os.path.basename(path).startswith(f"{session}."):
            remove(path)
