"""Writes a file so that a crash leaves the old content or the new, never part of one."""

import contextlib
import os
import time

_WINDOWS_RETRIES = 49
_RETRY_SECONDS = 0.02


def write_whole(path: str, content: bytes, *, is_only_writer: bool = False, is_precious: bool = True) -> None:
    """Write the content to a hidden draft beside the path, and then move that into place.

    With `is_only_writer` the draft always has the same name, so one that a crash has left in a work tree is
    cleared away. With `is_precious` the file outlasts a power cut, which means waiting for the disk.
    """
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    if is_only_writer:
        draft = os.path.join(folder, ".draft.part")
        remove(draft)
    else:
        draft = os.path.join(folder, f".{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            file.write(content)
            if is_precious:
                file.flush()
                os.fsync(file.fileno())
        move_over(draft, path)
    except BaseException:
        remove(draft)
        raise


def move_over(draft: str, path: str) -> None:
    """Rename the draft to the path, in place of any file there."""
    if os.name == "nt":  # Windows refuses for as long as a reader has the file open, which is a moment.
        for _ in range(_WINDOWS_RETRIES):
            with contextlib.suppress(PermissionError):
                os.replace(draft, path)
                return
            time.sleep(_RETRY_SECONDS)
    os.replace(draft, path)


def remove(path: str) -> None:
    """Remove the file, if there is one."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def finished_files(folder: str) -> list[str]:
    """Return the sorted paths of all in the folder but hidden drafts. A missing folder has none."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [os.path.join(folder, name) for name in sorted(names) if not name.startswith(".")]
