"""The diff that a reviewer reads, with the place in the head that each of its lines stands for."""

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
_MOST_COMPARED = 20


class Row(NamedTuple):
    """A removed line has the number of the line that now follows it. A heading has none."""

    text: str
    path: str | None = None
    line: int | None = None


class _Side(NamedTuple):
    path: str
    mode: str
    content: bytes


def diff_rows(change: Change, edits: Sequence[Fingerprint], seen: Sequence[Fingerprint] = ()) -> list[Row]:
    """What the edits do beyond those that were `seen`. It reads blobs, so no attribute can hide a file."""
    repo, earlier, now = change.repo, {each.path: each for each in seen}, {each.path: each for each in edits}
    for path, version in versions_at(repo, change.head, earlier.keys() - now.keys()).items():
        now[path] = Fingerprint(path, version, version)
    may_be_renamed = change.start and all(
        any(getattr(e, end) == ABSENT for e in edits) for end in ("old", "new")
    )
    renames = renames_in(repo, str(change.start), change.head) if may_be_renamed else {}
    sources = {new: old for old, new in renames.items() if {old, new} <= now.keys() - earlier.keys()}
    pairs = []
    for path in sorted(now.keys() - set(sources.values())):
        edit = now[sources.get(path, path)]
        before = (
            _as_seen(change, edit, earlier[path]) if path in earlier else _side(repo, edit.path, edit.old)
        )
        pairs.append((before, _side(repo, path, now[path].new)))
    return [row for pair in (_with_later_renames(pairs) if seen else pairs) for row in _file_rows(*pair)]


def _with_later_renames(pairs: list[tuple[_Side, _Side]]) -> list[tuple[_Side, _Side]]:
    """Git cannot tell those since the last look, of which there may be no commit."""
    gone = [before for before, after in pairs if after.mode == ABSENT != before.mode][:_MOST_COMPARED]
    sources = {}
    for after in [after for before, after in pairs if before.mode == ABSENT != after.mode][:_MOST_COMPARED]:
        alike = {sum(hunk.size for hunk in hunks_of(each.content, after.content)): each for each in gone}
        if alike and min(alike) <= len(lines_of(after.content)):
            sources[after.path] = alike[min(alike)]
            gone.remove(sources[after.path])
    return [
        (sources.get(after.path, before), after) for before, after in pairs if before not in sources.values()
    ]


def _side(repo: Repository, path: str, version: str) -> _Side:
    mode, name = file_mode(version), object_id(version)
    if version == ABSENT or mode == "160000":
        return _Side(path, mode, f"Subproject commit {name}\n".encode() if name else b"")
    return _Side(path, mode, contents_of(repo, [name]).get(name, b""))


def _as_seen(change: Change, now: Fingerprint, seen: Fingerprint) -> _Side:
    """The seen edit, made on today's base. Where that cannot be had, the base: the whole edit then shows."""
    repo, made = change.repo, step_that_made(change, seen)
    if now.is_same_edit(seen):
        return _side(repo, now.path, now.new)
    seen, base = made.edit if made else seen, _side(repo, now.path, now.old)
    blobs = {object_id(each) for each in (seen.old, seen.new) if is_regular_file(each)}
    if len(contents_of(repo, blobs)) < len(blobs):
        return base
    if seen.old == now.old:
        return _side(repo, now.path, seen.new)
    hunks = hunks_in(repo, [seen]).get(seen)
    replayed = patched(base.content, hunks) if hunks else None
    return base if replayed is None else _Side(now.path, file_mode(seen.new), replayed)


def _file_rows(before: _Side, after: _Side) -> Iterator[Row]:
    if before == after:
        return
    old, new = f"a/{before.path}", f"b/{after.path}"
    headings = [f"{FILE_HEADING}{old} {new}"]
    if ABSENT in (before.mode, after.mode):
        headings.append(
            f"deleted file mode {before.mode}" if after.mode == ABSENT else f"new file mode {after.mode}"
        )
    elif before.mode != after.mode:
        headings += [f"old mode {before.mode}", f"new mode {after.mode}"]
    is_text = not is_binary(before.content) and not is_binary(after.content)
    if before.content != after.content and is_text:
        headings.append(f"--- {'/dev/null' if before.mode == ABSENT else old}")
        headings.append(f"+++ {'/dev/null' if after.mode == ABSENT else new}")
    elif before.content != after.content:
        headings.append("Binary files differ")
    yield from (Row(one_line(text), after.path) for text in headings)
    last = len(lines_of(after.content)) if is_regular_file(after.mode) else 0
    for text, line in unified(before.content, after.content) if is_text else ():
        shown = text.decode("utf-8", "surrogateescape").removesuffix("\n").removesuffix("\r")
        yield Row(one_line(shown), after.path, min(line, last) or None)
