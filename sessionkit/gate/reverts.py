"""The landed streams that a change may be undoing."""

from collections.abc import Iterable

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.store.streams import streams_at


def with_records_removed(change: Change) -> list[Stream]:
    """Reverting a merge or a squash takes out the stream's records with its work."""
    folders = {folder_of(edit.path) for edit in change.record_edits if edit.new == ABSENT}
    return _finished(streams_at(change.repo, change.start, folders)) if change.start else []


def with_records_kept(change: Change, policy: Policy, loose: Iterable[str]) -> list[Stream]:
    """Those that claimed a path that is still unexplained, and nothing outside the change."""
    paths = set(loose)
    return [
        stream
        for stream in _finished(change.claimants(paths))
        if claimed(stream).keys() & paths
        and all(path in change.edits for path in claimed(stream) if policy.governs(path))
    ]


def _finished(streams: list[Stream]) -> list[Stream]:
    return [stream for stream in streams if is_whole(stream) and position(stream).is_finished]
