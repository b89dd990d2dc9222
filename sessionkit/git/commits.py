"""Commits that are made without a work tree."""

import os
import re
import tempfile
from collections.abc import Mapping

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.layout import RECORD_COMMIT
from sessionkit.git.config import is_on, settings_matching
from sessionkit.git.process import decode, encode, run
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import store_content

MESSAGE, SIGN_OFF = "sessionkit.commitmessage", "sessionkit.signoff"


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
    tree = _tree(
        repo, parent, {path: f"100644 {store_content(repo, text.encode())}" for path, text in files.items()}
    )
    who = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in zip(("NAME", "EMAIL"), author or (), strict=False)
    }
    options = (*(("-p", parent) if parent else ()), *["--gpg-sign"] * is_on(repo, "commit.gpgSign"))
    return decode(run(repo, "commit-tree", *options, tree, stdin=encode(f"{message}\n"), env=who)).strip()


def commit_versions(repo: Repository, parent: str, versions: Mapping[str, str]) -> str:
    """A commit with these versions of some paths, only to run commands on."""
    who = {
        f"GIT_{role}_{field}": "sessionkit" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")
    }
    return decode(
        run(repo, "commit-tree", "-p", parent, "-m", "Try", _tree(repo, parent, versions), env=who)
    ).strip()


def in_their_style(repo: Repository, message: str) -> str:
    """As the user's settings ask, for a project with rules about commit messages."""
    settings = dict(settings_matching(repo, r"^sessionkit\.")) | dict(repo.settings)
    subject, _, body = message.partition("\n\n")
    if template := settings.get(MESSAGE):
        words = {"subject": subject.removeprefix(RECORD_COMMIT), "branch": repo.branch() or ""}
        subject, _, trailers = re.sub(
            "{(subject|branch)}", lambda found: words[found[1]], template
        ).partition("\n")
        body = "\n".join(filter(None, (body, trailers.strip())))
    if settings.get(SIGN_OFF, "false").lower() not in ("false", "no", "off", "0"):
        body += f"\nSigned-off-by: {decode(run(repo, 'var', 'GIT_COMMITTER_IDENT')).rpartition('>')[0]}>"
    return f"{subject}\n\n{body}".rstrip()


def _tree(repo: Repository, commit: str | None, versions: Mapping[str, str]) -> str:
    nothing = "0" * len(commit or "")
    entries = "".join(
        f"{f'0 {nothing}' if each == ABSENT else each}\t{path}\0" for path, each in versions.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        env, plain = {"GIT_INDEX_FILE": os.path.join(folder, "index")}, ("-c", "core.splitIndex=false")
        run(repo, *plain, "read-tree", commit or "--empty", env=env)
        run(repo, *plain, "update-index", "-z", "--index-info", stdin=encode(entries), env=env)
        return decode(run(repo, "write-tree", "--missing-ok", env=env)).strip()
