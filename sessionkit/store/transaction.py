"""Committing records, all or none. The journal lets the next command clear up after a crash."""

import contextlib
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import HOME
from sessionkit.store import direct_commit, index, journal, sessions, staging, waiting
from sessionkit.store.background import alongside
from sessionkit.store.documents import Document, read_document
from sessionkit.store.files import remove
from sessionkit.store.git import GitError, Repository
from sessionkit.store.journal import Transaction
from sessionkit.store.lock import write_lock
from sessionkit.store.streams import read_records, schema_of
from sessionkit.store.trees import versions
from sessionkit.store.work_files import read_start

_FORMATTING_ROUNDS = 5  # Under pre-commit's `fail_fast`, each formatter fails one commit.


class Shortcut(NamedTuple):
    """Past a large index. `meanwhile` is work that can be done while git rewrites that."""

    skips_no_hook: Callable[[], bool] = lambda: False
    meanwhile: Callable[[], object] = lambda: None
    held: staging.Stage | None = None  # From `staging.held`.


def carry_out(repo: Repository, transaction: Transaction, shortcut: Shortcut) -> None:
    """Call with the write lock held. After a failure nothing has changed, or else the journal stays."""
    for path in transaction.files:
        check_inside(repo, path)
    if not shortcut.held:
        staging.wait_for_index(repo)
    journal.begin(repo, transaction)
    try:
        _write(repo, transaction, shortcut)
    except (OSError, SessionkitError, KeyboardInterrupt):
        with contextlib.suppress(OSError, SessionkitError):
            if not _committed(repo, transaction):
                _undo(repo, transaction)
        raise
    _settle(repo, transaction)


def recover(repo: Repository) -> Transaction | None:
    """Undo a transaction that was cut short, or finish it if its commit was made.

    Call with the write lock held. Returns one that it finished, unless there have been commits since.
    """
    transaction = journal.unfinished(repo)
    if transaction is None:
        return None
    for path in transaction.files:
        check_inside(repo, path)
    staging.wait_for_index(repo)  # The `git commit` of a command that was killed may still be running.
    committed = _committed(repo, transaction)
    if not committed:
        _undo(repo, transaction)
        return None
    is_latest = not _committed(repo, transaction, "HEAD^")
    readable = [
        path for path, document in read_records(repo, committed).items() if _is(document, transaction, path)
    ]
    if len(readable) < len(transaction.files):  # Someone's `git add -A` took in what there was.
        _write(repo, transaction, Shortcut())
    staging.stage(repo, transaction.files)
    _settle(repo, transaction)
    return transaction if is_latest else None


def clear_up(repo: Repository) -> Transaction | None:
    """As `recover`, for a command that builds on the staged records without holding the lock."""
    if sessions.is_own_commit() or journal.unfinished(repo) is None:
        return None
    with write_lock(repo):
        return None if repo.operation_in_progress() else recover(repo)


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


def write_record(repo: Repository, path: str, content: bytes) -> None:
    """In place of whatever is there, and never through a link."""
    place = os.path.join(repo.root, path)
    os.makedirs(os.path.dirname(place), exist_ok=True)
    remove(place)
    with open(place, "xb") as file:
        file.write(content)


def _write(repo: Repository, transaction: Transaction, shortcut: Shortcut) -> None:
    written = {path: text.encode() for path, text in transaction.files.items()}
    for path, content in written.items():
        write_record(repo, path, content)
    stage = partial(shortcut.held, written) if shortcut.held else partial(staging.stage, repo, written)
    if not transaction.commits:
        stage()
    elif not index.is_large(repo):
        stage()
        _commit(repo, transaction, written)
    elif prepared := _prepared_beside(stage, repo, transaction, shortcut):
        direct_commit.publish(repo, prepared)  # After staging, or the user's next commit would undo it.
    else:
        _commit(repo, transaction, written)


def _prepared_beside(
    stage: Callable[[], None], repo: Repository, transaction: Transaction, shortcut: Shortcut
) -> direct_commit.Prepared | None:
    """None where the user's hooks need `git commit`."""
    with alongside(stage):
        prepared = None
        if shortcut.skips_no_hook():
            prepared = direct_commit.prepare(repo, transaction.files, transaction.message)
        # It is no part of the transaction, and whoever needs its result will meet the error again.
        with contextlib.suppress(Exception):
            shortcut.meanwhile()
    return prepared


def _commit(repo: Repository, transaction: Transaction, written: dict[str, bytes]) -> None:
    """The user's hooks may reformat the records, which keeps their digests, and may not reword them."""
    for rounds_left in reversed(range(_FORMATTING_ROUNDS)):
        try:
            staging.commit_only(repo, written, transaction.message)
            break
        except GitError:
            offered, written = written, _on_disk(repo, transaction)
            if written == offered or not rounds_left:  # Formatters fail the commit that they have changed.
                raise
            _check_unaltered(transaction, written)
    left = _on_disk(repo, transaction)
    if left == written:
        return
    try:
        _check_unaltered(transaction, left)
    except SessionkitError:
        if not _committed(repo, transaction, "HEAD^"):
            repo.run("update-ref", "-m", "sessionkit: take back altered records", "HEAD", "HEAD^")
        raise
    staging.stage(repo, left)  # A hook that reformats leaves the index behind.


def _on_disk(repo: Repository, transaction: Transaction) -> dict[str, bytes]:
    return {path: read_start(os.path.join(repo.root, path)) for path in transaction.files}


def _check_unaltered(transaction: Transaction, contents: dict[str, bytes]) -> None:
    for path, content in contents.items():
        if not _is(read_document(content, path, schema_of(path) or ""), transaction, path):
            raise SessionkitError(
                f"A commit hook changed what {path} says, so the records were not committed. "
                f"Make the hook leave {HOME}/streams/ alone, and run the command again."
            )


def _is(document: Document, transaction: Transaction, path: str) -> bool:
    """Whether this is the record that was meant for the path, however it is formatted."""
    return document.data == read_document(transaction.files[path].encode(), path, schema_of(path) or "").data


def _committed(repo: Repository, transaction: Transaction, revision: str = "HEAD") -> dict[str, str]:
    return versions(repo, revision, *transaction.files) if repo.commit(revision) else {}


def _undo(repo: Repository, transaction: Transaction) -> None:
    if repo.run("ls-files", "--", *transaction.files):
        staging.unstage(repo, transaction.files)
    for path in transaction.files:
        remove(os.path.join(repo.root, path))
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(os.path.join(repo.root, path)))
    journal.close(repo)


def _settle(repo: Repository, transaction: Transaction) -> None:
    for session in transaction.opens:
        sessions.mark_open(repo, sessions.LocalSession(**session))
    for name in transaction.closes:
        sessions.mark_closed(repo, name)
    waiting.release(repo, transaction.stream, transaction.released)
    journal.close(repo)
