"""This module reads GitHub's merge queue from its branches.

Each entry has a branch such as `gh-readonly-queue/main/pr-12-1a2b3c`. Its tip, the *merge group*, holds that
pull request and those ahead of it in the queue.
"""

import re
from typing import NamedTuple

from sessionkit.forges.forge import PullRequest
from sessionkit.forges.remote import Remote
from sessionkit.git.history import commit_ids
from sessionkit.store.branches import Branches

QUEUE_FOLDER = "gh-readonly-queue"
_QUEUE_BRANCH = rf"(?:^|/){QUEUE_FOLDER}/(?P<target>.+)/pr-(?P<number>\d+)(?:-[0-9a-f]+)?$"


class QueueEntry(NamedTuple):
    """The pull request with this number waits to be merged into `target`."""

    target: str
    number: int


def queue_entry_of(ref: str) -> QueueEntry | None:
    """Return what a branch of a merge queue stands for, or None for any other branch."""
    parts = re.search(_QUEUE_BRANCH, ref)
    return QueueEntry(parts["target"], int(parts["number"])) if parts else None


def pulls_in_group(remote: Remote, number: int, head: str) -> list[PullRequest]:
    """Return the pull requests in the merge group `head`, with the one that it was made for, `number`, last.

    The queue's branches must have been fetched.
    """
    last = remote.forge.pull_request(number)
    branches = Branches(remote.repo)
    target_tip = branches.shared_tip(last.lands_on)
    commits = set(commit_ids(remote.repo, [head], [target_tip] if target_tip else []))
    entries = [queue_entry_of(ref.name) for ref in branches.refs if ref.commit in commits]
    numbers_ahead = sorted({entry.number for entry in entries if entry} - {number})
    return [*map(remote.forge.pull_request, numbers_ahead), last]
