"""Measuring an edit: its size, and a digest that survives a rebase."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.git.remotes import past_blob
from sessionkit.git.renames import renames_among
from sessionkit.git.repository import Repository
from sessionkit.git.trees import spans_between
from sessionkit.local.cache import Cache
from sessionkit.store.hunks import Hunk, digest_of, hunks_of, is_binary, lines_of, patched, places_of, spans

_Measure = tuple[str | None, int]
_VERSION = "3"
LARGEST_COMPARED = 8 * 2**20  # A larger file is known by its id alone, as a binary one is.
_BINARY = b"\0"


def sized(repo: Repository, edits: Iterable[Fingerprint]) -> list[Fingerprint]:
    """As `measured`, for a whole change. Each half of a rename is one line, besides any edits."""
    found = measured(repo, edits)
    removed = {edit.path: edit for edit in found if edit.new == ABSENT}
    added = {edit.path: edit for edit in found if edit.old == ABSENT}
    names = _renames(repo, {p: e.old for p, e in removed.items()}, {p: e.new for p, e in added.items()})
    sizes = dict.fromkeys((*names, *names.values()), 1)
    pairs = (Fingerprint(new, removed[old].old, added[new].new) for old, new in names.items())
    edited = [each for each in pairs if object_id(each.old) != object_id(each.new)]
    sizes |= {each.path: 1 + each.lines for each in measured(repo, edited)}
    return [replace(edit, lines=sizes.get(edit.path, edit.lines)) for edit in found]


def is_in_same_place(repo: Repository, tip: str, claimed_old: str, now: Fingerprint) -> bool:
    """Whether git would carry the claimed edit to where `now` has it, and not only to lines that look alike.

    With no such version in the history of `tip`, as under a parent that was amended, the digest has to do.
    """
    kept, key = Cache(repo, "places", _VERSION), f"{_key(now)}.{object_id(claimed_old)}"
    if (known := kept.get(key)) is not None:
        return bool(known)
    old = past_blob(repo, object_id(claimed_old), tip)
    if old is None:
        return True
    base, hunks = repo.content(object_id(now.old)) or b"", hunks_in(repo, [now]).get(now, [])
    places = list(zip(hunks, places_of(old, hunks), places_of(base, hunks), strict=True))

    def agrees(changes: list[tuple[int, int, int]]) -> bool:
        return all(was and _carried(changes, was, len(hunk.removed)) == is_at for hunk, was, is_at in places)

    def own(is_patient: bool) -> list[tuple[int, int, int]]:
        return [
            (a.start, a.stop - a.start, b.stop - b.start) for a, b in spans(old, base, is_patient=is_patient)
        ]

    # Only git has the alignment of its own merges. It is asked where two others leave a doubt.
    is_same = (agrees(own(False)) and agrees(own(True))) or agrees(
        spans_between(repo, object_id(claimed_old), object_id(now.old))
    )
    kept.put(key, is_same)
    return is_same


def hunks_in(repo: Repository, edits: Sequence[Fingerprint]) -> dict[Fingerprint, list[Hunk]]:
    """The hunks of those edits that lead from one text to another."""
    plain = [edit for edit in edits if is_regular_file(edit.old) and is_regular_file(edit.new)]
    return {
        edit: hunks_of(old, new)
        for edit, old, new in _contents(repo, plain)
        if old is not None and new is not None and not is_binary(old) and not is_binary(new)
    }


def contents_of(repo: Repository, blobs: Iterable[str]) -> dict[str, bytes]:
    """Those that exist. One that is too large to compare reads as a short binary file."""
    found = repo.reader.read(blobs, LARGEST_COMPARED)
    return {name: _BINARY + name.encode() if each.content is None else each.content for name, each in found}


def replayed(edit: Fingerprint, hunks: Sequence[Hunk], version: str, content: bytes) -> str | None:
    """The version that the edit would have made of another, or None where it does not fit."""
    text = patched(content, hunks) if file_mode(version) == file_mode(edit.old) else None
    if text is None:
        return None
    method = "sha1" if len(object_id(version)) == 40 else "sha256"
    return f"{file_mode(edit.new)} {hashlib.new(method, b'blob %d%c%s' % (len(text), 0, text)).hexdigest()}"


def measured(repo: Repository, given: Iterable[Fingerprint]) -> list[Fingerprint]:
    """The edits with `patch` and `lines`. Whatever is not text counts as one line."""
    edits, kept = list(given), Cache(repo, "patches", _VERSION)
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


def _renames(repo: Repository, removed: dict[str, str], added: dict[str, str]) -> dict[str, str]:
    if not (removed and added):
        return {}
    kept, key = Cache(repo, "renames", _VERSION), hashlib.sha256(ascii((removed, added)).encode()).hexdigest()
    if (names := kept.get(key)) is None:
        kept.put(key, names := renames_among(repo, removed, added))
    return dict(names)


def _carried(changes: list[tuple[int, int, int]], first: int, length: int) -> int | None:
    """Where some lines are after these changes. None where those cut into them."""
    moved = first
    for start, removed, added in changes:
        if start + removed <= first:
            moved += added - removed
        elif start < first + length or start < first:
            return None
    return moved


def _has_content(edit: Fingerprint) -> bool:
    return all(each == ABSENT or is_regular_file(each) for each in (edit.old, edit.new))


def _key(edit: Fingerprint) -> str:
    return f"{object_id(edit.new) or object_id(edit.old)}.{object_id(edit.old)}.{edit.new == ABSENT:d}"


def _contents(
    repo: Repository, edits: Sequence[Fingerprint]
) -> Iterator[tuple[Fingerprint, bytes | None, bytes | None]]:
    """Each edit with its two contents, None for one that is absent. One at a time is in memory."""
    for edit in edits:
        wanted = [object_id(each) for each in (edit.old, edit.new) if each != ABSENT]
        blobs = contents_of(repo, wanted)
        if not all(each in blobs for each in wanted):
            message = f"git cannot supply {edit.path}. The clone is damaged, or is partial and offline."
            raise SessionkitError(message, Cure("git fsck"))
        yield edit, blobs.get(object_id(edit.old)), blobs.get(object_id(edit.new))


def _measure(old: bytes | None, new: bytes | None) -> _Measure:
    if any(is_binary(content) for content in (old, new) if content):
        return None, 1
    if old is None or new is None:
        return None, max(1, len(lines_of(old or new or b"")))
    hunks = hunks_of(old, new)
    return digest_of(hunks), max(1, sum(hunk.size for hunk in hunks))
