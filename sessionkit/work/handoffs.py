"""Sealing a handoff: the tool adds identity, time, links and fingerprints to what a person wrote."""

import itertools
from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline import secrets
from sessionkit.discipline.advice import ACCEPT
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.discipline.fold import OpenFinding, position
from sessionkit.discipline.freshness import accepted_works, manual_checks
from sessionkit.discipline.handoffs import (
    Contract,
    Finding,
    Findings,
    Handoff,
    Item,
    Plan,
    Remediation,
    Work,
)
from sessionkit.discipline.ledger import Seal
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.handoffs import inherited_findings
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.gate.change import authors_of
from sessionkit.git.history import commit_ids
from sessionkit.git.trees import versions_at
from sessionkit.store.codec import escaped_path
from sessionkit.store.hunks import lines_of
from sessionkit.work.changeset import Changeset, Written, check_claims_stand, compare_with_claims
from sessionkit.work.contracts import pins_of, tried
from sessionkit.work.observations import observations, observe

NO_FINDING = "(none)"
_LONGEST_QUOTE = 200


def hand_off(
    changeset: Changeset, session: Session, draft: Handoff, progress: Progress | None = None
) -> Written:
    handoff = seal(changeset, session, draft, progress)
    return changeset.commit(what_happened(handoff))


def seal(changeset: Changeset, session: Session, draft: Handoff, progress: Progress | None = None) -> Handoff:
    """What the draft's `sealed` already holds (merges, a contract) is kept."""
    workspace, opening = changeset.workspace, session.opening
    edits: tuple[Fingerprint, ...] = ()
    if isinstance(draft, Plan) and not draft.sealed.contract:
        draft = _with_contract(changeset, session, draft, progress)
    elif isinstance(draft, Work):
        edits = tuple(sorted(workspace.edits(changeset.stream), key=lambda edit: edit.path))
        draft = _with_authors(changeset, replace(draft, items=_resolved(changeset, draft.items)), edits)
        # Nothing is run for whoever only records other people's work.
        if not (workspace.is_trial or opening.recorded_by or opening.fan_in):
            observe(changeset, progress)
            seen = observations(workspace, changeset.stream, is_claiming=True)
            draft = replace(draft, sealed=replace(draft.sealed, observed=seen))
    elif isinstance(draft, Findings) and not opening.fan_in:
        draft = _with_findings(changeset, session, draft)
    by = opening.by if opening.recorded_by else ""
    line = changeset.stamped(Seal(by=by, handoff="", head=workspace.recorded_head, branch=workspace.branch))
    handoff = changeset.records.seal(draft, opening, line, edits)
    changeset.trespass = tuple((session, path) for path in _changed_by_a_reader(changeset, session, handoff))
    return handoff


def answerable(changeset: Changeset) -> list[OpenFinding]:
    """The open fixes of this stream, and of those that were left behind on this branch."""
    others = changeset.workspace.streams_besides(changeset.stream)
    return [
        *position(changeset.stream).fixes,
        *inherited_findings(changeset.workspace.facts(*others, changeset.stream)),
    ]


def _with_contract(changeset: Changeset, session: Session, plan: Plan, progress: Progress | None) -> Plan:
    workspace, names = changeset.workspace, [check.name for check in plan.done_when]
    if not names:
        raise _invalid(changeset, "done_when is missing. A plan needs at least one check.")
    if twice := {name for name in names if names.count(name) > 1}:
        raise _invalid(changeset, f"done_when: two checks are named {min(twice)}. Rename one.")
    pins = pins_of(workspace, plan.done_when)
    contract = Contract(stream=changeset.stream.name, session=session.id, checks=plan.done_when, pinned=pins)
    is_first = not changeset.stream.handoffs_of(Plan) and not position(changeset.stream).pivots
    done = (
        {edit.path for edit in workspace.edits(changeset.stream) if not workspace.policy.is_test(edit.path)}
        - {pin.path for pin in pins}
        if is_first
        else ()
    )
    sealed = replace(
        plan.sealed,
        contract=changeset.records.add_contract(tried(changeset, contract, progress)),
        written_after=tuple(map(escaped_path, sorted(done)[:20])),
    )
    return replace(plan, done_when=(), sealed=sealed)


def _with_authors(changeset: Changeset, work: Work, edits: tuple[Fingerprint, ...]) -> Work:
    stream = changeset.stream
    accepted = stream.changes_of(next(reversed(accepted_works(stream)), None))
    authors = authors_of(changeset.workspace.change_of(stream), edits, accepted)
    return replace(work, sealed=replace(work.sealed, authors=authors))


def _resolved(changeset: Changeset, items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Each item with its finding's whole name, since a bare id is unique only for now."""
    fixes = answerable(changeset) if items else []
    every = {
        each.reference(finding)
        for each in changeset.stream.handoffs_of(Findings)
        for finding in each.findings
    }
    resolved = []
    for item in items:
        named = _named(fixes, item.finding)
        if len(named) != 1 and item.finding not in (*every, NO_FINDING):
            known = ", ".join(named or [fix.reference for fix in fixes]) or "none"
            raise _invalid(
                changeset,
                f"items: {item.finding} does not name exactly one open finding. Choose from: {known}.",
            )
        resolved.append(replace(item, finding=named[0]) if len(named) == 1 else item)
    return tuple(resolved)


def _with_findings(changeset: Changeset, session: Session, draft: Findings) -> Findings:
    check_claims_stand(changeset, session)
    compare_with_claims(changeset)
    # A second thought adds to a validator's own findings, and an answer to a refusal replaces them.
    earlier = [] if draft.answers else _own_objections(changeset, session)
    withdrawn = tuple(_withdrawn(changeset, name) for name in draft.withdraws)
    carried = [
        replace(each, source=review.reference(each))
        for review in earlier
        for each in review.findings
        if review.reference(each) not in withdrawn
    ]
    typed = [_quoting(changeset, replace(each, source=None, by=None, lens=None)) for each in draft.findings]
    sealed = replace(draft.sealed, merges=tuple(review.digest for review in earlier))
    findings = _numbered(changeset, [*carried, *typed], {name.rpartition("/")[2] for name in withdrawn})
    draft = replace(draft, findings=findings, withdraws=withdrawn, sealed=sealed)
    _check_confirmed(changeset, draft)
    return draft


def _withdrawn(changeset: Changeset, name: str) -> str:
    """One that has been answered too, unless that would accept an edit unseen."""
    stream, workspace, at = changeset.stream, changeset.workspace, position(changeset.stream)
    own = [each for each in (*at.pivots, *at.fixes) if each.finder == workspace.actor.email]
    for review in reversed(stream.handoffs_of(Findings)) if not _named(own, name) else ():
        found_in = [work for work in stream.handoffs_of(Work) if work.digest in review.sealed.receives]
        is_seen = workspace.command.subcommand == "review" or all(
            stream.changes_of(each) == stream.changes_of(at.claims) for each in found_in
        )
        if is_seen and review.sealed.by == workspace.actor.email and not _named(own, name):
            own += [
                OpenFinding(review.reference(each), each, review)
                for each in review.findings
                if not each.source
            ]
    named = _named(own, name)
    if len(named) != 1:
        known = ", ".join(named or dict.fromkeys(each.reference for each in own)) or "none"
        raise _invalid(
            changeset, f"{name} is not one finding of your own on this change. You may withdraw: {known}."
        )
    return named[0]


def _named(findings: Iterable[OpenFinding], name: str) -> list[str]:
    """The whole names of those that a person may mean by it."""
    return [
        each.reference
        for each in findings
        if name.casefold() in (each.reference.casefold(), each.finding.id.casefold())
    ]


def _quoting(changeset: Changeset, finding: Finding) -> Finding:
    """With the text of its line, which outlives the line's number and the blob."""
    if finding.place is None:
        return finding
    workspace, (path, number) = changeset.workspace, finding.place
    version = versions_at(workspace.repo, workspace.head, [path])[path]
    lines = lines_of(workspace.repo.content(object_id(version)) or b"") if is_regular_file(version) else []
    if number > len(lines):
        has = f"has {count(len(lines), 'line')}" if version != ABSENT else "is not a committed file"
        raise _invalid(changeset, f"findings: there is no line {finding.at}. {path} {has}.")
    text = lines[number - 1].decode(errors="replace").strip()
    return replace(finding, quote=None if secrets.find(text) else text[:_LONGEST_QUOTE] or None)


def _own_objections(changeset: Changeset, session: Session) -> list[Findings]:
    """The caller's newest findings against the standing claims, through the same lens."""
    stream = changeset.stream
    own = [
        review
        for review in position(stream).reviews
        if review.objects and changeset.workspace.actor.goes_by(review.sealed.by)
        if stream.session_of(review).opening.lens == session.opening.lens
    ]
    newest = stream.history.newest(review.digest for review in own)
    return [review for review in own if review.digest in newest]


def _numbered(changeset: Changeset, findings: list[Finding], retired: set[str]) -> tuple[Finding, ...]:
    taken = [finding.id for finding in findings if finding.id]
    if twice := {name for name in taken if taken.count(name) > 1}:
        message = f"findings: two have the id {min(twice)}. Leave the ids out, and they are numbered."
        raise _invalid(changeset, message)
    free = (name for number in itertools.count(1) if (name := f"F{number}") not in {*taken, *retired})
    return tuple(finding if finding.id else replace(finding, id=next(free)) for finding in findings)


def _check_confirmed(changeset: Changeset, draft: Findings) -> None:
    manual = [check.name for check in manual_checks(changeset.stream)]
    if unknown := [name for name in draft.confirmed or () if name not in manual]:
        raise _invalid(
            changeset,
            f"confirmed: {unknown[0]} is not a manual check. There are: {', '.join(manual) or 'none'}.",
        )
    confirmed = {
        name for each in (draft, *position(changeset.stream).reviews) for name in each.confirmed or ()
    }
    if not draft.objects and (missing := [name for name in manual if name not in confirmed]):
        message = f"The work cannot merge until a validator confirms: {', '.join(missing)}."
        changeset.warn(Problem("contract-red", message, ACCEPT, "To confirm:", "warning"))


def _changed_by_a_reader(changeset: Changeset, session: Session, handoff: Handoff) -> list[str]:
    """The governed paths that a read-only session's own people committed while it was open."""
    workspace, opening = changeset.workspace, session.opening
    if not MODES[session.mode].read_only or opening.head in (None, workspace.head):
        return []
    opened_at = workspace.repo.commit(str(opening.head))
    earlier = set(commit_ids(workspace.repo, [opened_at], [workspace.base]) if opened_at else ())
    # A rebase gives earlier work new commits, but keeps the time at which it was written.
    is_rebased = not workspace.repo.is_ancestor(str(opening.head), workspace.head)
    # Times are whole seconds, so after a rebase the second of the opening counts as earlier work.
    opened = datetime.fromisoformat(opening.at).timestamp() + (1 if is_rebased else 0)
    contract = changeset.stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    people = set(map(workspace.person, session.people))
    paths = {
        edit.path
        for commit in workspace.change.commits
        if commit.id not in earlier and not commit.is_merge and commit.time >= opened
        if workspace.person(commit.email) in people
        for edit in commit.edits
        if workspace.policy.governs(edit.path) and edit.path in workspace.change.edits
    }
    return sorted(paths - {pin.path for pin in (contract.pinned if contract else ())})


def _invalid(changeset: Changeset, message: str) -> Refused:
    return Refused([Problem("invalid-record", message, changeset.workspace.command, "Correct it, then:")])


def what_happened(handoff: Handoff) -> str:
    """For the commit's subject."""
    if handoff.sealed.merges and not isinstance(handoff, Findings):
        return f"merge {count(len(handoff.sealed.merges), 'handoff')}"
    if isinstance(handoff, Findings):
        # Those that a second thought carries along were counted before.
        found = [each for each in handoff.findings if each.by or not each.source]
        parts = [f"withdraw {count(len(handoff.withdraws), 'finding')}"] if handoff.withdraws else []
        parts += [count(len(found), "finding")] * bool(found) if handoff.objects else ["accept"]
        return ", ".join(parts) or "findings"
    if isinstance(handoff, Remediation):
        return f"answer {count(len(handoff.items), 'finding')}"
    return {"claims": "claim", "synthesis": "explore"}.get(handoff.kind, handoff.kind)
