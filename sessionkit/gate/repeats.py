"""This module measures how much of a change only repeats or undoes work that has landed.

It serves pull requests, whose landed work may have no streams in git. A release brings commits that another
protected branch holds. A backport makes the same edits as landed commits did, and a revert makes their
inverse. What the messages of the commits say is not read.

    main      A -- B -- C
    develop   A -- D
    change    A -- B -- C -- X -- Y -- Z        headed for main

    X   is the inverse of B                     no new lines, and B's paths are undone
    Y   makes the same edits as D               no new lines
    Z   replaces a line as nobody did before    2 new lines

A commit may differ a little from what it repeats or undoes, as after a conflict. Then the difference is new.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file, object_id
from sessionkit.discipline.policy import Policy
from sessionkit.gate.change import Change, inverse_of
from sessionkit.git.history import Commit, commit_ids, edits_between, hand_edited
from sessionkit.git.repository import Repository
from sessionkit.store.hunks import lines_of
from sessionkit.store.patches import contents_of, measured, measured_with_renames

_COMMITS_SEARCHED = 100  # Of those on each branch that changed the same files.
_LONGEST_RUN = 20  # Of landed commits that one commit may repeat or undo.
_MOST_COMPARED = 20  # Landed commits that are compared line by line with one that is no exact repeat.
_MOST_PATHS = 200  # What any command line holds.

_Edits = dict[str, Fingerprint]  # The governed edits of one commit, or of a run of them, by path.


class Repeats(NamedTuple):
    """This is what is left of a change without the parts that repeat or undo landed work."""

    new_lines: int | None  # The size of what is left, or None if no part of the change has landed before.
    undone_paths: frozenset[str] = frozenset()  # Where it undoes landed work.


def repeats_in(
    change: Change, policy: Policy, other_tips: Sequence[str] = (), uncounted: Container[str] = ()
) -> Repeats:
    """Return how much of the change is new to its base, and to the other protected branches.

    The change is compared as a whole and commit by commit. The way that leaves fewer new lines counts.
    New lines in the `uncounted` paths are left out.
    """
    unlanded = change.beyond(other_tips)
    brings_landed_commits = unlanded is not change
    whole = _governed(policy, unlanded.edits.values())
    if not whole:
        return Repeats(0 if brings_landed_commits else None)

    commits = (_governed(policy, _edits_written_in(unlanded, commit)) for commit in unlanded.commits)
    by_commit = [edits for edits in commits if edits]
    paths = {path for edits in (whole, *by_commit) for path in edits}
    tips = [tip for tip in (change.base, *other_tips) if tip]
    landed = _LandedWork(change.repo, policy, tips, paths, uncounted)

    as_a_whole = _repeats_among([whole], landed)
    if as_a_whole.new_lines == 0:
        return as_a_whole
    ways = [way for way in (as_a_whole, _repeats_among(by_commit, landed)) if way.new_lines is not None]
    if not ways:
        return Repeats(landed.size_of(whole) if brings_landed_commits else None)
    return min(ways, key=lambda way: way.new_lines or 0)


def _repeats_among(parts: list[_Edits], landed: "_LandedWork") -> Repeats:
    """Return what is new in these parts of a change. Each may undo landed work, repeat it, or be all new."""
    new_lines, has_repeats = 0, False
    undone_paths: set[str] = set()
    for edits in parts:
        distance = landed.distance_to({path: inverse_of(edit) for path, edit in edits.items()})
        if distance is None:
            distance = landed.distance_to(edits)
        else:
            undone_paths.update(edits)

        if distance is None:
            new_lines += landed.size_of(edits)
        else:
            new_lines += distance
            has_repeats = True
    return Repeats(new_lines if has_repeats else None, frozenset(undone_paths))


class _LandedWork:
    """This holds the edits that recent commits on some branches made to some paths.

    It has each commit's edits, and the net edits of each run of commits that edited no other paths.
    """

    def __init__(
        self,
        repo: Repository,
        policy: Policy,
        tips: Iterable[str],
        paths: set[str],
        uncounted: Container[str],
    ) -> None:
        self._uncounted = uncounted
        self.repo = repo
        self._policy = policy
        self._paths = paths
        self._edits_by_paths: dict[frozenset[str], list[_Edits]] = {}
        self._lines_by_edit: dict[Fingerprint, Counter[bytes]] = {}
        for tip in tips:
            runs = self._runs(self._recent_commits(tip, first_parents=True))
            single_commits = self._recent_commits(tip, first_parents=False)
            for edits in (*runs, *single_commits):
                self._edits_by_paths.setdefault(frozenset(edits), []).append(edits)

    def distance_to(self, edits: _Edits) -> int | None:
        """Return by how many lines the edits differ from the nearest landed ones, or None if none is near.

        Near means within a small change, and within half the size of the edits.
        """
        if self._has_exactly(edits):
            return 0
        limit = min(self._policy.small_change, self.size_of(edits) // 2)

        def paths_not_shared(paths: frozenset[str]) -> int:
            return len(paths.symmetric_difference(edits))

        overlapping = [paths for paths in self._edits_by_paths if not paths.isdisjoint(edits)]
        alike = sorted(
            (paths for paths in overlapping if paths_not_shared(paths) <= limit), key=paths_not_shared
        )
        likeliest = [landed for paths in alike for landed in self._edits_by_paths[paths]]
        # The same lines in another place or order are no exact repeat, so they differ by at least one.
        distances = [max(1, self._lines_differing(edits, landed)) for landed in likeliest[:_MOST_COMPARED]]
        return min((distance for distance in distances if distance <= limit), default=None)

    def size_of(self, edits: _Edits) -> int:
        """Return how many lines of the edits count toward a change's size."""
        sized = measured_with_renames(self.repo, edits.values())
        return sum(edit.lines for edit in sized if edit.path not in self._uncounted)

    def _has_exactly(self, edits: _Edits) -> bool:
        return any(
            all(self._are_same(edit, landed[path]) for path, edit in edits.items())
            for landed in self._edits_by_paths.get(frozenset(edits), ())
        )

    def _are_same(self, one: Fingerprint, other: Fingerprint) -> bool:
        if one.old != other.old:  # Only their digests can tell.
            one, other = measured(self.repo, [one, other])
        return one.is_same_edit(other)

    def _lines_differing(self, one: _Edits, other: _Edits) -> int:
        """Return how many lines only one of the two adds or removes."""
        count = 0
        for path in one.keys() | other.keys():
            if path in self._uncounted:
                continue
            ours, theirs = self._signed_lines(one.get(path)), self._signed_lines(other.get(path))
            count += (ours - theirs).total() + (theirs - ours).total()
        return count

    def _signed_lines(self, edit: Fingerprint | None) -> Counter[bytes]:
        """Return the lines that an edit adds and removes, each with a `+` or a `-` in front."""
        if edit is None:
            return Counter()
        if edit not in self._lines_by_edit:
            old, new = self._lines_in(edit.old), self._lines_in(edit.new)
            added = Counter({b"+" + line: times for line, times in (new - old).items()})
            removed = Counter({b"-" + line: times for line, times in (old - new).items()})
            self._lines_by_edit[edit] = added + removed
        return self._lines_by_edit[edit]

    def _lines_in(self, version: str) -> Counter[bytes]:
        if not is_regular_file(version):
            return Counter()
        blob = object_id(version)
        return Counter(lines_of(contents_of(self.repo, [blob]).get(blob, b"")))

    def _recent_commits(self, tip: str, *, first_parents: bool) -> list[_Edits]:
        """Return all the governed edits of each commit that changed one of the paths, newest first."""
        under = sorted(self._paths)[:_MOST_PATHS]
        commits = commit_ids(
            self.repo, [tip], under=under, most=_COMMITS_SEARCHED, first_parents=first_parents
        )
        with_parents = [(parent, commit) for commit in commits if (parent := self.repo.commit(f"{commit}^"))]
        edits = edits_between(self.repo, with_parents)
        return [_governed(self._policy, edits.get(commit, ())) for _, commit in with_parents]

    def _runs(self, commits: list[_Edits]) -> Iterator[_Edits]:
        """Yield the net edits of each run of these commits, which are newest first.

        A rebase merge lands one pull request as such a run.
        """
        for newest in range(len(commits)):
            net: _Edits = {}
            for earlier in commits[newest : newest + _LONGEST_RUN]:
                if not self._paths.issuperset(earlier):
                    break
                for path, edit in earlier.items():
                    later = net.get(path, edit)
                    net[path] = Fingerprint(path, edit.old, later.new)
                yield {path: edit for path, edit in net.items() if edit.old != edit.new}


def _edits_written_in(change: Change, commit: Commit) -> list[Fingerprint]:
    """Return a commit's edits. For a merge, those are only the ones that git would not have made itself."""
    if not commit.is_merge:
        return list(commit.edits)
    paths = hand_edited(change.repo, commit)
    return [edit for edit in commit.edits if edit.path in paths]


def _governed(policy: Policy, edits: Iterable[Fingerprint]) -> _Edits:
    return {edit.path: edit for edit in edits if policy.governs(edit.path)}
