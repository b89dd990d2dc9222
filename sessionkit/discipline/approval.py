"""Which sessions the stream's state rests on, and whether they may be relied upon."""

from sessionkit.discipline.case import Case
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import conflict
from sessionkit.discipline.handoffs import Check, Findings, Handoff
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of, claimed
from sessionkit.discipline.stream import Session, Stream


def relied_on(case: Case, stream: Stream) -> list[Session]:
    """Records cannot be edited, so one that was replaced, or has a sound twin, counts against nobody."""
    at = position(stream)
    standing = [*at.syntheses, *at.plans, *at.works]
    lenses = {stream.session_of(review).lens for review in sound_reviews(case, stream)}
    for review in at.reviews:
        lens = stream.session_of(review).lens
        # Findings that answer a refusal withdraw the refused ones, which no twin can vouch for.
        if review.answers or not (lens in lenses or (not lens and lenses)):
            standing.append(review)
    sessions = {handoff.sealed.session for handoff in standing}
    return [
        session
        for session in stream.sessions
        if session.id in sessions or session.is_open or (session.is_being_written and session.handoff)
    ]


def sound_reviews(case: Case, stream: Stream) -> list[Findings]:
    return [
        review
        for review in position(stream).reviews
        if not conflict(case, stream, stream.session_of(review)) and not lacks_signature(case, review)
    ]


def lacks_signature(case: Case, handoff: Handoff) -> bool:
    demanded = case.policy.signatures
    return demanded is not None and handoff.kind in demanded.require and handoff.digest not in case.signed


def missing_lenses(policy: Policy, stream: Stream) -> list[str]:
    """The lenses that the plan or the policy demands for the claimed paths, and still lacks."""
    at = position(stream)
    if override_of(stream, at.claims):
        return []
    present = {stream.session_of(review).lens for review in at.reviews}
    demanded = (*policy.lenses, *(at.plan.lenses if at.plan else ()))
    needed = [lens.name for lens in demanded if any(matches(lens.paths, path) for path in claimed(stream))]
    return [name for name in dict.fromkeys(needed) if name.casefold() not in present]


def manual_checks(stream: Stream) -> list[Check]:
    return [check for check in checks_of(stream) if check.manual]
