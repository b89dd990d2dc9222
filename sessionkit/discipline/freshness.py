"""Law 2: who may not sit on both sides of a boundary, and so which validations count."""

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
    """`unsaid` is a builder who validates without saying so, where the policy would let them."""

    kind: Literal["context", "person", "unsaid"]
    who: str
    other_mode: Mode


def conflict(facts: Facts, stream: Stream, session: Session) -> Conflict | None:
    if session.opening.fan_in:
        return None
    shared = _shared_context(stream, session)
    if shared:
        return shared
    if session.mode == "resolution":
        return _resolves_own_findings(facts, stream, session)
    own = own_work(facts, stream, session)
    if not own or _is_collapsed(stream, "execution", "validation"):
        return None
    if facts.policy.fresh_context.validator == "person":
        return None if _has_rested(facts, stream, session) else Conflict("person", own[0], "execution")
    return (
        None if session.opening.self_reason or session.contexts else Conflict("unsaid", own[0], "execution")
    )


def may_validate(facts: Facts, stream: Stream, email: str, context: str | None) -> bool:
    """Whether a validation of theirs would be fresh, with neither `--self` nor a rest to excuse it."""
    claims = position(stream).opens("validation")
    at = min((each.sealed.at for each in claims), default=stream.header.at)
    receives = tuple(each.digest for each in claims)
    opening = Opening(mode="validation", by=email, context=context, at=at, receives=receives)
    return conflict(facts, stream, Session("validation", opening, (opening,), None, True)) is None


def own_work(facts: Facts, stream: Stream, session: Session) -> list[str]:
    """The validators of this session who built a part of the change that nobody else has accepted."""
    if session.mode != "validation" or session.opening.fan_in:
        return []
    validators = facts.people(session.people)
    # Opening the mode by mistake and leaving again builds nothing.
    building = [
        other
        for other in stream.sessions
        if other.mode in ("execution", "resolution") and (other.handoff or other.opening.participants)
        if not other.opening.fan_in and validators & facts.people(other.people)
    ]
    partners = validators | facts.people(person for other in building for person in other.people)
    accepted = _accepted_before(facts, stream, session, partners)
    settled = stream.history.up_to([accepted.digest] if accepted else [])
    builders = [
        person for other in building if other.opening.digest not in settled for person in other.people
    ]
    # A builder is excused only if no commit of theirs has come since, under any policy.
    if facts.policy.fresh_context.validator == "person" or (accepted and building):
        builders += [author for work in _received(stream, session) for author in work.sealed.authors]
        builders += facts.authors.get(accepted.digest if accepted else stream.name, ())
    return sorted(validators & facts.people(builders))


def accepted_works(stream: Stream) -> list[Work]:
    """The claims that a validator found nothing to fix in, oldest first."""
    return [work for work in stream.handoffs_of(Work) if _acceptances(stream, work)]


def collapsed(stream: Stream) -> set[str]:
    return {
        each for override in stream.overrides for span in override.collapses for each in boundaries_of(span)
    }


def relied_on(facts: Facts, stream: Stream) -> list[Session]:
    """Records cannot be edited, so one that was replaced, or has a sound twin, counts against nobody."""
    at = position(stream)
    standing = [*at.syntheses, *at.plans, *at.works]
    lenses = {stream.session_of(review).lens for review in sound_reviews(facts, stream)}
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


def sound_reviews(facts: Facts, stream: Stream) -> list[Findings]:
    return [
        review
        for review in position(stream).reviews
        if not conflict(facts, stream, stream.session_of(review)) and not lacks_signature(facts, review)
    ]


def lacks_signature(facts: Facts, handoff: Handoff) -> bool:
    demanded = facts.policy.signatures
    is_proven = handoff.digest in facts.signed or handoff.digest in facts.forge.vouched
    return demanded is not None and handoff.kind in demanded.require and not is_proven


def missing_lenses(policy: Policy, stream: Stream) -> list[str]:
    """The lenses that the plan or the policy demands for the claimed paths, and still lacks."""
    at = position(stream)
    if override_of(stream, at.claims):
        return []
    given = [(stream.session_of(review).lens, review.sealed.by) for review in at.reviews]
    missing = (
        lens.name
        for lens in lenses_of(policy, stream)
        if any(matches(lens.paths, path) for path in claimed(stream))
        if not any(name == lens.name.casefold() and lens.may_be_given_by(by) for name, by in given)
    )
    disputed = (lens for each in disputes_in(stream) if (lens := _lens_of(stream, each)))
    return list(dict.fromkeys((*missing, *disputed)))


def disputes_in(stream: Stream) -> list[OpenFinding]:
    """The findings that were answered with no change, until a validator with their lens has seen that."""
    reviews = [each for each in stream.handoffs_of(Findings) if not stream.session_of(each).opening.fan_in]
    withdrawn = {
        name for review in reviews if review.digest not in stream.unproven for name in review.withdraws
    }
    raised = {
        review.reference(each): OpenFinding(review.reference(each), each, review)
        for review in reversed(reviews)
        for each in review.findings
    }
    answers = {item.finding: (work, item) for work in stream.handoffs_of(Work) for item in work.items}

    def stands(found: OpenFinding, work: Work, item: Item) -> bool:
        before = [each for each in stream.handoffs_of(Work) if each.digest in found.handoff.sealed.receives]
        is_idle = item.not_changed or any(
            stream.changes_of(each) == stream.changes_of(work) for each in before
        )
        lens = stream.session_of(found.handoff).lens
        return bool(is_idle) and not any(
            stream.history.follows(each.digest, work.digest) and lens in ("", stream.session_of(each).lens)
            for each in reviews
            if each.digest not in stream.unproven
        )

    return [
        raised[name]
        for name, answer in answers.items()
        if name in raised and name not in withdrawn and stands(raised[name], *answer)
    ]


def lenses_of(policy: Policy, stream: Stream) -> tuple[Lens, ...]:
    plan = position(stream).plan
    return (*policy.lenses, *(plan.lenses if plan else ()))


def manual_checks(stream: Stream) -> list[Check]:
    return [check for check in checks_of(stream) if check.manual]


def _lens_of(stream: Stream, found: OpenFinding) -> str | None:
    return stream.session_of(found.handoff).opening.lens


def _accepted_before(facts: Facts, stream: Stream, session: Session, partners: set[str]) -> Work | None:
    """The newest earlier claims that someone else accepted, through the session's lens if it has one."""
    for work in reversed(accepted_works(stream)):
        if not all(stream.history.follows(digest, work.digest) for digest in session.opening.receives):
            continue
        for review in _acceptances(stream, work):
            other = stream.session_of(review)
            is_anothers = partners.isdisjoint(facts.people(other.people))
            if is_anothers and session.lens in ("", other.lens) and not lacks_signature(facts, review):
                return work
    return None


def _acceptances(stream: Stream, work: Work) -> list[Findings]:
    reviews = reviews_of(stream, work)
    objectors = {review.sealed.by for review in reviews if review.objects}
    return [review for review in reviews if review.sealed.by not in objectors]


def _shared_context(stream: Stream, session: Session) -> Conflict | None:
    for other in stream.sessions:
        shared = session.contexts & other.contexts
        is_later = stream.history.follows(other.opening.digest, session.opening.digest)
        if not shared or other is session or other.opening.fan_in or is_later:
            continue
        revalidates = (
            other.handoff
            and other.mode == "validation"
            and other.opening.receives != session.opening.receives
        )
        if (other.mode != session.mode or revalidates) and not _is_collapsed(
            stream, other.mode, session.mode
        ):
            return Conflict("context", min(shared), other.mode)
    return None


def _resolves_own_findings(facts: Facts, stream: Stream, session: Session) -> Conflict | None:
    if facts.policy.fresh_context.validator != "person" or _is_collapsed(stream, "validation", "resolution"):
        return None
    finders = [
        person
        for other in stream.sessions
        if other.handoff and not other.opening.fan_in and _objected(stream, session, other.handoff)
        for person in other.people
    ]
    own = sorted(facts.people(session.people) & facts.people(finders))
    return (
        Conflict("person", own[0], "validation") if own and not _has_rested(facts, stream, session) else None
    )


def _objected(stream: Stream, session: Session, handoff: Handoff) -> bool:
    """Whether the handoff holds fixes that the session received, itself or through a fan-in."""
    answering = {
        digest for each in _received(stream, session) for digest in (each.digest, *each.sealed.merges)
    }
    return handoff.digest in answering and isinstance(handoff, Findings) and handoff.objects


def _has_rested(facts: Facts, stream: Stream, session: Session) -> bool:
    rest, opened = facts.policy.fresh_context.rest_needed, datetime.fromisoformat(session.opening.at)
    return rest is not None and all(
        opened - datetime.fromisoformat(handoff.sealed.at) >= rest for handoff in _received(stream, session)
    )


def _received(stream: Stream, session: Session) -> list[Handoff]:
    return [handoff for handoff in stream.handoffs if handoff.digest in session.opening.receives]


def _is_collapsed(stream: Stream, one: Mode, other: Mode) -> bool:
    first, last = sorted((one, other), key=ORDER.index)
    gone = collapsed(stream)
    if last == "validation" and first in ("execution", "validation") and "resolution:validation" in gone:
        return True
    return first != last and gone.issuperset(boundaries_of(f"{first}:{last}"))
