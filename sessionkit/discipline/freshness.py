"""This module decides which validations count (law 2), and which a stream still needs.

Nobody may be on both sides of a boundary between modes. Say that Ann built a change, in the agent context A:

    who validates             `fresh_context.validator: session`    `fresh_context.validator: person`
    anyone, in context A      conflict: context                     conflict: context
    Bob                       fresh                                 fresh
    Ann, in a new context     fresh                                 conflict: person
    Ann, with `--self`        fresh                                 conflict: person
    Ann, with neither         conflict: undeclared                  conflict: person

The policy's `rest` excuses a person who has waited that long. An override that collapses a boundary excuses
everyone from it. A builder may also validate once someone else has accepted the part that they built.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import OpenFinding, override_of, position, reviews_of
from sessionkit.discipline.handoffs import Check, Findings, Handoff, Item, Lens, Work
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import ORDER, Mode, boundaries_of
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of, claimed
from sessionkit.discipline.stream import Session, Stream


class Conflict(NamedTuple):
    """A conflict says why a session is not fresh: `who`, a context or a person, was in `other_mode` too.

    It is `undeclared` where the policy would let a builder validate, but they did not say that they do.
    """

    kind: Literal["context", "person", "undeclared"]
    who: str
    other_mode: Mode


def conflict(facts: Facts, stream: Stream, session: Session) -> Conflict | None:
    """Return why the session is not fresh, or None if it is. Anyone may run a fan-in."""
    if session.opening.fan_in:
        return None
    if shared := _shared_context(stream, session):
        return shared
    if session.mode == "resolution":
        return _resolves_own_findings(facts, stream, session)
    return _validates_own_work(facts, stream, session)


def may_validate(facts: Facts, stream: Stream, email: str, context: str | None) -> bool:
    """Return whether a validation of theirs would be fresh, with neither `--self` nor a rest to excuse it."""
    claims = position(stream).opens("validation")
    # The imagined session opens as soon as the claims are sealed, so that no rest has passed.
    opened_at = min((work.sealed.at for work in claims), default=stream.header.at)
    receives = tuple(work.digest for work in claims)
    opening = Opening(mode="validation", by=email, context=context, at=opened_at, receives=receives)
    imagined = Session("validation", opening, lines=(opening,), handoff=None, is_open=True)
    return conflict(facts, stream, imagined) is None


def own_work(facts: Facts, stream: Stream, session: Session) -> list[str]:
    """Return the validators of this session who built a part of the change that nobody else has accepted."""
    if session.mode != "validation" or session.opening.fan_in:
        return []
    validators = facts.people(session.people)
    built_in = [
        other for other in stream.sessions if _builds(other) and validators & facts.people(other.people)
    ]
    partners = validators | facts.people(person for other in built_in for person in other.people)
    accepted = _last_accepted_by_others(facts, stream, session, partners)
    settled = stream.history.up_to([accepted.digest] if accepted else [])
    builders = [
        person for other in built_in if other.opening.digest not in settled for person in other.people
    ]
    # Under any policy, an acceptance excuses a builder only if no commit of theirs has come since.
    if facts.policy.fresh_context.validator == "person" or (accepted and built_in):
        builders += [author for work in _received(stream, session) for author in work.sealed.authors]
        builders += facts.authors.get(accepted.digest if accepted else stream.name, ())
    return sorted(validators & facts.people(builders))


def accepted_works(stream: Stream) -> list[Work]:
    """Return the claims that some validator found nothing to fix in, oldest first."""
    return [work for work in stream.handoffs_of(Work) if _acceptances(stream, work)]


def collapsed_boundaries(stream: Stream) -> set[str]:
    """Return the boundaries that the stream's overrides set aside, each as `FROM:TO`."""
    spans = [span for override in stream.overrides for span in override.collapses]
    return {boundary for span in spans for boundary in boundaries_of(span)}


def sessions_relied_on(facts: Facts, stream: Stream) -> list[Session]:
    """Return the sessions that must be fresh and signed: the open or new, and those whose handoff is needed.

    Records cannot be edited. So a handoff that was replaced counts against nobody, and nor does a review that
    a sound one makes up for.
    """
    standing = position(stream)
    needed = [*standing.syntheses, *standing.plans, *standing.works]
    sound_lenses = {stream.session_of(review).lens for review in sound_reviews(facts, stream)}
    for review in standing.reviews:
        lens = stream.session_of(review).lens
        is_made_up_for = lens in sound_lenses if lens else bool(sound_lenses)
        # A review that answers a refusal withdraws the refused findings, which no other can vouch for.
        if review.answers or not is_made_up_for:
            needed.append(review)
    session_ids = {handoff.sealed.session for handoff in needed}
    return [
        session
        for session in stream.sessions
        if session.id in session_ids or session.is_open or (session.is_being_written and session.handoff)
    ]


def sound_reviews(facts: Facts, stream: Stream) -> list[Findings]:
    """Return the reviews of the standing claims that are fresh, and signed if they have to be."""
    return [
        review
        for review in position(stream).reviews
        if not conflict(facts, stream, stream.session_of(review)) and not lacks_signature(facts, review)
    ]


def lacks_signature(facts: Facts, handoff: Handoff) -> bool:
    """Return whether the policy wants the handoff signed, and neither a key nor the forge vouches for it."""
    signatures = facts.policy.signatures
    is_proven = handoff.digest in facts.signed or handoff.digest in facts.forge.vouched
    return signatures is not None and handoff.kind in signatures.require and not is_proven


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


def _shared_context(stream: Stream, session: Session) -> Conflict | None:
    """Return the conflict of a context that was in another mode before, or that validated other claims."""
    for other in stream.sessions:
        shared = session.contexts & other.contexts
        is_later = stream.history.follows(other.opening.digest, session.opening.digest)
        if not shared or other is session or other.opening.fan_in or is_later:
            continue
        reviewed_other_claims = (
            other.handoff is not None
            and other.mode == "validation"
            and other.opening.receives != session.opening.receives
        )
        crosses_a_boundary = other.mode != session.mode or reviewed_other_claims
        if crosses_a_boundary and not _is_collapsed(stream, other.mode, session.mode):
            return Conflict("context", min(shared), other.mode)
    return None


def _validates_own_work(facts: Facts, stream: Stream, session: Session) -> Conflict | None:
    builders = own_work(facts, stream, session)
    if not builders or _is_collapsed(stream, "execution", "validation"):
        return None
    if facts.policy.fresh_context.validator == "person":
        return None if _has_rested(facts, stream, session) else Conflict("person", builders[0], "execution")
    if session.opening.self_reason or session.contexts:
        return None
    return Conflict("undeclared", builders[0], "execution")


def _resolves_own_findings(facts: Facts, stream: Stream, session: Session) -> Conflict | None:
    if facts.policy.fresh_context.validator != "person" or _is_collapsed(stream, "validation", "resolution"):
        return None
    # The session received each review that it answers either directly or through a fan-in.
    answered = {
        digest
        for handoff in _received(stream, session)
        for digest in (handoff.digest, *handoff.sealed.merges)
    }
    finders: list[str] = []
    for other in stream.sessions:
        review = other.handoff
        if (
            isinstance(review, Findings)
            and review.objects
            and review.digest in answered
            and not other.opening.fan_in
        ):
            finders += other.people
    on_both_sides = facts.people(session.people) & facts.people(finders)
    if not on_both_sides or _has_rested(facts, stream, session):
        return None
    return Conflict("person", min(on_both_sides), "validation")


def _builds(session: Session) -> bool:
    if session.mode not in ("execution", "resolution") or session.opening.fan_in:
        return False
    # Opening the mode by mistake and leaving again builds nothing.
    return bool(session.handoff or session.opening.participants)


def _last_accepted_by_others(
    facts: Facts, stream: Stream, session: Session, partners: set[str]
) -> Work | None:
    """Return the newest earlier claims that someone outside `partners` accepted, or None.

    If the session has a lens, the acceptance must have been through that lens.
    """
    for work in reversed(accepted_works(stream)):
        if not all(stream.history.follows(digest, work.digest) for digest in session.opening.receives):
            continue
        for review in _acceptances(stream, work):
            other = stream.session_of(review)
            is_independent = partners.isdisjoint(facts.people(other.people))
            if is_independent and session.lens in ("", other.lens) and not lacks_signature(facts, review):
                return work
    return None


def _acceptances(stream: Stream, work: Work) -> list[Findings]:
    """Return the reviews of these claims whose authors found nothing to fix in them, in any review."""
    reviews = reviews_of(stream, work)
    objectors = {review.sealed.by for review in reviews if review.objects}
    return [review for review in reviews if review.sealed.by not in objectors]


def _has_rested(facts: Facts, stream: Stream, session: Session) -> bool:
    """Return whether the policy has a `rest`, and the session opened that long after all that it received."""
    rest = facts.policy.fresh_context.rest_needed
    if rest is None:
        return False
    opened = datetime.fromisoformat(session.opening.at)
    return all(
        opened - datetime.fromisoformat(handoff.sealed.at) >= rest for handoff in _received(stream, session)
    )


def _received(stream: Stream, session: Session) -> list[Handoff]:
    return [handoff for handoff in stream.handoffs if handoff.digest in session.opening.receives]


def _is_collapsed(stream: Stream, one: Mode, other: Mode) -> bool:
    """Return whether overrides have set aside every boundary between the two modes."""
    first, last = sorted((one, other), key=ORDER.index)
    collapsed = collapsed_boundaries(stream)
    # Whoever may validate after resolving may also have built the change, or validated an earlier round.
    if last == "validation" and first in ("execution", "validation") and "resolution:validation" in collapsed:
        return True
    return first != last and collapsed.issuperset(boundaries_of(f"{first}:{last}"))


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
