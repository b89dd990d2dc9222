"""The change: what differs between where a branch left its base and its head, and who wrote that."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import folder_of, is_findings, is_record
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import Commit, commits_in, hand_edited
from sessionkit.git.merging import starting_point
from sessionkit.git.remotes import fetch_blobs, merge_base, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, whole_change
from sessionkit.store.patches import measured
from sessionkit.store.policy import PolicyFile, mailmap_at, policy_at
from sessionkit.store.streams import folders_mentioning, record_files, streams_at

_STREAMS_SEARCHED = 300
# GitLab makes the reviewer the author of a suggestion that the builder accepts, and GitHub sometimes does.
_SUGGESTION = re.compile(r"Apply (\d+ )?suggestions?(\(s\))? (from|to) ", re.I)


class Change:
    """Each part is read from git when first needed. An audit, which has read them all, overrides them."""

    is_past = False

    def __init__(
        self,
        repo: Repository,
        base: str | None,
        head: str,
        *,
        is_direct: bool = False,
        ruled_by: str | None = None,
    ) -> None:
        self.repo = repo
        self.base = base
        # The commit whose policy, mailmap and signers judge it. In a stack, that is where the stack lands.
        self.ruled_by = ruled_by or base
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

    def beyond(self, tips: Sequence[str]) -> "Change":
        """Return the part of the change that none of these other branches holds."""
        start = starting_point(self.repo, self.base, self.head, *tips) if tips and self.base else self.start
        return self if start == self.start else Change(self.repo, start, self.head, is_direct=True)

    def base_policy(self) -> PolicyFile | None:
        return policy_at(self.repo, self.ruled_by)

    def base_mailmap(self) -> dict[str, str]:
        return mailmap_at(self.repo, self.ruled_by)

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
        return whole_change(self.repo, self.start, self.head)


def commits_behind(
    change: Change, edits: Iterable[Fingerprint], accepted: Iterable[Fingerprint] = ()
) -> list[Commit]:
    """Oldest first, without clean merges, accepted suggestions, or other streams' commits in a stack.

    Nor are those among them that made the `accepted` edits.
    """
    paths: dict[str, set[str]] = {}
    earlier = {edit.path: edit for edit in accepted}
    # Taking a file's accepted edit out again is an edit too.
    taken_out = {path: Fingerprint(path, edit.new, edit.old) for path, edit in earlier.items()}
    for path, edit in (taken_out | {edit.path: edit for edit in edits}).items():
        made = step_that_made(change, earlier[path]) if path in earlier else None
        done = {commit.id for commit, _ in change.steps(path)[: made.place + 1]} if made else set()
        for commit in _between(change, edit):
            if commit.id not in done:
                paths.setdefault(commit.id, set()).add(path)
    return [
        each for each in change.commits if each.id in paths and _is_authored(change, each, paths[each.id])
    ]


def authors_of(
    change: Change, edits: Iterable[Fingerprint], accepted: Iterable[Fingerprint] = ()
) -> tuple[str, ...]:
    return tuple(
        sorted({each.email.lower() for each in commits_behind(change, edits, accepted) if each.email})
    )


class Made(NamedTuple):
    place: int  # Among the path's steps.
    edit: Fingerprint  # With the versions that it has in these commits.


def step_that_made(change: Change, edit: Fingerprint) -> Made | None:
    """Where in the change's commits a claimed edit stood complete. A rebase has given it other versions."""
    steps = [step for _, step in change.steps(edit.path)]
    for place, step in reversed(list(enumerate(steps))):
        if step.new == edit.new:
            return Made(place, edit)
    so_far = [Fingerprint(edit.path, steps[0].old, step.new) for step in steps] if edit.patch else []
    same = [Made(*each) for each in enumerate(measured(change.repo, so_far)) if each[1].is_same_edit(edit)]
    return same[-1] if same else None


def _between(change: Change, edit: Fingerprint) -> list[Commit]:
    steps = change.steps(edit.path)
    made = [step.new for _, step in steps]
    whole = change.edits.get(edit.path)
    is_first = whole is not None and whole.old == edit.old
    first = made.index(edit.old) + 1 if edit.old in made and not is_first else 0
    last = len(made) - made[::-1].index(edit.new) if edit.new in made else len(made)
    return [commit for commit, _ in steps[first:last]]


def _is_authored(change: Change, commit: Commit, paths: set[str]) -> bool:
    if commit.is_merge:
        return not paths.isdisjoint(hand_edited(change.repo, commit))
    # A squash holds the findings too, and carries the name of whoever pressed the button.
    is_squash = any(is_findings(edit.path) for edit in commit.edits)
    return not is_squash and not _SUGGESTION.match(commit.subject)
