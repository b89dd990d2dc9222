"""This module writes record files into the work tree and commits them, all or none.

A transaction goes in four steps:

1. It is noted in the journal, in the git directory.
2. Its files are written and staged.
3. `git commit` commits them alone, with the user's own hooks and signing.
4. The clone's marks of open sessions and its pending lines are brought up to date, and the journal is closed.

If a command is killed in between, the next one finds the journal. It finishes the transaction if the commit
was made, and undoes it if not.
"""

import contextlib
import os
import stat

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, object_id
from sessionkit.discipline.layout import HOME, RECORD_COMMIT, STREAMS
from sessionkit.git import index
from sessionkit.git.refs import move_ref
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions
from sessionkit.git.work_tree import store_content, store_files, unstaged_files
from sessionkit.local import journal, pending, sessions
from sessionkit.local.files import remove
from sessionkit.local.journal import Transaction
from sessionkit.local.lock import write_lock
from sessionkit.store.documents import Document, read_document, read_up_to_limit
from sessionkit.store.streams import read_records, schema_of
from sessionkit.store.yaml_limits import MAX_BYTES

_MOST_COMMIT_ATTEMPTS = 5  # Under pre-commit's `fail_fast`, each formatter fails one commit.
_REPAIR_MESSAGE = f"{RECORD_COMMIT}restore records\n\nThey are as they were written again."
_REGULAR_FILE_MODE = "100644"
_VERSION_OF_A_NON_FILE = (
    "120000 0"  # The mode of a link, for whatever is not a regular file. It is never read.
)


def carry_out(repo: Repository, transaction: Transaction) -> None:
    """Write the transaction's files, and commit or stage them. Call this with the write lock held.

    If it raises, then either nothing has changed, or the journal stays for `recover`.
    """
    for path in transaction.files:
        check_inside(repo, path)
    index.wait_for_index(repo)
    journal.begin(repo, transaction)
    try:
        _write_and_commit(repo, transaction)
    except (OSError, SessionkitError, KeyboardInterrupt):
        with contextlib.suppress(OSError, SessionkitError):
            if not _files_committed(repo, transaction):
                _undo(repo, transaction)
        raise
    settle(repo, transaction)


def settle(repo: Repository, transaction: Transaction) -> None:
    """End a transaction that was noted in the journal."""
    update_clone(repo, transaction)
    journal.close(repo)


def update_clone(repo: Repository, transaction: Transaction) -> None:
    """Mark a committed transaction's sessions open or closed, and forget its pending lines."""
    for session in transaction.opens:
        sessions.mark_open(repo, sessions.LocalSession(**session))
    for name in transaction.closes:
        sessions.mark_closed(repo, name)
    pending.release(repo, transaction.stream, transaction.released)


def recover(repo: Repository) -> Transaction | None:
    """Finish a transaction that was cut short, or undo it if it has no commit. Hold the write lock.

    Return the transaction if it was finished here and its commit is still the newest. Otherwise return None.
    """
    transaction = journal.unfinished(repo)
    if transaction is None:
        return None
    for path in transaction.files:
        check_inside(repo, path)
    index.wait_for_index(repo)  # The `git commit` of a command that was killed may still be running.
    committed = _files_committed(repo, transaction)
    if not committed:
        _undo(repo, transaction)
        return None
    is_newest_commit = not _files_committed(repo, transaction, "HEAD^")
    documents = read_records(repo, committed)
    is_complete = all(
        path in documents and _is_as_intended(documents[path], transaction, path)
        for path in transaction.files
    )
    if not is_complete:  # Someone's `git add -A` and commit took in half-written files.
        _write_and_commit(repo, transaction)
    index.stage(repo, transaction.files)
    settle(repo, transaction)
    return transaction if is_newest_commit else None


def clear_up(repo: Repository) -> Transaction | None:
    """Take the write lock and `recover`, for a command that does not hold the lock itself.

    It does nothing, and returns None, inside sessionkit's own commit, or during a rebase or a merge.
    """
    if sessions.is_own_commit() or journal.unfinished(repo) is None:
        return None
    with write_lock(repo):
        return None if repo.operation_in_progress() else recover(repo)


def check_ready(repo: Repository) -> None:
    """Raise SessionkitError during a rebase or a merge, whose `--abort` would delete new records."""
    if operation := repo.operation_in_progress():
        message = f"A {operation} is in progress, so records cannot be committed. Finish or abort it first:"
        raise SessionkitError(message, Cure("git", operation, "--continue"))


def check_inside(repo: Repository, path: str) -> None:
    """Raise SessionkitError unless the path is under .sessionkit/, with no symbolic link on the way."""
    folder = os.path.dirname(repo.file(path))
    if os.path.realpath(folder) != folder or not path.startswith(f"{HOME}/"):
        raise SessionkitError(
            f"{path} is behind a symbolic link, and records never leave {HOME}/. Remove the link."
        )


def put_back(repo: Repository, head: str, changes: dict[str, str], *, commits: bool) -> None:
    """Restore record files to the versions in `changes`, and stage them. Call this with the write lock held.

    With `commits`, the files that then differ from the commit `head` are committed too.
    """
    if not changes:
        return
    for path in changes:
        check_inside(repo, path)
    contents = repo.objects(object_id(version) for version in changes.values() if version != ABSENT)
    journal.begin_repair(repo, head, changes)
    for path, version in changes.items():
        if version == ABSENT:
            remove(repo.file(path))
        else:
            _write_file(repo, path, contents[object_id(version)])
    index.stage(repo, changes)
    committed = versions(repo, head, *changes)
    differing_paths = [path for path, version in changes.items() if version != committed.get(path, ABSENT)]
    if differing_paths and commits:
        index.commit_only(repo, differing_paths, _REPAIR_MESSAGE)
        index.stage(repo, differing_paths)  # A hook that reformats leaves the index behind.
    journal.close_repair(repo)


def unstaged_records(repo: Repository) -> dict[str, str]:
    """Return the version on disk of each record file that is edited, removed or untracked, by its path.

    Each file's blob is stored, as by `git add`, so that it can be read like a committed one.
    """
    unfinished = journal.unfinished(repo)  # Its files are not records until they are staged, all at once.
    version_by_path = {}
    ordinary_paths = []  # One git process stores all of these.
    for path in unstaged_files(repo, STREAMS):
        if unfinished and path in unfinished.files:
            continue
        file = repo.file(path)
        status = os.lstat(file) if os.path.lexists(file) else None
        if status is None:
            version_by_path[path] = ABSENT
        elif not stat.S_ISREG(status.st_mode):
            version_by_path[path] = _VERSION_OF_A_NON_FILE
        elif status.st_size <= MAX_BYTES and path.isprintable():
            ordinary_paths.append(path)
        else:
            version_by_path[path] = f"{_REGULAR_FILE_MODE} {store_content(repo, read_up_to_limit(file))}"
    if ordinary_paths:
        for path, blob in zip(ordinary_paths, store_files(repo, ordinary_paths), strict=True):
            version_by_path[path] = f"{_REGULAR_FILE_MODE} {blob}"
    return version_by_path


def _write_and_commit(repo: Repository, transaction: Transaction) -> None:
    contents = {path: text.encode() for path, text in transaction.files.items()}
    for path, content in contents.items():
        _write_file(repo, path, content)
    index.stage(repo, contents)
    if transaction.commits:
        committed_contents = _commit_past_formatters(repo, transaction, contents)
        _check_what_hooks_left(repo, transaction, committed_contents)


def _write_file(repo: Repository, path: str, content: bytes) -> None:
    """Write a file in place of whatever is there, and never through a link."""
    file = repo.file(path)
    os.makedirs(os.path.dirname(file), exist_ok=True)
    remove(file)
    with open(file, "xb") as output:
        output.write(content)


def _commit_past_formatters(
    repo: Repository, transaction: Transaction, contents: dict[str, bytes]
) -> dict[str, bytes]:
    """Commit the files, and return the contents that the successful attempt began with.

    A hook that reformats a file fails the commit. Formatting changes no digest, so it is tried again.
    """
    message = None if transaction.amends else transaction.message
    attempts_left = _MOST_COMMIT_ATTEMPTS
    while True:
        try:
            index.commit_only(repo, contents, message)
            return contents
        except GitError:
            attempts_left -= 1
            reformatted = _contents_on_disk(repo, transaction)
            if reformatted == contents or attempts_left == 0:
                raise
            _check_not_reworded(transaction, reformatted)
            contents = reformatted


def _check_what_hooks_left(repo: Repository, transaction: Transaction, contents: dict[str, bytes]) -> None:
    """After a commit, take it back if a hook has reworded the files without failing."""
    on_disk = _contents_on_disk(repo, transaction)
    if on_disk == contents:
        return
    try:
        _check_not_reworded(transaction, on_disk)
    except SessionkitError:
        if not _files_committed(repo, transaction, "HEAD^"):
            move_ref(repo, "HEAD", transaction.amends or "HEAD^", "sessionkit: take back altered records")
        raise
    index.stage(repo, on_disk)  # A hook that reformats leaves the index behind.


def _contents_on_disk(repo: Repository, transaction: Transaction) -> dict[str, bytes]:
    return {path: read_up_to_limit(repo.file(path)) for path in transaction.files}


def _check_not_reworded(transaction: Transaction, contents: dict[str, bytes]) -> None:
    for path, content in contents.items():
        if not _is_as_intended(_read_record(content, path), transaction, path):
            raise SessionkitError(
                f"A commit hook changed what {path} says, so the records were not committed. "
                f"Make the hook leave {HOME}/streams/ alone, and run the command again."
            )


def _is_as_intended(document: Document, transaction: Transaction, path: str) -> bool:
    """Return whether the document is what the transaction has for this path, however it is formatted."""
    return document.data == _read_record(transaction.files[path].encode(), path).data


def _read_record(content: bytes, path: str) -> Document:
    return read_document(content, path, schema_of(path) or "")


def _files_committed(repo: Repository, transaction: Transaction, revision: str = "HEAD") -> dict[str, str]:
    """Return the versions of those of the transaction's files that a commit has, by path."""
    return versions(repo, revision, *transaction.files) if repo.commit(revision) else {}


def _undo(repo: Repository, transaction: Transaction) -> None:
    if index.has_any(repo, transaction.files):
        index.unstage(repo, transaction.files)
    for path in transaction.files:
        remove(repo.file(path))
        with contextlib.suppress(OSError):  # It removes only the folders that are now empty.
            os.removedirs(os.path.dirname(repo.file(path)))
    journal.close(repo)
