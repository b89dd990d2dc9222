"""Edits that the base has got by another way: a squash of the same commits, a cherry-pick, someone else."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.change import Change
from sessionkit.git.history import commits_in
from sessionkit.git.remotes import deepening
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at
from sessionkit.store.hunks import Hunk, patched
from sessionkit.store.patches import hunks_in, measured, replayed

_COMMITS_SEARCHED = 200
_MOST_GROUPS = 50_000
_MOST_REPLAYS = 2_000


def landed_parts(change: Change, edit: Fingerprint) -> list[Fingerprint]:
    """The parts of the edit that the base has made too since the branch left it. A merge adds none."""
    theirs = change.base_edits.get(edit.path)
    if theirs is None:
        return []
    steps = [step for _, step in change.steps(edit.path)]
    so_far = [Fingerprint(edit.path, edit.old, step.new) for step in (*steps, edit)]
    ours = [each for each in dict.fromkeys((*so_far, *steps)) if each.old != each.new]
    hunks = hunks_in(change.repo, [theirs, *ours])
    held = set(hunks.get(theirs, ()))
    shared = [
        each
        for each in ours
        if each == theirs or (each in hunks and held.issuperset(hunks[each]) and _modes_agree(each, theirs))
    ]
    if any(record.path in change.base_edits for record in change.record_edits):
        shared += _overwritten(
            change, theirs, {each: hunks.get(each, []) for each in ours if each not in shared}
        )
    return measured(change.repo, shared)


def has_edit(repo: Repository, tip: str, edit: Fingerprint) -> bool:
    """Whether the same edit has landed on the branch, and nobody has taken it back."""
    now = versions_at(repo, tip, [edit.path])[edit.path]
    if now == edit.new:
        return True
    if now in (edit.old, ABSENT) or not is_regular_file(edit.new):
        return False
    steps = _steps_since(repo, tip, edit)
    story = _story_of(repo, steps, edit)
    return story[-1] if story else _is_rest_of(repo, steps, edit, Fingerprint(edit.path, now, now))


def is_taken_back(repo: Repository, tip: str, edit: Fingerprint) -> bool:
    """For an edit that has landed on the branch, in however many commits."""
    now = versions_at(repo, tip, [edit.path])[edit.path]
    if now in (edit.old, edit.new):
        return now == edit.old
    return _story_of(repo, _steps_since(repo, tip, edit), edit)[-1:] == [False]


def is_rest_of(
    repo: Repository, tip: str, claimed: Fingerprint, rest: Fingerprint, some: Sequence[Hunk] | None = None
) -> bool:
    """Whether `rest`, or `some` of it, is the claimed edit less hunks that the branch has made itself."""
    lines = rest.lines if some is None else sum(each.size for each in some)
    is_less = claimed.patch is not None and (some or rest.patch) and lines < claimed.lines
    steps = _steps_since(repo, tip, claimed) if is_less else []
    return _is_rest_of(repo, steps, claimed, replace(rest, lines=lines), some)


def _is_rest_of(
    repo: Repository,
    steps: list[Fingerprint],
    claimed: Fingerprint,
    rest: Fingerprint,
    part: Sequence[Hunk] | None = None,
) -> bool:
    """The claimed version must come out, by its id, of the old one with those hunks and then the rest.

    The old one counts only if the branch's own `steps` hold it, so that every clone has its blob.
    """
    if claimed.patch is None or all(claimed.old not in (step.old, step.new) for step in steps):
        return False
    theirs = Fingerprint(claimed.path, claimed.old, rest.old)
    hunks = hunks_in(repo, [theirs, rest])
    old, missing = repo.content(object_id(claimed.old)) or b"", claimed.lines - rest.lines
    groups = (
        some for some in _groups_of(hunks.get(theirs, [])) if sum(each.size for each in some) == missing
    )
    halfway = (text for some in islice(groups, _MOST_REPLAYS) if (text := patched(old, some)) is not None)
    return any(
        replayed(rest, part or hunks.get(rest, []), claimed.old, text) == claimed.new for text in halfway
    )


def _groups_of(hunks: list[Hunk]) -> Iterator[Sequence[Hunk]]:
    """The likeliest first: all of them or a few, and then nearly all."""
    sizes = sorted(range(1, len(hunks) + 1), key=lambda size: math.comb(len(hunks), size))
    return islice((some for size in sizes for some in combinations(hunks, size)), _MOST_GROUPS)


def _story_of(repo: Repository, steps: list[Fingerprint], edit: Fingerprint) -> list[bool]:
    """True for each step that makes the edit, and False for each that undoes it."""
    made = measured(repo, steps)
    undone = measured(repo, [Fingerprint(step.path, step.new, step.old) for step in steps])
    return [
        forth.is_same_edit(edit)
        for forth, back in zip(made, undone, strict=True)
        if forth.is_same_edit(edit) or back.is_same_edit(edit)
    ]


def _overwritten(
    change: Change, theirs: Fingerprint, ours: dict[Fingerprint, list[Hunk]]
) -> list[Fingerprint]:
    """Those that were squashed into the base and edited there since. Git would stop at them, not add them."""
    if not ours or change.base is None or change.start is None:
        return []
    commits = commits_in(change.repo, change.start, change.base, theirs.path)
    made = measured(
        change.repo, [step for commit in commits for step in commit.edits if step.path == theirs.path]
    )
    blobs = change.repo.objects([object_id(theirs.new)] if is_regular_file(theirs.new) else [])
    text = blobs.get(object_id(theirs.new), b"")
    return [
        edit
        for edit, hunks in zip(measured(change.repo, ours), ours.values(), strict=True)
        if any(map(edit.is_same_edit, made))
        and _modes_agree(edit, theirs)
        and all(patched(text, [hunk]) is None for hunk in hunks)
    ]


def _modes_agree(ours: Fingerprint, theirs: Fingerprint) -> bool:
    return file_mode(ours.new) in (file_mode(ours.old), file_mode(theirs.new))


def _steps_since(repo: Repository, tip: str, edit: Fingerprint) -> list[Fingerprint]:
    """The latest edits to the path, back at least to the version that `edit` was made on."""
    steps: list[Fingerprint] = []
    for edge in deepening(repo, tip):
        commits = commits_in(repo, None, tip, edit.path, most=_COMMITS_SEARCHED)
        steps = [step for commit in commits for step in commit.edits if step.path == edit.path]
        if edge.isdisjoint(commit.id for commit in commits) or any(step.new == edit.old for step in steps):
            break
    return steps
