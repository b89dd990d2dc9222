"""The sessions that are open in this work tree. Hooks ask on every commit, so this stays light."""

from __future__ import annotations

import os

from sessionkit.local.files import remove, whole_files, write_whole

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.git.repository import Repository

OWN_COMMIT = "SESSIONKIT_COMMITTING"
_READ_ONLY = (".exploration", ".planning", ".validation")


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


def has_read_only_session(repo: Repository) -> bool:
    return any(path.endswith(_READ_ONLY) for path in whole_files(_folder(repo)))


def local_sessions(repo: Repository) -> list[LocalSession]:
    import json

    found = []
    for path in whole_files(_folder(repo)):
        try:
            with open(path, "rb") as file:
                found.append(LocalSession(**json.load(file)))
        except (FileNotFoundError, ValueError, TypeError):
            continue  # Without its note here a session is someone else's, and can still be taken over.
    return found


def mark_open(repo: Repository, session: LocalSession) -> None:
    import json

    path = os.path.join(_folder(repo), f"{session.id}.{session.mode}")
    write_whole(path, json.dumps(vars(session)).encode(), is_precious=bool(session.done_when))


def mark_closed(repo: Repository, session: str) -> None:
    for path in whole_files(_folder(repo)):
        if os.path.basename(path).startswith(f"{session}."):
            remove(path)


def _folder(repo: Repository) -> str:
    return os.path.join(repo.work_tree_state_dir, "sessions")
