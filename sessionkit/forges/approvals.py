"""This module decides which reviews of a pull request count, and whether they approve its present content.

An approval is of the change that the reviewer was shown, and of nothing else. The pull request is approved
when someone has approved the present content, and each edit in it was seen by an approver who did not
write it:

    ann opens it with edit 1
    bob approves                   approved
    bob pushes edit 2              not approved: nobody has seen this content
    bob approves                   not approved: only its own writer has seen edit 2
    cat approves                   approved, as it would be after ann's `/sessionkit accept`

Where the policy wants N approvals, it takes N people in both places. A lens, and the owners of some paths,
follow the same rule for their own paths alone.

`Approvals` narrows the reviews down step by step, and each step keeps a part of the one before:

    submitted    all that were given before the merge, with the opener's accepts
    counting     approvals and requests for changes, not dismissed, by people who may review
    usable       it is known what the reviewer saw, and for an approval the plan and claims are still the same
    standing     approvals whose giver has neither objected nor been dismissed since
    current      approvals of the present content, as far as every edit was seen by others than its writer
"""

from collections.abc import Sequence
from functools import cached_property

from sessionkit.discipline.handoffs import Lens, is_listed
from sessionkit.discipline.policy import OwnersLens, Policy
from sessionkit.forges.authorship import Authorship, Edit
from sessionkit.forges.comment_commands import CommentCommands
from sessionkit.forges.forge import Review
from sessionkit.forges.history import History
from sessionkit.forges.lens_givers import givers_of, owners_on_the_forge
from sessionkit.forges.seen import Seen
from sessionkit.forges.suggestions import head_with_suggestions
from sessionkit.forges.wording import person
from sessionkit.gate.coverage import changed_since, new_edits


class Approvals:
    """The reviews of one pull request, and what they amount to. `lenses` are those that its paths need."""

    def __init__(
        self,
        history: History,
        authorship: Authorship,
        seen: Seen,
        commands: CommentCommands,
        lenses: Sequence[Lens],
    ) -> None:
        self.history, self.seen, self.commands = history, seen, commands
        self._authorship = authorship
        self.remarks: dict[str, str] = {}  # By login, why that person's last review does not count.
        self.surprised: set[str] = set()  # Those of them to whom the forge's page gives no hint of it.

        pull = history.pull
        reviews = sorted([*history.forge.reviews(pull), *commands.accepts], key=lambda review: review.at)
        self.submitted = [review for review in reviews if not pull.merged_at or review.at <= pull.merged_at]
        deciding = [review for review in self.submitted if review.verdict != "comment"]
        self._last_review_by = {review.by: review for review in deciding}
        counting = [review for review in deciding if self._counts(review)]
        # The logins whose request for changes stands. It blocks even if nobody knows what it was about.
        self.objectors = [review.by for review in counting if self._is_a_standing_objection(review)]
        self.usable = [review for review in counting if self._is_usable(review)]
        self._standing = [review for review in self.usable if _is_a_standing_approval(review, deciding)]
        self._move_past_applied_suggestions()

        self._givers = givers_of(history, lenses, self._standing)
        # For each lens, the approvals that give it to the present content. They may be of an earlier one.
        self.through = {lens: self._credited(givers, lens) for lens, givers in self._givers.items()}
        # The approvals on which the pull request may merge, if they are by enough people.
        self.current = self._current_approvals()

    @property
    def missing(self) -> int:
        """How many more people have to approve the present content, apart from any lens."""
        return max(0, self.history.policy.approvals - len(_givers_among(self.current)))

    def missing_for(self, lens: Lens) -> int:
        """Return how many more people have to give a lens. That is 0 if the change does not need it."""
        return max(0, lens.approvals - len(_givers_among(self.through[lens]))) if lens in self.through else 0

    def lenses_given_by(self, review: Review) -> list[str]:
        """Return the names of the lenses that an approval gives to the present content."""
        return list(dict.fromkeys(lens.name for lens, givers in self.through.items() if review in givers))

    def is_of_own_work(self, review: Review) -> bool:
        """Return whether it is the opener's accept, and the policy lets that cover edits of their own."""
        is_allowed = self.history.policy.fresh_context.validator == "session"
        return review.is_an_accept and is_allowed and self._authorship.may_have_written(review.by)

    def is_the_opener_sole_owner(self, lens: Lens) -> bool:
        """Return whether nobody but the opener owns the lens's paths, so that nobody else could give it."""
        if not isinstance(lens, OwnersLens):
            return False
        owners = owners_on_the_forge(self.history, lens)
        return bool(owners) and all(is_listed(owner, (self.history.pull.author,)) for owner in owners)

    @property
    def stale(self) -> list[Review]:
        """Each person's last approval, oldest first, if it would help were it of the present content."""
        helpful = [review for lens in self._givers if self.missing_for(lens) for review in self._givers[lens]]
        return [
            review
            for review in self._standing
            if review is self._last_review_by[review.by]
            and (self.missing or review in helpful)
            and not self.seen.is_this_content(review)
        ]

    @cached_property
    def would_an_accept_help(self) -> bool:
        """Whether an approver has pushed an edit, which the opener could cover with an accept."""
        pull = self.history.pull
        present = [review for review in self._standing if self.seen.is_this_content(review)]
        if any(review.is_an_accept for review in present) or len(present) == len(self.current):
            return False
        return bool(self.missing) and not pull.is_by_a_bot and self.history.forge.may_write(pull.author)

    @cached_property
    def is_every_file_approved(self) -> bool:
        """Whether a writer has approved or overridden every file as it is now, even those that are exempt."""
        exempting_nothing = Policy()
        change = self.history.change
        for approval in (*self._standing, *map(self.commands.as_review, self.commands.overrides)):
            seen = self.history.seen_by(approval)
            if seen is change:
                return True
            if seen and not changed_since(change, exempting_nothing, new_edits(seen, exempting_nothing)):
                return True
        return False

    def _counts(self, review: Review) -> bool:
        forge, listed_reviewers = self.history.forge, self.history.policy.forge.reviewers
        if not review.is_a_person:
            self._remark_on(review, "it is a bot's, or its user was deleted")
        elif is_listed(review.by, (self.history.pull.author,)) and not review.is_an_accept:
            self._remark_on(review, "they opened the pull request")
        elif review.is_dismissed:
            self._remark_on(review, "it was dismissed")
        elif not forge.may_write(review.by):
            self._remark_on(review, "they may not write to the repository")
        elif listed_reviewers and not forge.is_among(review.by, listed_reviewers):
            self._remark_on(review, "the policy's forge.reviewers does not list them", is_a_surprise=True)
        else:
            return True
        return False

    def _is_a_standing_objection(self, review: Review) -> bool:
        """Return whether it is its giver's last word, requests changes, and has not been overridden since."""
        override = self.commands.override
        is_overridden = override is not None and review.at < override.comment.at
        return review.verdict == "changes" and review is self._last_review_by[review.by] and not is_overridden

    def _is_usable(self, review: Review) -> bool:
        if review.verdict != "approve":
            return self.history.seen_by(review) is not None
        reason = self.seen.reason_to_repeat(review)
        if reason:
            self._remark_on(review, reason, is_a_surprise=True)
        return reason is None

    def _move_past_applied_suggestions(self) -> None:
        """Let each stale approval stand for any later head that only applies its giver's suggestions."""
        suggestions = [suggestion for review in self.submitted for suggestion in review.suggestions]
        for approval in self._standing:
            theirs = [suggestion for suggestion in suggestions if suggestion.by == approval.by]
            if theirs and not self.seen.is_this_content(approval):
                approval.head_with_suggestions = head_with_suggestions(self.history, approval, theirs)

    def _current_approvals(self) -> list[Review]:
        whole_change = Lens("", approvals=self.history.policy.approvals)
        current = self._credited(self._standing, whole_change)
        for approval in self._standing:
            if approval in current or (approval.is_an_accept and self.lenses_given_by(approval)):
                continue
            if self.seen.is_this_content(approval):
                reason = "they pushed a part of the change, and someone else has to approve that"
                self._remark_on(approval, reason, is_a_surprise=True)
            elif approval.earlier_target not in (None, self.history.pull.target):
                reason = f"it was of the change to {approval.earlier_target}, and this one differs"
                self._remark_on(approval, reason, is_a_surprise=True)
        # An accept that adds nothing would only make the opener look like an approver.
        others = [
            review for review in self._standing if not review.is_an_accept or self.lenses_given_by(review)
        ]
        without_accepts = self._credited(others, whole_change) if others != self._standing else current
        return without_accepts if len(_givers_among(without_accepts)) >= whole_change.approvals else current

    def _credited(self, approvals: list[Review], lens: Lens) -> list[Review]:
        """Return those of the approvals that count toward the lens, for its paths as they are now.

        If some edit there was seen by too few others than its writer, only that many people's are returned.
        """
        present = [
            approval
            for approval in approvals
            if self._has_seen_as_they_are(approval, lens) and self._may_count(approval, approvals, lens)
        ]
        # Those who wrote nothing come first, so theirs are the approvals that are kept.
        people = sorted(_givers_among(present), key=self._authorship.may_have_written)
        bystanders = [login for login in people if not self._authorship.may_have_written(login)]
        if len(bystanders) >= min(lens.approvals, len(people)):
            return present  # They have seen everything and written nothing, so no edit needs tracing.
        fewest = self._fewest_witnesses(approvals, present, lens)
        if fewest is None or fewest >= lens.approvals:
            return present
        return [approval for approval in present if approval.by in people[:fewest]]

    def _has_seen_as_they_are(self, approval: Review, lens: Lens) -> bool:
        changed_paths = self.seen.paths_changed_since(approval)
        return changed_paths is not None and not any(map(lens.covers, changed_paths))

    def _may_count(self, approval: Review, approvals: list[Review], lens: Lens) -> bool:
        """Return False for an accept if too few others have looked since the opener last changed the paths.

        Taking out an edit of one's own leaves nothing to trace, and the opener must not approve that alone.
        """
        if not approval.is_an_accept or self._covers_own_edits(approval, lens):
            return True

        def has_changed_them_since(head: str | None) -> bool:
            return any(map(lens.covers, self._authorship.paths_changed_by(approval.by, since=head)))

        others = [other for other in approvals if not other.is_an_accept]
        since_then = [other for other in others if not has_changed_them_since(other.last_head_seen)]
        has_changed_nothing = not has_changed_them_since(None)
        return has_changed_nothing or len(_givers_among(since_then)) >= lens.approvals

    def _covers_own_edits(self, approval: Review, lens: Lens) -> bool:
        return self.is_of_own_work(approval) or (
            approval.is_an_accept and self.is_the_opener_sole_owner(lens)
        )

    def _fewest_witnesses(self, approvals: list[Review], present: list[Review], lens: Lens) -> int | None:
        """Return how many approvers, its writers apart, saw the lens's least seen edit, if it has any."""
        authorship = self._authorship
        witnesses: dict[Edit, set[str]] = {
            edit: set()
            for edit in authorship.edits
            if edit.place.path not in self.seen.routine_paths and lens.covers(edit.place.path)
        }
        for approval in approvals:
            shown = self.history.seen_by(approval)
            assert shown  # Else the review would not be usable.
            covers_own_edits = self._covers_own_edits(approval, lens)
            for edit in authorship.edits if approval in present else authorship.edits_in(shown):
                if edit in witnesses and (covers_own_edits or approval.by.casefold() not in edit.writers):
                    witnesses[edit].add(approval.by)
        return min(map(len, witnesses.values()), default=None)

    def _remark_on(self, review: Review, reason: str, *, is_a_surprise: bool = False) -> None:
        """Note for the verdict why a review does not count, unless its giver has reviewed again since."""
        if review is self._last_review_by[review.by]:
            what = "accept" if review.is_an_accept else "review"
            self.remarks[review.by] = f"The {what} of {person(review.by)} does not count: {reason}."
            if is_a_surprise:
                self.surprised.add(review.by)


def _givers_among(approvals: Sequence[Review]) -> list[str]:
    return list(dict.fromkeys(approval.by for approval in approvals))


def _is_a_standing_approval(review: Review, deciding: list[Review]) -> bool:
    """Return whether it is an approval, and its giver has neither objected nor been dismissed since."""
    this_and_later = deciding[deciding.index(review) :]
    theirs = [later for later in this_and_later if later.by == review.by]
    return all(later.verdict == "approve" and not later.is_dismissed for later in theirs)
