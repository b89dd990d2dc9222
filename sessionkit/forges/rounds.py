"""A pull request's reviews as rounds of claims, findings and remediation, and which of them count."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works, lenses_of, manual_checks
from sessionkit.discipline.handoffs import Findings, Handoff, is_listed
from sessionkit.discipline.ledger import Widening
from sessionkit.discipline.policy import Policy
from sessionkit.forges.forge import PullRequest, Review
from sessionkit.forges.transcripts import Step, Transcript
from sessionkit.forges.wording import Comment, claims_of, comments_in, findings_of, person, remediation_of
from sessionkit.gate.change import Change, authors_of
from sessionkit.git.trees import versions_at
from sessionkit.local.clock import utc

Edits = tuple[Fingerprint, ...]


class Reviews:
    """Those that count, whatever they saw. `remarks` say why the others do not."""

    def __init__(self, policy: Policy, pull: PullRequest, given: Sequence[Review]) -> None:
        self.pull, self.policy = pull, policy
        self.all = [each for each in given if each.at <= (pull.merged_at or "9")]
        self.remarks: dict[str, str] = {}
        deciding = [each for each in self.all if each.verdict != "comment"]
        self.last = {each.by: each for each in deciding}
        self.counting = [each for each in deciding if self.stands(each, self._why_not(each))]
        self.objectors = [
            each.by for each in self.counting if each.verdict == "changes" and each is self.last[each.by]
        ]

    def stands(self, review: Review, why_not: str | None) -> bool:
        """Only a person's last word is remarked on."""
        if why_not and review is self.last[review.by]:
            self.remarks[review.by] = f"The review of {person(review.by)} does not count: {why_not}."
        return why_not is None

    def _why_not(self, review: Review) -> str | None:
        listed, is_approval = self.policy.forge.reviewers, review.verdict == "approve"
        # Whoever cannot be checked may block and not approve, unless the policy vouches for them.
        may_write = review.may_write or (review.may_write is None and (not is_approval or bool(listed)))
        reasons = {
            "it is a bot's, or its user was deleted": not review.is_a_person,
            "they opened the pull request": review.by.casefold() == self.pull.author.casefold(),
            "it was dismissed": review.is_dismissed or (is_approval and self.last[review.by].is_dismissed),
            "the policy's forge.reviewers does not list them": listed and not is_listed(review.by, listed),
            "they were asked to review again": review.may_write is None and not may_write,
            "they may not write to the repository": not may_write,
            "the target branch was changed after it": is_approval and review.is_retargeted,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


class Round(Struct):
    """Reviews in a row of one content, whichever commits had it."""

    change: Change
    edits: Edits
    reviews: list[Review]


class Rounds:
    """They go into a transcript. `seen` gives what a reviewer saw, and `logins` whose some emails are."""

    def __init__(
        self,
        transcript: Transcript,
        reviews: Reviews,
        seen: Callable[[Review], Change | None],
        logins: Callable[[Iterable[str]], set[str]],
    ) -> None:
        self._transcript, self._reviews, self._seen, self._logins = transcript, reviews, seen, logins
        self._pull, self._stream = reviews.pull, transcript.stream
        self._steps: list[Step] = []
        self._unanswered: tuple[str, list[Comment]] | None = None
        self._told: set[int] = set()  # The reviews whose comments have a place.
        self._last: tuple[Step, Review, list[Comment]] | None = None
        self._edits = self._stream.changes_of(position(self._stream).claims)
        self._accepted: tuple[Edits, set[str]] = (), set()

    def on_own_claims(self, change: Change, is_claimed: Callable[[Change], bool]) -> None:
        """The branch's claims are true of the head, so only reviews of that content are records."""
        self._accepted = self._stream.changes_of(next(reversed(accepted_works(self._stream)), None)), set()
        reviews = [
            review
            for review, seen in self._established(has_own_claims=True)
            if self._reviews.stands(review, None if is_claimed(seen) else "the change was edited after it")
        ]
        self._review(Round(change, self._edits, reviews))
        self._write()

    def as_claims(self, change: Change, edits_in: Callable[[Change], Edits]) -> None:
        """The title and the description are the claims."""
        now = Round(change, edits_in(change), [])
        rounds: list[Round] = []
        for review, seen in self._established(has_own_claims=False):
            edits = edits_in(seen)
            if not rounds or not _are_same(rounds[-1].edits, edits):
                rounds.append(Round(seen, edits, []))
            rounds[-1].reviews.append(review)
        # Where the content was the same before, those approvals stand, and those objections are past.
        for same in (each for each in rounds if _are_same(each.edits, now.edits)):
            now.reviews += [each for each in same.reviews if each.verdict == "approve" or same is rounds[-1]]
            same.reviews = [each for each in same.reviews if each not in now.reviews]
        for earlier in rounds:
            if any(self._is_independent(each, earlier) for each in earlier.reviews):
                self._claim(earlier)
                self._review(earlier)
        # An approval stays the last word where nobody has looked since. The gate then says what is stale.
        is_approved = self._last[1].verdict == "approve" if self._last else position(self._stream).is_finished
        if not is_approved or any(self._is_independent(each, now) for each in now.reviews):
            self._claim(now)
            self._review(now)
        self._write()

    def _established(self, *, has_own_claims: bool) -> Iterator[tuple[Review, Change]]:
        at = position(self._stream)
        files = [each.file for each in (*at.plans, *(at.works if has_own_claims else ()))]
        files += [each.file for each in self._stream.lines_of(Widening) if each.file]
        for review in self._reviews.counting:
            seen, why_not = self._seen(review), None
            if seen is None:
                why_not = "what they saw can no longer be established, so they have to give it again"
            elif review.verdict == "approve" and review.is_reworded and not has_own_claims:
                why_not = "the title or the description was edited after it"
            elif review.verdict == "approve" and ABSENT in versions_at(seen.repo, seen.head, files).values():
                why_not = "the plan or the claims were changed after it"
            if seen and why_not is None:
                yield review, seen
            elif review.verdict == "approve":  # A request for changes blocks all the same.
                self._reviews.stands(review, why_not)

    def _is_independent(self, review: Review, round: Round) -> bool:
        """Each edit needs a validator who did not write it. One that another has approved has had one."""
        if review.verdict != "approve":
            return True
        accepted, by = self._accepted
        is_excused = by != {review.by} and not self._lenses(review)
        emails = {*authors_of(round.change, round.edits, accepted if is_excused else ())}
        emails |= {work.sealed.by for work in position(self._stream).works}
        is_own = review.by.casefold() in self._logins(emails)
        return self._reviews.stands(review, "they wrote a part of the change" if is_own else None)

    def _claim(self, round: Round) -> None:
        before, after = ({edit.path: edit for edit in edits} for edits in (self._edits, round.edits))
        changed = [
            path
            for path in before | after
            if not (path in before and path in after and before[path].is_same_edit(after[path]))
        ]
        draft: Handoff = claims_of(self._pull, round.edits)
        if self._unanswered:
            draft, self._unanswered = remediation_of(self._pull, *self._unanswered, changed), None
        pushed = utc(max((each.time for each in round.change.commits), default=0))
        earliest = self._steps[-1].at if self._steps else self._pull.opened_at
        at = max(earliest, min([pushed, self._pull.updated_at, *(each.at for each in round.reviews)]))
        authors = authors_of(round.change, round.edits, self._accepted[0])
        author, key = person(self._pull.author), f"work {len(self._steps)}"
        self._steps.append(Step(key, draft, author, at, round.change.head, None, round.edits, authors))
        self._edits = round.edits

    def _review(self, round: Round) -> None:
        """The objections first, as one handoff, since they would otherwise need a fan-in."""
        objections = [each for each in round.reviews if each.verdict == "changes"]
        approvals = [
            each for each in round.reviews if each.verdict == "approve" and self._is_independent(each, round)
        ]
        if objections:
            comments = [comment for each in objections for comment in comments_in(each, blocks=True)]
            self._told.update(each.id for each in objections)
            self._unanswered = self._findings(objections[0], round, comments, None), comments
            has_relented = all(
                any(each.by == one.by and each.at >= one.at for each in approvals)
                and one.by not in self._reviews.objectors
                for one in objections
            )
            has_replied = all(
                self._pull.author in dict(each.thread.replies) for each in comments if each.blocks
            )
            if not has_relented and not has_replied:
                return
            self._claim(round)
        for review in approvals:
            comments = comments_in(review, blocks=False)
            self._told.add(review.id)
            for lens in self._lenses(review) or [None]:
                self._findings(review, round, comments, lens)
                comments = []
        if approvals:
            self._accepted = round.edits, {each.by for each in approvals}

    def _findings(self, review: Review, round: Round, comments: list[Comment], lens: str | None) -> str:
        key = f"review {review.id} {lens}"
        at = max([review.at, *(step.at for step in self._steps)])
        self._steps.append(
            Step(key, self._draft(review, comments), person(review.by), at, round.change.head, lens)
        )
        self._last = self._steps[-1], review, comments
        return self._transcript.session_for(key)

    def _draft(self, review: Review, comments: list[Comment]) -> Findings:
        manual = [check.name for check in manual_checks(self._stream) if review.verdict == "approve"]
        return findings_of(review, comments, manual)

    def _lenses(self, review: Review) -> list[str | None]:
        """Those that name the reviewer, and those open to anyone that the reviewer names."""
        named = {name.casefold() for name in re.findall(r"(?im)^\s*lens\s*:\s*(\S.*?)[\s.]*$", review.text)}
        lenses = lenses_of(self._reviews.policy, self._stream)
        given = (
            each
            for each in lenses
            if is_listed(review.by, each.reviewers) or (not each.reviewers and each.name.casefold() in named)
        )
        return list(dict.fromkeys(each.name for each in given))

    def _write(self) -> None:
        if self._last:  # Whatever else people said changes nothing, and is still worth keeping.
            step, review, comments = self._last
            others = (each for each in self._reviews.all if each.is_a_person and each.id not in self._told)
            step.draft = self._draft(
                review, [*comments, *(one for each in others for one in comments_in(each, blocks=False))]
            )
        for step in self._steps:
            self._transcript.add(step)


def _are_same(one: Edits, other: Edits) -> bool:
    return len(one) == len(other) and all(
        a.path == b.path and a.is_same_edit(b) for a, b in zip(one, other, strict=True)
    )
