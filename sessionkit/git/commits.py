"""Commits that are made without a work tree."""

import os
import tempfile
from collections.abc import Mapping

from sessionkit.git.config import is_on
from sessionkit.git.process import decode, encode, run
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import store_content


def commit_files(
    repo: Repository,
    parent: str | None,
    files: Mapping[str, str],
    message: str,
    author: tuple[str, str] | None = None,
) -> str:
    """A commit that adds these texts to its parent. It touches no branch, index or work tree.

    `author` is a name and an email, where it is not the user.
    """
    with tempfile.TemporaryDirectory() as folder:
        env, plain = {"GIT_INDEX_FILE": os.path.join(folder, "index")}, ("-c", "core.splitIndex=false")
        entries = "".join(
            f"100644 {store_content(repo, text.encode())}\t{path}\0" for path, text in files.items()
        )
        run(repo, *plain, "read-tree", parent or "--empty", env=env)
        run(repo, *plain, "update-index", "-z", "--index-info", stdin=encode(entries), env=env)
        tree = decode(run(repo, "write-tree", "--missing-ok", env=env)).strip()
    options = (*(("-p", parent) if parent else ()), *["--gpg-sign"] * is_on(repo, "commit.gpgSign"))
    who = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in zip(("NAME", "EMAIL"), author or (), strict=False)
    }
    return decode(run(repo, "commit-tree", *options, tree, stdin=encode(f"{message}\n"), env=who)).strip()
