"""Putting stored versions of records into the work tree, and committing them."""

import json
import os

from sessionkit.discipline.fingerprints import ABSENT, object_id
from sessionkit.store import staging
from sessionkit.store.files import remove, write_whole
from sessionkit.store.git import Repository
from sessionkit.store.transaction import check_inside, write_record
from sessionkit.store.trees import versions

_MESSAGE = "chore(sessionkit): restore records\n\nThey are as they were written again."


def put_back(repo: Repository, head: str, changes: dict[str, str], *, commits: bool) -> None:
    """`changes` gives each path's version. Call with the write lock held."""
    if not changes:
        return
    for path in changes:
        check_inside(repo, path)
    blobs = repo.objects(object_id(version) for version in changes.values() if version != ABSENT)
    write_whole(_path(repo), json.dumps({head: changes}).encode())
    for path, version in changes.items():
        if version == ABSENT:
            remove(os.path.join(repo.root, path))
        else:
            write_record(repo, path, blobs[object_id(version)])
    staging.stage(repo, changes)
    committed = versions(repo, head, *changes)
    differs = [path for path, version in changes.items() if version != committed.get(path, ABSENT)]
    if differs and commits:
        staging.commit_only(repo, differs, _MESSAGE)
        staging.stage(repo, differs)  # A hook that reformats leaves the index behind.
    remove(_path(repo))


def unfinished(repo: Repository, head: str) -> dict[str, str]:
    """A repair of this commit that was cut short. The work tree may look sound while the commit is not."""
    try:
        with open(_path(repo), "rb") as file:
            return dict(json.load(file)[head])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _path(repo: Repository) -> str:
    return os.path.join(repo.work_tree_state_dir, "repair.json")
