"""Edits that the base has got by another way: a squash of the same commits, a cherry-pick, someone else."""

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.git.history import commits_in
from sessionkit.git.remotes import deepening
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at
from sessionkit.store.hunks import Hunk, patched
from sessionkit.store.patches import hunks_in, measured

_COMMITS_SEARCHED = 200


def landed_links(change: Change, edit: Fingerprint) -> list[Link]:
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
    return [Link("landed", "", each) for each in measured(change.repo, shared)]


def has_edit(repo: Repository, tip: str, edit: Fingerprint) -> bool:
    """Whether the same edit has landed on the branch, and nobody has taken it back."""
    now = versions_at(repo, tip, [edit.path])[edit.path]
    if now == edit.new:
        return True
    if now in (edit.old, ABSENT) or not is_regular_file(edit.new):
        return False
    steps = _steps_since(repo, tip, edit)
    made = measured(repo, steps)
    undone = measured(repo, [Fingerprint(step.path, step.new, step.old) for step in steps])
    story = [
        forth.is_same_edit(edit)
        for forth, back in zip(made, undone, strict=True)
        if forth.is_same_edit(edit) or back.is_same_edit(edit)
    ]
    return bool(story) and story[-1]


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
