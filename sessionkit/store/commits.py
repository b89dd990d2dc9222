"""The commits of a range, and what each one changed."""

import re

from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file
from sessionkit.discipline.frozen import frozen
from sessionkit.store.git import Repository, decode, nul_separated
from sessionkit.store.trees import RAW_DIFF, edits_by_commit

# In a combined diff: lines, a binary file, a whole file or a mode that no parent has.
_NEW_IN_A_MERGE = re.compile(rb"^(@@@|Binary files|new file mode|mode (\d+),\2\.\.)", re.M)


@frozen
class Commit:
    """`email`, `name` and `time` are the author's. A merge's `edits` are those that no parent has."""

    id: str
    parents: tuple[str, ...]
    email: str
    name: str
    time: int
    subject: str
    edits: tuple[Fingerprint, ...]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def commits_in(repo: Repository, start: str | None, head: str) -> list[Commit]:
    """Oldest first."""
    return commits_of(repo, head, *([f"^{start}"] if start else []))


def commits_of(repo: Repository, *revisions: str, under: tuple[str, ...] = ()) -> list[Commit]:
    """The commits that these arguments of `git rev-list` select, oldest first."""
    fields = "--format=%H%x00%P%x00%ae%x00%an%x00%at%x00%s"
    listing = repo.run(
        "rev-list", "--reverse", "--topo-order", "--encoding=UTF-8", fields, *revisions, "--", *under
    )
    rows = [line.split("\0", 5) for line in decode(listing).split("\n") if "\0" in line]
    edits = _edits_of(repo, [row[0] for row in rows], under)
    return [
        Commit(
            name, tuple(parents.split()), email, author, int(time or 0), subject, tuple(edits.get(name, ()))
        )
        for name, parents, email, author, time, subject in rows
    ]


def hand_edited(repo: Repository, merge: Commit) -> list[str]:
    """The paths where a merge holds something that git would not have merged by itself."""
    return [
        edit.path
        for edit in merge.edits
        for patch in [repo.run("diff-tree", "--cc", "-U0", "--no-commit-id", merge.id, "--", edit.path)]
        if not is_regular_file(edit.new) or _NEW_IN_A_MERGE.search(patch)
    ]


def renames_in(repo: Repository, commit: str) -> dict[str, str]:
    """Each file's new name, as git finds it when it merges."""
    options = ("-r", "-z", "-m", "-M", "-l0", "--diff-filter=R", "--name-status", "--no-commit-id")
    words = nul_separated(repo.run("diff-tree", *options, commit))
    return dict(zip(words[1::3], words[2::3], strict=True))


def _edits_of(repo: Repository, names: list[str], under: tuple[str, ...]) -> dict[str, list[Fingerprint]]:
    if not names:
        return {}
    listing = "\n".join([*names, ""]).encode()
    output = repo.run("diff-tree", "--stdin", "--root", "-c", *RAW_DIFF, "--", *under, stdin=listing)
    return edits_by_commit(output)
