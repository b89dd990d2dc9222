"""How much of a change only repeats or undoes work that has landed on a protected branch.

A release brings commits that another protected branch holds. A backport makes the same edits as landed
commits did, and a revert makes their inverse. What the messages of the commits say is not read.

    main     A -- B -- C          develop  A -- D
    change   A -- B -- C -- (inverse of B) -- (same edits as D) -- E         only E's lines are new
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.policy import Policy
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, commit_ids, edits_between, hand_edited
from sessionkit.git.repository import Repository
from sessionkit.store.patches import measured, sized

_COMMITS_SEARCHED = 100  # Of those on each branch that changed the same files.
_LONGEST_RUN = 20  # Of landed commits that one commit may repeat or undo.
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
    parts = [whole] if landed.has(whole) or landed.has(_inverse(whole)) else by_commit
    undoing = [edits for edits in parts if landed.has(_inverse(edits))]
    new = [edits for edits in parts if edits not in undoing and not landed.has(edits)]
    if own is change and new == parts:
        return Repeats(None)
    lines = min(_size(change.repo, whole), sum(_size(change.repo, edits) for edits in new))
    return Repeats(lines, frozenset(path for edits in undoing for path in edits))


class _Landed:
    """The commits on some branches, and runs of commits, that edited no paths but the given ones."""

    def __init__(self, repo: Repository, policy: Policy, tips: Iterable[str], paths: set[str]) -> None:
        self._repo, self._policy, self._paths = repo, policy, paths
        self._by_paths: dict[frozenset[str], list[_Edits]] = {}
        for tip in tips:
            own_line = self._newest_edits(tip, first_parents=True)
            for edits in (*self._runs(own_line), *self._newest_edits(tip, first_parents=False)):
                self._by_paths.setdefault(frozenset(edits), []).append(edits)

    def has(self, edits: _Edits) -> bool:
        return any(
            all(self._are_same(edit, landed[path]) for path, edit in edits.items())
            for landed in self._by_paths.get(frozenset(edits), ())
        )

    def _are_same(self, one: Fingerprint, other: Fingerprint) -> bool:
        if one.old != other.old:
            one, other = measured(self._repo, [one, other])
        return one.is_same_edit(other)

    def _newest_edits(self, tip: str, *, first_parents: bool) -> list[_Edits]:
        """Return all the governed edits of each commit that changed one of the paths, newest first."""
        under = sorted(self._paths)[:_MOST_PATHS]
        commits = commit_ids(
            self._repo, [tip], under=under, most=_COMMITS_SEARCHED, first_parents=first_parents
        )
        pairs = [(parent, commit) for commit in commits if (parent := self._repo.commit(f"{commit}^"))]
        edits = edits_between(self._repo, pairs)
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
    return sum(edit.lines for edit in sized(repo, edits.values()))
