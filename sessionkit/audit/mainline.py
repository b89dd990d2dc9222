"""This module reads a branch's mainline for an audit: the commits that were, in turn, the branch's own.

A merge is one commit of the mainline, and the commits that it merged are not on it. Commits are numbered
from the one that brought the first policy, and that number is a commit's *place*. What a commit changed is
read when it is asked for, so memory does not grow with the records of a long history.
"""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from sessionkit.audit.ranges import AuditedRange
from sessionkit.brief.catalogue import Catalogue
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.pull_requests import is_forge_merge, signs_of_a_squash
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import MainlineMove, Node, commit_ids, edits_between, mainline_of
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.branches import Branches
from sessionkit.store.merges import Landed, landings_on, searched_up_to
from sessionkit.store.policy import policy_at
from sessionkit.store.streams import streams_at

LONGEST_LANDING = 1000  # In commits of one fast-forward. No search goes further back.
_COMMITS_PAST_THE_RANGE = 250  # A landing that the end of the range cuts is followed this far.


class MainlineCommit(Struct, frozen=True, kw_only=True, dict=True):
    """One commit of the mainline, with what it did to the branch."""

    place: int
    node: Node  # Its id, people, time and subject.
    base: str | None  # The commit before it on the mainline.
    merged: tuple[Node, ...]  # The commits that it brings in, if it is a merge.
    edits: list[Fingerprint]  # How it differs from `base`.
    policy: Policy | None  # The one in force at `base`.
    # The streams to which it adds a claim, a validation or an override, each as it then stood.
    advanced_streams: list[Stream]
    pull_request: Landed | None  # The one on the records branch that ended with this commit.

    @cached_property
    def folders(self) -> frozenset[str]:
        """The folders of the streams whose records it touches."""
        return frozenset(folder_of(edit.path) for edit in self.edits if is_record(edit.path))

    @cached_property
    def governed(self) -> frozenset[str]:
        """The governed paths that it changes."""
        if self.policy is None:
            return frozenset()
        return frozenset(edit.path for edit in self.edits if self.policy.governs(edit.path))

    @property
    def finished_streams(self) -> list[Stream]:
        """The streams that it advances and that are then finished."""
        return [stream for stream in self.advanced_streams if position(stream).is_finished]


class Mainline:
    """The mainline of the audited branch, from its first policy to a little past the end of the range.

    Making one raises SessionkitError if no policy ever landed, or if a shallow clone lacks part of the range.
    """

    def __init__(self, repo: Repository, audited: AuditedRange) -> None:
        self.repo = repo
        self.audited = audited
        self.tip, all_steps = _steps_through(repo, audited)
        in_range = _ids_in_range(repo, audited, all_steps)

        first = _first_with_a_policy(repo, all_steps)
        if first is None:
            raise SessionkitError(
                f"No policy has landed on {audited.branch}, so there is nothing to judge it by. "
                "If you have one, push it. If not, write one:",
                Cure("sessionkit init"),
            )
        oldest = all_steps[0].commit
        self._shallow_edge = oldest.id if first == 0 and _has_unfetched_parents(repo, oldest) else None
        if oldest.id in in_range:
            self.require_history_before(oldest.id)
        self.commits_before_policy = sum(step.commit.id in in_range for step in all_steps[:first])

        steps = all_steps[first:]
        places = [place for place, step in enumerate(steps) if step.commit.id in in_range]
        self.places_in_range = range(places[0], places[-1] + 1) if places else range(0)
        self.steps = steps[: places[-1] + _COMMITS_PAST_THE_RANGE] if places else []  # By place.

        self.records_tip = Branches(repo).records_tip
        self.catalogue = Catalogue(repo, audited.branch, self.tip, self.records_tip)
        self._recorded_folders = self.catalogue.merges()
        self._remembered: dict[int, MainlineCommit] = {}

    def read_commit(self, place: int) -> MainlineCommit:
        """Return the commit at a place, read afresh from git. This is for one pass over many commits."""
        node, base, merged = self.steps[place]
        edits = differences(self.repo, base, node.id)
        policy_file = policy_at(self.repo, base)
        recorded = landings_on(self.repo, self.records_tip, self._recorded_folders.get(node.id, ()))
        return MainlineCommit(
            place=place,
            node=node,
            base=base,
            merged=merged,
            edits=edits,
            policy=policy_file.policy if policy_file else None,
            advanced_streams=_streams_advanced(self.repo, node.id, edits),
            pull_request=recorded.get(node.id),
        )

    def commit_at(self, place: int) -> MainlineCommit:
        """Return the commit at a place, and remember it for the next search that goes over it."""
        if place not in self._remembered:
            self._remembered[place] = self.read_commit(place)
        return self._remembered[place]

    def forget_after(self, last: int) -> None:
        """Free the memory of the commits after a place."""
        self._remembered = {place: commit for place, commit in self._remembered.items() if place <= last}

    def commits_from(self, first: int, last: int) -> list[MainlineCommit]:
        """Return the commits from one place to another, both included, oldest first."""
        return [self.commit_at(place) for place in range(first, last + 1)]

    def is_in_range(self, landing: Sequence[MainlineCommit]) -> bool:
        """Return whether the audit was asked about the landing that has these commits, oldest first."""
        reaches_into_range = any(commit.place in self.places_in_range for commit in landing)
        last = landing[-1].node
        return reaches_into_range and self.audited.is_recent_enough(last) and self.audited.is_old_enough(last)

    def was_made_by_a_forge(self, commit: MainlineCommit) -> bool:
        """Return whether a server made this commit to merge a pull request, so that it landed by itself."""
        if commit.merged:
            return is_forge_merge(commit.node.subject, self.audited.branch)
        is_squash = all(signs_of_a_squash(commit.node.subject, commit.node.committer))
        return is_squash and bool(commit.governed and commit.advanced_streams)

    def may_be_unrecorded(self, commit: MainlineCommit) -> bool:
        """Return whether it looks like a pull request's merge about which nobody has asked the forge yet."""
        if commit.pull_request or commit.policy is None or not commit.policy.forge.reviews:
            return False
        may_be_squash = any(signs_of_a_squash(commit.node.subject, commit.node.committer))
        is_merge = bool(commit.merged) and self.was_made_by_a_forge(commit)
        return (may_be_squash or is_merge) and not self._was_forge_asked_about(commit.node.id)

    def is_recording_up_to_date(self) -> bool:
        """Return whether `record` has looked for the pull requests behind all of these commits."""
        return self._was_forge_asked_about(self.steps[-1].commit.id)

    def require_history_before(self, commit_id: str | None) -> None:
        """Raise SessionkitError if this is the commit at which a shallow clone's history ends."""
        if commit_id and commit_id == self._shallow_edge:
            message = "This clone is shallow, so part of the history is missing. Fetch it:"
            raise SessionkitError(message, Cure("git fetch --unshallow"))

    def _was_forge_asked_about(self, commit_id: str) -> bool:
        checked_up_to = searched_up_to(self.repo, self.records_tip, self.audited.branch)
        return checked_up_to is not None and self.repo.is_ancestor(commit_id, checked_up_to)


def _steps_through(repo: Repository, audited: AuditedRange) -> tuple[str, list[MainlineMove]]:
    """Return a tip and its mainline, oldest first: the branch's, unless the range ends somewhere else."""
    steps = mainline_of(repo, audited.tip, audited.branch)
    if any(step.commit.id == audited.last for step in steps):
        return audited.tip, steps
    return audited.last, mainline_of(repo, audited.last, audited.branch)


def _ids_in_range(repo: Repository, audited: AuditedRange, steps: list[MainlineMove]) -> set[str]:
    excluded = [audited.after] if audited.after else []
    recent = {step.commit.id for step in steps if audited.is_recent_enough(step.commit)}
    return recent.intersection(commit_ids(repo, [audited.last], excluded))


def _first_with_a_policy(repo: Repository, steps: list[MainlineMove]) -> int | None:
    """Return the index of the first step that has a policy, or None if none has."""
    policy_edits = edits_between(repo, [(step.base, step.commit.id) for step in steps], *POLICY_FILES)
    return next((index for index, step in enumerate(steps) if step.commit.id in policy_edits), None)


def _has_unfetched_parents(repo: Repository, oldest: Node) -> bool:
    # A shallow clone lists its oldest commit without parents, but the object still names them.
    headers, _, _message = repo.objects([oldest.id])[oldest.id].partition(b"\n\n")
    return b"\nparent " in headers


def _streams_advanced(repo: Repository, commit_id: str, edits: list[Fingerprint]) -> list[Stream]:
    """Return the streams to which the edits add a claim, a validation or an override.

    A stream is left out if it is damaged or dropped, or has no claims that stand.
    """
    added = {edit.path for edit in edits if is_record(edit.path) and edit.old == ABSENT}
    advanced = []
    for stream in streams_at(repo, commit_id, map(folder_of, added)):
        files: list[str | None] = [line.file for line in stream.lines_of(Override)]
        files += [handoff.file for handoff in stream.handoffs if isinstance(handoff, Work | Findings)]
        if added.isdisjoint(files) or not is_whole(stream):
            continue
        if position(stream).claims and not position(stream).drop:
            advanced.append(stream)
    return advanced
