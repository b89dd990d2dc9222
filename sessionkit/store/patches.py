"""Measuring an edit: its size, and a digest that survives a rebase."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.store.cache import Cache
from sessionkit.store.git import Repository
from sessionkit.store.hunks import Hunk, digest_of, hunks_of, is_binary, lines_of, patched

_Measure = tuple[str | None, int]
_VERSION = "2"
_EDITS_PER_CALL = 100


def measured(repo: Repository, edits: Iterable[Fingerprint]) -> list[Fingerprint]:
    """The edits with `patch` and `lines`. Whatever is not text counts as one line, as does half a rename."""
    edits = list(edits)
    kept = Cache(repo.state_dir, "patches", _VERSION)
    known = {_key(edit): kept.get(_key(edit)) for edit in edits if _has_content(edit)}
    missed = [edit for edit in edits if _has_content(edit) and not known[_key(edit)]]
    for edit, old, new in _contents(repo, missed):
        known[_key(edit)] = _measure(old, new)
        kept.put(_key(edit), known[_key(edit)])
    removed = {edit.old for edit in edits if edit.new == ABSENT}
    moved = removed & {edit.new for edit in edits if edit.old == ABSENT}
    return [
        replace(edit, patch=patch, lines=1 if is_rename else lines)
        for edit in edits
        for patch, lines in [known[_key(edit)] if _has_content(edit) else (None, 1)]
        for is_rename in [ABSENT in (edit.old, edit.new) and (edit.old in moved or edit.new in moved)]
    ]


def hunks_in(repo: Repository, edits: Sequence[Fingerprint]) -> dict[Fingerprint, list[Hunk]]:
    """The hunks of those edits that lead from one text to another."""
    plain = [edit for edit in edits if is_regular_file(edit.old) and is_regular_file(edit.new)]
    return {
        edit: hunks_of(old, new)
        for edit, old, new in _contents(repo, plain)
        if old is not None and new is not None and not is_binary(old) and not is_binary(new)
    }


def replayed(edit: Fingerprint, hunks: Sequence[Hunk], version: str, content: bytes) -> str | None:
    """The version that the edit would have made of another, or None where it does not fit."""
    import hashlib

    text = patched(content, hunks) if file_mode(version) == file_mode(edit.old) else None
    if text is None:
        return None
    method = "sha1" if len(object_id(version)) == 40 else "sha256"
    return f"{file_mode(edit.new)} {hashlib.new(method, b'blob %d%c%s' % (len(text), 0, text)).hexdigest()}"


def _has_content(edit: Fingerprint) -> bool:
    return all(each == ABSENT or is_regular_file(each) for each in (edit.old, edit.new))


def _key(edit: Fingerprint) -> str:
    return f"{object_id(edit.new) or object_id(edit.old)}.{object_id(edit.old)}.{edit.new == ABSENT:d}"


def _contents(
    repo: Repository, edits: Sequence[Fingerprint]
) -> Iterator[tuple[Fingerprint, bytes | None, bytes | None]]:
    """Each edit with its two contents, None for one that is absent. Only some are in memory at once."""
    for start in range(0, len(edits), _EDITS_PER_CALL):
        some = edits[start : start + _EDITS_PER_CALL]
        wanted = {object_id(each): edit.path for edit in some for each in (edit.old, edit.new)}
        wanted.pop(object_id(ABSENT), None)
        blobs = repo.objects(wanted)
        if missing := sorted(wanted[blob] for blob in wanted if blob not in blobs):
            message = f"git cannot supply {missing[0]}. The clone is damaged, or is partial and offline."
            raise SessionkitError(message, "git fsck")
        for edit in some:
            yield edit, blobs.get(object_id(edit.old)), blobs.get(object_id(edit.new))


def _measure(old: bytes | None, new: bytes | None) -> _Measure:
    if any(is_binary(content) for content in (old, new) if content):
        return None, 1
    if old is None or new is None:
        return None, max(1, len(lines_of(old or new or b"")))
    hunks = hunks_of(old, new)
    return digest_of(hunks), max(1, sum(hunk.size for hunk in hunks))
