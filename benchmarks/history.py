"""Writes a history for `git fast-import`: `python -m benchmarks.history STREAMS FILES`."""

import sys
from collections.abc import Iterator
from random import Random

from benchmarks.layout import source_path
from benchmarks.streams import BUILDER, Step, Story

_OTHER_FILES = {
    ".sessionkit/policy.yaml": b"format: 1\nsmall_change: 30\nexempt: [docs/**, '*.md']\n",
    **dict.fromkeys((".gitignore", "LICENSE", "Makefile", "README.md", "pyproject.toml"), b"# Empty.\n"),
    **dict.fromkeys((".github/CODEOWNERS", "docs/index.md", "scripts/release", "tests/conftest.py"), b"\n"),
}
_BEGAN = 1_672_531_200  # 2023-01-01
_SPAN = 2 * 365 * 86_400  # However many streams there are, so a longer history has fuller months.


def history(streams: int, files: int) -> Iterator[bytes]:
    """Every second stream has a round of findings. Every third is merged, and the rest are squashed."""
    sources = {source_path(number): _source(number) for number in range(files)}
    paths, random = list(sources), Random(1)
    yield _commit("main", 1, _BEGAN, Step(BUILDER, "Begin", {**sources, **_OTHER_FILES}))
    main = mark = 1
    for number in range(streams):
        story = Story(number, _BEGAN + number * _SPAN // streams, sorted(random.sample(paths, 3)), sources)
        landed: dict[str, bytes] = {}
        tip = main
        for step in story.steps(has_finding=number % 2 == 1):
            landed |= step.files
            if number % 3 == 0:
                mark += 1
                yield _commit("topic", mark, story.clock, step, f"from :{tip}\n")
                tip = mark
        merged = f"merge :{tip}\n" if tip != main else ""
        main = mark = mark + 1
        yield _commit("main", mark, story.clock, Step(BUILDER, f"Tune job {number}", landed), merged)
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
    sys.stdout.buffer.writelines(history(*map(int, sys.argv[1:])))
