"""This module measures edits to the files of a repository: their size, and a digest that survives a rebase.

An edit is a Fingerprint, which names a path's version before and after. A rebase changes both versions, so
measuring adds `patch`, the digest of the edit's hunks (see `hunks`), and `lines`, its size:

                             old    new    patch    lines
    line 10 is replaced      A      B      P        2
    the same, rebased        A2     B2     P        2        so it is the same edit
    and then edited again    A2     C      Q        4        so it is another
    a picture is replaced    D      E      None     1
    40 lines are a new file  absent F      None     40

Rarely, the same hunks fit a look-alike place, because the base has moved the lines that told the two apart.
`is_in_same_place` catches that.

What is worked out from a pair of blobs is kept in the clone's cache.
"""

import hashlib
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.git.remotes import past_blob
from sessionkit.git.renames import renames_among
from sessionkit.git.repository import Repository
from sessionkit.git.trees import spans_between
from sessionkit.local.cache import Cache
from sessionkit.store.hunks import (
    Hunk,
    hunks_of,
    is_binary,
    lines_of,
    patch_digest,
    patched,
    spans,
    start_lines,
)

LARGEST_COMPARED = 8 * 2**20  # A file of more bytes is known by its id alone, as a binary one is.

_Measure = tuple[str | None, int]  # An edit's `patch` and `lines`.
_Replacement = tuple[int, int, int]  # The first old line, and how many lines are removed and added there.
_NOT_TEXT: _Measure = (None, 1)
_CACHE_VERSION = "3"
_SHA_1_LENGTH = 40


def measured(repo: Repository, given: Iterable[Fingerprint]) -> list[Fingerprint]:
    """Return the edits with `patch` and `lines` filled in. Whatever is not text counts as one line.

    Raises SessionkitError if git lacks a blob.
    """
    cache = Cache(repo, "patches", _CACHE_VERSION)
    edits = []
    for edit in given:
        patch, lines = _measure_once(repo, cache, edit) if _has_only_files(edit) else _NOT_TEXT
        edits.append(replace(edit, patch=patch, lines=lines))
    return edits


def measured_with_renames(repo: Repository, edits: Iterable[Fingerprint]) -> list[Fingerprint]:
    """Return the edits of a whole change, as `measured` does, but with small sizes for renamed files.

    The old path and the new path count as one line each. Any edit to the file is added to the new path.
    """
    measured_edits = measured(repo, edits)
    removed = {edit.path: edit.old for edit in measured_edits if edit.new == ABSENT}
    added = {edit.path: edit.new for edit in measured_edits if edit.old == ABSENT}
    sizes = {}
    edits_while_renaming = []
    for old_path, new_path in _renames(repo, removed, added).items():
        sizes[old_path] = sizes[new_path] = 1
        if object_id(removed[old_path]) != object_id(added[new_path]):
            edits_while_renaming.append(Fingerprint(new_path, removed[old_path], added[new_path]))
    for edit in measured(repo, edits_while_renaming):
        sizes[edit.path] = 1 + edit.lines
    return [replace(edit, lines=sizes.get(edit.path, edit.lines)) for edit in measured_edits]


def hunks_in(repo: Repository, edits: Sequence[Fingerprint]) -> dict[Fingerprint, list[Hunk]]:
    """Return the hunks of each edit that leads from one text to another. Other edits are left out."""
    hunks = {}
    for edit in edits:
        if not (is_regular_file(edit.old) and is_regular_file(edit.new)):
            continue
        old, new = _old_and_new_content(repo, edit)
        if old is not None and new is not None and not is_binary(old) and not is_binary(new):
            hunks[edit] = hunks_of(old, new)
    return hunks


def contents_of(repo: Repository, blobs: Iterable[str]) -> dict[str, bytes]:
    """Return the content of each blob that git has, by its id.

    A blob that is too large to compare gets a stand-in: a short binary content that no other blob gets.
    """
    return {
        blob: b"\0" + blob.encode() if git_object.content is None else git_object.content
        for blob, git_object in repo.reader.read(blobs, LARGEST_COMPARED)
    }


def replayed(edit: Fingerprint, hunks: Sequence[Hunk], version: str, content: bytes) -> str | None:
    """Return the version that an edit would have made, had it begun from `version`, which holds `content`.

    `hunks` are the edit's. The result is None if they do not fit, or if `version` has another file mode.
    """
    if file_mode(version) != file_mode(edit.old):
        return None
    text = patched(content, hunks)
    if text is None:
        return None
    return f"{file_mode(edit.new)} {_blob_id(text, like=object_id(version))}"


def is_carried(repo: Repository, tip: str, claimed: Fingerprint, now: Fingerprint) -> bool:
    """Return whether the measured edit `now` is what a clean rebase onto `tip` makes of a claimed one.

    This holds also where the base has changed the file's mode, or has made a hunk need more context. The
    hunks are moved back to the claim's old version, where they must give its new version and its digest.
    """
    modes, claimed_modes = ((file_mode(edit.old), file_mode(edit.new)) for edit in (now, claimed))
    has_no_mode_of_its_own = modes[0] == modes[1] and claimed_modes[0] == claimed_modes[1]
    if now.lines != claimed.lines or not (modes == claimed_modes or has_no_mode_of_its_own):
        return False
    if object_id(now.old) == object_id(claimed.old):
        return object_id(now.new) == object_id(claimed.new)
    if now.patch is None or (earlier := past_blob(repo, object_id(claimed.old), tip)) is None:
        return False
    base, head = (content or b"" for content in _old_and_new_content(repo, now))
    back = _inverted(spans_between(repo, object_id(claimed.old), object_id(now.old)))
    lines, new_lines = lines_of(earlier), lines_of(head)
    for removed, added in reversed(list(spans(base, head))):
        length = removed.stop - removed.start
        line_above = line_after(back, removed.start - 1, length + 2)  # A change right next to it conflicts.
        if line_above is None:
            return False
        lines[line_above : line_above + length] = new_lines[added.start - 1 : added.stop - 1]
    text = b"".join(lines)
    has_its_version = _blob_id(text, like=object_id(claimed.new)) == object_id(claimed.new)
    return has_its_version and patch_digest(hunks_of(earlier, text)) == claimed.patch


def is_in_same_place(repo: Repository, tip: str, claimed_old: str, now: Fingerprint) -> bool:
    """Return whether a rebase would carry a claimed edit to the lines where the edit `now` is.

    The two have the same digest, and the claimed one began from the version `claimed_old`. If the history of
    `tip` has no such version, as under a parent that was amended, the digest has to do and the answer is yes.
    """
    cache, key = Cache(repo, "places", _CACHE_VERSION), f"{_cache_key(now)}.{object_id(claimed_old)}"
    if (cached := cache.get(key)) is not None:
        return bool(cached)
    earlier_base = past_blob(repo, object_id(claimed_old), tip)
    if earlier_base is None:
        return True
    base = repo.content(object_id(now.old)) or b""
    hunks = hunks_in(repo, [now]).get(now, [])
    starts_then, starts_now = start_lines(earlier_base, hunks), start_lines(base, hunks)

    def carries_every_hunk(changes_to_base: Sequence[_Replacement]) -> bool:
        return all(
            start_then and line_after(changes_to_base, start_then, len(hunk.removed)) == start_now
            for hunk, start_then, start_now in zip(hunks, starts_then, starts_now, strict=True)
        )

    # Only git knows how its merges align two texts, but asking it takes a process. So it is asked only
    # where one of libgit2's two alignments leaves a doubt.
    alignments = (_replacements(earlier_base, base, is_patient=is_patient) for is_patient in (False, True))
    is_same = all(map(carries_every_hunk, alignments))
    if not is_same:
        is_same = carries_every_hunk(spans_between(repo, object_id(claimed_old), object_id(now.old)))
    cache.put(key, is_same)
    return is_same


def line_after(replacements: Sequence[_Replacement], first_line: int, length: int) -> int | None:
    """Return where a run of lines begins after the replacements, or None if one of them cuts into it."""
    moved_to = first_line
    for start, removed, added in replacements:
        if start + removed <= first_line:
            moved_to += added - removed
        elif start < first_line + length:
            return None
    return moved_to


def _blob_id(content: bytes, *, like: str) -> str:
    """Return the id that git would give the content, by the same hash as the id `like`."""
    algorithm = "sha1" if len(like) == _SHA_1_LENGTH else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest()


def _inverted(replacements: Sequence[_Replacement]) -> list[_Replacement]:
    """Return the replacements that lead from the new text back to the old."""
    inverse, shift = [], 0
    for start, removed, added in replacements:
        inverse.append((start + shift, added, removed))
        shift += added - removed
    return inverse


def _replacements(old: bytes, new: bytes, *, is_patient: bool) -> list[_Replacement]:
    return [
        (removed.start, removed.stop - removed.start, added.stop - added.start)
        for removed, added in spans(old, new, is_patient=is_patient)
    ]


def _renames(repo: Repository, removed: dict[str, str], added: dict[str, str]) -> dict[str, str]:
    """Return the new path for each removed one that git takes for renamed. Both give versions by path."""
    if not (removed and added):
        return {}
    cache = Cache(repo, "renames", _CACHE_VERSION)
    key = hashlib.sha256(ascii((removed, added)).encode()).hexdigest()
    new_paths = cache.get(key)
    if new_paths is None:
        new_paths = renames_among(repo, removed, added)
        cache.put(key, new_paths)
    return dict(new_paths)


def _has_only_files(edit: Fingerprint) -> bool:
    """Return whether neither side of the edit is a link or a submodule."""
    return all(version == ABSENT or is_regular_file(version) for version in (edit.old, edit.new))


def _measure_once(repo: Repository, cache: Cache, edit: Fingerprint) -> _Measure:
    key = _cache_key(edit)
    measure: _Measure | None = cache.get(key)
    if measure is None:
        measure = _measure(*_old_and_new_content(repo, edit))
        cache.put(key, measure)
    return measure


def _measure(old: bytes | None, new: bytes | None) -> _Measure:
    if is_binary(old or b"") or is_binary(new or b""):
        return _NOT_TEXT
    if old is None or new is None:  # The file is added or removed.
        return None, max(1, len(lines_of(old or new or b"")))
    hunks = hunks_of(old, new)
    return patch_digest(hunks), max(1, sum(hunk.size for hunk in hunks))


def _cache_key(edit: Fingerprint) -> str:
    """A key must begin with an object id, so that of a removal has the old one twice."""
    old_blob, new_blob = object_id(edit.old), object_id(edit.new)
    is_removal = edit.new == ABSENT
    return f"{new_blob or old_blob}.{old_blob}.{is_removal:d}"


def _old_and_new_content(repo: Repository, edit: Fingerprint) -> tuple[bytes | None, bytes | None]:
    """Return the file's content before and after the edit. Either is None where the file is absent."""
    blobs = [object_id(version) for version in (edit.old, edit.new) if version != ABSENT]
    contents = contents_of(repo, blobs)
    if any(blob not in contents for blob in blobs):
        message = f"git cannot supply {edit.path}. The clone is damaged, or is partial and offline."
        raise SessionkitError(message, Cure("git fsck"))
    return contents.get(object_id(edit.old)), contents.get(object_id(edit.new))
