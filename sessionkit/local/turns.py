"""One run of commands at a time in a work tree, and clearing up after one that was killed."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator

from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, whole_files, write_whole

INSIDE = "SESSIONKIT_RUNNING"  # Tells a command whose turn it is, so that it does not wait for itself.
_PREFIX = "sessionkit-"


@contextlib.contextmanager
def turn(clone: Clone) -> Iterator[None]:
    if os.environ.get(INSIDE) == clone.git_dir:
        yield
        return
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Where nothing can be written, no run can disturb another.
            if not stack.enter_context(held(clone, "turn", waits=False)):
                print("Another sessionkit is running commands here. Waiting for it.", file=sys.stderr)
                stack.enter_context(held(clone, "turn", waits=True))
            discard_all(clone, "scratch")
        yield


def clear_up(clone: Clone) -> None:
    """Remove the temporary checkouts of a run that is no more."""
    with contextlib.suppress(OSError):
        if os.listdir(clone.state("scratch")):
            with held(clone, "turn", waits=False) as is_ours:
                if is_ours:
                    discard_all(clone, "scratch")


@contextlib.contextmanager
def scratch_folder(clone: Clone, *, is_kept: bool = False) -> Iterator[str]:
    """Call during a turn. One that `is_kept` comes as it was left the last time, if that ended well."""
    spares = (each for each in listed_folders(clone, "spare") if _moved(clone, each, "spare", "scratch"))
    folder = (is_kept and next(filter(_is_ours, spares), None)) or new_folder(clone, "scratch")
    is_spare = False
    try:
        yield folder
        is_spare = is_kept and _moved(clone, folder, "scratch", "spare")
    finally:
        if not is_spare:
            discard_folder(clone, "scratch", folder)


def new_folder(clone: Clone, listing: str) -> str:
    """A temporary one. It is listed in the clone's state, where a later command can find it."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX))
    with contextlib.suppress(OSError):
        write_whole(clone.state(listing, os.path.basename(folder)), os.fsencode(folder), is_precious=False)
    return folder


def listed_folders(clone: Clone, listing: str) -> Iterator[str]:
    for mark in whole_files(clone.state(listing)):
        with open(mark, "rb") as file:
            folder = os.fsdecode(file.read())
        if os.path.basename(folder) == os.path.basename(mark) and os.path.basename(mark).startswith(_PREFIX):
            yield folder
        else:
            remove(mark)


def discard_folder(clone: Clone, listing: str, folder: str) -> None:
    remove_folder(folder)
    remove(clone.state(listing, os.path.basename(folder)))


@contextlib.contextmanager
def held(clone: Clone, lock: str, *, waits: bool) -> Iterator[bool]:
    """Whether the lock is ours. The system lets go of it when its holder dies."""
    path = clone.state(lock)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            if sys.platform == "win32":
                import filelock  # noqa: PLC0415

                stack.enter_context(filelock.FileLock(path, timeout=-1 if waits else 0))
            else:  # Loading filelock would take a fifth of a gate's time.
                import fcntl  # noqa: PLC0415

                fcntl.flock(
                    stack.enter_context(open(path, "ab")), fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB)
                )
            is_ours = True
        except (BlockingIOError, TimeoutError):
            is_ours = False
        yield is_ours


def discard_all(clone: Clone, listing: str) -> None:
    for folder in listed_folders(clone, listing):
        discard_folder(clone, listing, folder)


def _moved(clone: Clone, folder: str, old: str, new: str) -> bool:
    with contextlib.suppress(OSError):
        os.makedirs(clone.state(new), exist_ok=True)
        os.rename(clone.state(old, os.path.basename(folder)), clone.state(new, os.path.basename(folder)))
        return True
    return False


def _is_ours(folder: str) -> bool:
    """Once the system has cleared it away, anyone could make one of that name."""
    with contextlib.suppress(OSError):
        about = os.lstat(folder)
        return stat.S_ISDIR(about.st_mode) and (sys.platform == "win32" or about.st_uid == os.getuid())
    return False


def remove_folder(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # What is left is read-only, as Go's module cache is. Links are not followed: they lead to the work tree.
    for parent, folders, files in () if os.path.islink(folder) else os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + (files if os.name == "nt" else [])):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
