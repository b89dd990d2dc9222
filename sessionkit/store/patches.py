"""Measuring an edit: its size, and a digest that survives a rebase. Stored digests depend on every step here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.store.cache import Cache
from sessionkit.store.git import Repository

_Measure = tuple[str | None, int]
_VERSION = "1"
_EDITS_PER_CALL = 100
# No line of a file can equal these, since only a line's last byte can be a newline.
_START, _END = b"\nstart", b"\nend"


def measured(repo: Repository, edits: Iterable[Fingerprint]) -> list[Fingerprint]:
    """The edits with `patch` and `lines`. Whatever is not text counts as one line, as does half a rename."""
    edits = list(edits)
    kept = Cache(repo.state_dir, "patches", _VERSION)
    known = {_key(edit): kept.get(_key(edit)) for edit in edits if _has_content(edit)}
    missed = [edit for edit in edits if _has_content(edit) and not known[_key(edit)]]
    for start in range(0, len(missed), _EDITS_PER_CALL):
        some = missed[start : start + _EDITS_PER_CALL]
        blobs = repo.objects(
            object_id(each) for edit in some for each in (edit.old, edit.new) if each != ABSENT
        )
        for edit in some:
            known[_key(edit)] = _measure(_content(blobs, edit, edit.old), _content(blobs, edit, edit.new))
            kept.put(_key(edit), known[_key(edit)])
    moved = {edit.old for edit in edits if edit.new == ABSENT} & {
        edit.new for edit in edits if edit.old == ABSENT
    }
    return [
        replace(edit, patch=patch, lines=1 if is_rename else lines)
        for edit in edits
        for patch, lines in [known[_key(edit)] if _has_content(edit) else (None, 1)]
        for is_rename in [ABSENT in (edit.old, edit.new) and (edit.old in moved or edit.new in moved)]
    ]


def patch_of(old: bytes, new: bytes) -> tuple[str, int]:
    """The digest of the edit between two texts, and the number of lines that it removes and adds."""
    from hashlib import sha256

    before, after = [_START, *_lines(old), _END], [_START, *_lines(new), _END]
    places: dict[bytes, list[int]] = {}
    for place, line in enumerate(before):
        places.setdefault(line, []).append(place)
    digest, size = sha256(), 0
    for removed, added in _hunks(old, new):
        above, below = _unique_context(before, places, removed)
        for part in (above, before[removed], after[added], below):
            text = b"".join(part)
            digest.update(b"%d:%s" % (len(text), text))
        size += removed.stop - removed.start + added.stop - added.start
    return digest.hexdigest(), size


def _has_content(edit: Fingerprint) -> bool:
    return all(each == ABSENT or is_regular_file(each) for each in (edit.old, edit.new))


def _key(edit: Fingerprint) -> str:
    return f"{object_id(edit.new) or object_id(edit.old)}.{object_id(edit.old)}.{edit.new == ABSENT:d}"


def _content(blobs: dict[str, bytes], edit: Fingerprint, version: str) -> bytes | None:
    if version != ABSENT and object_id(version) not in blobs:
        raise SessionkitError(
            f"git cannot supply {edit.path}. The clone is damaged, or is partial and offline.", "git fsck"
        )
    return blobs.get(object_id(version))


def _measure(old: bytes | None, new: bytes | None) -> _Measure:
    if any(b"\0" in content[:8000] for content in (old, new) if content):  # As git tells a binary file.
        return None, 1
    if old is None or new is None:
        return None, max(1, len(_lines(old or new or b"")))
    patch, lines = patch_of(old, new)
    return patch, max(1, lines)


def _lines(text: bytes) -> list[bytes]:
    *whole, last = text.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def _hunks(old: bytes, new: bytes) -> Iterator[tuple[slice, slice]]:
    """The lines that each hunk removes and adds, counted from 1."""
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    for hunk in Patch.create_from(old, new, context_lines=0, flag=DiffOption.FORCE_TEXT).hunks:
        yield _span(hunk.old_start, hunk.old_lines), _span(hunk.new_start, hunk.new_lines)


def _span(start: int, length: int) -> slice:
    first = start if length else start + 1  # An empty span is named by the line before it.
    return slice(first, first + length)


def _unique_context(
    lines: list[bytes], places: dict[bytes, list[int]], span: slice
) -> tuple[list[bytes], list[bytes]]:
    """One line on each side, widened until the hunk fits nowhere else in the file."""
    width = 1
    while True:
        start = max(0, span.start - width)
        window = lines[start : span.stop + width]
        rarest = min(range(len(window)), key=lambda offset: len(places[window[offset]]))
        others = (place - rarest for place in places[window[rarest]] if place - rarest != start)
        if not any(other >= 0 and lines[other : other + len(window)] == window for other in others):
            return lines[start : span.start], lines[span.stop : span.stop + width]
        width += 1 if width < 8 else width
