"""This module finds the edits that a branch has got by another way: a squash, a cherry-pick or someone else.

Say that a change edits lines 10 and 30 of a file in two commits, and main then cherry-picks the first:

    change   A --(line 10)--> B --(line 30)--> C
    main     A --(line 10)--> B --(line 20)--> D

    landed_parts      A --> B has landed. A merge would add nothing for it, so it needs no claim.
    has_edit          Main has A --> B, though its file is no longer B.
    is_taken_back     Nobody has undone A --> B on main.
    is_remainder_of   After a rebase the change edits only line 30. That is what remains of A --> C.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice
from typing import Literal

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change, inverse_of
from sessionkit.git.history import Commit, commits_in
from sessionkit.git.remotes import deepening
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at
from sessionkit.store.hunks import Hunk, patched
from sessionkit.store.patches import hunks_in, measured, replayed

_COMMITS_SEARCHED = 200  # Of those that edited the file.
_MOST_GROUPS = 50_000  # How many groups of the branch's hunks are looked at.
_MOST_REPLAYS = 2_000  # How many of those are applied to the file.


def landed_parts(change: Change, edit: Fingerprint) -> list[Fingerprint]:
    """Return the parts of the change's `edit` to a file that the base has made too, since the two parted.

    A part is one commit's edit, or all the edits up to some commit. The parts are measured.
    """
    base_edit = change.base_edits.get(edit.path)
    if base_edit is None:
        return []
    commit_edits = change.commit_edits(edit.path)
    up_to_each_commit = [Fingerprint(edit.path, edit.old, last.new) for last in (*commit_edits, edit)]
    parts = [part for part in dict.fromkeys((*up_to_each_commit, *commit_edits)) if part.old != part.new]

    hunks = hunks_in(change.repo, [base_edit, *parts])
    base_hunks = set(hunks.get(base_edit, ()))

    def is_in_base_edit(part: Fingerprint) -> bool:
        if part == base_edit:
            return True
        return part in hunks and base_hunks.issuperset(hunks[part]) and _modes_agree(part, base_edit)

    landed = [part for part in parts if is_in_base_edit(part)]
    base_has_our_records = any(record.path in change.base_edits for record in change.record_edits)
    if base_has_our_records:
        other_parts = {part: hunks.get(part, []) for part in parts if part not in landed}
        landed += _landed_and_overwritten(change, base_edit, other_parts)
    return measured(change.repo, landed)


def has_edit(repo: Repository, tip: str, edit: Fingerprint) -> bool:
    """Return whether the same edit has landed on the branch at `tip`, and nobody has taken it back."""
    version = _version_at(repo, tip, edit.path)
    if version == edit.new:
        return True
    if version in (edit.old, ABSENT) or not is_regular_file(edit.new):
        return False
    branch_edits = _recent_edits(repo, tip, edit)
    if fate := _last_fate(repo, branch_edits, edit):
        return fate == "made"
    # It may have landed in pieces, or as a part of a larger edit. Then nothing remains of it.
    nothing = Fingerprint(edit.path, version, version)
    return _completes(repo, branch_edits, edit, nothing)


def is_taken_back(repo: Repository, tip: str, edit: Fingerprint) -> bool:
    """Return whether an edit that once landed on the branch at `tip` has been undone there."""
    version = _version_at(repo, tip, edit.path)
    if version == edit.old:
        return True
    if version == edit.new:
        return False
    return _last_fate(repo, _recent_edits(repo, tip, edit), edit) == "undone"


def is_remainder_of(
    repo: Repository, tip: str, claimed: Fingerprint, edit: Fingerprint, hunks: Sequence[Hunk] = ()
) -> bool:
    """Return whether `edit` is the claimed edit, less some hunks that the branch at `tip` has made itself.

    With `hunks`, only those hunks of the edit are considered. Without, the edit must be measured.
    """
    if claimed.patch is None or not (hunks or edit.patch):
        return False
    lines = sum(hunk.size for hunk in hunks) if hunks else edit.lines
    if lines >= claimed.lines:
        return False
    return _completes(repo, _recent_edits(repo, tip, claimed), claimed, replace(edit, lines=lines), hunks)


def _completes(
    repo: Repository,
    branch_edits: list[Fingerprint],
    claimed: Fingerprint,
    remainder: Fingerprint,
    remainder_hunks: Sequence[Hunk] = (),
) -> bool:
    """Return whether some of the branch's hunks, and then the remainder, make exactly the claimed edit.

    They are applied to the claim's old version, and must give the object id of its new one.
    """
    # Only a version that the branch once had will do, because every clone has its blob.
    branch_had_old_version = any(claimed.old in (edit.old, edit.new) for edit in branch_edits)
    if claimed.patch is None or not branch_had_old_version:
        return False
    since_the_claim = Fingerprint(claimed.path, claimed.old, remainder.old)
    hunks = hunks_in(repo, [since_the_claim, remainder])
    remainder_hunks = remainder_hunks or hunks.get(remainder, [])
    old_text = repo.content(object_id(claimed.old)) or b""

    groups = _groups_of_size(hunks.get(since_the_claim, []), claimed.lines - remainder.lines)
    for group in islice(groups, _MOST_REPLAYS):
        halfway = patched(old_text, group)
        if halfway is not None and replayed(remainder, remainder_hunks, claimed.old, halfway) == claimed.new:
            return True
    return False


def _groups_of_size(hunks: list[Hunk], lines: int) -> Iterator[Sequence[Hunk]]:
    """Yield the groups of hunks that have so many lines: first all the hunks, a few, or nearly all."""
    counts = sorted(range(1, len(hunks) + 1), key=lambda count: math.comb(len(hunks), count))
    groups = chain.from_iterable(combinations(hunks, count) for count in counts)
    for group in islice(groups, _MOST_GROUPS):
        if sum(hunk.size for hunk in group) == lines:
            yield group


def _last_fate(
    repo: Repository, branch_edits: list[Fingerprint], edit: Fingerprint
) -> Literal["made", "undone"] | None:
    """Return whether the branch's commits last made the edit or undid it, or None if none did either."""
    forwards = measured(repo, branch_edits)
    backwards = measured(repo, map(inverse_of, branch_edits))
    for made, undone in zip(reversed(forwards), reversed(backwards), strict=True):
        if made.is_same_edit(edit):
            return "made"
        if undone.is_same_edit(edit):
            return "undone"
    return None


def _landed_and_overwritten(
    change: Change, base_edit: Fingerprint, hunks_by_part: dict[Fingerprint, list[Hunk]]
) -> list[Fingerprint]:
    """Return the parts that were squashed into the base, where their lines have been edited since.

    None of their hunks fits the base any more, so a merge would stop at a conflict and not add them again.
    """
    if not hunks_by_part or change.base is None or change.start is None:
        return []
    repo, path = change.repo, base_edit.path
    made_on_base = measured(repo, _edits_to(path, commits_in(repo, change.start, change.base, path)))
    base_text = b""
    if is_regular_file(base_edit.new):
        blob = object_id(base_edit.new)
        base_text = repo.objects([blob]).get(blob, b"")

    overwritten = []
    for part, hunks in zip(measured(repo, hunks_by_part), hunks_by_part.values(), strict=True):
        has_landed = any(map(part.is_same_edit, made_on_base)) and _modes_agree(part, base_edit)
        if has_landed and all(patched(base_text, [hunk]) is None for hunk in hunks):
            overwritten.append(part)
    return overwritten


def _modes_agree(part: Fingerprint, base_edit: Fingerprint) -> bool:
    """Return whether the part leaves the file's mode alone, or gives it the mode that it has on the base."""
    return file_mode(part.new) in (file_mode(part.old), file_mode(base_edit.new))


def _recent_edits(repo: Repository, tip: str, edit: Fingerprint) -> list[Fingerprint]:
    """Return the branch's latest edits to the same file, oldest first.

    A shallow clone is deepened until they go back to the version that `edit` was made on.
    """
    branch_edits: list[Fingerprint] = []
    for shallow_edge in deepening(repo, tip):
        commits = commits_in(repo, None, tip, edit.path, most=_COMMITS_SEARCHED)
        branch_edits = _edits_to(edit.path, commits)
        is_cut_off = any(commit.id in shallow_edge for commit in commits)
        if not is_cut_off or any(earlier.new == edit.old for earlier in branch_edits):
            break
    return branch_edits


def _edits_to(path: str, commits: list[Commit]) -> list[Fingerprint]:
    return [edit for commit in commits for edit in commit.edits if edit.path == path]


def _version_at(repo: Repository, tip: str, path: str) -> str:
    return versions_at(repo, tip, [path])[path]
