"""Committing new files without the index, in the same time however many files are tracked.

`git commit --only` looks at every tracked file and writes the index twice. This makes the same commit, with
the same signature and reflog line, but runs no commit hook.
"""

from collections.abc import Collection
from posixpath import dirname, split
from typing import NamedTuple

from sessionkit.git.index import not_committed
from sessionkit.git.repository import Repository, decode, encode, nul_separated


class Prepared(NamedTuple):
    """A commit that is on no branch yet."""

    id: str
    parent: str
    subject: str


def prepare(repo: Repository, paths: Collection[str], message: str) -> Prepared:
    """HEAD with these files as the work tree has them."""
    parent = _git(repo, "rev-parse", "--verify", "HEAD")
    blobs = _git(repo, "-c", "core.safecrlf=false", "hash-object", "-w", "--", *paths).split()
    tree = _tree_with(repo, parent, dict(zip(paths, blobs, strict=True)))
    is_signed = _git(repo, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    signing = "--gpg-sign" if is_signed else "--no-gpg-sign"
    commit = _git(repo, "commit-tree", signing, "-p", parent, "-m", message, tree)
    return Prepared(commit, parent, message.partition("\n")[0])


def publish(repo: Repository, commit: Prepared) -> None:
    """Raises GitError if HEAD has moved meanwhile."""
    _git(repo, "update-ref", "-m", f"commit: {commit.subject}", "HEAD", commit.id, commit.parent)


def _tree_with(repo: Repository, commit: str, blobs: dict[str, str]) -> str:
    folders: dict[str, dict[str, str]] = {folder: {} for path in blobs for folder in _folders_above(path)}
    listing = repo.run("ls-tree", "-t", "-z", commit, "--", *(f"{folder or '.'}/" for folder in folders))
    entries = {path: about for entry in nul_separated(listing) for about, path in [entry.split("\t", 1)]}
    for path, about in (entries | {path: f"100644 blob {blob}" for path, blob in blobs.items()}).items():
        folder, name = split(path)
        folders[folder][name] = about
    for path in sorted(folders.keys() - {""}, key=len, reverse=True):  # Each before the one that holds it.
        folder, name = split(path)
        folders[folder][name] = f"040000 tree {_tree_of(repo, folders[path])}"
    return _tree_of(repo, folders[""])


def _folders_above(path: str) -> list[str]:
    return [dirname(path), *_folders_above(dirname(path))] if path else []


def _tree_of(repo: Repository, entries: dict[str, str]) -> str:
    listed = encode("".join(f"{about}\t{name}\0" for name, about in entries.items()))
    return _git(repo, "mktree", "-z", "--missing", stdin=listed)  # A partial clone may lack the others.


def _git(repo: Repository, *words: str, stdin: bytes = b"") -> str:
    done = repo.attempt(*words, stdin=stdin)
    if done.returncode != 0:
        raise not_committed(decode(done.stderr))
    return decode(done.stdout).strip()
