"""This module splits one edit to a file into the known edits that were squashed to make it.

A squash leaves no commit with the versions between those edits. They are recognised in two ways:

    side by side    Stream 1 edits line 10, and stream 2 edits line 30. The squash has both hunks. They
                    can be put into two groups, each with the digest of one stream's edit.

    one on another  Stream 1 makes A --> B, and stream 2 edits the same line again, B --> C. The squash
                    has one hunk, with a digest that neither has. But applied to A, that hunk gives C.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from sessionkit.discipline.fingerprints import Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change
from sessionkit.gate.landed import is_remainder_of
from sessionkit.git.remotes import past_blob
from sessionkit.store.hunks import Hunk, patch_digest
from sessionkit.store.patches import hunks_in, replayed

_MOST_GROUPS = 50_000  # How many groups of scattered hunks are tried for one hunk.
_MOST_HUNKS_TO_GO = 12  # With more hunks to go, one that fits no edit ends the search.


def ways_to_split(
    change: Change, squashed: Fingerprint, known: Sequence[Fingerprint]
) -> Iterator[list[Fingerprint]]:
    """Yield each list of `known` edits that together make exactly the `squashed` one."""
    hunks = hunks_in(change.repo, [squashed]).get(squashed)
    if not hunks:
        return
    yield from _side_by_side(change, squashed, hunks, known)
    yield from _one_on_another(change, squashed, hunks, known)


def _side_by_side(
    change: Change, squashed: Fingerprint, hunks: list[Hunk], known: Sequence[Fingerprint]
) -> Iterator[list[Fingerprint]]:
    """Yield the ways in which edits to separate parts of the file make the squashed one."""
    mode = file_mode(squashed.old)
    if file_mode(squashed.new) != mode:
        return
    same_mode = [edit for edit in known if file_mode(edit.old) == file_mode(edit.new) == mode]
    parts, left_over = _share_out(hunks, same_mode)
    if not left_over:
        yield parts
    elif parts and change.start:
        # What is left over may be one more edit, of which the base has made the other hunks itself.
        for edit in same_mode:
            if edit in parts or edit.old == squashed.old:
                continue
            if is_remainder_of(change.repo, change.start, edit, squashed, left_over):
                yield [*parts, edit]


def _share_out(hunks: list[Hunk], known: list[Fingerprint]) -> tuple[list[Fingerprint], list[Hunk]]:
    """Give each hunk to at most one edit. Return the edits that got all theirs, and the hunks left over.

    Where the search gives up, it returns no edits and some hunks.
    """
    if _size(hunks) > sum(edit.lines for edit in known):
        return [], hunks
    unmatched = {edit.patch: edit for edit in reversed(known)}  # Of equal edits, the first is kept.
    sizes = {edit.lines for edit in known}
    parts: list[Fingerprint] = []
    left_over: list[Hunk] = []
    while hunks:
        groups = (group for group in _groups_with_first(hunks, max(sizes)) if _size(group) in sizes)
        taken = next((group for group in groups if patch_digest(group) in unmatched), None)
        if taken is not None:
            parts.append(unmatched.pop(patch_digest(taken)))
        elif len(hunks) > _MOST_HUNKS_TO_GO:
            return [], hunks
        else:
            taken = [hunks[0]]
            left_over += taken
        hunks = [hunk for hunk in hunks if hunk not in taken]
    return parts, left_over


def _groups_with_first(hunks: list[Hunk], most_hunks: int) -> Iterator[Sequence[Hunk]]:
    """Yield the groups that the first hunk may be in: runs of neighbours, and then scattered hunks."""
    for length in range(len(hunks), 0, -1):
        yield hunks[:length]
    first, *rest = hunks
    counts = range(1, min(most_hunks, len(rest)))
    choices = chain.from_iterable(combinations(rest, count) for count in counts)
    for others in islice(choices, _MOST_GROUPS):
        yield first, *others


def _size(hunks: Sequence[Hunk]) -> int:
    return sum(hunk.size for hunk in hunks)


def _one_on_another(
    change: Change, squashed: Fingerprint, hunks: list[Hunk], known: Sequence[Fingerprint]
) -> Iterator[list[Fingerprint]]:
    """Yield each run of edits that ends where the squashed hunks lead from the run's first version."""
    for run in _runs(known):
        first_version = run[0].old
        content = past_blob(change.repo, object_id(first_version), change.base or change.head)
        if content is None:
            continue
        last_version = replayed(squashed, hunks, first_version, content)
        for length in range(len(run), 1, -1):
            if run[length - 1].new == last_version:
                yield run[:length]


def _runs(known: Sequence[Fingerprint]) -> Iterator[list[Fingerprint]]:
    """Yield the runs of two or more edits in which each begins where the last ended, as in a stack."""
    versions_made = {edit.new for edit in known}
    for first in known:
        if first.old in versions_made or not is_regular_file(first.old):
            continue
        run = [first]
        while following := [edit for edit in known if edit.old == run[-1].new and edit not in run]:
            run.append(following[0])
        if len(run) > 1:
            yield run
