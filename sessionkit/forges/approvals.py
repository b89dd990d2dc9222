"""This module decides which reviews of a pull request count, and whether they approve its present content.

An approval is of the change that the reviewer was shown, and of nothing else. The pull request is approved
when someone has approved the present content, and each edit in it was seen by an approver who did not
write it:

    ann opens it with edit 1
    bob approves                   approved
    bob pushes edit 2              not approved: nobody has seen this content
    bob approves                   not approved: only its own writer has seen edit 2
    cat approves                   approved

`Approvals` narrows the reviews down step by step, and each step keeps a part of the one before:

    submitted    all that were given before the merge
    counting     approvals and requests for changes, not dismissed, by people who may review
    usable       it is known what the reviewer saw, and for an approval the plan and claims are still the same
    standing     approvals whose giver has neither objected nor been dismissed since
    current      approvals of the present content, provided that every edit was seen by a second person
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

_EVERY_PATH = Lens("").paths  # A lens covers every path unless it names some.
_LENS_IN_A_COMMENT = r"(?im)^\s*lens\s*:\s*(\S.*?)[\s.]*$"


class Approvals:
    """The reviews of one pull request, and what they amount to.

    `routine_paths` need no approval. `records` are the committed records, as the head has them, that an
    approval is about too.
    """

    def __init__(
        self,
        history: History,
        authorship: Authorship,
        routine_paths: Collection[str],
        records: Sequence[Fingerprint],
    ) -> None:
        self.history = history
        self._authorship = authorship
        self._routine_paths = routine_paths
        self._records = records
        self._has_present_content: dict[Change, bool] = {}
        # By login, why that person's last review does not count.
        self.remarks: dict[str, str] = {}

        pull = history.pull
        reviews = history.forge.reviews(pull)
        self.submitted = [review for review in reviews if not pull.merged_at or review.at <= pull.merged_at]
        deciding = [review for review in self.submitted if review.verdict != "comment"]
        self._last_review_by = {review.by: review for review in deciding}
        counting = [review for review in deciding if self._counts(review)]
        # The logins whose request for changes stands. It blocks even if nobody knows what it was about.
        self.objectors = [
            review.by
            for review in counting
            if review.verdict == "changes" and review is self._last_review_by[review.by]
        ]
        self.usable = [review for review in counting if self._is_usable(review)]
        self._standing = [review for review in self.usable if _is_a_standing_approval(review, deciding)]
        # The approvals on which the pull request may merge. It is approved if there is any.
        self.current = self._current_approvals()

    def is_of_this_content(self, review: Review) -> bool:
        """Return whether the reviewer saw the change as it is now, apart from rebases and routine edits."""
        history = self.history
        seen = history.seen_by(review)
        if seen is None:
            return False
        if seen is history.change:
            return True
        if seen not in self._has_present_content:
            changed_paths = changed_since(history.change, history.policy, history.edits_in(seen))
            self._has_present_content[seen] = changed_paths.issubset(self._routine_paths)
        return self._has_present_content[seen]

    def lenses_given_by(self, review: Review, lenses: Iterable[Lens]) -> list[str]:
        """Return the names of the lenses that an approval gives. Nobody gives one to their own edit."""
        names = []
        for lens in lenses:
            if not _gives(review, lens):
                continue
            giving_it = [approval for approval in self._standing if _gives(approval, lens)]
            if review not in self.current or self._is_each_edit_seen_by_another(giving_it, lens.paths):
                names.append(lens.name)
        return list(dict.fromkeys(names))

    @cached_property
    def is_every_file_approved(self) -> bool:
        """Whether a writer has approved every file as it is now, even those that the policy exempts."""
        exempting_nothing = Policy()
        change = self.history.change
        for approval in self._standing:
            seen = self.history.seen_by(approval)
            if seen is change:
                return True
            if seen and not changed_since(change, exempting_nothing, new_edits(seen, exempting_nothing)):
                return True
        return False

    def _counts(self, review: Review) -> bool:
        reason = self._reason_to_ignore(review)
        if reason:
            self._remark_on(review, reason)
        return reason is None

    def _reason_to_ignore(self, review: Review) -> str | None:
        listed_reviewers = self.history.policy.forge.reviewers
        if not review.is_a_person:
            return "it is a bot's, or its user was deleted"
        if review.by.casefold() == self.history.pull.author.casefold():
            return "they opened the pull request"
        if review.is_dismissed:
            return "it was dismissed"
        if listed_reviewers and not is_listed(review.by, listed_reviewers):
            return "the policy's forge.reviewers does not list them"
        if not self.history.forge.may_write(review.by):
            return "they may not write to the repository"
        return None

    def _is_usable(self, review: Review) -> bool:
        seen = self.history.seen_by(review)
        if review.verdict != "approve":
            return seen is not None
        if seen is None:
            self._remark_on(
                review, "what they saw can no longer be established, so they have to give it again"
            )
            return False
        versions_seen = versions_at(seen.repo, seen.head, [record.path for record in self._records])
        if any(versions_seen[record.path] != record.new for record in self._records):
            self._remark_on(review, "the plan or the claims were changed after it")
            return False
        return True

    def _current_approvals(self) -> list[Review]:
        current = []
        for approval in self._standing:
            if self.is_of_this_content(approval):
                current.append(approval)
            elif approval.earlier_target not in (None, self.history.pull.target):
                reason = f"it was of the change to {approval.earlier_target}, and this one differs"
                self._remark_on(approval, reason)
        if current and not self._is_each_edit_seen_by_another(self._standing, _EVERY_PATH):
            reason = "they pushed a part of the change, and someone else has to approve that"
            for approval in current:
                self._remark_on(approval, reason)
            return []
        return current

    def _is_each_edit_seen_by_another(self, approvals: list[Review], patterns: tuple[str, ...]) -> bool:
        """Return whether each edit to a matching path was seen by an approver who did not write it."""
        authorship = self._authorship
        of_this_content = [approval for approval in approvals if self.is_of_this_content(approval)]
        if any(not authorship.may_have_written(approval.by) for approval in of_this_content):
            return True  # That approver has seen everything, and written nothing.
        unseen = {
            edit
            for edit in authorship.edits
            if edit.place.path not in self._routine_paths and matches(patterns, edit.place.path)
        }
        for approval in approvals:
            shown = self.history.seen_by(approval)
            assert shown  # Else the review would not be usable.
            edits_seen = authorship.edits if approval in of_this_content else authorship.edits_in(shown)
            unseen -= {edit for edit in edits_seen if approval.by.casefold() not in edit.writers}
        return not unseen

    def _remark_on(self, review: Review, reason: str) -> None:
        """Note for the verdict why a review does not count, unless its giver has reviewed again since."""
        if review is self._last_review_by[review.by]:
            self.remarks[review.by] = f"The review of {person(review.by)} does not count: {reason}."


def _is_a_standing_approval(review: Review, deciding: list[Review]) -> bool:
    """Return whether it is an approval, and its giver has neither objected nor been dismissed since."""
    this_and_later = deciding[deciding.index(review) :]
    theirs = [later for later in this_and_later if later.by == review.by]
    return all(later.verdict == "approve" and not later.is_dismissed for later in theirs)


def _gives(review: Review, lens: Lens) -> bool:
    """Return whether the lens lists the reviewer or, if it is open to anyone, their comment names it."""
    if lens.reviewers:
        return is_listed(review.by, lens.reviewers)
    named = re.findall(_LENS_IN_A_COMMENT, review.text)
    return lens.name.casefold() in map(str.casefold, named)
