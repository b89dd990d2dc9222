"""Measuring an edit: its size, and a digest that survives a rebase."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache
from sessionkit.store.hunks import Hunk, digest_of, hunks_of, is_binary, lines_of, patched

_Measure = tuple[str | None, int]
_VERSION = "2"
_EDITS_PER_CALL = 100
_MOST_PAIRS = 100


def measured(repo: Repository, edits: Iterable[Fingerprint]) -> list[Fingerprint]:
    """The edits with `patch` and `lines`. Whatever is not text counts as one line."""
    found = _each_alone(repo, list(edits))
    sizes = _rename_sizes(repo, found)
    return [replace(edit, lines=sizes[edit]) if edit in sizes else edit for edit in found]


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
    text = patched(content, hunks) if file_mode(version) == file_mode(edit.old) else None
    if text is None:
        return None
    method = "sha1" if len(object_id(version)) == 40 else "sha256"
    return f"{file_mode(edit.new)} {hashlib.new(method, b'blob %d%c%s' % (len(text), 0, text)).hexdigest()}"


def _each_alone(repo: Repository, edits: list[Fingerprint]) -> list[Fingerprint]:
    kept = Cache(repo, "patches", _VERSION)
    known = {_key(edit): kept.get(_key(edit)) for edit in edits if _has_content(edit)}
    missed = [edit for edit in edits if _has_content(edit) and not known[_key(edit)]]
    for edit, old, new in _contents(repo, missed):
        known[_key(edit)] = _measure(old, new)
        kept.put(_key(edit), known[_key(edit)])
    return [
        replace(edit, patch=patch, lines=lines)
        for edit in edits
        for patch, lines in [known[_key(edit)] if _has_content(edit) else (None, 1)]
    ]


def _rename_sizes(repo: Repository, edits: list[Fingerprint]) -> dict[Fingerprint, int]:
    """Each half of a rename counts as one line, and the new name also as the lines that were edited."""
    removed = {edit.old: edit for edit in edits if edit.new == ABSENT}
    added = {edit.new: edit for edit in edits if edit.old == ABSENT}
    moved = removed.keys() & added.keys()
    sizes = {each: 1 for each in edits if ABSENT in (each.old, each.new) and moved & {each.old, each.new}}
    olds, news = [old for old in removed if old not in moved], [new for new in added if new not in moved]
    if len(olds) * len(news) > _MOST_PAIRS:
        return sizes
    pairs = _each_alone(repo, [Fingerprint(added[new].path, old, new) for old in olds for new in news])
    for pair in sorted(pairs, key=lambda pair: pair.lines):
        source, target = removed[pair.old], added[pair.new]
        is_alike = pair.patch is not None and pair.lines * 2 < source.lines + target.lines  # As git tells.
        if is_alike and source not in sizes and target not in sizes:
            sizes |= {source: 1, target: 1 + pair.lines}
    return sizes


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
            raise SessionkitError(message, Cure("git fsck"))
        for edit in some:
            yield edit, blobs.get(object_id(edit.old)), blobs.get(object_id(edit.new))


def _measure(old: bytes | None, new: bytes | None) -> _Measure:
    if any(is_binary(content) for content in (old, new) if content):
        return None, 1
    if old is None or new is None:
        return None, max(1, len(lines_of(old or new or b"")))
    hunks = hunks_of(old, new)
    return digest_of(hunks), max(1, sum(hunk.size for hunk in hunks))
