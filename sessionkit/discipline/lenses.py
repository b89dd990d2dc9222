"""This module says which validations a stream still needs: more approvals, lenses, owners and manual checks.

A *lens* is a point of view from which some paths must be validated. The owners of a path count as one more
lens. A validation through a lens goes stale only when that lens's own paths change:

    claims of pay.py and ui.py          Ann, who owns pay.py, accepts them
    newer claims: ui.py has changed     they need a validator, and Ann's word on pay.py stands
    newer claims: pay.py has changed    they need Ann again
"""

from collections.abc import Callable, Collection, Iterable, Iterator

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fingerprints import paths_that_differ
from sessionkit.discipline.fold import OpenFinding, override_of, position, reviews_of
from sessionkit.discipline.handoffs import Check, Findings, Item, Lens, Work
from sessionkit.discipline.policy import OwnersLens, Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream

# It returns the person to whom a review is credited, or None if the review does not count.
Credit = Callable[[Findings], str | None]


def by_its_author(review: Findings) -> str:
    """Credit a review to the name in it. The gate also knows of aliases, freshness and signatures."""
    return review.sealed.by.casefold()


def missing_approvals(policy: Policy, stream: Stream, credit: Credit = by_its_author) -> int:
    """Return how many more people have to validate the standing claims, for the policy's `approvals`.

    That is 0 where validation was skipped or overridden, and where one will do and anyone has given it.
    """
    standing = position(stream)
    if override_of(stream, standing.claims) or (standing.is_finished and not standing.reviews):
        return 0
    if policy.approvals == 1:  # Other rules say so if that review does not count.
        return 0 if standing.reviews else 1
    people = set(map(credit, standing.reviews)) - {None}
    return max(0, policy.approvals - len(people))


def missing_lenses(policy: Policy, stream: Stream, credit: Credit = by_its_author) -> list[str]:
    """Return the names of the lenses through which the standing claims have yet to be validated.

    A lens is needed if the plan or the policy asks for it on a claimed path, or if its finding is disputed.
    An override of the validation stands in for them all.
    """
    if override_of(stream, position(stream).claims):
        return []
    missing = []
    for lens in lenses_due(policy, [stream], claimed(stream)):
        people = set(map(credit, _reviews_through(stream, lens))) - {None}
        if len(people) < lens.approvals:
            missing.append(lens.name)
    for disputed in disputes_in(stream):
        if name := stream.session_of(disputed.handoff).opening.lens:
            missing.append(name)
    return list(dict.fromkeys(missing))


def approvals_of(policy: Policy, stream: Stream) -> list[Findings]:
    """Return each person's newest review on which the claims pass: of these, or of earlier ones by a lens."""
    reviews = list(position(stream).reviews)
    for lens in lenses_due(policy, [stream], claimed(stream)):
        reviews += _reviews_through(stream, lens)
    oldest_first = sorted(reviews, key=lambda review: review.sealed.at)
    return list({review.sealed.by: review for review in oldest_first if not review.has_objections}.values())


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
    """Return all the lenses of the policy and of the plan, and the owners of the claimed paths."""
    return (*policy.lenses, *_planned_lenses(stream), *policy.owners_of(claimed(stream)))


def lenses_due(policy: Policy, streams: Iterable[Stream], paths: Collection[str]) -> list[Lens]:
    """Return the lenses of the policy and of these streams' plans, and the owners, that the paths need."""
    lenses = dict.fromkeys(
        [*policy.lenses, *(lens for stream in streams for lens in _planned_lenses(stream))]
    )
    return [*(lens for lens in lenses if any(map(lens.covers, paths))), *policy.owners_of(paths)]


def is_through(stream: Stream, review: Findings, lens: Lens) -> bool:
    """Return whether a review names the lens, which an owner need not, and its giver may give it."""
    session = stream.session_of(review)
    names_it = session.lens == lens.name.casefold()
    if session.is_from_a_forge:  # The forge was asked who may give it, since only that knows the teams.
        return names_it
    return (names_it or isinstance(lens, OwnersLens)) and lens.may_be_given_by(review.sealed.by)


def manual_checks(stream: Stream) -> list[Check]:
    """Return the checks of the contract that a validator has to confirm by hand."""
    return [check for check in checks_of(stream) if check.manual]


def _planned_lenses(stream: Stream) -> tuple[Lens, ...]:
    plan = position(stream).plan
    return plan.lenses if plan else ()


def _reviews_through(stream: Stream, lens: Lens) -> list[Findings]:
    """Return the reviews that give the lens: of the standing claims, or earlier ones that hold."""
    reviews = [*position(stream).reviews, *_earlier_acceptances_that_hold(stream, lens)]
    return [review for review in reviews if is_through(stream, review, lens)]


def _earlier_acceptances_that_hold(stream: Stream, lens: Lens) -> Iterator[Findings]:
    """Yield the reviews of replaced claims, unless the lens's paths changed or their giver objected."""
    standing, follows = position(stream), stream.history.follows
    if lens.is_for_every_change:
        return
    objections = [review for review in stream.handoffs_of(Findings) if review.has_objections]
    for work in stream.handoffs_of(Work):
        if work in standing.works or (standing.plan and not follows(work.digest, standing.plan.digest)):
            continue
        if any(map(lens.covers, paths_that_differ(stream.changes_of(work), claimed(stream).values()))):
            continue
        for review in reviews_of(stream, work):
            theirs = [objection for objection in objections if objection.sealed.by == review.sealed.by]
            if all(follows(work.digest, objection.digest) for objection in theirs):
                yield review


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
