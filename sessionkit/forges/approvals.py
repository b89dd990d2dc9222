"""Which reviews of a pull request count, and whether they approve its content as it is now.

An approval is of the change that the reviewer was shown, and of nothing else. The pull request is approved
when someone has approved the present content, and each edit in it was seen by an approver who did not
write it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Lens, is_listed
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.forges.authorship import Authorship
from sessionkit.forges.forge import Review
from sessionkit.forges.history import History
from sessionkit.forges.wording import person
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import changed_since, new_edits
from sessionkit.git.trees import versions_at


class Approvals:
    """The reviews of one pull request. `remarks` say, by login, why someone's last word does not count.

    `routine` are the paths that need no approval. `records` are the committed records, as the head has them,
    that an approval is about too.
    """

    def __init__(
        self,
        history: History,
        authorship: Authorship,
        routine: Collection[str],
        records: Sequence[Fingerprint],
    ) -> None:
        self.history, self._authorship, self._routine, self._records = history, authorship, routine, records
        pull = history.pull
        given = history.forge.reviews(pull)
        self.all = [review for review in given if not pull.merged_at or review.at <= pull.merged_at]
        self.remarks: dict[str, str] = {}
        deciding = [review for review in self.all if review.verdict != "comment"]
        self._last = {review.by: review for review in deciding}
        self._is_same: dict[Change, bool] = {}
        counting = [review for review in deciding if self._stands(review, self._why_not(review))]
        self.objectors = [
            review.by
            for review in counting
            if review.verdict == "changes" and review is self._last[review.by]
        ]
        # A request for changes blocks even if nobody knows any more what it was about.
        self.readable = [review for review in counting if self._is_readable(review)]
        self._approvals = [review for review in self.readable if self._is_still_meant(review, deciding)]
        self.current = self._current()  # The approvals on which it may merge.

    def is_of_this_content(self, review: Review) -> bool:
        seen = self.history.seen_by(review)
        if seen is None or seen is self.history.change:
            return seen is not None
        if seen not in self._is_same:
            changed = changed_since(self.history.change, self.history.policy, self.history.edits_in(seen))
            self._is_same[seen] = changed.issubset(self._routine)
        return self._is_same[seen]

    def lenses_given_by(self, review: Review, lenses: Iterable[Lens]) -> list[str]:
        """Return the lenses that an approval gives. No edit has a lens on the word of its own writer."""
        given = []
        for lens in (each for each in lenses if _gives(review, each)):
            others = [each for each in self._approvals if _gives(each, lens)]
            if review not in self.current or self._covers_every_edit(others, lens.paths):
                given.append(lens.name)
        return list(dict.fromkeys(given))

    @cached_property
    def has_been_read_whole(self) -> bool:
        """Whether a writer has approved every file as it is, those that need no validation too."""
        everything, change = Policy(), self.history.change
        shown = filter(None, map(self.history.seen_by, self._approvals))
        return any(
            seen is change or not changed_since(change, everything, new_edits(seen, everything))
            for seen in shown
        )

    def _why_not(self, review: Review) -> str | None:
        listed = self.history.policy.forge.reviewers
        if not review.is_a_person:
            return "it is a bot's, or its user was deleted"
        if review.by.casefold() == self.history.pull.author.casefold():
            return "they opened the pull request"
        if review.is_dismissed:
            return "it was dismissed"
        if listed and not is_listed(review.by, listed):
            return "the policy's forge.reviewers does not list them"
        return None if self.history.forge.may_write(review.by) else "they may not write to the repository"

    def _is_readable(self, review: Review) -> bool:
        seen = self.history.seen_by(review)
        if review.verdict != "approve":
            return seen is not None
        if seen is None:
            return self._stands(
                review, "what they saw can no longer be established, so they have to give it again"
            )
        versions = versions_at(seen.repo, seen.head, [edit.path for edit in self._records])
        is_same = all(versions[edit.path] == edit.new for edit in self._records)
        return self._stands(review, None if is_same else "the plan or the claims were changed after it")

    def _is_still_meant(self, review: Review, deciding: list[Review]) -> bool:
        """Return whether it is an approval, and its giver has neither objected nor been dismissed since."""
        since = [each for each in deciding[deciding.index(review) :] if each.by == review.by]
        return all(each.verdict == "approve" and not each.is_dismissed for each in since)

    def _current(self) -> list[Review]:
        current = []
        for review in self._approvals:
            if self.is_of_this_content(review):
                current.append(review)
            elif review.earlier_target not in (None, self.history.pull.target):
                self._stands(review, f"it was of the change to {review.earlier_target}, and this one differs")
        if current and not self._covers_every_edit(self._approvals, Lens("").paths):
            for review in current:
                self._stands(review, "they pushed a part of the change, and someone else has to approve that")
            return []
        return current

    def _covers_every_edit(self, approvals: list[Review], paths: tuple[str, ...]) -> bool:
        """Return whether each edit to these paths was seen by one of the approvers who did not write it."""
        authorship = self._authorship
        current = [review for review in approvals if self.is_of_this_content(review)]
        if not all(authorship.may_have_written(review.by) for review in current):
            return True
        unseen = {
            edit
            for edit in authorship.edits
            if edit.place.path not in self._routine and matches(paths, edit.place.path)
        }
        for review in approvals:
            shown = self.history.seen_by(review)
            assert shown  # Else the review would not be readable.
            seen = authorship.edits if review in current else authorship.edits_in(shown)
            unseen -= {edit for edit in seen if review.by.casefold() not in edit.writers}
        return not unseen

    def _stands(self, review: Review, why_not: str | None) -> bool:
        if why_not and review is self._last[review.by]:
            self.remarks[review.by] = f"The review of {person(review.by)} does not count: {why_not}."
        return why_not is None


def _gives(review: Review, lens: Lens) -> bool:
    """Return whether the lens lists the reviewer or, if it is open to anyone, their comment names it."""
    if lens.reviewers:
        return is_listed(review.by, lens.reviewers)
    named = re.findall(r"(?im)^\s*lens\s*:\s*(\S.*?)[\s.]*$", review.text)
    return lens.name.casefold() in map(str.casefold, named)
