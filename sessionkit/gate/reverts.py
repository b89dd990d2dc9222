"""The landed streams that a change may be undoing."""

from collections.abc import Collection, Iterable

from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed, is_in_scope
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.landed import has_edit
from sessionkit.gate.remnants import went_with_work
from sessionkit.store.streams import streams_at


def with_records_removed(change: Change) -> list[Stream]:
    """Reverting a merge or a squash takes out the stream's records with its work."""
    removed = _removed(change)
    promoted = {stream.header.follows for stream in removed}
    return [each for each in _finished(removed) if not (each.header.poc and each.name in promoted)]


def with_records_kept(change: Change, policy: Policy, loose: Iterable[str]) -> list[Stream]:
    """Those that claimed a path that is still unexplained, and nothing outside the change. Newest first."""
    paths = set(loose)
    found = [
        stream
        for stream in _finished(change.claimants(paths))
        if claimed(stream).keys() & paths
        and all(path in change.edits for path in claimed(stream) if policy.governs(path))
    ]
    return sorted(found, key=lambda stream: stream.header.at, reverse=True)


def folders_released(change: Change, reverted: Collection[str]) -> set[str]:
    """Where records may go: the reverted streams', and those of the false starts that came with them."""
    removed = _removed(change) if reverted else []
    undone = [stream for stream in removed if stream.name in reverted]
    promoted = {stream.header.follows for stream in undone}
    aside = [each for each in removed if position(each).drop or (each.header.poc and each.name in promoted)]
    return {stream.folder for stream in (*undone, *aside)} if undone else set()


def folders_undone_with(change: Change, paths: Collection[str]) -> set[str]:
    """Return the folders whose records may go when a pull request undoes the landed edits to these paths.

    A stream that was approved on the forge never finished in git, and may have nothing there but its plan.
    """

    def was_about_them(stream: Stream) -> bool:
        is_planned = position(stream).plan is not None
        return any(path in claimed(stream) or (is_planned and is_in_scope(stream, path)) for path in paths)

    removed = _removed(change) if paths else []
    return {stream.folder for stream in removed if position(stream).drop or was_about_them(stream)}


def taken_back(change: Change, policy: Policy, stream: Stream, coverage: Coverage, tips: list[str]) -> bool:
    """Whether it landed on another protected branch and was reverted there, so that only its records come."""
    edits = [edit for path, edit in claimed(stream).items() if policy.governs(path)]
    if not edits or any((stream.name, edit.path) not in coverage.left_out for edit in edits):
        return False
    return any(
        _finished(streams_at(change.repo, tip, [stream.folder]))
        and not any(has_edit(change.repo, tip, edit) for edit in edits)
        for tip in tips
    )


def _removed(change: Change) -> list[Stream]:
    """The streams that lose records as in a revert. A rewind is none, for it erases them from history too."""
    folders = {folder_of(edit.path) for edit in change.record_edits if edit.new == ABSENT}
    if not folders or change.start is None or change.is_rewind:
        return []
    left = streams_at(change.repo, change.head, folders)
    torn = {
        each.folder
        for each in left
        if each.handoffs and not is_whole(each) and not _is_left_over(change, each)
    }
    return list(filter(is_whole, streams_at(change.repo, change.start, folders - torn)))


def _is_left_over(change: Change, stream: Stream) -> bool:
    """Whether all that it lacks was taken out by the commits that undo its work."""
    along = {path for commit in change.commits for path in went_with_work(commit.edits, stream.folder)}
    return all(edit.path in along for edit in change.record_edits if folder_of(edit.path) == stream.folder)


def _finished(streams: list[Stream]) -> list[Stream]:
    return [stream for stream in streams if is_whole(stream) and position(stream).is_finished]
