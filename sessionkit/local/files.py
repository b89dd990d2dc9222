"""Writing a file so that a crash leaves the old content or the new, never part of one."""

import contextlib
import os
import time


def write_whole(path: str, content: bytes, *, is_only_writer: bool = False, is_precious: bool = True) -> None:
    """An only writer reuses the draft that a crash has left, so that none stays in a work tree.

    What is precious is made to outlast a power cut, which means waiting for whatever else is being written.
    """
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".{'draft' if is_only_writer else os.urandom(6).hex()}.part")
    if is_only_writer:
        remove(draft)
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
    """Windows refuses for as long as a reader has the file open, which is a moment."""
    for tries_left in reversed(range(50 if os.name == "nt" else 1)):
        try:
            os.replace(draft, path)
            return
        except PermissionError:
            if not tries_left:
                raise
            time.sleep(0.02)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def whole_files(folder: str) -> list[str]:
    """The paths of the files that `write_whole` finished there, sorted."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []
