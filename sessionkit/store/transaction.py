"""Record files in the work tree: committing them, all or none. The journal lets the next command clear up."""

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
from sessionkit.store.documents import Document, read_document, read_start
from sessionkit.store.streams import read_records, schema_of
from sessionkit.store.yaml_limits import MAX_BYTES

_FORMATTING_ROUNDS = 5  # Under pre-commit's `fail_fast`, each formatter fails one commit.
_REPAIR_MESSAGE = f"{RECORD_COMMIT}restore records\n\nThey are as they were written again."
_NOT_A_FILE = "120000 0"


def carry_out(repo: Repository, transaction: Transaction) -> None:
    """Call with the write lock held. After a failure nothing has changed, or else the journal stays."""
    for path in transaction.files:
        check_inside(repo, path)
    index.wait_for_index(repo)
    journal.begin(repo, transaction)
    try:
        _write(repo, transaction)
    except (OSError, SessionkitError, KeyboardInterrupt):
        with contextlib.suppress(OSError, SessionkitError):
            if not _committed(repo, transaction):
                _undo(repo, transaction)
        raise
    settle(repo, transaction)


def recover(repo: Repository) -> Transaction | None:
    """Undo a transaction that was cut short, or finish it if its commit was made.

    Call with the write lock held. Returns one that it finished, unless there have been commits since.
    """
    transaction = journal.unfinished(repo)
    if transaction is None:
        return None
    for path in transaction.files:
        check_inside(repo, path)
    index.wait_for_index(repo)  # The `git commit` of a command that was killed may still be running.
    committed = _committed(repo, transaction)
    if not committed:
        _undo(repo, transaction)
        return None
    is_latest = not _committed(repo, transaction, "HEAD^")
    readable = [
        path for path, document in read_records(repo, committed).items() if _is(document, transaction, path)
    ]
    if len(readable) < len(transaction.files):  # Someone's `git add -A` took in what there was.
        _write(repo, transaction)
    index.stage(repo, transaction.files)
    settle(repo, transaction)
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
        raise SessionkitError(message, Cure("git", operation, "--continue"))


def check_inside(repo: Repository, path: str) -> None:
    place = repo.file(path)
    if os.path.realpath(os.path.dirname(place)) != os.path.dirname(place) or not path.startswith(f"{HOME}/"):
        raise SessionkitError(
            f"{path} is behind a symbolic link, and records never leave {HOME}/. Remove the link."
        )


def write_record(repo: Repository, path: str, content: bytes) -> None:
    """In place of whatever is there, and never through a link."""
    place = repo.file(path)
    os.makedirs(os.path.dirname(place), exist_ok=True)
    remove(place)
    with open(place, "xb") as file:
        file.write(content)


def put_back(repo: Repository, head: str, changes: dict[str, str], *, commits: bool) -> None:
    """`changes` gives each path's version. Call with the write lock held."""
    if not changes:
        return
    for path in changes:
        check_inside(repo, path)
    blobs = repo.objects(object_id(version) for version in changes.values() if version != ABSENT)
    journal.begin_repair(repo, head, changes)
    for path, version in changes.items():
        if version == ABSENT:
            remove(repo.file(path))
        else:
            write_record(repo, path, blobs[object_id(version)])
    index.stage(repo, changes)
    committed = versions(repo, head, *changes)
    differs = [path for path, version in changes.items() if version != committed.get(path, ABSENT)]
    if differs and commits:
        index.commit_only(repo, differs, _REPAIR_MESSAGE)
        index.stage(repo, differs)  # A hook that reformats leaves the index behind.
    journal.close_repair(repo)


def unstaged_records(repo: Repository) -> dict[str, str]:
    """The version of each edited, removed or untracked file. Its blob is stored, as by `git add`."""
    found, ordinary = {}, []
    unfinished = journal.unfinished(repo)  # Its files are not records until they are staged, all at once.
    for path in unstaged_files(repo, STREAMS):
        if unfinished and path in unfinished.files:
            continue
        place = repo.file(path)
        about = os.lstat(place) if os.path.lexists(place) else None
        if about is None or not stat.S_ISREG(about.st_mode):
            found[path] = _NOT_A_FILE if about else ABSENT
        elif about.st_size <= MAX_BYTES and path.isprintable():
            ordinary.append(path)
        else:
            found[path] = f"100644 {store_content(repo, read_start(place))}"
    if ordinary:
        stored = (f"100644 {blob}" for blob in store_files(repo, ordinary))
        found |= dict(zip(ordinary, stored, strict=True))
    return found


def _write(repo: Repository, transaction: Transaction) -> None:
    written = {path: text.encode() for path, text in transaction.files.items()}
    for path, content in written.items():
        write_record(repo, path, content)
    index.stage(repo, written)
    if transaction.commits:
        _commit(repo, transaction, written)


def _commit(repo: Repository, transaction: Transaction, written: dict[str, bytes]) -> None:
    """The user's hooks may reformat the records, which keeps their digests, and may not reword them."""
    for rounds_left in reversed(range(_FORMATTING_ROUNDS)):
        try:
            index.commit_only(repo, written, None if transaction.amends else transaction.message)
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
            move_ref(repo, "HEAD", transaction.amends or "HEAD^", "sessionkit: take back altered records")
        raise
    index.stage(repo, left)  # A hook that reformats leaves the index behind.


def _on_disk(repo: Repository, transaction: Transaction) -> dict[str, bytes]:
    return {path: read_start(repo.file(path)) for path in transaction.files}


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
    if index.has_any(repo, transaction.files):
        index.unstage(repo, transaction.files)
    for path in transaction.files:
        remove(repo.file(path))
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(repo.file(path)))
    journal.close(repo)


def settle(repo: Repository, transaction: Transaction) -> None:
    for session in transaction.opens:
        sessions.mark_open(repo, sessions.LocalSession(**session))
    for name in transaction.closes:
        sessions.mark_closed(repo, name)
    pending.release(repo, transaction.stream, transaction.released)
    journal.close(repo)
