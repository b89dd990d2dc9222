"""Reads git's objects through one process that stays open, since starting git costs more than asking it.

`git cat-file --batch` takes a name on each line, and answers each in turn:

    HEAD:src/app.txt    ->    3b18e51... blob 12, a newline, the 12 bytes, and another newline
    HEAD:no/such        ->    HEAD:no/such missing
"""

from __future__ import annotations

import contextlib
import io
import subprocess
import weakref
from collections import deque
from collections.abc import Iterable, Iterator

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError
from sessionkit.git.process import as_lines, encode, plumbing_environment, run, start
from sessionkit.local.clone import Clone

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from typing import IO

# Any pipe holds this much. If it were full, we would wait for git while git waited for us to read.
_QUESTION_BYTES = 2048
# Without the limit, git would keep 96 MB of deltas over a long history.
_BATCH = ("-c", "core.deltaBaseCacheLimit=32m", "cat-file", "--batch")


class GitObject:
    """A blob, tree, commit or tag. `content` is None for one that is larger than the reader would take."""

    def __init__(self, id: str, kind: str, content: bytes | None) -> None:
        self.id = id
        self.kind = kind
        self.content = content


class ObjectReader:
    """Keeps one `git cat-file` running, from the first question until the reader is closed or collected."""

    def __init__(self, clone: Clone) -> None:
        # A copy, since a reference back to the reader's owner would keep both, and git, alive.
        self._clone = Clone(clone.root, clone.git_dir, clone.common_dir)
        self._git: subprocess.Popen[bytes] | None = None

    def read(self, names: Iterable[str], most_bytes: int | None = None) -> Iterator[tuple[str, GitObject]]:
        """Yield each id, revision or `REV:path` that names an object, with that object.

        Few are in memory at once. One that is larger than `most_bytes` comes without its content.
        """
        waiting = deque(name for name in dict.fromkeys(names) if "\n" not in name and "\0" not in name)
        while waiting:
            asked = _take_one_question(waiting)
            answers = self._ask(asked, most_bytes)
            unanswered = asked[len(answers) :]
            waiting.extendleft(reversed(unanswered))
            for name, answer in zip(asked, answers, strict=False):
                if answer:
                    yield name, answer

    def close(self) -> None:
        """Stop git. The next question starts it again, and it then knows of history fetched meanwhile."""
        if self._git:
            self._stop_git()
            self._git = None

    def _ask(self, names: list[str], most_bytes: int | None) -> list[GitObject | None]:
        """Return the answers to the names, as far as the first object that is too large."""
        if self._git is None:
            self._git = start(self._clone.root, _BATCH, plumbing_environment(), stderr=subprocess.DEVNULL)
            self._stop_git = weakref.finalize(self, _stop, self._git)
        assert self._git.stdin and self._git.stdout
        question = as_lines(names)
        has_read_all = False
        try:
            self._git.stdin.write(question)
            self._git.stdin.flush()
            answers = list(_read_answers(self._git.stdout, len(names), most_bytes))
            last = answers[-1]
            has_read_all = last is None or last.content is not None
            return answers
        except (EOFError, OSError):  # Git has died. Asked on its own, it answers or says why.
            output = run(self._clone, *_BATCH, stdin=question)
            return list(_read_answers(io.BytesIO(output), len(names), most_bytes))
        finally:
            if not has_read_all:  # What is left in the pipe would be taken for the next answer.
                self.close()


def stream_contents(clone: Clone, ids: list[str]) -> Iterator[bytes | None]:
    """Yield the content of each object, or None for one that is missing. Raises GitError if git gives up.

    This is for very many small objects: a git of its own reads ahead while the caller works.
    """
    import tempfile  # noqa: PLC0415

    with tempfile.TemporaryFile() as question:
        question.write(as_lines(ids))
        question.seek(0)
        args = (*_BATCH, "--buffer")
        git = start(clone.root, args, plumbing_environment(), subprocess.DEVNULL, question.fileno())
    assert git.stdout
    try:
        for answer in _read_answers(git.stdout, len(ids), None):
            yield answer.content if answer else None
    except EOFError:
        raise GitError(
            "git cannot supply every record. The clone is damaged, or is partial and offline.",
            Cure("git fsck"),
        ) from None
    finally:
        _stop(git)


def _take_one_question(waiting: deque[str]) -> list[str]:
    """Remove and return as many of the first names as fit in a pipe, and at least one."""
    names = [waiting.popleft()]
    size = len(encode(names[0])) + 1
    while waiting:
        size += len(encode(waiting[0])) + 1
        if size > _QUESTION_BYTES:
            break
        names.append(waiting.popleft())
    return names


def _read_answers(output: IO[bytes], count: int, most_bytes: int | None) -> Iterator[GitObject | None]:
    """Yield git's answers, with None for a name that means no object. Raises EOFError if they break off.

    They end early at an object that is too large, whose content is left unread.
    """
    for _ in range(count):
        header = output.readline()
        if not header.endswith(b"\n"):
            raise EOFError
        ends_in_size = header[-2:-1].isdigit()
        if not ends_in_size:  # It is missing, ambiguous, or a submodule's.
            yield None
            continue
        object_id, kind, size = header.decode().split()
        if most_bytes is not None and int(size) > most_bytes:
            yield GitObject(object_id, kind, None)
            return
        content = output.read(int(size))
        if output.read(1) != b"\n":
            raise EOFError
        yield GitObject(object_id, kind, content)


def _stop(git: subprocess.Popen[bytes]) -> None:
    git.terminate()
    with contextlib.suppress(OSError), git:
        pass  # Leaving the block closes the pipes, and waits.
