"""GitHub's merge queue. Each entry has a branch, which holds its pull request and those ahead of it."""

import re
from typing import NamedTuple

from sessionkit.forges.forge import PullRequest
from sessionkit.forges.remote import Remote
from sessionkit.git.history import commit_ids
from sessionkit.store.branches import Branches

QUEUE = "gh-readonly-queue"


class Entry(NamedTuple):
    target: str
    number: int


def entry_of(ref: str) -> Entry | None:
    """Return what a branch of a merge queue stands for, or None for any other branch."""
    found = re.search(rf"(?:^|/){QUEUE}/(.+)/pr-(\d+)(?:-[0-9a-f]+)?$", ref)
    return Entry(found[1], int(found[2])) if found else None


def pulls_in_group(remote: Remote, number: int, head: str) -> list[PullRequest]:
    """Return the pull requests in an entry's commit, its own last. The queue's branches have been fetched."""
    last, branches = remote.forge.pull_request(number), Branches(remote.repo)
    group = set(commit_ids(remote.repo, [head], filter(None, [branches.shared_tip(last.lands_on)])))
    entries = filter(None, (entry_of(ref.name) for ref in branches.refs if ref.commit in group))
    ahead = sorted({entry.number for entry in entries} - {number})
    return [*map(remote.forge.pull_request, ahead), last]
