"""Streams that have landed on another protected branch, and whose work the change brings or takes back."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.landed import has_edit, is_taken_back
from sessionkit.git.trees import differences
from sessionkit.store.streams import folders_mentioning, streams_at

_MOST_TRIED = 50


class Elsewhere(NamedTuple):
    """`due` have edits that the base lacks. It has all those of the `picked`."""

    due: list[Stream]
    picked: list[Stream]


def landed_elsewhere(change: Change, facts: Facts, tips: Iterable[str], paths: Collection[str]) -> Elsewhere:
    """Those that claimed one of the paths. A cherry-pick brings few of their records, so `tips` are read."""
    repo, here = change.repo, {each.folder for each in (*facts.streams, *facts.landed)}
    due, picked = {}, {}
    for tip in tips:
        for stream in _finished_only_at(change, tip, paths):
            edits = [edit for path, edit in claimed(stream).items() if facts.policy.governs(path)]
            # What has been added to one here, such as a finding, must not be set aside.
            if stream.folder in here or not any(edit.path in paths for edit in edits):
                continue
            if all(has_edit(repo, change.base or tip, edit) for edit in edits):
                picked[stream.folder] = stream
            elif not any(is_taken_back(repo, tip, edit) for edit in edits):
                due[stream.folder] = stream
    return Elsewhere(list(due.values()), list(picked.values()))


def fitting(streams: list[Stream], cover_with: Callable[[Sequence[Stream]], Coverage]) -> list[Stream]:
    """Those of which the change holds every edit, and nothing more in the same files."""
    while streams:
        coverage = cover_with(streams)
        loose, partial = {edit.path for edit in coverage.loose}, {name for name, _ in coverage.left_out}
        held = [each for each in streams if each.name not in partial and loose.isdisjoint(claimed(each))]
        if len(held) == len(streams):
            break
        streams = held
    return streams


def _finished_only_at(change: Change, tip: str, paths: Collection[str]) -> list[Stream]:
    repo = change.repo
    added = {
        folder_of(edit.path) for edit in differences(repo, change.base, tip, STREAMS) if edit.old == ABSENT
    }
    folders = (
        [each for each in folders_mentioning(repo, tip, paths) if each in added][-_MOST_TRIED:]
        if added
        else []
    )
    on_base = {each.folder for each in streams_at(repo, change.base or tip, folders) if is_final(each)}
    streams = streams_at(repo, tip, [each for each in folders if each not in on_base])
    return [each for each in streams if is_whole(each) and position(each).is_finished]
