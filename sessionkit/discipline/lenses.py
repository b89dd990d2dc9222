"""This module says which validations a stream still needs: its lenses, disputes and manual checks."""

from collections.abc import Iterator

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fold import OpenFinding, override_of, position
from sessionkit.discipline.handoffs import Check, Findings, Item, Lens, Work
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream


def missing_lenses(policy: Policy, stream: Stream) -> list[str]:
    """Return the names of the lenses through which the standing claims have yet to be validated.

    A lens is needed if the plan or the policy asks for it on a claimed path, or if its finding is disputed.
    An override of the validation stands in for them all.
    """
    if override_of(stream, position(stream).claims):
        return []
    missing = [
        lens.name
        for lens in lenses_of(policy, stream)
        if any(matches(lens.paths, path) for path in claimed(stream)) and not _is_given(stream, lens)
    ]
    for disputed in disputes_in(stream):
        if name := stream.session_of(disputed.handoff).opening.lens:
            missing.append(name)
    return list(dict.fromkeys(missing))


def disputes_in(stream: Stream) -> list[OpenFinding]:
    """Return the findings that were answered with no change, until a review with their lens follows."""
    reviews = [
        review for review in stream.handoffs_of(Findings) if not stream.session_of(review).opening.fan_in
    ]
    proven = [review for review in reviews if review.digest not in stream.unproven]
    withdrawn = {reference for review in proven for reference in review.withdraws}
    # Where several reviews carry a finding, the first one raised it.
    raised = {finding.reference: finding for review in reversed(reviews) for finding in _findings_in(review)}
    last_answers = {item.finding: (work, item) for work in stream.handoffs_of(Work) for item in work.items}
    disputes = []
    for reference, (work, answer) in last_answers.items():
        finding = raised.get(reference)
        if finding is None or reference in withdrawn:
            continue
        if _changes_nothing(stream, finding, work, answer) and not _is_seen(stream, finding, work, proven):
            disputes.append(finding)
    return disputes


def lenses_of(policy: Policy, stream: Stream) -> tuple[Lens, ...]:
    """Return the lenses of the policy and of the stream's plan, whichever paths they are for."""
    plan = position(stream).plan
    return (*policy.lenses, *plan.lenses) if plan else policy.lenses


def manual_checks(stream: Stream) -> list[Check]:
    """Return the checks of the contract that a validator has to confirm by hand."""
    return [check for check in checks_of(stream) if check.manual]


def _is_given(stream: Stream, lens: Lens) -> bool:
    return any(
        stream.session_of(review).lens == lens.name.casefold() and lens.may_be_given_by(review.sealed.by)
        for review in position(stream).reviews
    )


def _findings_in(review: Findings) -> Iterator[OpenFinding]:
    for finding in review.findings:
        yield OpenFinding(review.reference(finding), finding, review)


def _changes_nothing(stream: Stream, finding: OpenFinding, work: Work, answer: Item) -> bool:
    """Return whether the answer says that nothing changed, or comes with the change that was reviewed."""
    reviewed = [old for old in stream.handoffs_of(Work) if old.digest in finding.handoff.sealed.receives]
    return bool(answer.not_changed) or any(
        stream.changes_of(old) == stream.changes_of(work) for old in reviewed
    )


def _is_seen(stream: Stream, finding: OpenFinding, work: Work, reviews: list[Findings]) -> bool:
    """Return whether one of the reviews came after `work`, through the finding's lens if it has one."""
    lens = stream.session_of(finding.handoff).lens
    return any(
        stream.history.follows(review.digest, work.digest) and lens in ("", stream.session_of(review).lens)
        for review in reviews
    )
