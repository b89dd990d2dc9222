"""This module finds the landed streams that a change may be undoing, and the records that may go with them.

Say that a stream claimed A --> B in a.py, and has landed. There are two ways to revert it:

                            a.py       the stream's records
    revert its merge        B --> A    are removed            `with_records_removed` finds the stream
    revert only its code    B --> A    stay                   `with_records_kept` searches for it

Both give only candidates. `coverage` decides whether the change is the exact inverse of their claims. If it
is, it needs no validation, and removing their records is no offence (`folders_released`).
"""

from collections.abc import Collection, Iterable

from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed, is_in_scope
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.landed import has_edit
from sessionkit.gate.partial_streams import records_removed_with_work
from sessionkit.gate.records import is_whole_and_finished
from sessionkit.git.history import former_names
from sessionkit.store.streams import streams_at

_MOST_FILES_TRACED = 100


def with_records_removed(change: Change) -> list[Stream]:
    """Return the finished streams whose records the change removes, as the revert of a merge does.

    A proof of concept is left out if one of those streams took over its work.
    """
    removed = _streams_removed(change)
    return [
        stream for stream in removed if is_whole_and_finished(stream) and not _is_promoted(stream, removed)
    ]


def with_records_kept(change: Change, policy: Policy, loose_paths: Iterable[str]) -> list[Stream]:
    """Return the landed streams that claimed a loose path, newest first.

    A stream is left out if it claimed a governed file that the change does not edit.
    """
    paths = set(loose_paths)
    paths |= _former_names(change, paths)
    candidates = [
        stream
        for stream in change.claimants(paths)
        if is_whole_and_finished(stream)
        and not paths.isdisjoint(claimed(stream))
        and all(edit.path in change.edits or edit.path in paths for edit in governed_claims(policy, stream))
    ]
    return sorted(candidates, key=lambda stream: stream.header.at, reverse=True)


def folders_released(change: Change, reverted: Collection[str]) -> set[str]:
    """Return the folders whose records may be removed, given the names of the streams that are reverted.

    Those are their own, and those of dropped streams and proofs of concept that are removed with them.
    """
    if not reverted:
        return set()
    removed = _streams_removed(change)
    undone = [stream for stream in removed if stream.name in reverted]
    if not undone:
        return set()
    false_starts = [stream for stream in removed if position(stream).drop or _is_promoted(stream, undone)]
    return {stream.folder for stream in (*undone, *false_starts)}


def folders_undone_with(change: Change, paths: Collection[str]) -> set[str]:
    """Return the folders whose records may go when a pull request undoes the landed edits to these paths.

    A stream that was approved on the forge never finished in git, and may have nothing there but its plan.
    """
    if not paths:
        return set()

    def was_about_the_paths(stream: Stream) -> bool:
        is_planned = position(stream).plan is not None
        return any(path in claimed(stream) or (is_planned and is_in_scope(stream, path)) for path in paths)

    removed = _streams_removed(change)
    return {stream.folder for stream in removed if position(stream).drop or was_about_the_paths(stream)}


def is_reverted_elsewhere(
    change: Change, policy: Policy, stream: Stream, coverage: Coverage, other_tips: list[str]
) -> bool:
    """Return whether a stream landed on another protected branch, and its work was reverted there.

    A change that merges that branch then brings the stream's records, and none of its edits.
    """
    edits = governed_claims(policy, stream)
    if not edits or any((stream.name, edit.path) not in coverage.left_out for edit in edits):
        return False
    for tip in other_tips:
        has_landed = any(map(is_whole_and_finished, streams_at(change.repo, tip, [stream.folder])))
        if has_landed and not any(has_edit(change.repo, tip, edit) for edit in edits):
            return True
    return False


def governed_claims(policy: Policy, stream: Stream) -> list[Fingerprint]:
    """Return the edits to governed files that a stream's standing claims hold."""
    return [edit for path, edit in claimed(stream).items() if policy.governs(path)]


def _former_names(change: Change, paths: Collection[str]) -> set[str]:
    """Return what the files were called before. That search is slow, so only a commit's subject starts it."""
    says_revert = any(commit.subject.lower().startswith("revert") for commit in change.commits)
    if not says_revert or not change.start or len(paths) > _MOST_FILES_TRACED:
        return set()
    return {name for path in paths for name in former_names(change.repo, path, change.start)}


def _streams_removed(change: Change) -> list[Stream]:
    """Return the whole streams that lose records in the way of a revert, as they were at the start.

    A rewind is no revert, for it erases them from history too. Nor is a change that leaves a stream broken.
    """
    folders = change.folders_losing_records
    if not folders or change.start is None or change.is_rewind:
        return []
    left_broken = {
        stream.folder
        for stream in streams_at(change.repo, change.head, folders)
        if stream.handoffs and not is_whole(stream) and not _lost_records_only_with_work(change, stream)
    }
    at_start = streams_at(change.repo, change.start, folders - left_broken)
    return [stream for stream in at_start if is_whole(stream)]


def _lost_records_only_with_work(change: Change, stream: Stream) -> bool:
    """Return whether each record that the stream loses was removed by a commit that also changes code."""
    removed_with_work = {
        path for commit in change.commits for path in records_removed_with_work(commit.edits, stream.folder)
    }
    touched = {edit.path for edit in change.record_edits if folder_of(edit.path) == stream.folder}
    return touched <= removed_with_work


def _is_promoted(stream: Stream, others: list[Stream]) -> bool:
    """Return whether the stream is a proof of concept that one of the others follows up."""
    return bool(stream.header.poc) and any(other.header.follows == stream.name for other in others)
