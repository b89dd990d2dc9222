"""This module turns a pull request's reviews into rounds of claims, findings and remediation.

    the pull request                          its records
    opened with content A                     claims of A
    ann requests changes on A                 findings, to fix
    the author pushes B                       remediation, of B
    ann approves B                            findings, with nothing to fix
    the author pushes C                       none, so the gate finds that the validation is stale

A *round* is a run of reviews that were all given to the same content. It begins with a work handoff, which is
a remediation where findings are still to be answered, and else claims. Which reviews count is decided in
`approvals`, whose first lines explain `submitted`, `usable` and `current`.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.fingerprints import Fingerprint, paths_that_differ
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.lenses import manual_checks
from sessionkit.forges.approvals import Approvals
from sessionkit.forges.forge import Review
from sessionkit.forges.transcripts import Transcript, UnsealedHandoff
from sessionkit.forges.wording import Comment, claims_of, comments_in, findings_of, person, remediation_of
from sessionkit.gate.change import Change, authors_of
from sessionkit.local.clock import utc

Edits = tuple[Fingerprint, ...]


class Round(Struct):
    """A run of reviews of one content, whichever commits had it. `edits` are what the stream claims of it."""

    change: Change
    edits: Edits
    reviews: list[Review]


class _ReviewHandoff(NamedTuple):
    """A findings handoff, with the review and the comments from which it was made."""

    handoff: UnsealedHandoff
    review: Review
    comments: list[Comment]


class Rounds:
    """Adds the rounds of one stream to its transcript.

    Call one public method, once: the first if the stream's committed claims describe its whole part of the
    change, and else the second.
    """

    def __init__(self, transcript: Transcript, approvals: Approvals) -> None:
        self._transcript = transcript
        self._approvals = approvals
        self._history = approvals.history
        self._pull = approvals.history.pull
        self._stream = transcript.stream
        self._handoffs: list[UnsealedHandoff] = []
        self._claimed_edits = self._stream.changes_of(position(self._stream).claims)
        self._last_review: _ReviewHandoff | None = None
        self._unanswered: _ReviewHandoff | None = None  # The next work handoff is its remediation.
        self._ids_of_added_reviews: set[int] = set()

    def add_reviews_of_committed_claims(self) -> None:
        """Add the reviews of the present content, as findings on the claims that are committed."""
        approvals = self._approvals
        objections = [
            review
            for review in approvals.usable
            if review.verdict == "changes" and approvals.seen.is_this_content(review)
        ]
        present = Round(self._history.change, self._claimed_edits, [*objections, *approvals.current])
        self._add_reviews(present, is_last=True)
        self._seal_all()

    def add_claims_and_reviews(self, edits_in: Callable[[Change], Edits]) -> None:
        """Add every round, with the title and the description as the claims.

        `edits_in` gives the edits of a change for which this stream answers.
        """
        *earlier, present = self._all_rounds(edits_in)
        for round in earlier:
            self._add_work(round)
            self._add_reviews(round, is_last=False)
        # An approval stays the last word where nobody has looked since. The gate then says what is stale.
        is_only_stale = self._ends_in_an_approval() and not self._may_need_a_plan(present)
        if present.reviews or self._approvals.commands.overrides or not is_only_stale:
            self._add_work(present)
            self._add_reviews(present, is_last=True)
        self._seal_all()

    def _all_rounds(self, edits_in: Callable[[Change], Edits]) -> list[Round]:
        """Return the rounds, oldest first. The last is of the present content, and may have no review."""
        approvals, change = self._approvals, self._history.change
        earlier: list[Round] = []
        objections: list[Review] = []  # Those to the present content, with no review of another after them.
        for review in approvals.usable:
            if approvals.seen.is_this_content(review):
                if review.verdict == "changes":
                    objections.append(review)
            elif review.is_an_accept and not approvals.lenses_given_by(review):
                continue  # By itself it approved nothing.
            elif seen := self._history.seen_by(review):
                # If there are such objections, the author left the present content and has come back to it.
                for objection in objections:
                    _append_or_join(earlier, Round(change, edits_in(change), [objection]))
                objections = []
                _append_or_join(earlier, Round(seen, edits_in(seen), [review]))
        return [*earlier, Round(change, edits_in(change), [*objections, *approvals.current])]

    def _ends_in_an_approval(self) -> bool:
        if self._last_review:
            return self._last_review.review.verdict == "approve"
        return position(self._stream).is_finished

    def _may_need_a_plan(self, present: Round) -> bool:
        """Return whether the present content, or the approved one, is large. Then the present size counts."""
        if not paths_that_differ(self._claimed_edits, present.edits):
            return False
        sizes = [sum(edit.lines for edit in edits) for edits in (self._claimed_edits, present.edits)]
        return 0 < self._history.policy.small_change < max(sizes)

    def _add_work(self, round: Round) -> None:
        """Add the author's handoff for the round's content: a remediation if one is owed, and else claims."""
        draft: Handoff
        if self._unanswered:
            session = self._transcript.session_for(self._unanswered.handoff.key)
            changed_paths = paths_that_differ(self._claimed_edits, round.edits)
            draft = remediation_of(self._pull, session, self._unanswered.comments, changed_paths)
            self._unanswered = None
        else:
            draft = claims_of(self._pull, round.edits)
        work = UnsealedHandoff(
            key=f"work {len(self._handoffs)}",
            draft=draft,
            by=person(self._pull.author),
            at=self._time_of_work(round),
            head=round.change.head,
            edits=round.edits,
            authors=authors_of(round.change, round.edits),
        )
        self._handoffs.append(work)
        self._claimed_edits = round.edits

    def _time_of_work(self, round: Round) -> str:
        """Return the time of the newest commit, kept between the handoff before and the round's reviews."""
        committed_at = utc(max((commit.time for commit in round.change.commits), default=0))
        earliest = self._handoffs[-1].at if self._handoffs else self._pull.opened_at
        latest = min([self._pull.updated_at, *(review.at for review in round.reviews)])
        return max(earliest, min(committed_at, latest))

    def _add_reviews(self, round: Round, *, is_last: bool) -> None:
        """Add the round's objections and then, unless those still wait for an answer, its approvals."""
        objections = [review for review in round.reviews if review.verdict == "changes"]
        approvals = [review for review in round.reviews if review.verdict == "approve"]
        if objections:
            # They share one handoff, since several would need a fan-in.
            comments = [comment for review in objections for comment in comments_in(review, blocks=True)]
            self._ids_of_added_reviews.update(review.id for review in objections)
            self._unanswered = self._add_findings(objections[0], round, comments, None)
            have_relented = all(self._has_relented(review, approvals, is_last) for review in objections)
            # If the next thing was a push, that push's remediation will hold the replies.
            is_followed_by_a_push = not is_last and not approvals
            is_answered_in_words = not is_followed_by_a_push and self._has_author_replied(comments)
            if not have_relented and not is_answered_in_words:
                return
            self._add_work(round)
        for approval in approvals:
            self._add_approval(approval, round)

    def _has_relented(self, objection: Review, approvals: list[Review], is_last_round: bool) -> bool:
        """Return whether the objector gave way with no change to the content. `approvals` are the round's."""
        if objection.by in self._approvals.objectors:
            return False
        if is_last_round:
            return True
        return any(approval.by == objection.by and approval.at >= objection.at for approval in approvals)

    def _has_author_replied(self, comments: list[Comment]) -> bool:
        """Return whether the author has replied to every comment that blocks."""
        blocking_threads = [comment.thread for comment in comments if comment.blocks]
        return all(
            any(reply.by == self._pull.author for reply in thread.replies) for thread in blocking_threads
        )

    def _add_approval(self, approval: Review, round: Round) -> None:
        """Add one findings handoff for each lens that the approval gives, or else one with no lens."""
        self._ids_of_added_reviews.add(approval.id)
        lenses = self._approvals.lenses_given_by(approval)
        first_lens = lenses[0] if lenses else None
        self._add_findings(approval, round, comments_in(approval, blocks=False), first_lens)
        for lens in lenses[1:]:
            self._add_findings(approval, round, [], lens)

    def _add_findings(
        self, review: Review, round: Round, comments: list[Comment], lens: str | None
    ) -> _ReviewHandoff:
        findings = UnsealedHandoff(
            key=f"review {review.id} {lens}",
            draft=self._findings_draft(review, comments),
            by=person(review.by),
            at=max([review.at, *(handoff.at for handoff in self._handoffs)]),
            head=round.change.head,
            lens=lens,
        )
        if self._approvals.is_of_own_work(review):
            findings.self_reason = review.text or "They accepted it in a comment."
        self._handoffs.append(findings)
        self._last_review = _ReviewHandoff(findings, review, comments)
        return self._last_review

    def _findings_draft(self, review: Review, comments: list[Comment]) -> Findings:
        """Return the review as findings. An approval also confirms the contract's manual checks."""
        confirmed = manual_checks(self._stream) if review.verdict == "approve" else ()
        return findings_of(review, comments, [check.name for check in confirmed])

    def _seal_all(self) -> None:
        if self._last_review:  # Whatever else people said changes nothing, and is still worth keeping.
            handoff, review, comments = self._last_review
            handoff.draft = self._findings_draft(review, [*comments, *self._comments_of_other_reviews()])
        for handoff in self._handoffs:
            self._transcript.add(handoff)

    def _comments_of_other_reviews(self) -> list[Comment]:
        """Return what people said in the reviews that have no handoff of their own."""
        comments = []
        for review in self._approvals.submitted:
            if review.is_a_person and review.id not in self._ids_of_added_reviews:
                comments += comments_in(review, blocks=False)
        return comments


def _append_or_join(rounds: list[Round], new: Round) -> None:
    """Append a round, or only its reviews to the last round where that was of the same content."""
    if rounds and not paths_that_differ(rounds[-1].edits, new.edits):
        rounds[-1].reviews += new.reviews
    else:
        rounds.append(new)
