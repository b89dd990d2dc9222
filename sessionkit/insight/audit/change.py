"""A past update as the gate wants to read it, answered from the trail instead of by git."""

from collections.abc import Iterable
from functools import cached_property

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.gate.fetching import fetch_blobs
from sessionkit.insight.audit.trail import Link, Trail
from sessionkit.store.commits import Commit
from sessionkit.store.policies import PolicyFile


class PastChange(Change):
    """`links` are consecutive."""

    def __init__(self, trail: Trail, links: list[Link]) -> None:
        super().__init__(trail.repo, links[0].base, links[-1].commit.id, is_direct=True)
        self._trail, self._links = trail, links

    @cached_property
    def is_rewind(self) -> bool:
        return False

    @cached_property
    def differences(self) -> list[Fingerprint]:
        fetch_blobs(self.repo, self.start, self.head)
        net: dict[str, Fingerprint] = {}
        for edit in (edit for link in self._links for edit in link.edits):
            net[edit.path] = Fingerprint(edit.path, net.get(edit.path, edit).old, edit.new)
        return [net[path] for path in sorted(net) if net[path].old != net[path].new]

    @cached_property
    def commits(self) -> list[Commit]:
        return self._trail.commits(node for link in self._links for node in (link.commit, *link.brings))

    def base_policy(self) -> PolicyFile | None:
        return self._links[0].policy_file

    def base_mailmap(self) -> dict[str, str]:
        return self._links[0].mailmap

    def base_records(self) -> dict[str, str]:
        folders = {folder_of(edit.path) for edit in self.record_edits}
        return self._trail.records.files_before(self._links[0].place, folders)

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        return self._trail.records.claimants_before(self._links[0].place, paths)
