"""Taking an edit apart, where a squash or a merge has left no commit with the versions in between."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from sessionkit.discipline.fingerprints import Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change
from sessionkit.gate.fetching import past_blob
from sessionkit.store.hunks import Hunk, digest_of
from sessionkit.store.patches import hunks_in, replayed

_MOST_GROUPS = 50_000


def parts_of(change: Change, whole: Fingerprint, known: Sequence[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Ways in which several known edits together make the whole one."""
    hunks = hunks_in(change.repo, [whole]).get(whole)
    if not hunks:
        return
    if file_mode(whole.old) == file_mode(whole.new):
        modes = {file_mode(whole.old)}
        yield from _side_by_side(hunks, [e for e in known if {file_mode(e.old), file_mode(e.new)} == modes])
    for run in _runs(known):
        content = past_blob(change.repo, object_id(run[0].old), change.base or change.head)
        made = None if content is None else replayed(whole, hunks, run[0].old, content)
        yield from (run[:length] for length in range(len(run), 1, -1) if run[length - 1].new == made)


def _side_by_side(hunks: list[Hunk], known: list[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Edits to separate parts of the file: each hunk belongs to just one of them."""
    by_digest = {edit.patch: edit for edit in reversed(known)}
    sizes, parts = {edit.lines for edit in known}, []
    if sum(hunk.size for hunk in hunks) > sum(edit.lines for edit in known):
        return
    while hunks:
        groups = (group for group in _groups(hunks, max(sizes)) if sum(hunk.size for hunk in group) in sizes)
        group = next((group for group in groups if digest_of(group) in by_digest), None)
        if group is None:
            return
        parts.append(by_digest.pop(digest_of(group)))
        hunks = [hunk for hunk in hunks if hunk not in group]
    yield parts


def _groups(hunks: list[Hunk], most: int) -> Iterator[Sequence[Hunk]]:
    """Those that the first hunk may be in, the likeliest first."""
    first, *rest = hunks
    yield from (hunks[:length] for length in range(len(hunks), 0, -1))
    others = (some for count in range(1, min(most, len(rest))) for some in combinations(rest, count))
    yield from ((first, *some) for some in islice(others, _MOST_GROUPS))


def _runs(known: Sequence[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Edits that were made one on top of another, as in a stack, from a version that the base once had."""
    made = {edit.new for edit in known}
    for first in (edit for edit in known if edit.old not in made and is_regular_file(edit.old)):
        run = [first]
        while following := [edit for edit in known if edit.old == run[-1].new and edit not in run]:
            run.append(following[0])
        if len(run) > 1:
            yield run
