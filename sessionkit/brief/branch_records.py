"""Finds the streams that each branch has added records to, since it left the protected branches.

That takes two git processes for each branch, which an agent's start-up hook cannot spend on hundreds of them.
So the answers are cached by the branch's commit. One holds until a protected branch takes in any of that
branch's commits of records, or is rewritten.
"""

from typing import NamedTuple

from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.git.history import commit_ids, edits_of_commits
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache
from sessionkit.store.streams import record_files

Files = dict[str, str]  # The version of each file, by its path.
FilesByFolder = dict[str, Files]

_CACHE_VERSION = "2"
_CACHE_KEY = "00added"  # The cache has this one entry.


class _Added(NamedTuple):
    commits: list[str]  # The branch's own commits that changed records.
    files: Files  # All files of the streams that those changed.


def records_added(repo: Repository, tips: set[str], landed: set[str]) -> dict[str, FilesByFolder]:
    """Return, for each tip, all files of the streams that it has changed since it left the `landed` commits.

    A tip that is itself one of those is left out.
    """
    cache = Cache(repo, "branches", _CACHE_VERSION)
    landed_then, stored = cache.get(_CACHE_KEY) or ([], {})
    known = {tip: _Added(*fields) for tip, fields in stored.items()}
    has_moved = set(landed_then) != landed
    if known and has_moved:
        known = _still_true(repo, known, set(landed_then), landed)
    added = {tip: known.get(tip) or _added_by(repo, tip, landed) for tip in tips - landed}
    if has_moved or added.keys() != stored.keys():
        cache.put(_CACHE_KEY, [sorted(landed), {tip: list(fields) for tip, fields in added.items()}])
    return {tip: by_folder(files) for tip, (_, files) in added.items()}


def by_folder(files: Files) -> FilesByFolder:
    """Return files of records, grouped by the folder of their stream."""
    grouped: FilesByFolder = {}
    for path, version in files.items():
        grouped.setdefault(folder_of(path), {})[path] = version
    return grouped


def _added_by(repo: Repository, tip: str, landed: set[str]) -> _Added:
    edits_by_commit = edits_of_commits(repo, commit_ids(repo, [tip], landed), (STREAMS,))
    paths = (edit.path for edits in edits_by_commit.values() for edit in edits)
    folders = {folder_of(path) for path in paths if is_record(path)}
    return _Added(list(edits_by_commit), record_files(repo, tip, folders))


def _still_true(
    repo: Repository, known: dict[str, _Added], landed_then: set[str], landed: set[str]
) -> dict[str, _Added]:
    """Return the cached answers that hold although the protected branches have moved."""
    was_rewritten = not all(map(repo.commit, landed_then)) or commit_ids(repo, landed_then, landed, most=1)
    if was_rewritten:
        return {}
    newly_landed = set(commit_ids(repo, landed, landed_then))
    return {tip: added for tip, added in known.items() if newly_landed.isdisjoint(added.commits)}
