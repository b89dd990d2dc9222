"""Finds the streams behind a file, a folder or a line.

No commit id outlives a squash or a rebase, so content links a commit to its stream. Git lists the commits
that changed a line, and each of those belongs to the first of these that fits:

    a squash        The commit itself adds claims of the file.
    later claims    A descendant adds claims of the file, and the commit is inside the claimed edit:

                        A --- B --- C --- D (adds claims that the file went from its version in A to C's)

                    B and C belong to that stream. A does not.
    a pull request  A stream's record of its merge takes in the commit.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sessionkit.brief.activity import files_of, last_handed_off, planned_paths
from sessionkit.brief.overview import Overview
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.ledger import Merge
from sessionkit.discipline.patterns import matches, overlap, path_and_parents, pattern_for
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import Touch, adding_commits, blobs_before, descendants_of, former_names
from sessionkit.git.repository import Repository
from sessionkit.store.patches import measured

_CLAIMS_TRIED = 6  # How many claims after a commit may be the ones that describe it.
_VERSIONS_TRIED = 60  # How many commits to one file a stream may have made.


class Trace(NamedTuple):
    """A stream behind a place, and what the file was called at its time."""

    stream: Stream
    path: str


class _Claim(NamedTuple):
    stream: Stream
    edit: Fingerprint


def streams_behind_path(overview: Overview, path: str, most: int | None) -> list[Trace]:
    """Return the streams that changed a file or a folder, under any of its names, newest first.

    The root's path is empty. With `most`, older streams than the newest so many may be missing.
    """
    names: dict[str, str | None] = {path: None}
    if path:
        names.update(former_names(overview.repo, path))
    return _streams_behind_names(overview, names, most)


def streams_behind_line(overview: Overview, touches: Sequence[Touch]) -> tuple[list[Trace], list[Touch]]:
    """Return the streams of the commits that changed a line, and then the commits that have none."""
    repo = overview.repo
    names = dict.fromkeys(touch.path for touch in touches)
    streams = [trace.stream for trace in _streams_behind_names(overview, names, most=None)]
    adding_commit = adding_commits(
        repo, [work.file for stream in streams for work in stream.handoffs_of(Work)]
    )
    traces: dict[str, Trace] = {}
    without_a_stream = []
    for touch in touches:
        owners = _claimants(repo, touch, _claims_by_commit(streams, touch.path, adding_commit))
        if not owners:
            owners = [stream for stream in streams if _was_merged_with(repo, touch, stream)]
        if not owners:
            without_a_stream.append(touch)
        for stream in owners:
            traces.setdefault(stream.name, Trace(stream, touch.path))
    return list(traces.values()), without_a_stream


def merges_of(stream: Stream) -> list[Merge]:
    """Return the records of the pull requests that brought the stream, its own first."""
    merges = (merge for merge in stream.lines_of(Merge) if not merge.undoes)
    return sorted(merges, key=lambda merge: merge.at)


def _streams_behind_names(
    overview: Overview, names: Mapping[str, str | None], most: int | None
) -> list[Trace]:
    """Return the streams that changed a place under any of these names, newest first.

    `names` has the time when it lost each name, or None. After that the name may be another file's.
    """
    traces: dict[str, Trace] = {}
    for name, until in names.items():
        unlanded = [stream for stream in overview.streams if until is None or stream.header.at <= until]
        for stream in (*unlanded, *overview.landed(_landed_folders(overview, name, until, most))):
            if _is_about(stream, name):
                traces.setdefault(stream.name, Trace(stream, name))
    return sorted(
        traces.values(), key=lambda trace: (last_handed_off(trace.stream), trace.stream.name), reverse=True
    )


def _landed_folders(overview: Overview, place: str, until: str | None, most: int | None) -> Iterator[str]:
    for key in (f"in:{place}", *(f"over:{folder}" for folder in path_and_parents(place))):
        entries = (entry for entry in overview.catalogue.entries(key) if until is None or entry.at <= until)
        yield from (entry.folder for entry in islice(entries, most))


def _is_about(stream: Stream, place: str) -> bool:
    if files := files_of(stream):
        return any(place in path_and_parents(path) for path in files)
    # Only a stream that was given up, or is still to be built, has claimed nothing.
    planned = planned_paths(stream)
    if not planned:
        return False
    is_root = not place
    return is_root or matches(planned, place) or overlap(planned, f"/{pattern_for(place)}/**")


def _claims_by_commit(
    streams: Sequence[Stream], path: str, adding_commit: Mapping[str, str]
) -> dict[str, list[_Claim]]:
    """Return the streams' claims of one file, by the commit that added the record of each."""
    claims: dict[str, list[_Claim]] = {}
    for stream in streams:
        for work in stream.handoffs_of(Work):
            for edit in stream.changes_of(work):
                if edit.path == path and work.file in adding_commit:
                    claims.setdefault(adding_commit[work.file], []).append(_Claim(stream, edit))
    return claims


def _claimants(repo: Repository, touch: Touch, claims_by_commit: dict[str, list[_Claim]]) -> list[Stream]:
    """Return the streams whose claims describe the commit."""
    if not claims_by_commit:
        return []
    if touch.commit in claims_by_commit:  # This is a squash, which holds the work and its records.
        return [claim.stream for claim in claims_by_commit[touch.commit]]
    later = (commit for commit in descendants_of(repo, touch.commit) if commit in claims_by_commit)
    for commit in islice(later, _CLAIMS_TRIED):
        for stream, edit in claims_by_commit[commit]:
            if _is_inside(repo, touch, commit, edit):
                return [stream]
    return []


def _is_inside(repo: Repository, touch: Touch, claimed_in: str, edit: Fingerprint) -> bool:
    """Return whether the commit came after the version of the file that the claimed edit starts from."""
    if not is_regular_file(edit.new):
        return False
    history = blobs_before(repo, claimed_in, touch.path, _VERSIONS_TRIED)
    if not history:
        return False
    (_, claimed_blob), *earlier = history
    if claimed_blob == ABSENT:
        return False
    new = f"{file_mode(edit.new)} {claimed_blob}"
    for commit, blob in earlier:
        old = ABSENT if blob == ABSENT else f"{file_mode(edit.old)} {blob}"
        if _is_the_claimed_edit(repo, Fingerprint(touch.path, old, new), edit):
            return not repo.is_ancestor(touch.commit, commit)
    return edit.old == ABSENT


def _is_the_claimed_edit(repo: Repository, edit: Fingerprint, claimed: Fingerprint) -> bool:
    if edit.old == claimed.old:
        return True
    try:
        # After a rebase the versions differ, and only the patch is the same.
        return claimed.patch is not None and measured(repo, [edit])[0].is_same_edit(claimed)
    except SessionkitError:  # This is a partial clone, offline.
        return False


def _was_merged_with(repo: Repository, touch: Touch, stream: Stream) -> bool:
    """Return whether the commit came in the stream's pull request, or is a later squash of that."""
    merges = merges_of(stream)
    if not merges or touch.path not in files_of(stream):
        return False
    if any(merge.commit == touch.commit for merge in merges):
        return True
    own = merges[0]
    return repo.is_ancestor(touch.commit, own.commit) and not repo.is_ancestor(touch.commit, own.base)
