"""Streams that have landed on another protected branch, and whose work the change brings again."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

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
from sessionkit.store.streams import folders_mentioning, is_part_of, streams_at

_MOST_TRIED = 50


def backported(
    change: Change,
    facts: Facts,
    tips: Iterable[str],
    paths: Collection[str],
    cover_with: Callable[[Sequence[Stream]], Coverage],
) -> list[Stream]:
    """Those that explain some of the paths, and of which the change holds all and nothing else.

    A cherry-pick brings at most some of their records, so they are read from the `tips`.
    """
    found = {each.folder: each for tip in tips for each in _candidates(change, facts, tip, paths)}
    streams = list(found.values())
    while streams:
        coverage = cover_with(streams)
        loose, partial = {edit.path for edit in coverage.loose}, {name for name, _ in coverage.left_out}
        fitting = [each for each in streams if each.name not in partial and loose.isdisjoint(claimed(each))]
        if len(fitting) == len(streams):
            break
        streams = fitting
    return streams


def _candidates(change: Change, facts: Facts, tip: str, paths: Collection[str]) -> Iterator[Stream]:
    repo = change.repo
    added = {
        folder_of(edit.path) for edit in differences(repo, change.base, tip, STREAMS) if edit.old == ABSENT
    }
    folders = [folder for folder in folders_mentioning(repo, tip, paths) if folder in added] if added else []
    here = {each.folder: each for each in (*facts.streams, *facts.landed)}
    has_landed = {each.folder for each in streams_at(repo, change.base or tip, folders) if is_final(each)}
    for stream in streams_at(repo, tip, folders[-_MOST_TRIED:]):
        own = here.get(stream.folder)
        if stream.folder in has_landed or not is_whole(stream) or not position(stream).is_finished:
            continue
        if own and not is_part_of(own, stream):
            continue  # What has been added here, such as a finding, must not be set aside.
        edits = [edit for path, edit in claimed(stream).items() if facts.policy.governs(path)]
        # One that was picked earlier explains nothing more.
        is_due = any(edit.path in paths and not has_edit(repo, change.base or tip, edit) for edit in edits)
        if is_due and not any(is_taken_back(repo, tip, edit) for edit in edits):
            yield stream
