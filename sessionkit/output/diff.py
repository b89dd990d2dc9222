"""Builds the diff that a reviewer reads, with the place in the head that each of its lines stands for.

On a second look the diff shows only what is new. The commit that the reviewer saw may be gone, so their
version of each file is rebuilt from the edit that they saw:

    first look      old base --(the seen edit)--> seen version
    after a rebase  new base --(the seen edit, made again)--> left side     the head is the right side

Where the seen edit no longer applies, the left side is the base, and the file's whole edit shows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change, step_that_made
from sessionkit.git.renames import renames_in
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at
from sessionkit.output.terminal import one_line
from sessionkit.store.hunks import hunks_of, is_binary, lines_of, patched, unified
from sessionkit.store.patches import contents_of, hunks_in

FILE_HEADING = "diff --git "
_MOST_COMPARED = 20  # How many removed and how many added files are compared, to find renames.
_LONGEST_ROW = 300
_SUBMODULE = "160000"


class Row(NamedTuple):
    """One line of the diff, with the file and the line number in the head that it stands for.

    A removed line has the number of the line that now follows it. A heading has no number.
    """

    text: str
    path: str | None = None
    line: int | None = None


class _Side(NamedTuple):
    """One version of a file. Its mode is `ABSENT` where there is no such file."""

    path: str
    mode: str
    content: bytes


class _Pair(NamedTuple):
    before: _Side
    after: _Side


def short_diff(rows: Sequence[Row], most_rows: int) -> str:
    """Return the rows as text, cut to that many and to a width. A last line says if some are left out."""
    lines = [row.text[:_LONGEST_ROW] for row in rows[:most_rows]]
    if len(rows) > most_rows:
        lines.append(f"And {len(rows) - most_rows:,} more lines.")
    return "\n".join(lines)


def diff_rows(change: Change, edits: Sequence[Fingerprint], seen: Sequence[Fingerprint] = ()) -> list[Row]:
    """Return a unified diff of what the edits do, beyond the edits that the reader has already `seen`.

    It is made from blobs and not by `git diff`, so that no attribute can hide a file.
    """
    repo = change.repo
    seen_by_path = {edit.path: edit for edit in seen}
    edit_by_path = {edit.path: edit for edit in edits}
    # A file whose edit was seen and then taken back differs from the last look too.
    for path, version in versions_at(repo, change.head, seen_by_path.keys() - edit_by_path.keys()).items():
        edit_by_path[path] = Fingerprint(path, version, version)

    unseen_paths = edit_by_path.keys() - seen_by_path.keys()
    renamed_from = {new: old for old, new in _renames(change, edits).items() if {old, new} <= unseen_paths}
    pairs = []
    for path in sorted(edit_by_path.keys() - set(renamed_from.values())):
        edit = edit_by_path[renamed_from.get(path, path)]
        if path in seen_by_path:
            before = _as_last_seen(change, edit, seen_by_path[path])
        else:
            before = _side(repo, edit.path, edit.old)
        pairs.append(_Pair(before, _side(repo, path, edit_by_path[path].new)))
    if seen:
        pairs = _with_renames_since_the_last_look(pairs)
    return [row for before, after in pairs for row in _file_rows(before, after)]


def _renames(change: Change, edits: Sequence[Fingerprint]) -> dict[str, str]:
    """Return the new name of each file that the change renames, by its old name."""
    adds_a_file = any(edit.old == ABSENT for edit in edits)
    removes_a_file = any(edit.new == ABSENT for edit in edits)
    if change.start and adds_a_file and removes_a_file:
        return renames_in(change.repo, change.start, change.head)
    return {}


def _with_renames_since_the_last_look(pairs: list[_Pair]) -> list[_Pair]:
    """Return the pairs, with each added file joined to the removed file that it is most like, if any is.

    Git cannot find these renames, since there may be no commit of what was seen.
    """
    removed = [before for before, after in pairs if before.mode != ABSENT and after.mode == ABSENT]
    added = [after for before, after in pairs if before.mode == ABSENT and after.mode != ABSENT]
    candidates = removed[:_MOST_COMPARED]
    renamed_from: dict[str, _Side] = {}
    for new_file in added[:_MOST_COMPARED]:
        by_distance = {_lines_between(old_file, new_file): old_file for old_file in candidates}
        if by_distance and min(by_distance) <= len(lines_of(new_file.content)):
            renamed_from[new_file.path] = by_distance[min(by_distance)]
            candidates.remove(renamed_from[new_file.path])
    return [
        _Pair(renamed_from.get(after.path, before), after)
        for before, after in pairs
        if before not in renamed_from.values()
    ]


def _lines_between(one: _Side, other: _Side) -> int:
    return sum(hunk.size for hunk in hunks_of(one.content, other.content))


def _side(repo: Repository, path: str, version: str) -> _Side:
    mode, name = file_mode(version), object_id(version)
    if version == ABSENT:
        return _Side(path, mode, b"")
    if mode == _SUBMODULE:
        return _Side(path, mode, f"Subproject commit {name}\n".encode())
    return _Side(path, mode, contents_of(repo, [name]).get(name, b""))


def _as_last_seen(change: Change, edit: Fingerprint, seen: Fingerprint) -> _Side:
    """Return the file with the seen edit made on today's base, or the bare base if that cannot be done."""
    repo, path = change.repo, edit.path
    if edit.is_same_edit(seen):
        return _side(repo, path, edit.new)
    if rebased := step_that_made(change, seen):
        seen = rebased.edit
    base = _side(repo, path, edit.old)
    needed_blobs = {object_id(version) for version in (seen.old, seen.new) if is_regular_file(version)}
    if len(contents_of(repo, needed_blobs)) < len(needed_blobs):
        return base
    if seen.old == edit.old:
        return _side(repo, path, seen.new)
    hunks = hunks_in(repo, [seen]).get(seen)
    replayed = patched(base.content, hunks) if hunks else None
    return base if replayed is None else _Side(path, file_mode(seen.new), replayed)


def _file_rows(before: _Side, after: _Side) -> Iterator[Row]:
    if before == after:
        return
    is_text = not is_binary(before.content) and not is_binary(after.content)
    for heading in _headings(before, after, is_text):
        yield Row(one_line(heading), after.path)
    if not is_text:
        return
    last_line = len(lines_of(after.content)) if is_regular_file(after.mode) else 0
    for text, line in unified(before.content, after.content):
        shown = text.decode("utf-8", "surrogateescape").removesuffix("\n").removesuffix("\r")
        yield Row(one_line(shown), after.path, min(line, last_line) or None)


def _headings(before: _Side, after: _Side, is_text: bool) -> Iterator[str]:
    old, new = f"a/{before.path}", f"b/{after.path}"
    yield f"{FILE_HEADING}{old} {new}"
    if after.mode == ABSENT:
        yield f"deleted file mode {before.mode}"
    elif before.mode == ABSENT:
        yield f"new file mode {after.mode}"
    elif before.mode != after.mode:
        yield f"old mode {before.mode}"
        yield f"new mode {after.mode}"
    if before.content == after.content:
        return
    if is_text:
        yield f"--- {'/dev/null' if before.mode == ABSENT else old}"
        yield f"+++ {'/dev/null' if after.mode == ABSENT else new}"
    else:
        yield "Binary files differ"
