"""Gathers what a session is given when it opens: all that its role needs, and nothing that it may not see."""

from msgspec import Struct

from sessionkit.brief.actions import Action, in_session
from sessionkit.brief.earlier_rounds import Since, sealed_at, since_last_validation
from sessionkit.brief.guidance import Constraint, Offer, constraints_for, procedures_for
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, reach_of, recall
from sessionkit.brief.reminders import reminders
from sessionkit.brief.resume import where_it_stopped
from sessionkit.brief.terms import Terms, terms_of
from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Claims, Finding, Handoff, Remediation
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.ledger import Refusal, Reversion, Widening
from sessionkit.discipline.scope import claimed, widenings
from sessionkit.discipline.stream import Session, Stream
from sessionkit.store.guidance import guidance_in_work_tree
from sessionkit.store.patches import measured
from sessionkit.work.workspace import Workspace


class Assignment(Struct, frozen=True, kw_only=True):
    """What one session has to work from."""

    stream: Stream
    session: Session
    handoffs: tuple[Handoff, ...]
    refusals: tuple[Refusal, ...]  # Those of the handoffs that it is given.
    reversion: Reversion | None  # The one that sent the work back to its mode.
    findings: dict[str, Finding]  # Those that it must answer, by the name to answer each under.
    checks: tuple[Check, ...]
    widenings: tuple[Widening, ...]
    stopped: tuple[str, ...]  # The last words of the sessions that it carries on.
    reminders: tuple[str, ...]
    constraints: tuple[Constraint, ...]
    procedures: tuple[Offer, ...]
    recalled: tuple[Recalled, ...]
    action: Action
    # Only a validator gets the rest.
    terms: Terms
    change: tuple[Fingerprint, ...]
    start: str | None  # The commit that the change is against.
    since: Since | None


def assignment(workspace: Workspace, stream: Stream, session: Session) -> Assignment:
    """Return what the session is given. `stream` may be newer than the workspace's copy of it."""
    overview, guidance = Overview(workspace, stream), guidance_in_work_tree(workspace.repo)
    standing, mode = position(stream), session.mode
    is_validator = mode == "validation"
    handoffs = _handed_over(stream, session)
    digests, files = {handoff.digest for handoff in handoffs}, {handoff.file for handoff in handoffs}
    was_sent_back_here = standing.reversion is not None and standing.reversion.to == mode
    reach = reach_of(overview, stream, edited=())
    recalled = recall(overview, stream, mode, session, reach, guidance)
    return Assignment(
        stream=stream,
        session=session,
        handoffs=handoffs,
        refusals=tuple(refusal for refusal in standing.refusals if refusal.handoff in digests),
        reversion=standing.reversion if was_sent_back_here and not is_validator else None,
        findings={} if is_validator else _findings_to_answer(stream),
        checks=checks_of(stream),
        widenings=tuple(widenings(stream, standing.plan)) if standing.plan else (),
        stopped=tuple(where_it_stopped(stream, mode, session)),
        reminders=tuple(reminders(overview, stream, guidance)),
        constraints=tuple(constraints_for(workspace.policy, stream, mode, reach, guidance)),
        procedures=tuple(procedures_for(mode, reach, guidance, workspace.repo.root)),
        recalled=tuple(item for item in recalled if item.source not in files),
        action=in_session(workspace.policy, stream, session),
        terms=terms_of(workspace, stream) if is_validator else {},
        change=_claimed_and_exempt(workspace, stream) if is_validator else (),
        start=_start_of_the_change(overview, stream) if is_validator else None,
        since=since_last_validation(stream) if is_validator else None,
    )


def _claimed_and_exempt(workspace: Workspace, stream: Stream) -> tuple[Fingerprint, ...]:
    edits = workspace.change_of(stream).edits.values()
    exempt = [edit for edit in edits if not workspace.policy.governs(edit.path) and not is_record(edit.path)]
    return (*claimed(stream).values(), *measured(workspace.repo, exempt))


def _handed_over(stream: Stream, session: Session) -> tuple[Handoff, ...]:
    """Return the handoffs that the session receives, with the earlier ones that it needs beside them."""
    standing, mode = position(stream), session.mode
    handoffs = [handoff for digest in session.opening.receives if (handoff := stream.handoff(digest))]
    claims = stream.handoffs_of(Claims)
    if mode == "validation" and claims and any(isinstance(handoff, Remediation) for handoff in handoffs):
        handoffs.insert(0, claims[-1])  # Remediation says only what was fixed.
    if mode == "planning":
        handoffs += standing.plans  # This is the plan that is being replaced.
    for refusal in standing.refusals:
        refused = stream.handoff(refusal.handoff)
        # Only their own author may see refused findings again.
        if refused and refused.mode == mode and (mode != "validation" or refused.sealed.by in session.people):
            handoffs.append(refused)
    return tuple({handoff.digest: handoff for handoff in handoffs}.values())


def _findings_to_answer(stream: Stream) -> dict[str, Finding]:
    """Return the open pivots and then the open fixes, each by its id, or its reference if ids clash."""
    standing = position(stream)
    fixes = sorted(standing.fixes, key=lambda fix: (len(fix.finding.id), fix.finding.id))  # F2 before F10.
    still_open = [*standing.pivots, *fixes]
    ids = [item.finding.id for item in still_open]
    return {
        item.finding.id if ids.count(item.finding.id) == 1 else item.reference: item.finding
        for item in still_open
    }


def _start_of_the_change(overview: Overview, stream: Stream) -> str | None:
    """Return the commit to diff against. For a stacked stream it is where the one below it was claimed."""
    below = overview.unlanded.get(stream.header.stacked_on or "")
    if below and (claims := position(below.stream).claims):
        commit = sealed_at(below.stream, claims)
        if commit and overview.repo.is_ancestor(commit, overview.workspace.head):
            return commit
    return overview.workspace.change_of(stream).start
