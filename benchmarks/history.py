"""Writes a history for `git fast-import`: `python -m benchmarks.history STREAMS FILES LAYOUT FIRST`."""

import itertools
import os
import sys
from collections.abc import Iterator
from random import Random

from benchmarks.layout import source_path
from benchmarks.streams import BUILDER, Step, Story
from sessionkit.discipline.layout import RECORDS_BRANCH

_OTHER_FILES = {
    **dict.fromkeys((".gitignore", "LICENSE", "Makefile", "README.md", "pyproject.toml"), b"# Empty.\n"),
    **dict.fromkeys((".github/CODEOWNERS", "docs/index.md", "scripts/release", "tests/conftest.py"), b"\n"),
}
_POLICIES = {
    "format-1": "format: 1",
    "format-2": "format: 2",
    "records-branch": "format: 2\nforge: {reviews: true}",
}
_BEGAN = 1_672_531_200  # 2023-01-01
_SPAN = 2 * 365 * 86_400  # However many streams there are, so a longer history has fuller months.


def history(streams: int, files: int, layout: str, first: int = 0) -> Iterator[bytes]:
    """Every second stream has a round of findings. Every third is merged, and the rest are squashed.

    With `first`, only the streams from that one on, on top of the branches as they are.
    """
    sources = {source_path(number): _source(number) for number in range(files)}
    policy = f"{_POLICIES[layout]}\nsmall_change: 30\nexempt: [docs/**, '*.md']\n".encode()
    beginning = Step(BUILDER, "Begin", {**sources, **_OTHER_FILES, ".sessionkit/policy.yaml": policy})
    paths, random, is_apart = list(sources), Random(1), layout == "records-branch"
    marks = itertools.count(1)
    main = "refs/heads/main^0" if first else f":{next(marks)}"
    yield b"" if first else _commit("main", 1, _BEGAN, beginning)
    for number in range(streams):
        began = _BEGAN + number * _SPAN // (first or streams)
        story = Story(
            number, began, sorted(random.sample(paths, 3)), sources, 1 if layout == "format-1" else 2
        )
        if number < first:
            story.skip(has_finding=number % 2 == 1)
            continue
        landed: dict[str, bytes] = {}
        recorded: dict[str, bytes] = {}
        base = tip = main
        for step in story.steps(has_finding=number % 2 == 1):
            is_elsewhere = is_apart and step.subject.startswith("chore")
            (recorded if is_elsewhere else landed).update(step.files)
            if number % 3 == 0 and not is_elsewhere:
                yield _commit("topic", mark := next(marks), story.clock, step, f"from {tip}\n")
                tip = f":{mark}"
        parents = f"from {main}\n" + f"merge {tip}\n" * (tip != main)
        yield _commit(
            "main", mark := next(marks), story.clock, Step(BUILDER, f"Tune job {number}", landed), parents
        )
        main = f":{mark}"
        if is_apart:
            ids = []
            for each in (base, main):  # Git answers on our stdin.
                yield f"get-mark {each}\n".encode() if each[0] == ":" else b""
                ids.append(input() if each[0] == ":" else os.environ["MAIN"])
            onto = f"from refs/heads/{RECORDS_BRANCH}^0\n" if number == first > 0 else ""
            yield _commit(
                RECORDS_BRANCH,
                next(marks),
                story.clock,
                Step(BUILDER, "Record", recorded | story.merge(*ids)),
                onto,
            )
    yield b"done\n"


def _source(number: int) -> bytes:
    return "".join(f"setting_{number}_{line} = {line}\n" for line in range(40)).encode()


def _commit(branch: str, mark: int, at: int, step: Step, parents: str = "") -> bytes:
    person = f"{step.by.partition('@')[0]} <{step.by}> {at} +0000"
    header = f"commit refs/heads/{branch}\nmark :{mark}\ncommitter {person}\n"
    files = (b"M 100644 inline %s\n%s" % (path.encode(), _data(each)) for path, each in step.files.items())
    return b"".join((header.encode(), _data(step.subject.encode()), parents.encode(), *files))


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


if __name__ == "__main__":
    streams, files, layout, first = sys.argv[1:]
    for part in history(int(streams), int(files), layout, int(first)):
        sys.stdout.buffer.write(part)
        sys.stdout.buffer.flush()
