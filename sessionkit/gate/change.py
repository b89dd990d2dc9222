"""The change: what differs between where a branch left its base and its head."""

from collections.abc import Iterable
from functools import cached_property

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import folder_of, is_record
from sessionkit.discipline.stream import Stream
from sessionkit.gate.ancestry import starting_point
from sessionkit.gate.fetching import fetch_blobs, merge_base, shallow_edge
from sessionkit.store.commits import Commit, commits_in
from sessionkit.store.git import Repository
from sessionkit.store.people import mailmap_at
from sessionkit.store.policies import PolicyFile, policy_at
from sessionkit.store.streams import folders_mentioning, record_files, streams_at
from sessionkit.store.trees import differences

_STREAMS_SEARCHED = 300


class Change:
    """Each part is read from git when first needed. An audit, which has read them all, overrides them."""

    def __init__(self, repo: Repository, base: str | None, head: str, *, is_direct: bool = False) -> None:
        self.repo = repo
        self.base = base
        self.head = head
        self.is_direct = is_direct
        self.start = base if is_direct or base is None else starting_point(repo, base, head)
        if is_direct and base and shallow_edge(repo):
            merge_base(repo, base, head)  # The commits between the two must be there.

    @cached_property
    def is_rewind(self) -> bool:
        """Whether the update takes commits off its branch."""
        return self.is_direct and self.base is not None and not self.repo.is_ancestor(self.base, self.head)

    @cached_property
    def edits(self) -> dict[str, Fingerprint]:
        """Unmeasured, by path, without the records."""
        return {edit.path: edit for edit in self.differences if not is_record(edit.path)}

    @cached_property
    def record_edits(self) -> list[Fingerprint]:
        return [edit for edit in self.differences if is_record(edit.path)]

    @cached_property
    def commits(self) -> list[Commit]:
        return commits_in(self.repo, self.start, self.head) if self.start != self.head else []

    @cached_property
    def base_edits(self) -> dict[str, Fingerprint]:
        """What the base has changed since the start."""
        if self.base is None or self.base == self.start:
            return {}
        return {edit.path: edit for edit in differences(self.repo, self.start, self.base)}

    def base_policy(self) -> PolicyFile | None:
        return policy_at(self.repo, self.base)

    def base_mailmap(self) -> dict[str, str]:
        return mailmap_at(self.repo, self.base)

    def base_records(self) -> dict[str, str]:
        """The base's files of the streams whose records the change touches."""
        return record_files(self.repo, self.base, {folder_of(edit.path) for edit in self.record_edits})

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        """Among others, the newest streams from before the change that claimed one of the paths."""
        if self.start is None:
            return []
        folders = folders_mentioning(self.repo, self.start, paths)[-_STREAMS_SEARCHED:]
        return streams_at(self.repo, self.start, folders)

    def steps(self, path: str) -> list[tuple[Commit, Fingerprint]]:
        """The commits that edited the path, oldest first."""
        return self._steps.get(path, [])

    @cached_property
    def _steps(self) -> dict[str, list[tuple[Commit, Fingerprint]]]:
        steps: dict[str, list[tuple[Commit, Fingerprint]]] = {}
        for commit in self.commits:
            for edit in commit.edits:
                steps.setdefault(edit.path, []).append((commit, edit))
        return steps

    @cached_property
    def differences(self) -> list[Fingerprint]:
        fetch_blobs(self.repo, self.start, self.head)
        return differences(self.repo, self.start, self.head)
