"""This module describes a change: what differs between its start and its head, and which commits did that.

    main      A --- B --- C            The *base* is C, where the target branch stands.
    change    A --- B --- D --- E      The *start* is B, where the two parted. The *head* is E.

A *direct* change is an update of the target branch itself. Its start is its base.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.layout import folder_of, is_findings, is_record
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import Commit, commits_in, hand_edited
from sessionkit.git.merging import starting_point
from sessionkit.git.remotes import fetch_blobs, merge_base, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, whole_change
from sessionkit.store.patches import measured
from sessionkit.store.policy import PolicyFile, mailmap_at, policy_at
from sessionkit.store.streams import folders_mentioning, streams_at

_STREAMS_SEARCHED = 300
# GitLab makes the reviewer the author of a suggestion that the builder accepts, and GitHub sometimes does.
_SUGGESTION = re.compile(r"Apply (\d+ )?suggestions?(\(s\))? (from|to) ", re.I)


class Change:
    """This is one change in a repository. Each part of it is read from git when it is first needed.

    `base` is None where the target branch does not exist yet. `start` is None then too, and where the base
    and the head share no history. `ruled_by` is the commit whose policy, mailmap and signers judge the
    change: the base or, in a stack, the branch where the stack lands.

    The audit overrides `is_past`, `differences` and `claimants`, to judge a change that landed long ago.
    """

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
        self.ruled_by = ruled_by or base
        self.head = head
        self.is_direct = is_direct
        self.start = base if is_direct or base is None else starting_point(repo, base, head)
        if is_direct and base and shallow_edge(repo):
            merge_base(repo, base, head)  # Looking for it fetches the commits between the two.

    @cached_property
    def differences(self) -> list[Fingerprint]:
        """Return the edit to every file that differs between the start and the head, unmeasured."""
        fetch_blobs(self.repo, self.start, self.head)
        return whole_change(self.repo, self.start, self.head)

    @cached_property
    def edits(self) -> dict[str, Fingerprint]:
        """Return the edits to everything but records, by path."""
        return {edit.path: edit for edit in self.differences if not is_record(edit.path)}

    @cached_property
    def record_edits(self) -> list[Fingerprint]:
        return [edit for edit in self.differences if is_record(edit.path)]

    @cached_property
    def folders_losing_records(self) -> set[str]:
        """Return the folders of the streams from which the change removes a record."""
        return {folder_of(edit.path) for edit in self.record_edits if edit.new == ABSENT}

    @cached_property
    def base_edits(self) -> dict[str, Fingerprint]:
        """Return the edits that the base has had since the start, by path."""
        if self.base is None or self.base == self.start:
            return {}
        return {edit.path: edit for edit in differences(self.repo, self.start, self.base)}

    @cached_property
    def commits(self) -> list[Commit]:
        """Return the commits from the start to the head, oldest first."""
        return commits_in(self.repo, self.start, self.head) if self.start != self.head else []

    @cached_property
    def is_rewind(self) -> bool:
        """Return whether the change takes commits off its target branch, as a force push can."""
        return self.is_direct and self.base is not None and not self.repo.is_ancestor(self.base, self.head)

    def steps(self, path: str) -> list[tuple[Commit, Fingerprint]]:
        """Return each commit that edited the path, with its edit, oldest first."""
        return self._steps_by_path.get(path, [])

    def commit_edits(self, path: str) -> list[Fingerprint]:
        """Return each commit's edit to the path, oldest first."""
        return [edit for _, edit in self.steps(path)]

    def has_versions_of(self, edit: Fingerprint) -> bool:
        """Return whether the change's commits hold both versions of an edit, so that any clone has them."""
        whole = self.edits.get(edit.path)
        if edit == whole:
            return True  # The usual case needs no commits read.
        own_edits = self.commit_edits(edit.path)
        if whole:
            own_edits.append(whole)
        versions = {version for own in own_edits for version in (own.old, own.new)}
        return edit.old in versions and edit.new in versions

    def beyond(self, tips: Sequence[str]) -> "Change":
        """Return the part of the change that none of these other branches holds, which may be `self`."""
        if not tips or not self.base:
            return self
        start = starting_point(self.repo, self.base, self.head, *tips)
        return self if start == self.start else Change(self.repo, start, self.head, is_direct=True)

    def base_policy(self) -> PolicyFile | None:
        """Return the policy in the commit that rules the change, or None if that has none."""
        return policy_at(self.repo, self.ruled_by)

    def base_mailmap(self) -> dict[str, str]:
        """Return each person's main email by their others, as the commit that rules the change has them."""
        return mailmap_at(self.repo, self.ruled_by)

    def claimants(self, paths: Iterable[str]) -> list[Stream]:
        """Return the newest streams from before the change that may have claimed one of the paths.

        They are found by a search for the paths' names, so the caller has to look at what each one claimed.
        """
        if self.start is None:
            return []
        folders = folders_mentioning(self.repo, self.start, paths)
        return streams_at(self.repo, self.start, folders[-_STREAMS_SEARCHED:])

    @cached_property
    def _steps_by_path(self) -> dict[str, list[tuple[Commit, Fingerprint]]]:
        steps: dict[str, list[tuple[Commit, Fingerprint]]] = {}
        for commit in self.commits:
            for edit in commit.edits:
                steps.setdefault(edit.path, []).append((commit, edit))
        return steps


class CompletedEdit(NamedTuple):
    """This says at which of a path's steps a claimed edit was complete."""

    place: int  # An index into `Change.steps`.
    edit: Fingerprint  # The claimed edit, with the versions that it has in this change.


def inverse_of(edit: Fingerprint) -> Fingerprint:
    """Return the edit that undoes this one. It has no size and no digest of its patch yet."""
    return Fingerprint(edit.path, edit.new, edit.old)


def authors_of(
    change: Change, edits: Iterable[Fingerprint], accepted: Iterable[Fingerprint] = ()
) -> tuple[str, ...]:
    """Return the emails of the authors of the `commits_behind` these edits, sorted and in lower case."""
    emails = {commit.email.lower() for commit in commits_behind(change, edits, accepted) if commit.email}
    return tuple(sorted(emails))


def commits_behind(
    change: Change, edits: Iterable[Fingerprint], accepted: Iterable[Fingerprint] = ()
) -> list[Commit]:
    """Return the commits in which someone wrote a part of these edits, oldest first.

    That leaves out clean merges, squashes, accepted suggestions and the commits of other streams in a stack.
    It also leaves out the commits that made the `accepted` edits, which a validator has seen already.
    """
    accepted_by_path = {edit.path: edit for edit in accepted}
    # Taking a file's accepted edit out again is an edit too.
    edits_by_path = {path: inverse_of(edit) for path, edit in accepted_by_path.items()}
    edits_by_path |= {edit.path: edit for edit in edits}

    paths_by_commit: dict[str, set[str]] = {}
    for path, edit in edits_by_path.items():
        already_seen = _commits_up_to(change, accepted_by_path[path]) if path in accepted_by_path else set()
        for commit in _commits_between_versions(change, edit):
            if commit.id not in already_seen:
                paths_by_commit.setdefault(commit.id, set()).add(path)
    return [
        commit
        for commit in change.commits
        if commit.id in paths_by_commit and _is_authors_own_work(change, commit, paths_by_commit[commit.id])
    ]


def step_that_made(change: Change, edit: Fingerprint) -> CompletedEdit | None:
    """Return where a claimed edit was last complete, among the commits to its path. None if nowhere."""
    commit_edits = change.commit_edits(edit.path)
    for place in reversed(range(len(commit_edits))):
        if commit_edits[place].new == edit.new:
            return CompletedEdit(place, edit)
    if not edit.patch:
        return None
    # A rebase has given the edit other versions, so look for its digest.
    up_to_each_commit = measured(
        change.repo, [Fingerprint(edit.path, commit_edits[0].old, last.new) for last in commit_edits]
    )
    for place in reversed(range(len(commit_edits))):
        if up_to_each_commit[place].is_same_edit(edit):
            return CompletedEdit(place, up_to_each_commit[place])
    return None


def _commits_up_to(change: Change, edit: Fingerprint) -> set[str]:
    """Return the ids of the commits that edited a file, up to the one that completed this edit."""
    completed = step_that_made(change, edit)
    if completed is None:
        return set()
    return {commit.id for commit, _ in change.steps(edit.path)[: completed.place + 1]}


def _commits_between_versions(change: Change, edit: Fingerprint) -> list[Commit]:
    """Return the commits that lead from an edit's old version to its new one.

    For a version that no commit made, the list goes on to that end of the change.
    """
    steps = change.steps(edit.path)
    versions_made = [step.new for _, step in steps]
    whole = change.edits.get(edit.path)
    begins_at_start = whole is not None and whole.old == edit.old
    first, stop = 0, len(steps)
    if edit.old in versions_made and not begins_at_start:
        first = versions_made.index(edit.old) + 1
    if edit.new in versions_made:
        stop = 1 + max(place for place, version in enumerate(versions_made) if version == edit.new)
    return [commit for commit, _ in steps[first:stop]]


def _is_authors_own_work(change: Change, commit: Commit, paths: set[str]) -> bool:
    """Return whether the commit's author wrote what it does to one of the paths."""
    if commit.is_merge:
        return not paths.isdisjoint(hand_edited(change.repo, commit))
    # A squash holds the findings too, and carries the name of whoever pressed the button.
    is_squash = any(is_findings(edit.path) for edit in commit.edits)
    return not is_squash and not _SUGGESTION.match(commit.subject)
