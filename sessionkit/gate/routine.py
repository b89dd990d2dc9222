"""Changes that the policy's `routine` lets through without a stream."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from sessionkit.discipline.facts import person_behind
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, commit_ids
from sessionkit.store.patches import measured


class Routines:
    """Finds the routine edits of a change.

    With git alone they are those of the commits whose author the policy lists. Anyone can type an author. So
    on a pull request they are the edits that the forge says were `pushed` by a listed login, and an author
    counts only for commits that one of the `protected_tips` holds.
    """

    def __init__(
        self,
        change: Change,
        policy: Policy,
        mailmap: Mapping[str, str],
        pushed: Sequence[Fingerprint] | None = None,
        protected_tips: Callable[[], list[str]] = list,
    ) -> None:
        self._change = change
        self._policy = policy
        self._mailmap = mailmap
        self._pushed = pushed
        self._protected_tips = protected_tips

    def links(self, path: str) -> list[Link]:
        """Return the routine edits to a path. They must chain as claims do, so no merge can hide another."""
        if not any(matches(routine.paths, path) for routine in self._policy.routine):
            return []
        steps = [
            edit
            for commit, edit in self._change.steps(path)
            if not commit.is_merge and self._is_routine(commit, path)
        ]
        pushed = [edit for edit in self._pushed or () if edit.path == path]
        return [
            Link("routine", str(place), edit)
            for place, edit in enumerate(measured(self._change.repo, steps) + pushed)
        ]

    def cover(self, path: str) -> bool:
        """Return whether an edit is routine though no chain shows it, as when a bot resolved a conflict."""
        steps = self._change.steps(path)
        return (
            path in self._change.edits
            and all(self._is_routine(commit, path) for commit, _ in steps)
            and any(commit.is_merge and edit.new == self._change.edits[path].new for commit, edit in steps)
        )

    def _is_routine(self, commit: Commit, path: str) -> bool:
        login = re.fullmatch(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com", commit.email)
        person = person_behind(self._mailmap, commit.email)
        names = (commit.email, person, commit.name, login[1] if login else "")
        is_listed = any(name and self._policy.is_routine(name, path) for name in names)
        return is_listed and (self._pushed is None or commit.id not in self._unprotected)

    @cached_property
    def _unprotected(self) -> set[str]:
        tips = [*filter(None, [self._change.base]), *self._protected_tips()]
        return set(commit_ids(self._change.repo, [self._change.head], tips))
