"""Reading the branch where merged pull requests are recorded. Anyone who may push can write there."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import CHECKED
from sessionkit.discipline.ledger import Merge
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at


class Landed(NamedTuple):
    """The streams that one pull request brought, and those that it reverted."""

    merge: Merge
    streams: list[Stream]
    undone: list[Stream]


def landings_on(repo: Repository, tip: str | None, folders: Iterable[str]) -> dict[str, Landed]:
    """Those of these streams, by the commit at which each ended."""
    found: dict[str, Landed] = {}
    for stream in filter(is_whole, streams_at(repo, tip, folders) if tip else ()):
        for merge in stream.lines_of(Merge):
            landed = found.setdefault(merge.commit, Landed(merge, [], []))
            as_merged = replace(stream, unproven=frozenset(merge.unproven)) if merge.unproven else stream
            (landed.undone if merge.undoes else landed.streams).append(as_merged)
    return found


def checked_on(repo: Repository, tip: str | None, branch: str) -> str | None:
    """The commit up to which every pull request of the branch has been looked for."""
    content = repo.content(f"{tip}:{CHECKED}/{branch}") if tip else None
    found = re.fullmatch(rb"([0-9a-f]{40,64})\s*", content or b"")
    return found[1].decode() if found else None
