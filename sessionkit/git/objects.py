"""Reading objects through one git process that stays open, since starting git costs more than asking it."""

from __future__ import annotations

import contextlib
import io
import subprocess
import weakref
from collections import deque
from collections.abc import Iterable, Iterator

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError
from sessionkit.git.process import encode, plumbing_environment, run, start
from sessionkit.local.clone import Clone

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import IO

_QUESTION_BYTES = 2048  # Any pipe holds this much, so asking never waits for git, which may wait for us.
# Over a long history, git would keep 96 MB of deltas.
_BATCH = ("-c", "core.deltaBaseCacheLimit=32m", "cat-file", "--batch")


class GitObject:
    """`content` is None for an object that is larger than the reader would take."""

    def __init__(self, id: str, kind: str, content: bytes | None) -> None:
        self.id = id
        self.kind = kind
        self.content = content


class ObjectReader:
    def __init__(self, clone: Clone) -> None:
        self._clone = Clone(
            clone.root, clone.git_dir, clone.common_dir
        )  # No cycle, so git ends with its owner.
        self._git: subprocess.Popen[bytes] | None = None

    def read(self, names: Iterable[str], most_bytes: int | None = None) -> Iterator[tuple[str, GitObject]]:
        """Each id, revision or `REV:path` that names an object, with it. Few are in memory at once."""
        left = deque(name for name in dict.fromkeys(names) if "\n" not in name and "\0" not in name)
        while left:
            some, size = list[str](), 0
            while left and (not some or size + len(encode(left[0])) < _QUESTION_BYTES):
                some.append(left.popleft())
                size += len(encode(some[-1])) + 1
            answers = self._ask(some, most_bytes)
            left.extendleft(reversed(some[len(answers) :]))
            yield from ((name, found) for name, found in zip(some, answers, strict=False) if found)

    def close(self) -> None:
        """The next question starts git again, which then knows of history that was fetched meanwhile."""
        if self._git:
            self._stop()
            self._git = None

    def _ask(self, names: list[str], most_bytes: int | None) -> list[GitObject | None]:
        question = encode("".join(f"{name}\n" for name in names))
        if self._git is None:
            self._git = start(self._clone.root, _BATCH, plumbing_environment(), subprocess.DEVNULL)
            self._stop = weakref.finalize(self, _stop, self._git)
        assert self._git.stdin and self._git.stdout
        is_in_step = False
        try:
            self._git.stdin.write(question)
            self._git.stdin.flush()
            answers = list(_answers(self._git.stdout, len(names), most_bytes))
            is_in_step = answers[-1] is None or answers[-1].content is not None
            return answers
        except (EOFError, OSError):  # Git has died. Asked on its own, it answers or says why.
            output = run(self._clone, *_BATCH, stdin=question)
            return list(_answers(io.BytesIO(output), len(names), most_bytes))
        finally:
            if not is_in_step:
                self.close()


def each_content(clone: Clone, ids: list[str]) -> Iterator[bytes | None]:
    """For very many small objects: git reads ahead while the caller works. None for one that is missing."""
    import tempfile  # noqa: PLC0415

    with tempfile.TemporaryFile() as asked:
        asked.write("".join(f"{each}\n" for each in ids).encode())
        asked.seek(0)
        git = start(
            clone.root, (*_BATCH, "--buffer"), plumbing_environment(), subprocess.DEVNULL, asked.fileno()
        )
    assert git.stdout
    try:
        yield from (found.content if found else None for found in _answers(git.stdout, len(ids), None))
    except EOFError:
        raise GitError(
            "git cannot supply every record. The clone is damaged, or is partial and offline.",
            Cure("git fsck"),
        ) from None
    finally:
        _stop(git)


def _answers(output: IO[bytes], number: int, most_bytes: int | None) -> Iterator[GitObject | None]:
    """They end early at one that is too large, whose content is left unread."""
    for _ in range(number):
        header = output.readline()
        if not header.endswith(b"\n"):
            raise EOFError
        if not header[-2:-1].isdigit():  # It is missing, ambiguous, or a submodule's.
            yield None
            continue
        name, kind, size = header.decode().split()
        if most_bytes is not None and int(size) > most_bytes:
            yield GitObject(name, kind, None)
            return
        content = output.read(int(size))
        if output.read(1) != b"\n":
            raise EOFError
        yield GitObject(name, kind, content)


def _stop(git: subprocess.Popen[bytes]) -> None:
    git.terminate()
    with contextlib.suppress(OSError), git:
        pass  # Leaving the block closes the pipes, and waits.
