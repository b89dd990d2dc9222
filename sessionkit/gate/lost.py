"""Findings that still wanted something, and that a later commit or a force push has taken away."""

from sessionkit.discipline.case import Rewrite
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import STREAMS, folder_of, is_findings
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.touched import Touched
from sessionkit.store.streams import streams_at
from sessionkit.store.trees import differences


def lost_findings(change: Change, previous: str | None, touched: Touched) -> list[Rewrite]:
    present = {
        handoff.digest for stream in (*touched.streams, *touched.landed) for handoff in stream.handoffs
    }
    at_head = {edit.path for edit in change.record_edits if edit.new != ABSENT}
    lost = {
        found.handoff.file: Rewrite(found.handoff.file, found.handoff.file not in at_head, source, reason)
        for (source, folder), reason in _sources(change, previous).items()
        for stream in streams_at(change.repo, source, [folder])
        if is_whole(stream) and _goes_on(change, stream, touched)
        for found in (*position(stream).fixes, *position(stream).pivots)
        if found.handoff.digest not in present
    }
    return list(lost.values())


def _sources(change: Change, previous: str | None) -> dict[tuple[str, str], str]:
    """The commits, each with a stream's folder, that hold findings which the head has lost or altered."""
    now = {edit.path: edit.new for edit in change.record_edits}
    sources = {
        (commit.id, folder_of(edit.path)): "an earlier commit of this change has it"
        for commit in change.commits
        for edit in commit.edits
        if is_findings(edit.path) and edit.old == ABSENT and now.get(edit.path) != edit.new
    }
    for edit in differences(change.repo, previous, change.head, STREAMS) if previous else ():
        if previous and is_findings(edit.path) and edit.old != ABSENT:
            sources[previous, folder_of(edit.path)] = "the pushed branch has it"
    return sources


def _goes_on(change: Change, stream: Stream, touched: Touched) -> bool:
    """Findings may go when their work goes with them, or once their stream has been seen through."""
    if any(other.folder == stream.folder for other in touched.streams):
        return True
    reviews = [
        commit.id
        for commit in change.commits
        for edit in commit.edits
        if is_findings(edit.path) and edit.old == ABSENT and folder_of(edit.path) == stream.folder
    ]
    later = [
        each
        for place in (*reviews[-1:], change.base)
        if place
        for each in streams_at(change.repo, place, [stream.folder])
    ]
    has_ended = any(is_whole(each) and position(each).is_finished for each in later)
    return not has_ended and bool(claimed(stream).keys() & change.edits.keys())
