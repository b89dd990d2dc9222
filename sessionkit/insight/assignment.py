"""All that a session is handed when it opens, and nothing that its role may not see."""

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import OpenFinding, position
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.handoffs import Check, Claims, Handoff, Remediation
from sessionkit.discipline.ledger import Refusal, Reversion, Widening
from sessionkit.discipline.scope import checks_of, claimed, widenings
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.weakening import dropped_or_weakened
from sessionkit.insight.actions import Action, in_session
from sessionkit.insight.constraints import Constraint, Offer, constraints_for, procedures_for
from sessionkit.insight.recall import Recalled, reach_of, recall
from sessionkit.insight.reminders import reminders
from sessionkit.insight.resuming import Since, sealed_at, since_last_validation, where_it_stopped
from sessionkit.insight.survey import Survey
from sessionkit.store.guidance import guidance_in_work_tree
from sessionkit.work.desk import Desk


@frozen(kw_only=True)
class Assignment:
    stream: Stream
    session: Session
    handoffs: tuple[Handoff, ...]
    refusals: tuple[Refusal, ...]
    reversion: Reversion | None
    findings: tuple[OpenFinding, ...]  # Those that this session must answer.
    checks: tuple[Check, ...]
    widenings: tuple[Widening, ...]
    weakened: tuple[str, ...]
    change: tuple[Fingerprint, ...]
    start: str | None  # The commit that the change is against.
    since: Since | None
    stopped: tuple[str, ...]
    reminders: tuple[str, ...]
    constraints: tuple[Constraint, ...]
    procedures: tuple[Offer, ...]
    recalled: tuple[Recalled, ...]
    action: Action


def assignment(desk: Desk, stream: Stream, session: Session) -> Assignment:
    survey, guidance = Survey(desk, stream), guidance_in_work_tree(desk.repo)
    at, mode = position(stream), session.mode
    is_validator = mode == "validation"
    handoffs = _handed_over(stream, session)
    reach = reach_of(survey, stream, ())
    shown = {handoff.file for handoff in handoffs}
    return Assignment(
        stream=stream,
        session=session,
        handoffs=handoffs,
        refusals=tuple(line for line in at.refusals if any(line.handoff == each.digest for each in handoffs)),
        reversion=at.reversion if at.reversion and at.reversion.to == mode and not is_validator else None,
        findings=() if is_validator else (*at.pivots, *at.fixes),
        checks=checks_of(stream),
        widenings=tuple(widenings(stream, at.plan)) if at.plan else (),
        weakened=tuple(dropped_or_weakened(stream)) if is_validator else (),
        change=tuple(claimed(stream).values()) if is_validator else (),
        start=_start_of(survey, stream) if is_validator else None,
        since=since_last_validation(stream) if is_validator else None,
        stopped=tuple(where_it_stopped(stream, mode, session)),
        reminders=tuple(reminders(survey, stream, guidance)),
        constraints=tuple(constraints_for(desk.policy, stream, mode, reach, guidance)),
        procedures=tuple(procedures_for(mode, reach, guidance, desk.repo.root)),
        recalled=tuple(
            item
            for item in recall(survey, stream, mode, session, reach, guidance)
            if item.source not in shown
        ),
        action=in_session(stream, session),
    )


def _start_of(survey: Survey, stream: Stream) -> str | None:
    """A stacked stream starts where the claims of its unlanded parent were sealed."""
    below = survey.unlanded.get(stream.header.stacked_on or "")
    claims = position(below.stream).claims if below else None
    commit = sealed_at(below.stream, claims) if below and claims else None
    is_usable = commit and survey.repo.is_ancestor(commit, survey.desk.head)
    return commit if is_usable else survey.desk.change_of(stream).start


def _handed_over(stream: Stream, session: Session) -> tuple[Handoff, ...]:
    at, mode = position(stream), session.mode
    found = [stream.handoff(digest) for digest in session.opening.receives]
    if any(isinstance(each, Remediation) for each in found) and mode == "validation":
        found = [*stream.handoffs_of(Claims)[-1:], *found]  # Remediation says only what was fixed.
    if mode == "planning":
        found += at.plans  # The plan that is being replaced.
    for refused in (stream.handoff(line.handoff) for line in at.refusals):
        # Only their own author may see refused findings again.
        if refused and refused.mode == mode and (mode != "validation" or refused.sealed.by in session.people):
            found.append(refused)
    return tuple({each.digest: each for each in found if each}.values())
