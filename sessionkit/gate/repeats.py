"""How much of a change only repeats or undoes work that has landed on a protected branch.

A release brings commits that another protected branch holds. A backport makes the same edits as landed
commits did, and a revert makes their inverse. What the messages of the commits say is not read.

    main     A -- B -- C          develop  A -- D
    change   A -- B -- C -- (inverse of B) -- (same edits as D) -- E         only E's lines are new

A commit may differ a little from what it repeats or undoes, as after a conflict. Then the difference is new.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file, object_id
from sessionkit.discipline.policy import Policy
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, commit_ids, edits_between, hand_edited
from sessionkit.git.repository import Repository
from sessionkit.store.hunks import lines_of
from sessionkit.store.patches import contents_of, measured, measured_with_renames

_COMMITS_SEARCHED = 100  # Of those on each branch that changed the same files.
_LONGEST_RUN = 20  # Of landed commits that one commit may repeat or undo.
_MOST_COMPARED = 20  # Landed commits that are compared line by line with one that is no exact repeat.
_MOST_PATHS = 200  # What any command line holds.
_Edits = dict[str, Fingerprint]  # By path.


class Repeats(NamedTuple):
    """`new_lines` is the size of the rest of the change. It is None where nothing in it has landed before."""

    new_lines: int | None
    undone_paths: frozenset[str] = frozenset()


def repeats_in(change: Change, policy: Policy, other_tips: Sequence[str] = ()) -> Repeats:
    """Compare the change with the history of its base, and with that of the other protected branches."""
    own = change.beyond(other_tips)
    whole = _governed(policy, own.edits.values())
    if not whole:
        return Repeats(None if own is change else 0)
    by_commit = [edits for commit in own.commits if (edits := _governed(policy, _made_by(own, commit)))]
    paths = {path for edits in (whole, *by_commit) for path in edits}
    landed = _Landed(change.repo, policy, filter(None, (change.base, *other_tips)), paths)
    as_a_whole = _repeats_among([whole], landed)
    ways = [as_a_whole]
    if as_a_whole.new_lines != 0:
        ways.append(_repeats_among(by_commit, landed))
    found = [way for way in ways if way.new_lines is not None]
    if not found:
        return Repeats(None if own is change else _size(change.repo, whole))
    return min(found, key=lambda way: way.new_lines or 0)


def _repeats_among(parts: list[_Edits], landed: "_Landed") -> Repeats:
    new_lines, undone_paths, has_repeats = 0, set[str](), False
    for edits in parts:
        from_a_revert = landed.distance_to(_inverse(edits))
        distance = landed.distance_to(edits) if from_a_revert is None else from_a_revert
        new_lines += _size(landed.repo, edits) if distance is None else distance
        has_repeats = has_repeats or distance is not None
        if from_a_revert is not None:
            undone_paths.update(edits)
    return Repeats(new_lines if has_repeats else None, frozenset(undone_paths))


class _Landed:
    """The commits on some branches, and runs of commits, that edited no paths but the given ones."""

    def __init__(self, repo: Repository, policy: Policy, tips: Iterable[str], paths: set[str]) -> None:
        self.repo, self._policy, self._paths = repo, policy, paths
        self._by_paths: dict[frozenset[str], list[_Edits]] = {}
        self._lines: dict[Fingerprint, Counter[bytes]] = {}
        for tip in tips:
            own_line = self._newest_edits(tip, first_parents=True)
            for edits in (*self._runs(own_line), *self._newest_edits(tip, first_parents=False)):
                self._by_paths.setdefault(frozenset(edits), []).append(edits)

    def distance_to(self, edits: _Edits) -> int | None:
        """Return by how many lines the edits differ from the nearest landed ones, or None if none is near."""
        if self._has(edits):
            return 0
        limit = min(self._policy.small_change, _size(self.repo, edits) // 2)
        alike = [
            paths for paths in self._by_paths if paths & edits.keys() and len(paths ^ edits.keys()) <= limit
        ]
        alike.sort(key=lambda paths: len(paths ^ edits.keys()))
        nearest = [landed for paths in alike for landed in self._by_paths[paths]][:_MOST_COMPARED]
        distances = [max(1, self._distance(edits, landed)) for landed in nearest]
        return min((distance for distance in distances if distance <= limit), default=None)

    def _distance(self, one: _Edits, other: _Edits) -> int:
        distance = 0
        for path in one.keys() | other.keys():
            ours, theirs = self._lines_of(one.get(path)), self._lines_of(other.get(path))
            distance += (ours - theirs).total() + (theirs - ours).total()
        return distance

    def _lines_of(self, edit: Fingerprint | None) -> Counter[bytes]:
        """Return the lines that an edit adds and removes, each with its sign."""
        if edit is None:
            return Counter()
        if edit not in self._lines:
            old, new = self._text_of(edit.old), self._text_of(edit.new)
            added = Counter({b"+" + line: times for line, times in (new - old).items()})
            self._lines[edit] = added + Counter({b"-" + line: times for line, times in (old - new).items()})
        return self._lines[edit]

    def _text_of(self, version: str) -> Counter[bytes]:
        if not is_regular_file(version):
            return Counter()
        return Counter(lines_of(contents_of(self.repo, [object_id(version)]).get(object_id(version), b"")))

    def _has(self, edits: _Edits) -> bool:
        return any(
            all(self._are_same(edit, landed[path]) for path, edit in edits.items())
            for landed in self._by_paths.get(frozenset(edits), ())
        )

    def _are_same(self, one: Fingerprint, other: Fingerprint) -> bool:
        if one.old != other.old:
            one, other = measured(self.repo, [one, other])
        return one.is_same_edit(other)

    def _newest_edits(self, tip: str, *, first_parents: bool) -> list[_Edits]:
        """Return all the governed edits of each commit that changed one of the paths, newest first."""
        under = sorted(self._paths)[:_MOST_PATHS]
        commits = commit_ids(
            self.repo, [tip], under=under, most=_COMMITS_SEARCHED, first_parents=first_parents
        )
        pairs = [(parent, commit) for commit in commits if (parent := self.repo.commit(f"{commit}^"))]
        edits = edits_between(self.repo, pairs)
        return [_governed(self._policy, edits.get(commit, ())) for _, commit in pairs]

    def _runs(self, commits: list[_Edits]) -> Iterator[_Edits]:
        """Yield the net edits of each run of commits, as a rebase merge leaves them, newest first."""
        for newest in range(len(commits)):
            net: _Edits = {}
            for earlier in commits[newest : newest + _LONGEST_RUN]:
                if not earlier.keys() <= self._paths:
                    break
                for path, edit in earlier.items():
                    net[path] = Fingerprint(path, edit.old, net.get(path, edit).new)
                yield {path: edit for path, edit in net.items() if edit.old != edit.new}


def _made_by(change: Change, commit: Commit) -> list[Fingerprint]:
    paths = hand_edited(change.repo, commit) if commit.is_merge else None
    return [edit for edit in commit.edits if paths is None or edit.path in paths]


def _governed(policy: Policy, edits: Iterable[Fingerprint]) -> _Edits:
    return {edit.path: edit for edit in edits if policy.governs(edit.path)}


def _inverse(edits: _Edits) -> _Edits:
    return {path: Fingerprint(path, edit.new, edit.old) for path, edit in edits.items()}


def _size(repo: Repository, edits: _Edits) -> int:
    return sum(edit.lines for edit in measured_with_renames(repo, edits.values()))
