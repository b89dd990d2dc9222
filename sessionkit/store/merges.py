"""This module reads the records branch, where each merged pull request is recorded as a stream.

Anyone who may push can write to that branch, so whatever is damaged there is passed over.
"""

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
    """This is one merged pull request, with the streams that it brought and those that it reverted."""

    merge: Merge
    streams: list[Stream]
    undone: list[Stream]


def landings_on(repo: Repository, tip: str | None, folders: Iterable[str]) -> dict[str, Landed]:
    """Return the merged pull requests that the streams in these folders record, by their merge commits.

    `tip` is that of the records branch. With None, the result is empty.
    """
    if not tip:
        return {}
    landings: dict[str, Landed] = {}
    for stream in filter(is_whole, streams_at(repo, tip, folders)):
        for merge in stream.lines_of(Merge):
            landed = landings.setdefault(merge.commit, Landed(merge, [], []))
            as_merged = replace(stream, unproven=frozenset(merge.unproven)) if merge.unproven else stream
            if merge.undoes:
                landed.undone.append(as_merged)
            else:
                landed.streams.append(as_merged)
    return landings


def searched_up_to(repo: Repository, tip: str | None, branch: str) -> str | None:
    """Return the commit of `branch` up to which its merged pull requests have been looked for, or None.

    `tip` is that of the records branch, where a small file holds that commit.
    """
    content = repo.content(f"{tip}:{CHECKED}/{branch}") if tip else None
    match = re.fullmatch(rb"([0-9a-f]{40,64})\s*", content or b"")
    return match[1].decode() if match else None
