"""Makes runs of checkers take turns in a work tree, and keeps track of the temporary folders that they use.

A run may be killed before it removes its folder. So each folder is noted in a *listing* in the git directory:

    scratch    in use by the run whose turn it is. Any that is there when a turn begins is left over.
    spare      kept for the next run, which in a large repository saves writing every file again.
    roles      in use by a role of `run`.

A listing has a file for each folder, of the same name, which holds the folder's path.
"""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator

from sessionkit.local.clone import Clone
from sessionkit.local.files import finished_files, remove, write_whole

# A checker gets the git directory in this variable. If it runs sessionkit, that must not wait for its parent.
TURN_VARIABLE = "SESSIONKIT_RUNNING"
_FOLDER_PREFIX = "sessionkit-"


@contextlib.contextmanager
def turn_to_run(clone: Clone) -> Iterator[None]:
    """Wait until no other sessionkit runs commands in this work tree, and keep others out for the block."""
    if os.environ.get(TURN_VARIABLE) == clone.git_dir:
        yield
        return
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Where nothing can be written, no run can disturb another.
            is_ours = stack.enter_context(holding_lock(clone, "turn", waits=False))
            if not is_ours:
                print("Another sessionkit is running commands here. Waiting for it.", file=sys.stderr)
                stack.enter_context(holding_lock(clone, "turn", waits=True))
            discard_all(clone, "scratch")
        yield


@contextlib.contextmanager
def holding_lock(clone: Clone, lock: str, *, waits: bool) -> Iterator[bool]:
    """Try to hold the lock of this name for the block, and give whether it is ours. With `waits` it will be.

    The system lets go of the lock when its holder dies.
    """
    path = clone.state(lock)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_locked(path, waits))
            is_ours = True
        except (BlockingIOError, TimeoutError):
            is_ours = False
        yield is_ours


def remove_abandoned_folders(clone: Clone) -> None:
    """Remove the temporary folders that a killed run has left, unless another run has the turn now."""
    with contextlib.suppress(OSError):
        if not os.listdir(clone.state("scratch")):
            return
        with holding_lock(clone, "turn", waits=False) as is_ours:
            if is_ours:
                discard_all(clone, "scratch")


@contextlib.contextmanager
def scratch_folder(clone: Clone, *, is_kept: bool = False) -> Iterator[str]:
    """Give a temporary folder for the block, which must lie within a `turn`.

    With `is_kept`, a block that ends without an exception leaves the folder as it is for the next such block.
    """
    spare = _take_spare(clone) if is_kept else None
    folder = spare or new_folder(clone, "scratch")
    has_become_spare = False
    try:
        yield folder
        if is_kept:
            has_become_spare = _relist(clone, folder, "scratch", "spare")
    finally:
        if not has_become_spare:
            discard_folder(clone, "scratch", folder)


def new_folder(clone: Clone, listing: str, parent: str | None = None) -> str:
    """Make a folder, by default a temporary one, note it in the listing, and return its path."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=parent))
    with contextlib.suppress(OSError):
        write_whole(_note_of(clone, listing, folder), os.fsencode(folder), is_precious=False)
    return folder


def listed_folders(clone: Clone, listing: str) -> Iterator[str]:
    """Yield the paths of the folders in the listing.

    Callers delete them, so a note that does not name one of our temporary folders is dropped instead.
    """
    for note in finished_files(clone.state(listing)):
        with open(note, "rb") as file:
            folder = os.fsdecode(file.read())
        name = os.path.basename(folder)
        if name == os.path.basename(note) and name.startswith(_FOLDER_PREFIX):
            yield folder
        else:
            remove(note)


def discard_folder(clone: Clone, listing: str, folder: str) -> None:
    """Remove the folder, and its note in the listing."""
    remove_folder(folder)
    remove(_note_of(clone, listing, folder))


def discard_all(clone: Clone, listing: str) -> None:
    """Remove every folder in the listing."""
    for folder in listed_folders(clone, listing):
        discard_folder(clone, listing, folder)


def remove_folder(folder: str) -> None:
    """Remove as much of the folder as can be, even what is read-only, as Go's module cache is."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.isdir(folder) and not os.path.islink(folder):
        _make_removable(folder)
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _locked(path: str, waits: bool) -> Iterator[None]:
    """Hold a lock on the file. Without `waits`, raises BlockingIOError or TimeoutError if another has it."""
    if sys.platform == "win32":
        import filelock  # noqa: PLC0415

        with filelock.FileLock(path, timeout=-1 if waits else 0):
            yield
    else:  # Loading filelock would take a fifth of a gate's time.
        import fcntl  # noqa: PLC0415

        with open(path, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield


def _take_spare(clone: Clone) -> str | None:
    """Return a spare folder, now listed as scratch, or None if there is none that can be trusted."""
    for folder in listed_folders(clone, "spare"):
        if _relist(clone, folder, "spare", "scratch") and _is_this_users(folder):
            return folder
    return None


def _relist(clone: Clone, folder: str, old_listing: str, new_listing: str) -> bool:
    """Move the folder's note to another listing, and return whether that worked."""
    try:
        os.makedirs(clone.state(new_listing), exist_ok=True)
        os.rename(_note_of(clone, old_listing, folder), _note_of(clone, new_listing, folder))
    except OSError:
        return False
    return True


def _note_of(clone: Clone, listing: str, folder: str) -> str:
    return clone.state(listing, os.path.basename(folder))


def _is_this_users(folder: str) -> bool:
    """Return whether the user owns the folder. Once the system has cleared it away, anyone could make it."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and (sys.platform == "win32" or status.st_uid == os.getuid())


def _make_removable(folder: str) -> None:
    for parent, folders, files in os.walk(folder):
        names = folders + files if os.name == "nt" else folders  # Only Windows minds a read-only file.
        for name in names:
            path = os.path.join(parent, name)
            if not os.path.islink(path):  # A link may lead to the user's work tree.
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
