"""This program prints a history for `git fast-import`: `python -m benchmarks.history STREAMS FILES LAYOUT`.

Git's output must be connected to its input, because a record on the records branch names commits by id.
"""

import sys
from random import Random

from benchmarks.shapes import source_path
from benchmarks.streams import BUILDER, Commit, StreamWriter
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
_FIRST_SECOND = 1_672_531_200  # 2023-01-01
_TWO_YEARS = 2 * 365 * 86_400  # Every history takes this long, so a longer one has fuller months.
_FILES_PER_STREAM = 3
_LINES_PER_FILE = 40


class _FastImport:
    """The conversation with `git fast-import`. A commit is known by its mark, such as `:7`."""

    def __init__(self) -> None:
        self._marks_used = 0

    def commit(self, branch: str, at: int, commit: Commit, *parents: str) -> str:
        """Add a commit and return its mark. With no parents it goes on top of the branch."""
        self._marks_used += 1
        mark, name = f":{self._marks_used}", commit.by.partition("@")[0]
        self._send(f"commit refs/heads/{branch}\nmark {mark}\ncommitter {name} <{commit.by}> {at} +0000\n")
        self._send_data(commit.subject.encode())
        for command, parent in zip(("from", "merge"), parents, strict=False):
            self._send(f"{command} {parent}\n")
        for path, content in commit.files.items():
            self._send(f"M 100644 inline {path}\n")
            self._send_data(content)
        return mark

    def id_of(self, mark: str) -> str:
        self._send(f"get-mark {mark}\n")
        sys.stdout.buffer.flush()
        return input()

    def finish(self) -> None:
        self._send("done\n")

    def _send(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode())

    def _send_data(self, content: bytes) -> None:
        sys.stdout.buffer.write(b"data %d\n%s\n" % (len(content), content))


def print_history(streams: int, files: int, layout: str) -> None:
    """Print a first commit, and that many finished streams on top of it."""
    sources = {source_path(number): _source_text(number) for number in range(files)}
    policy = f"{_POLICIES[layout]}\nsmall_change: 30\nexempt: [docs/**, '*.md']\n".encode()
    first_files = {**sources, **_OTHER_FILES, ".sessionkit/policy.yaml": policy}
    git, chance, paths = _FastImport(), Random(1), list(sources)
    main = git.commit("main", _FIRST_SECOND, Commit(BUILDER, "Begin", first_files))
    for number in range(streams):
        writer = StreamWriter(
            number,
            began=_FIRST_SECOND + number * _TWO_YEARS // streams,
            paths=sorted(chance.sample(paths, _FILES_PER_STREAM)),
            sources=sources,
            file_format=1 if layout == "format-1" else 2,
        )
        main = _land(git, writer, main, has_records_branch=layout == "records-branch")
    git.finish()


def _land(git: _FastImport, writer: StreamWriter, base: str, *, has_records_branch: bool) -> str:
    """Put one stream on main, and return main's new mark.

    Every second stream has a round of findings. Every third is merged, and the rest are squashed.
    """
    is_merged = writer.number % 3 == 0
    on_main: dict[str, bytes] = {}
    on_records_branch: dict[str, bytes] = {}
    topic = base
    for commit in writer.commits(has_finding=writer.number % 2 == 1):
        if has_records_branch and commit.holds_records:
            on_records_branch |= commit.files
            continue
        on_main |= commit.files
        if is_merged:
            topic = git.commit("topic", writer.clock, commit, topic)
    parents = (base, topic) if is_merged else (base,)
    landed = git.commit("main", writer.clock, Commit(BUILDER, f"Tune job {writer.number}", on_main), *parents)
    if has_records_branch:
        on_records_branch |= writer.merge_record(git.id_of(base), git.id_of(landed))
        git.commit(RECORDS_BRANCH, writer.clock, Commit(BUILDER, "Record", on_records_branch))
    return landed


def _source_text(number: int) -> bytes:
    return "".join(f"setting_{number}_{line} = {line}\n" for line in range(_LINES_PER_FILE)).encode()


if __name__ == "__main__":
    print_history(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
