"""Keeping derived files where git never sees them."""

import os
from collections.abc import Mapping

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import HOME
from sessionkit.store.files import write_whole
from sessionkit.store.git import Repository

DERIVED = f"{HOME}/derived"


def write_files(repo: Repository, files: Mapping[str, str]) -> list[str]:
    """Returns their paths. The folder ignores itself, so nobody's .gitignore needs a line for it."""
    folder = os.path.normpath(os.path.join(repo.root, DERIVED))
    if os.path.realpath(folder) != folder:
        raise SessionkitError(f"{DERIVED} is reached through a symbolic link, so nothing was written there.")
    try:
        for name, text in {".gitignore": "*\n", **files}.items():
            write_whole(os.path.join(folder, name), text.encode(), is_precious=False)
    except OSError as error:
        raise SessionkitError(f"Could not write into {DERIVED}: {error.strerror}.") from error
    return [f"{DERIVED}/{name}" for name in files]
