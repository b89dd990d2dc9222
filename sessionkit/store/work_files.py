"""The records as the work tree has them, where that differs from the index."""

import os
import stat

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.layout import STREAMS
from sessionkit.store import journal
from sessionkit.store.git import Repository, decode, nul_separated
from sessionkit.store.yaml_limits import MAX_BYTES

_NOT_A_FILE = "120000 0"


def unstaged_records(repo: Repository) -> dict[str, str]:
    """The version of each edited, removed or untracked file. Its blob is stored, as by `git add`."""
    listing = repo.run("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", STREAMS)
    found, ordinary = {}, []
    unfinished = journal.unfinished(repo)  # Its files are not records until they are staged, all at once.
    for path in dict.fromkeys(nul_separated(listing)):
        if unfinished and path in unfinished.files:
            continue
        place = os.path.join(repo.root, path)
        about = os.lstat(place) if os.path.lexists(place) else None
        if about is None or not stat.S_ISREG(about.st_mode):
            found[path] = _NOT_A_FILE if about else ABSENT
        elif about.st_size <= MAX_BYTES and path.isprintable():
            ordinary.append(path)
        else:
            found[path] = _stored(repo, "--stdin", read_start(place))[0]
    if ordinary:
        stored = _stored(repo, "--stdin-paths", "".join(f"{path}\n" for path in ordinary).encode())
        found |= dict(zip(ordinary, stored, strict=True))
    return found


def read_start(path: str) -> bytes:
    """A whole record, or enough of a larger file to tell that it is too large."""
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def _stored(repo: Repository, source: str, given: bytes) -> list[str]:
    blobs = decode(repo.run("hash-object", "-w", "--no-filters", source, stdin=given)).split()
    return [f"100644 {blob}" for blob in blobs]
