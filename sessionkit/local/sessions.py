"""Keeps a *mark* for each session that is open in this work tree: a file named `ID.MODE`, which describes it.

Hooks ask on every commit, so this module imports little, and most questions need only the files' names.
"""

from __future__ import annotations

import os

from sessionkit.local.clone import Clone
from sessionkit.local.files import finished_files, remove, write_whole

OWN_COMMIT = "SESSIONKIT_COMMITTING"  # A variable that is set while sessionkit runs `git commit`.
READ_ONLY_MODES = ("exploration", "planning", "validation")  # The mode table is too slow to load here.


class LocalSession:
    """A session that is open in this work tree."""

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
        self.folder = folder  # Its stream's.
        self.mode = mode
        self.by = by  # The email of whoever opened it.
        self.context = context  # The agent's context, or None for a person.
        self.branch = branch
        self.done_when = done_when or []  # The commands that `start` was given for the plan's template.


def is_own_commit() -> bool:
    """Return whether this process is a hook of a commit that sessionkit makes, of records already checked."""
    return OWN_COMMIT in os.environ


def is_roles_checkout(clone: Clone) -> bool:
    """Return whether `run` has made this clone for one of its roles."""
    return os.path.exists(clone.state("lent"))


def mark_as_roles_checkout(clone: Clone) -> None:
    write_whole(clone.state("lent"), b"", is_precious=False)


def session_marks(clone: Clone) -> list[str]:
    """Return `ID.MODE` for each open session, sorted."""
    return [os.path.basename(path) for path in finished_files(clone.state("sessions"))]


def has_session(clone: Clone, *modes: str) -> bool:
    """Return whether a session is open here in one of the modes or, if none is given, in any."""
    open_modes = [mark.partition(".")[2] for mark in session_marks(clone)]
    if not modes:
        return bool(open_modes)
    return any(mode in modes for mode in open_modes)


def local_sessions(clone: Clone) -> list[LocalSession]:
    """Return the sessions that are open here. One whose mark cannot be read is left out."""
    import json  # noqa: PLC0415

    sessions = []
    for path in finished_files(clone.state("sessions")):
        try:
            with open(path, "rb") as file:
                sessions.append(LocalSession(**json.load(file)))
        except (FileNotFoundError, ValueError, TypeError):
            continue  # Without its mark a session is someone else's, and can still be taken over.
    return sessions


def mark_open(clone: Clone, session: LocalSession) -> None:
    """Write the session's mark."""
    import json  # noqa: PLC0415

    path = clone.state("sessions", f"{session.id}.{session.mode}")
    holds_typing = bool(session.done_when)  # Nothing else has those commands.
    write_whole(path, json.dumps(vars(session)).encode(), is_precious=holds_typing)


def mark_closed(clone: Clone, session: str) -> None:
    """Remove the mark of the session with this id, if it has one."""
    for path in finished_files(clone.state("sessions")):
        if os.path.basename(path).startswith(f"{session}."):
            remove(path)
