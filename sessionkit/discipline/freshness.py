"""This module decides which validations count (law 2).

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

from datetime import datetime
from typing import Literal, NamedTuple

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position, reviews_of
from sessionkit.discipline.handoffs import Findings, Handoff, Work
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import ORDER, Mode, boundaries_of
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
    if session.opening.fan_in or session.is_from_a_forge:  # There, the log of pushes has decided it.
        return None
    if shared := _shared_context(stream, session):
        return shared
    if session.mode == "resolution":
        return _resolves_own_findings(facts, stream, session)
    return _validates_own_work(facts, stream, session)


def may_validate(facts: Facts, stream: Stream, email: str, context: str | None) -> bool:
    """Return whether a validation of theirs would be fresh, with neither `--self` nor a rest to excuse it."""
    claims = position(stream).received_by("validation")
    # The imagined session opens as soon as the claims are sealed, so that no rest has passed.
    opened_at = min((work.sealed.at for work in claims), default=stream.header.at)
    receives = tuple(work.digest for work in claims)
    opening = Opening(mode="validation", by=email, context=context, at=opened_at, receives=receives)
    imagined = Session("validation", opening, lines=(opening,), handoff=None, is_open=True)
    return conflict(facts, stream, imagined) is None


def self_validators(facts: Facts, stream: Stream, session: Session) -> list[str]:
    """Return the validators of this session who built a part of the change that nobody else has accepted."""
    if session.mode != "validation" or session.opening.fan_in:
        return []
    if session.is_from_a_forge:
        return [session.opening.by] if session.opening.self_reason else []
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
    return [review for review in position(stream).reviews if credited_to(facts, stream, review)]


def credited_to(facts: Facts, stream: Stream, review: Findings) -> str | None:
    """Return the person behind a review, or None if it is not fresh or lacks a signature that it needs."""
    if conflict(facts, stream, stream.session_of(review)) or lacks_signature(facts, review):
        return None
    return facts.person(review.sealed.by)


def lacks_signature(facts: Facts, handoff: Handoff) -> bool:
    """Return whether the policy wants the handoff signed, and neither a key nor the forge vouches for it."""
    signatures = facts.policy.signatures
    is_proven = handoff.digest in facts.signed or handoff.digest in facts.forge.vouched
    return signatures is not None and handoff.kind in signatures.require and not is_proven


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
    builders = self_validators(facts, stream, session)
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
            and review.has_objections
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
    objectors = {review.sealed.by for review in reviews if review.has_objections}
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
