"""What a hook says to a model or writes in the ledger. Neither may be given a credential."""

import contextlib
import hashlib
import io
import os
from collections.abc import Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.wording import some_of
from sessionkit.git.history import last_subject
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import uncommitted_paths
from sessionkit.output.terminal import one_line
from sessionkit.output.verdict import problems_text

_MOST_NAMED = 10
_MOST_HASHED_BYTES = 2**20


def problems_said(headline: str, problems: Sequence[Problem]) -> str:
    return redact(f"{headline}\n\n{problems_text(problems, io.StringIO())}".rstrip())


def for_the_record(text: str) -> str:
    """Also without the home folder, or any half of a character that JSON can carry and UTF-8 cannot."""
    return redact(text, os.path.expanduser("~")).encode(errors="replace").decode()


def uncommitted_said(repo: Repository) -> str:
    """A sentence for whoever picks the work up. Empty when everything is committed."""
    paths = uncommitted_paths(repo, "all")
    return for_the_record(one_line(f"Uncommitted: {some_of(paths, _MOST_NAMED)}.")) if paths else ""


def last_commit_said(repo: Repository) -> str:
    subject = last_subject(repo) or "none"
    return f"Last commit: {for_the_record(one_line(subject))[:200]}"


def state_of(repo: Repository) -> str:
    """A digest that changes when HEAD or any file that is not ignored does."""
    digest = hashlib.sha256((repo.commit("HEAD") or "").encode())
    for path in uncommitted_paths(repo, "all"):
        digest.update(ascii(path).encode())
        with contextlib.suppress(OSError):
            digest.update(_content_mark(repo.file(path)))
    return digest.hexdigest()


def _content_mark(path: str) -> bytes:
    about = os.lstat(path)
    if os.path.isdir(path) and not os.path.islink(path):  # A submodule, or a repository of its own.
        return state_of(Repository(path)).encode() if os.path.exists(os.path.join(path, ".git")) else b""
    if not os.path.isfile(path) or about.st_size > _MOST_HASHED_BYTES:
        return f"{about.st_size} {about.st_mtime_ns}".encode()
    with open(path, "rb") as file:
        return f"{about.st_mode} {about.st_size} ".encode() + file.read()
