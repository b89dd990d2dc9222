"""This module finds the streams of other protected branches whose work a change brings, or takes back.

    main        A -- S (a stream edits a.py, is validated, and lands)
    release     A
    change      A -- cherry-pick of the code in S                headed for release

The change has none of the stream's records. They are read from main, and the change is judged as if it had
brought them. It must hold every edit of that stream, and nothing more in the same files.

If the cherry-pick lands on release and a later change reverts it, the stream is found on main again.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import is_final
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.landed import has_edit, is_taken_back
from sessionkit.gate.records import is_whole_and_finished
from sessionkit.gate.reverts import governed_claims
from sessionkit.git.trees import differences
from sessionkit.store.streams import folders_mentioning, streams_at

_STREAMS_SEARCHED = 50  # The newest on each branch.


class LandedElsewhere(NamedTuple):
    """These streams have landed on other protected branches, and the base does not have their records."""

    not_on_base: list[Stream]  # The base lacks some of their edits, so the change may backport them.
    on_base: list[Stream]  # The base has all their edits, so the change may revert them.


def landed_elsewhere(
    change: Change, facts: Facts, other_tips: Iterable[str], paths: Collection[str]
) -> LandedElsewhere:
    """Return the streams that have landed at `other_tips`, and that claimed one of the paths.

    A stream that was reverted there cannot be backported.
    """
    repo = change.repo
    # The change's own copy of a stream may have more, such as a finding, which must not be set aside.
    touched_folders = {stream.folder for stream in (*facts.streams, *facts.landed)}
    not_on_base, on_base = {}, {}
    for tip in other_tips:
        for stream in _finished_only_at(change, tip, paths):
            edits = governed_claims(facts.policy, stream)
            if stream.folder in touched_folders or not any(edit.path in paths for edit in edits):
                continue
            if all(has_edit(repo, change.base or tip, edit) for edit in edits):
                on_base[stream.folder] = stream
            elif not any(is_taken_back(repo, tip, edit) for edit in edits):
                not_on_base[stream.folder] = stream
    return LandedElsewhere(list(not_on_base.values()), list(on_base.values()))


def exact_backports(
    candidates: list[Stream], cover_with: Callable[[Sequence[Stream]], Coverage]
) -> list[Stream]:
    """Return the candidates of which the change holds every edit, and nothing more in the same files.

    `cover_with` gives the change's coverage when some streams count. Dropping one candidate can leave loose
    edits in the files of another, so it is asked again until none is dropped.
    """
    while candidates:
        coverage = cover_with(candidates)
        loose_paths = {edit.path for edit in coverage.loose}
        incomplete = {name for name, _ in coverage.left_out}
        exact = [
            stream
            for stream in candidates
            if stream.name not in incomplete and loose_paths.isdisjoint(claimed(stream))
        ]
        if len(exact) == len(candidates):
            break
        candidates = exact
    return candidates


def _finished_only_at(change: Change, tip: str, paths: Collection[str]) -> list[Stream]:
    """Return the streams that mention one of the paths, and have landed at `tip` but not on the base."""
    repo = change.repo
    record_edits = differences(repo, change.base, tip, STREAMS)
    with_more_records = {folder_of(edit.path) for edit in record_edits if edit.old == ABSENT}
    if not with_more_records:
        return []
    mentioning = [folder for folder in folders_mentioning(repo, tip, paths) if folder in with_more_records]
    folders = mentioning[-_STREAMS_SEARCHED:]
    on_base = {stream.folder for stream in streams_at(repo, change.base or tip, folders) if is_final(stream)}
    streams = streams_at(repo, tip, [folder for folder in folders if folder not in on_base])
    return [stream for stream in streams if is_whole_and_finished(stream)]
