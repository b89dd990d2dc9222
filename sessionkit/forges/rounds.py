"""Turns a pull request's reviews into rounds of claims, findings and remediation.

    the pull request                          its records
    opened with content A                     claims of A
    ann requests changes on A                 findings, to fix
    the author pushes B                       remediation, of B
    ann approves B                            findings, with nothing to fix
    the author pushes C                       none, so the gate finds that the validation is stale

Which reviews count is decided in `approvals`.
"""

from collections.abc import Callable

from msgspec import Struct

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import lenses_of, manual_checks
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.forges.approvals import Approvals
from sessionkit.forges.forge import Review
from sessionkit.forges.transcripts import Entry, Transcript
from sessionkit.forges.wording import Comment, claims_of, comments_in, findings_of, person, remediation_of
from sessionkit.gate.change import Change, authors_of
from sessionkit.local.clock import utc

Edits = tuple[Fingerprint, ...]


class Round(Struct):
    """Reviews in a row of one content, whichever commits had it."""

    change: Change
    edits: Edits
    reviews: list[Review]


class Rounds:
    """Adds the rounds of one stream to its transcript."""

    def __init__(self, transcript: Transcript, approvals: Approvals) -> None:
        self._transcript, self._approvals, self._history = transcript, approvals, approvals.history
        self._pull, self._stream = approvals.history.pull, transcript.stream
        self._entries: list[Entry] = []
        self._unanswered: tuple[str, list[Comment]] | None = None
        self._told: set[int] = set()  # The reviews whose comments have a place.
        self._last: tuple[Entry, Review, list[Comment]] | None = None
        self._edits = self._stream.changes_of(position(self._stream).claims)

    def on_own_claims(self) -> None:
        """Add the reviews of the present content, of which the branch's own claims are true."""
        approvals = self._approvals
        objections = [each for each in approvals.readable if each.verdict == "changes"]
        reviews = [*filter(approvals.is_of_this_content, objections), *approvals.current]
        self._review(Round(self._history.change, self._edits, reviews), is_last=True)
        self._write()

    def as_claims(self, edits_in: Callable[[Change], Edits]) -> None:
        """Add every round, with the title and the description as the claims."""
        approvals, change = self._approvals, self._history.change
        earlier: list[Round] = []
        objections: list[Review] = []  # To the present content, since any other was last reviewed.
        for review in approvals.readable:
            if approvals.is_of_this_content(review):
                objections += [review] if review.verdict == "changes" else []
            elif seen := self._history.seen_by(review):
                for objection in objections:
                    _join(earlier, Round(change, edits_in(change), [objection]))
                objections = []
                _join(earlier, Round(seen, edits_in(seen), [review]))
        for round in earlier:
            self._claim(round)
            self._review(round, is_last=False)
        now = Round(change, edits_in(change), [*objections, *approvals.current])
        # An approval stays the last word where nobody has looked since. The gate then says what is stale.
        is_approved = self._last[1].verdict == "approve" if self._last else position(self._stream).is_finished
        if now.reviews or not is_approved:
            self._claim(now)
            self._review(now, is_last=True)
        self._write()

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
        pushed = utc(max((commit.time for commit in round.change.commits), default=0))
        earliest = self._entries[-1].at if self._entries else self._pull.opened_at
        at = max(earliest, min([pushed, self._pull.updated_at, *(review.at for review in round.reviews)]))
        authors = authors_of(round.change, round.edits)
        author, key = person(self._pull.author), f"work {len(self._entries)}"
        self._entries.append(Entry(key, draft, author, at, round.change.head, None, round.edits, authors))
        self._edits = round.edits

    def _review(self, round: Round, *, is_last: bool) -> None:
        """Add the objections, and then the approvals. Several handoffs of objections would need a fan-in."""
        objections = [review for review in round.reviews if review.verdict == "changes"]
        approvals = [review for review in round.reviews if review.verdict == "approve"]
        if objections:
            comments = [comment for review in objections for comment in comments_in(review, blocks=True)]
            self._told.update(review.id for review in objections)
            self._unanswered = self._findings(objections[0], round, comments, None), comments
            has_relented = all(
                objection.by not in self._approvals.objectors
                and (
                    is_last or any(each.by == objection.by and each.at >= objection.at for each in approvals)
                )
                for objection in objections
            )
            has_replied = all(
                self._pull.author in dict(comment.thread.replies) for comment in comments if comment.blocks
            )
            if not has_relented and not has_replied:
                return
            self._claim(round)
        lenses = lenses_of(self._history.policy, self._stream)
        for review in approvals:
            comments = comments_in(review, blocks=False)
            self._told.add(review.id)
            given: list[str | None] = [*self._approvals.lenses_given_by(review, lenses)]
            for lens in given or [None]:
                self._findings(review, round, comments, lens)
                comments = []

    def _findings(self, review: Review, round: Round, comments: list[Comment], lens: str | None) -> str:
        key = f"review {review.id} {lens}"
        at = max([review.at, *(entry.at for entry in self._entries)])
        self._entries.append(
            Entry(key, self._draft(review, comments), person(review.by), at, round.change.head, lens)
        )
        self._last = self._entries[-1], review, comments
        return self._transcript.session_for(key)

    def _draft(self, review: Review, comments: list[Comment]) -> Findings:
        manual = [check.name for check in manual_checks(self._stream) if review.verdict == "approve"]
        return findings_of(review, comments, manual)

    def _write(self) -> None:
        if self._last:  # Whatever else people said changes nothing, and is still worth keeping.
            entry, review, comments = self._last
            others = (each for each in self._approvals.all if each.is_a_person and each.id not in self._told)
            entry.draft = self._draft(
                review, [*comments, *(one for each in others for one in comments_in(each, blocks=False))]
            )
        for entry in self._entries:
            self._transcript.add(entry)


def _join(rounds: list[Round], new: Round) -> None:
    """Add a round, or only its reviews where the last round was of the same content."""
    if rounds and _are_same(rounds[-1].edits, new.edits):
        rounds[-1].reviews += new.reviews
    else:
        rounds.append(new)


def _are_same(one: Edits, other: Edits) -> bool:
    return len(one) == len(other) and all(
        a.path == b.path and a.is_same_edit(b) for a, b in zip(one, other, strict=True)
    )
