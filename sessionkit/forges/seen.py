"""This module compares what someone saw of a pull request, in a review or a comment, with what it is now."""

from collections.abc import Collection, Sequence

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.forges.forge import Review
from sessionkit.forges.history import History
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import changed_since
from sessionkit.git.trees import versions_at


class Seen:
    """Tells what has changed since a review.

    `routine_paths` need no approval. `records` are the committed records, as the head has them, that an
    approval is about too.
    """

    def __init__(
        self, history: History, routine_paths: Collection[str], records: Sequence[Fingerprint]
    ) -> None:
        self.routine_paths = routine_paths
        self._history = history
        self._records = records
        self._changed_paths: dict[Change, set[str]] = {history.change: set()}

    def paths_changed_since(self, review: Review) -> set[str] | None:
        """Return the governed paths that the reviewer saw otherwise, or None if nobody knows what they saw.

        A rebase changes no path, and neither does a routine edit.
        """
        history = self._history
        shown = history.seen_by(review)
        if shown is None:
            return None
        if shown not in self._changed_paths:
            paths = changed_since(history.change, history.policy, history.edits_in(shown), shown.start)
            self._changed_paths[shown] = paths.difference(self.routine_paths)
        return self._changed_paths[shown]

    def is_this_content(self, review: Review) -> bool:
        """Return whether the reviewer saw the change as it is now."""
        return self.paths_changed_since(review) == set()

    def reason_to_repeat(self, review: Review) -> str | None:
        """Return why an approval is void whichever paths have changed, or None if it is not."""
        shown = self._history.seen_by(review)
        if shown is None:
            return "what they saw can no longer be established, so they have to give it again"
        versions_seen = versions_at(shown.repo, shown.head, [record.path for record in self._records])
        if any(versions_seen[record.path] != record.new for record in self._records):
            return "the plan or the claims were changed after it"
        return None
