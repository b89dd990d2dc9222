"""This module is the part of the fold that reads reviews: which of them count, and which findings are open.

A *review* is a findings handoff. Its findings outlive the claims that they were found on:

    claims 1 --+-- Ann's review, with the fix F1
               +-- claims 2 -- Bob's review, with nothing to fix

F1 is open, though claims 2 replaced claims 1 and Bob accepted them. A fix is closed by an answer, and a pivot
by a new plan. Only its finder can take either back: by naming it under `withdraws`, or by writing their
review again after it was refused.
"""

from functools import cached_property
from itertools import combinations

from sessionkit.discipline.handoffs import Finding, Findings, Plan, Remediation, Work
from sessionkit.discipline.ledger import Opening, Refusal
from sessionkit.discipline.visible_records import VisibleRecords

# This maps a finding's reference to the finding and the review that holds it.
FindingsByReference = dict[str, tuple[Finding, Findings]]


class Reviews:
    """This answers the fold's questions about the reviews among some of a stream's records."""

    def __init__(self, records: VisibleRecords) -> None:
        self._records = records
        self._reviews = records.handoffs_of(Findings)

    def counting_for(self, work: Work) -> tuple[Findings, ...]:
        """Return the validators' own reviews of these claims that are in force and not unproven."""
        return tuple(review for review in self._in_force(work) if review.digest not in self._records.unproven)

    def needing_a_fan_in(self, work: Work) -> tuple[Findings, ...]:
        """Return the reviews of these claims if a fan-in has to merge them, and else nothing.

        Validators who took turns, or who all found nothing, need no fan-in. Two fan-ins need no third.
        """
        reviews = self._in_force(work)
        if not any(review.has_objections for review in reviews):
            return ()
        are_apart = any(self._are_apart(earlier, later) for earlier, later in combinations(reviews, 2))
        return reviews if are_apart else ()

    def open_findings(self) -> tuple[FindingsByReference, FindingsByReference]:
        """Return the fixes with no answer and the pivots with no new plan, whichever claims they were on."""
        records = self._records
        fixes: FindingsByReference = {}
        pivots: FindingsByReference = {}
        withdrawn = self._withdrawn_by_name.union(*map(_raised_in, self._rewritten_after_refusal))
        for review in self._reviews:
            is_replanned = any(
                records.follows(plan.digest, review.digest) for plan in records.handoffs_of(Plan)
            )
            for finding in review.findings:
                reference = review.reference(finding)
                # A refused fan-in gives way to the reviews that it copied from.
                is_refused_copy = finding.by and review.digest in records.refused
                if reference in withdrawn or is_refused_copy:
                    continue
                if finding.disposition == "fix" and not self._is_answered(reference, is_replanned):
                    fixes[reference] = finding, review
                elif finding.disposition == "pivot" and not is_replanned:
                    pivots[reference] = finding, review
        return fixes, pivots

    def _in_force(self, work: Work) -> tuple[Findings, ...]:
        """Return the reviews of these claims that are no fan-in, and were not refused or written again."""
        fan_ins = {opening.digest for opening in self._records.lines_of(Opening) if opening.fan_in}
        return tuple(
            review
            for review in self._reviews
            if work.digest in review.sealed.receives
            and review.sealed.opening not in fan_ins
            and review.digest not in self._records.refused
            and review not in self._rewritten_after_refusal
            and review.digest not in self._rewritten_to_withdraw
        )

    def _are_apart(self, earlier: Findings, later: Findings) -> bool:
        """Return whether two reviews were written in parallel, and no other review has merged them."""
        if self._records.follows(later.digest, earlier.digest):
            return False
        return not any(
            earlier.digest in merge.sealed.merges and later.digest in merge.sealed.merges
            for merge in self._reviews
            if merge.digest not in self._records.refused
        )

    def _is_answered(self, reference: str, is_replanned: bool) -> bool:
        # After a new plan the builder starts afresh, so their claims carry the answers.
        return any(
            item.finding == reference
            for work in self._records.handoffs_of(Work)
            if work.digest not in self._records.refused and (is_replanned or isinstance(work, Remediation))
            for item in work.items
        )

    @cached_property
    def _rewritten_after_refusal(self) -> list[Findings]:
        """Return the refused reviews that their own author has written again, with answers."""
        rewritten = []
        for refusal in self._records.lines_of(Refusal):
            refused = self._with_merged_parts(refusal.handoff)
            authors_since = {
                review.sealed.by
                for review in self._reviews
                if review.answers and self._records.follows(review.digest, refusal.digest)
            }
            rewritten += [
                old for old in self._reviews if old.digest in refused and old.sealed.by in authors_since
            ]
        return rewritten

    @cached_property
    def _withdrawn_by_name(self) -> set[str]:
        """Return the references of the findings that their own finder has named under `withdraws`."""
        withdrawn: set[str] = set()
        for new in self._reviews:
            if not new.withdraws or new.digest in self._records.refused:
                continue
            for old in self._reviews:
                if old.sealed.by == new.sealed.by and self._records.follows(new.digest, old.digest):
                    withdrawn |= _raised_in(old).intersection(new.withdraws)
        return withdrawn

    @cached_property
    def _rewritten_to_withdraw(self) -> set[str]:
        """Return the digests of the reviews that their author has written again, less some findings."""
        rewritten: set[str] = set()
        for new in self._reviews:
            if new.withdraws and self._withdrawn_by_name.issuperset(new.withdraws):
                parts = self._with_merged_parts(new.digest)
                rewritten.update(
                    old.digest
                    for old in self._reviews
                    if old is not new and old.digest in parts and old.sealed.by == new.sealed.by
                )
        return rewritten

    def _with_merged_parts(self, digest: str) -> set[str]:
        """Return a handoff's digest, and those of all that it merges, however indirectly."""
        reached: set[str] = set()
        waiting = [digest]
        while waiting:
            current = waiting.pop()
            reached.add(current)
            if handoff := self._records.stream.handoff(current):
                waiting += set(handoff.sealed.merges) - reached
        return reached


def _raised_in(review: Findings) -> set[str]:
    """Return the references of a review's own findings, without those that it carries from another."""
    return {review.reference(finding) for finding in review.findings if not finding.source}
