"""Paths as people type them, from wherever they stand in the work tree."""

import os

from sessionkit.discipline.errors import SessionkitError
from sessionkit.store.git import Repository


def from_root(repo: Repository, typed: str) -> str:
    """The root itself is the empty string."""
    folder, name = os.path.split(os.path.abspath(typed))
    full = os.path.join(os.path.realpath(folder), name)  # The last part may be a link that git tracks.
    if repo.root in (full, os.path.realpath(full)):
        return ""
    if not full.startswith(os.path.join(repo.root, "")):
        raise SessionkitError(f"{typed} is outside this repository, which is {repo.root}.")
    return os.path.relpath(full, repo.root).replace(os.sep, "/")
