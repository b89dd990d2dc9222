"""Asks git which removed file it takes for which added one."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from sessionkit.git.process import as_nul_separated, nul_separated, run, run_for_text
from sessionkit.git.repository import Repository

_ONLY_RENAMES = ("-z", "-l0", "--diff-filter=R", "--name-status")  # With -l0, however many files there are.


def renames_in(repo: Repository, *commits: str) -> dict[str, str]:
    """Return each renamed file's new path by its old one, in one commit or between two, as a merge would."""
    return _new_paths(run(repo, "diff-tree", "-r", "-m", "-M", "--no-commit-id", *_ONLY_RENAMES, *commits))


def renames_among(
    repo: Repository, removed: Mapping[str, str], added: Mapping[str, str], percent: int = 50
) -> dict[str, str]:
    """Return the added path that git pairs with each removed one, where they are at least `percent` alike.

    `removed` and `added` give versions by path. Nothing is written to the repository.
    """
    if not (removed and added):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        objects = os.path.join(folder, "objects")
        _borrow_objects(repo, objects)
        before = {"GIT_OBJECT_DIRECTORY": objects, "GIT_INDEX_FILE": os.path.join(folder, "old")}
        after = {"GIT_OBJECT_DIRECTORY": objects, "GIT_INDEX_FILE": os.path.join(folder, "new")}
        _fill_index(repo, removed, before)
        _fill_index(repo, added, after)
        tree = run_for_text(repo, "write-tree", "--missing-ok", env=before)
        listing = run(repo, "diff-index", "--cached", f"-M{percent:02}%", *_ONLY_RENAMES, tree, env=after)
    return _new_paths(listing)


def _borrow_objects(repo: Repository, folder: str) -> None:
    """Make the folder an object store from which all of the repository's objects can be read."""
    stores = [os.path.join(repo.common_dir, "objects")]
    if quarantine := os.environ.get("GIT_OBJECT_DIRECTORY"):  # On a server, what is being pushed is here.
        stores.append(quarantine)
    alternates = Path(folder, "info", "alternates")
    alternates.parent.mkdir(parents=True)
    alternates.write_bytes(b"".join(os.fsencode(os.path.abspath(store)) + b"\n" for store in stores))


def _fill_index(repo: Repository, versions: Mapping[str, str], env: dict[str, str]) -> None:
    entries = as_nul_separated(f"{version}\t{path}" for path, version in versions.items())
    run(repo, "-c", "core.splitIndex=false", "update-index", "-z", "--index-info", stdin=entries, env=env)


def _new_paths(listing: bytes) -> dict[str, str]:
    """Read git's list of renames, which has three words for each: a score, the old path and the new."""
    words = nul_separated(listing)
    return dict(zip(words[1::3], words[2::3], strict=True))
