"""The records on a branch at each place along its line of commits."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.store.git import Repository
from sessionkit.store.streams import read_streams, record_files
from sessionkit.store.trees import applied

_CLAIMANTS_SEARCHED = 300
_STREAMS_AT_ONCE = 200


class Records:
    """`steps` are the edits of each commit after `base`, and a place counts them from 0.

    `streams` are by folder. One that a revert removed is still there, and a damaged one is as written.
    """

    def __init__(self, repo: Repository, base: str | None, steps: list[list[Fingerprint]]) -> None:
        self._repo, self._base = repo, base
        self._edits: dict[str, list[tuple[int, Fingerprint]]] = {}
        for place, edits in enumerate(steps):
            for edit in edits:
                if is_record(edit.path):
                    self._edits.setdefault(folder_of(edit.path), []).append((place, edit))
        for path, version in record_files(repo, base, self._edits).items():
            self._edits[folder_of(path)].insert(0, (-1, Fingerprint(path, ABSENT, version)))
        written = [each for edits in self._edits.values() for each in edits if each[1].new != ABSENT]
        first = {edit.path: edit.new for _, edit in reversed(written)}
        last = {edit.path: edit.new for _, edit in written}
        self.streams = {stream.folder: stream for stream in _each_stream(repo, last)}
        edited = {folder_of(path) for path in last if last[path] != first[path]}
        originals = _each_stream(repo, {path: first[path] for path in first if folder_of(path) in edited})
        self.streams |= {stream.folder: stream for stream in originals if is_whole(stream)}
        self._decided: dict[int, list[Stream]] = {}
        self._deciding: dict[int, set[str]] = {}
        for stream in self.streams.values():
            files = [each.file for each in stream.handoffs if isinstance(each, Work | Findings)]
            files += [line.file for line in stream.lines_of(Override) if line.file]
            for place, edit in self._edits[stream.folder]:
                if edit.old == ABSENT and edit.path in files:
                    self._deciding.setdefault(place, set()).add(stream.folder)

    def decided_at(self, place: int) -> list[Stream]:
        """The streams that this commit claims, validates or overrides, each as it then stood."""
        if place not in self._decided:
            streams = (self._before(place + 1, folder) for folder in sorted(self._deciding.get(place, ())))
            self._decided[place] = [
                each
                for each in streams
                if is_whole(each) and position(each).claims and not position(each).drop
            ]
        return self._decided[place]

    def files_before(self, place: int, folders: Iterable[str]) -> dict[str, str]:
        return applied({}, [edit for each in folders for at, edit in self._edits[each] if at < place])

    def claimants_before(self, place: int, paths: Iterable[str]) -> list[Stream]:
        """The newest streams that had claimed one of the paths."""
        paths = list(paths)
        found: set[tuple[int, str]] = set()
        for claims in (self._claims.get(path, []) for path in paths):
            end = bisect_left(claims, (place, ""))
            found.update(claims[max(0, end - _CLAIMANTS_SEARCHED) : end])
        streams = [self._before(place, folder) for _, folder in sorted(found)[-_CLAIMANTS_SEARCHED:]]
        older = Change(self._repo, self._base, self._base or "", is_direct=True).claimants(paths)
        return [each for each in older if each.folder not in self.streams] + streams

    @cached_property
    def _claims(self) -> dict[str, list[tuple[int, str]]]:
        claims: dict[str, list[tuple[int, str]]] = {}
        for folder in sorted(self.streams, key=lambda folder: (self._edits[folder][0][0], folder)):
            stream = self.streams[folder]
            for path in {edit.path for work in stream.handoffs_of(Work) for edit in stream.changes_of(work)}:
                claims.setdefault(path, []).append((self._edits[folder][0][0], folder))
        return claims

    def _before(self, place: int, folder: str) -> Stream:
        stream, edits = self.streams[folder], self._edits[folder]
        if edits[-1][0] < place and all(edit.new != ABSENT for _, edit in edits):
            return stream
        files = self.files_before(place, [folder])
        handoffs = tuple(each for each in stream.handoffs if each.file in files)
        return replace(
            stream, handoffs=handoffs, lines=tuple(each for each in stream.lines if each.file in files)
        )


def _each_stream(repo: Repository, files: dict[str, str]) -> Iterator[Stream]:
    """A few at a time, since a parsed file is much larger than the records made of it."""
    folders = [list(paths) for _, paths in groupby(sorted(files), key=folder_of)]
    for start in range(0, len(folders), _STREAMS_AT_ONCE):
        some = folders[start : start + _STREAMS_AT_ONCE]
        yield from read_streams(repo, {path: files[path] for paths in some for path in paths})
