"""This module gives the gate a change from the past: some commits of the mainline, as if pushed at once."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from sessionkit.audit.mainline import Mainline, MainlineCommit
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.store.streams import streams_at

_MOST_CLAIMS_SEARCHED = 300  # As many as the gate searches.

# By path, the edit to put in the place of the real one, or None to leave the file as it was.
Substitutes = Mapping[str, Fingerprint | None]


class _Claim(NamedTuple):
    """A stream that claimed some path was finished at this place of the mainline."""

    place: int
    folder: str


class ClaimIndex:
    """An index of the streams that landed in the audited range, by the paths that they claimed.

    To see whether an edit is a revert, the gate searches every record on the branch. An audit that did so for
    each landing would take quadratic time.
    """

    def __init__(self, mainline: Mainline) -> None:
        self.mainline = mainline

    def claimants_before(self, place: int, paths: Sequence[str]) -> list[Stream]:
        """Return at least the newest streams from before a place that claimed one of the paths."""
        base = self.mainline.steps[place].base
        if base is None:
            return []
        claims: set[_Claim] = set()
        for path in paths:
            of_path = self._claims_by_path.get(path, [])
            end = bisect_left(of_path, place, key=lambda claim: claim.place)
            claims.update(of_path[max(0, end - _MOST_CLAIMS_SEARCHED) : end])
        folders = [claim.folder for claim in sorted(claims)[-_MOST_CLAIMS_SEARCHED:]]
        folders += [stream.folder for stream in self._claimants_before_the_range(place, paths)]
        return streams_at(self.mainline.repo, base, folders)

    def _claimants_before_the_range(self, place: int, paths: Sequence[str]) -> list[Stream]:
        """Search as the gate does, so that a short range need not index the whole history."""
        base = self.mainline.steps[min(place, self.mainline.places_in_range.start)].base
        if base is None:
            return []
        return Change(self.mainline.repo, base, base, is_direct=True).claimants(paths)

    @cached_property
    def _claims_by_path(self) -> dict[str, list[_Claim]]:
        """Each path's claims, oldest first."""
        claims: dict[str, list[_Claim]] = {}
        for place in range(self.mainline.places_in_range.start, len(self.mainline.steps)):
            for stream in self.mainline.read_commit(place).finished_streams:
                claim = _Claim(place, stream.folder)
                for path in claimed(stream):
                    claims.setdefault(path, []).append(claim)
        return claims


class PastChange(Change):
    """The change that consecutive commits of the mainline made, or would have made with `substitutes`."""

    is_past = True  # The gate then looks for no warnings, some of which need a search of the history.

    def __init__(self, index: ClaimIndex, commits: list[MainlineCommit], substitutes: Substitutes) -> None:
        super().__init__(index.mainline.repo, commits[0].base, commits[-1].node.id, is_direct=True)
        self._index = index
        self._first_place = commits[0].place
        self._substitutes = substitutes

    @cached_property
    def differences(self) -> list[Fingerprint]:
        edits = {edit.path: edit for edit in super().differences} | dict(self._substitutes)
        return [edit for edit in edits.values() if edit is not None]

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        return self._index.claimants_before(self._first_place, list(paths))
