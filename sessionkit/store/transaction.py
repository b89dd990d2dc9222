"""Committing records, all or none. A journal in the git directory lets the next command clear up after a crash."""

import contextlib
import json
import os
import subprocess
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import HOME
from sessionkit.store import sessions, waiting
from sessionkit.store.files import remove, write_whole
from sessionkit.store.git import GitError, Repository, decode
from sessionkit.store.trees import versions

_INDEX_LOCK_SECONDS = 2


@dataclass(frozen=True, kw_only=True)
class Transaction:
    """New files by path, and what becomes true in the git directory once they are committed."""

    files: dict[str, str]
    message: str
    command: str
    commits: bool = True  # Otherwise the files are only staged.
    stream: str = ""
    released: list[str] = field(default_factory=list)  # The ids of waiting lines that the files hold.
    closes: list[str] = field(default_factory=list)
    opens: list[dict[str, Any]] = field(default_factory=list)


def carry_out(repo: Repository, transaction: Transaction) -> None:
    """Call with the write lock held. After a failure, nothing has changed."""
    for path in transaction.files:
        check_inside(repo, path)
    write_whole(_journal(repo), json.dumps(asdict(transaction)).encode())
    try:
        _write(repo, transaction)
    except (OSError, SessionkitError, KeyboardInterrupt):
        with contextlib.suppress(OSError, SessionkitError):  # Else the journal stays, for the next command.
            recover(repo)
        raise
    _settle(repo, transaction)


def recover(repo: Repository) -> Transaction | None:
    """Undo a transaction that was cut short, or finish it if its commit was made. Returns one that it finished."""
    try:
        with open(_journal(repo), "rb") as file:
            transaction = Transaction(**json.load(file))
    except FileNotFoundError:
        return None
    committed = versions(repo, "HEAD", *transaction.files) if repo.commit("HEAD") else {}
    if not committed:
        _undo(repo, transaction)
        return None
    if len(committed) < len(transaction.files):  # Someone's `git add -A` took in what there was.
        _write(repo, transaction)
    stage(repo, tuple(transaction.files))
    _settle(repo, transaction)
    return transaction


def check_ready(repo: Repository) -> None:
    """Mid-rebase a commit would succeed, and `--abort` would then delete the records."""
    if operation := repo.operation_in_progress():
        message = f"A {operation} is in progress, so records cannot be committed. Finish or abort it first:"
        raise SessionkitError(message, f"git {operation} --continue")


def check_inside(repo: Repository, path: str) -> None:
    place = os.path.join(repo.root, *path.split("/"))
    if os.path.realpath(os.path.dirname(place)) != os.path.dirname(place) or not path.startswith(f"{HOME}/"):
        raise SessionkitError(
            f"{path} is behind a symbolic link, and records never leave {HOME}/. Remove the link."
        )


def commit_only(repo: Repository, paths: tuple[str, ...], message: str) -> None:
    """With `git commit`, so that signing and the user's hooks apply. Their staged work stays staged."""
    stage(repo, paths)
    listed = b"\0".join(os.fsencode(path) for path in paths)
    # Not through `repo.run`: the user's hooks must get the user's environment.
    done = subprocess.run(
        (
            "git",
            "commit",
            "--quiet",
            "--only",
            "-m",
            message,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ),
        cwd=repo.root,
        input=listed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, sessions.OWN_COMMIT: "1"},
    )
    if done.returncode != 0:
        raise GitError(
            f"git could not commit the records, so nothing was written. It said:\n{decode(done.stdout).strip()}\n"
            "Put that right and run the command again, or add --no-commit and commit them yourself."
        )
    stage(repo, paths)  # A hook that reformats leaves the index behind.


def _write(repo: Repository, transaction: Transaction) -> None:
    for path, text in transaction.files.items():
        place = os.path.join(repo.root, path)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        with open(place, "wb") as file:  # A torn one is in the journal, and so is cleared up.
            file.write(text.encode())
    paths = tuple(transaction.files)
    if not transaction.commits:
        stage(repo, paths)
        return
    try:
        commit_only(repo, paths, transaction.message)
    except GitError:
        if all(_holds(repo, path, text) for path, text in transaction.files.items()):
            raise
        # Formatters fail the commit that they have changed. Formatting leaves a digest as it was.
        commit_only(repo, paths, transaction.message)


def _holds(repo: Repository, path: str, text: str) -> bool:
    with open(os.path.join(repo.root, path), "rb") as file:
        return file.read() == text.encode()


def stage(repo: Repository, paths: tuple[str, ...]) -> None:
    deadline = time.monotonic() + _INDEX_LOCK_SECONDS  # An editor's `git status` holds it for a moment.
    lock = os.path.join(repo.git_dir, "index.lock")
    while os.path.exists(lock):
        if time.monotonic() > deadline:
            raise SessionkitError(
                f"git's index is locked, so nothing was written. If no git is running, remove {lock}."
            )
        time.sleep(0.05)
    # Unlike `git add`, this minds neither .gitignore nor a sparse checkout, and takes a file that is gone.
    listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
    repo.run("-c", "core.safecrlf=false", "update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)


def _undo(repo: Repository, transaction: Transaction) -> None:
    for path in transaction.files:
        remove(os.path.join(repo.root, path))
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(os.path.join(repo.root, path)))
    if repo.run("ls-files", "--", *transaction.files):
        repo.run("update-index", "--force-remove", "--", *transaction.files)
    remove(_journal(repo))


def _settle(repo: Repository, transaction: Transaction) -> None:
    for session in transaction.opens:
        sessions.mark_open(repo, sessions.LocalSession(**session))
    for name in transaction.closes:
        sessions.mark_closed(repo, name)
    waiting.release(repo, transaction.stream, transaction.released)
    remove(_journal(repo))


def _journal(repo: Repository) -> str:
    return os.path.join(repo.git_dir, "sessionkit", "journal.json")
