"""Changes that the policy's `routine` lets through without a stream."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from sessionkit.discipline.policy import Policy
from sessionkit.gate.chains import Link
from sessionkit.gate.change import Change
from sessionkit.store.commits import Commit, hand_edited
from sessionkit.store.git import decode
from sessionkit.store.patches import measured


class Routines:
    """With an `actor`, whom the host vouches for, a commit's author counts only once it is on a protected branch."""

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

    def cover(self, path: str) -> bool:
        """Whether all that happened to the path is routine."""
        if self._actor and self._policy.is_routine(self._actor, path):
            return True
        commits = [commit for commit, _ in self._change.steps(path)]
        return (
            bool(commits)
            and all(
                self._is_routine(commit, path)
                or (commit.is_merge and path not in hand_edited(self._change.repo, commit))
                for commit in commits
            )
            and any(self._is_routine(commit, path) for commit in commits)
        )

    def links(self, path: str) -> list[Link]:
        """The routine edits, for a path that streams have changed too."""
        steps = [
            (commit, edit)
            for commit, edit in self._change.steps(path)
            if not commit.is_merge and self._is_routine(commit, path)
        ]
        edits = measured(self._change.repo, [edit for _, edit in steps])
        return [Link("routine", commit.id, edit) for (commit, _), edit in zip(steps, edits, strict=True)]

    def _is_routine(self, commit: Commit, path: str) -> bool:
        login = re.fullmatch(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com", commit.email)
        names = (
            commit.email,
            self._mailmap.get(commit.email.casefold(), ""),
            commit.name,
            login[1] if login else "",
        )
        is_listed = any(name and self._policy.is_routine(name, path) for name in names)
        return is_listed and (self._actor is None or commit.id not in self._unprotected)

    @cached_property
    def _unprotected(self) -> set[str]:
        known = "".join(f"^{tip}\n" for tip in self._protected_tips())
        return set(
            decode(
                self._change.repo.run("rev-list", "--stdin", self._change.head, stdin=known.encode())
            ).split()
        )
