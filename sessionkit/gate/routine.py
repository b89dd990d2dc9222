"""This module finds the edits that the policy's `routine` lets through without a stream, such as a bot's."""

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

_GITHUB_EMAIL = r"(?:\d+\+)?(?P<login>.+)@users\.noreply\.github\.com"


class Routines:
    """This finds the routine edits of one change.

    With git alone, `pushed` is None, and they are the edits of the commits whose author the policy lists.
    But anyone can type an author. So on a pull request they are the edits that the forge says were `pushed`
    by a listed login, and an author counts only for commits that the base or one of `protected_tips` holds.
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
        by_author = [
            edit
            for commit, edit in self._change.steps(path)
            if not commit.is_merge and self._is_routine(commit, path)
        ]
        edits = measured(self._change.repo, by_author)
        if self._pushed:
            edits += [edit for edit in self._pushed if edit.path == path]
        # A chain uses each link once, so the number keeps two equal edits apart.
        return [Link("routine", str(number), edit) for number, edit in enumerate(edits)]

    def lines_by_others(self, path: str) -> int | None:
        """Return how many lines other authors' commits changed in a file. It is None if none was routine."""
        if not self.links(path):
            return None
        edits = [edit for commit, edit in self._change.steps(path) if not self._is_routine(commit, path)]
        return sum(edit.lines for edit in measured(self._change.repo, edits))

    def is_routine_merge(self, path: str) -> bool:
        """Return whether only routine authors edited a file, and a merge of theirs gave its last version.

        That is how a bot resolves a conflict, which no chain of edits can show.
        """
        if path not in self._change.edits:
            return False
        steps, last_version = self._change.steps(path), self._change.edits[path].new
        if not all(self._is_routine(commit, path) for commit, _ in steps):
            return False
        return any(commit.is_merge and edit.new == last_version for commit, edit in steps)

    def _is_routine(self, commit: Commit, path: str) -> bool:
        """Return whether the policy lists the commit's author for this path, and the author is believed."""
        names = [commit.email, person_behind(self._mailmap, commit.email), commit.name]
        if github_email := re.fullmatch(_GITHUB_EMAIL, commit.email):
            names.append(github_email["login"])
        if not any(self._policy.is_routine(name, path) for name in names if name):
            return False
        return self._pushed is None or commit.id not in self._unprotected_commits

    @cached_property
    def _unprotected_commits(self) -> set[str]:
        """Return the ids of the head's commits that no protected branch holds."""
        tips = self._protected_tips()
        if self._change.base:
            tips = [self._change.base, *tips]
        return set(commit_ids(self._change.repo, [self._change.head], tips))
