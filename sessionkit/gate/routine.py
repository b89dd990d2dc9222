"""Changes that the policy's `routine` lets through without a stream."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from sessionkit.discipline.facts import person_behind
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.git.history import Commit, commit_ids
from sessionkit.store.patches import measured


class Routines:
    """The host vouches for an `actor`. Given one, a commit's author counts only on a protected branch."""

    def __init__(
        self,
        change: Change,
        policy: Policy,
        mailmap: Mapping[str, str],
        actor: str | None,
        protected_tips: Callable[[], list[str]],
    ) -> None:
        self._change = change
        self._policy = policy
        self._mailmap = mailmap
        self._actor = actor
        self._protected_tips = protected_tips

    def links(self, path: str) -> list[Link]:
        """The routine commits' edits. They must chain as claims do, so no merge can hide another."""
        if not any(matches(routine.paths, path) for routine in self._policy.routine):
            return []
        steps = [
            (commit, edit)
            for commit, edit in self._change.steps(path)
            if not commit.is_merge and self._is_routine(commit, path)
        ]
        edits = measured(self._change.repo, [edit for _, edit in steps])
        return [Link("routine", commit.id, edit) for (commit, _), edit in zip(steps, edits, strict=True)]

    def cover(self, path: str) -> bool:
        """Whether it is routine though no chain shows that, as when such an author resolved a conflict."""
        if self._actor and self._policy.is_routine(self._actor, path):
            return True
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
        return is_listed and (self._actor is None or commit.id not in self._unprotected)

    @cached_property
    def _unprotected(self) -> set[str]:
        return set(commit_ids(self._change.repo, [self._change.head], self._protected_tips()))
