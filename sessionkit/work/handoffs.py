"""This module seals a handoff: to what a person wrote, it adds what only sessionkit may say.

Every handoff gains its author, its time and its links. Besides that:

    a plan                  its checks move into a contract, which is run once
    claims, a remediation   the fingerprints and authors of the change, and what its checks did
    findings                their numbers, and the lines that they quote
"""

from datetime import datetime

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.handoffs import Contract, Findings, Handoff, Plan, Remediation, Work
from sessionkit.discipline.ledger import Opening, Seal
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.stream import Session
from sessionkit.discipline.wording import count
from sessionkit.gate.change import authors_of
from sessionkit.git.history import Commit, commit_ids
from sessionkit.local.sessions import is_roles_checkout
from sessionkit.store.codec import escaped_path
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.contracts import pins_of, with_planners_tests_pinned, with_red_checks_noted
from sessionkit.work.findings import completed_findings, items_with_references
from sessionkit.work.observations import observations, run_checks_for_claims
from sessionkit.work.workspace import Workspace

_MOST_PATHS_BEFORE_A_PLAN = 20  # A late plan lists this many of the paths that were edited before it.


def hand_off(
    changeset: Changeset, session: Session, draft: Handoff, progress: Progress | None = None
) -> Written:
    """Seal the draft as the session's handoff, and commit the changeset. Raises Refused if it is unlawful."""
    handoff = seal(changeset, session, draft, progress)
    return changeset.commit(commit_subject_for(handoff))


def seal(changeset: Changeset, session: Session, draft: Handoff, progress: Progress | None = None) -> Handoff:
    """Add the draft to the changeset as the handoff that ends the session, and return the sealed handoff.

    What the draft's `sealed` holds already, such as a fan-in's parts and contract, is kept.
    """
    workspace, opening = changeset.workspace, session.opening
    edits: tuple[Fingerprint, ...] = ()
    if isinstance(draft, Plan) and not draft.sealed.contract:
        draft = _completed_plan(changeset, session, draft, progress)
    elif isinstance(draft, Work):
        edits = tuple(sorted(workspace.edits(changeset.stream), key=lambda edit: edit.path))
        draft = _completed_work(changeset, opening, draft, edits, progress)
    elif isinstance(draft, Findings) and not opening.fan_in:
        draft = completed_findings(changeset, session, draft)
    author = opening.by if opening.recorded_by else ""  # Left empty, it becomes the caller.
    line = Seal(by=author, handoff="", head=workspace.recorded_head, branch=workspace.branch)
    handoff = changeset.records.seal(draft, opening, changeset.stamped(line), edits)
    forbidden_edits = _paths_edited_while_read_only(changeset, session, handoff)
    changeset.read_only_edits = tuple((session, path) for path in forbidden_edits)
    return handoff


def commit_subject_for(handoff: Handoff) -> str:
    """Return a few words for the subject of the handoff's commit, such as "claim" or "2 findings"."""
    if isinstance(handoff, Findings):
        return _outcome_of_validation(handoff)
    if handoff.sealed.merges:
        return f"merge {count(len(handoff.sealed.merges), 'handoff')}"
    if isinstance(handoff, Remediation):
        return f"answer {count(len(handoff.items), 'finding')}"
    return {"claims": "claim", "synthesis": "explore"}.get(handoff.kind, handoff.kind)


def _outcome_of_validation(review: Findings) -> str:
    # A finding with a source and no finder was carried over from its author's last handoff, and counted then.
    new_findings = [finding for finding in review.findings if finding.by or not finding.source]
    parts = []
    if review.withdraws:
        parts.append(f"withdraw {count(len(review.withdraws), 'finding')}")
    if not review.has_objections:
        parts.append("accept")
    elif new_findings:
        parts.append(count(len(new_findings), "finding"))
    return ", ".join(parts) or "findings"


def _completed_plan(changeset: Changeset, session: Session, plan: Plan, progress: Progress | None) -> Plan:
    """Add the plan's checks to the changeset as a contract, and return the plan with a link to that."""
    names = [check.name for check in plan.done_when]
    if not names:
        raise changeset.invalid_draft("done_when is missing. A plan needs at least one check.")
    if repeated := {name for name in names if names.count(name) > 1}:
        raise changeset.invalid_draft(f"done_when: two checks are named {min(repeated)}. Rename one.")
    if is_roles_checkout(changeset.workspace.repo):
        plan = replace(plan, done_when=with_planners_tests_pinned(changeset, session, plan.done_when))
    pins = pins_of(changeset.workspace, plan.done_when)
    edited_before = _paths_edited_before_the_first_plan(changeset, pins)
    contract = Contract(stream=changeset.stream.name, session=session.id, checks=plan.done_when, pinned=pins)
    sealed = replace(
        plan.sealed,
        contract=changeset.records.add_contract(with_red_checks_noted(changeset, contract, progress)),
        written_after=tuple(map(escaped_path, edited_before[:_MOST_PATHS_BEFORE_A_PLAN])),
    )
    return replace(plan, done_when=(), sealed=sealed)


def _paths_edited_before_the_first_plan(changeset: Changeset, pins: tuple[Fingerprint, ...]) -> list[str]:
    """Return the paths of the work that is committed already. Tests and pinned files belong to the plan."""
    workspace, stream = changeset.workspace, changeset.stream
    if stream.handoffs_of(Plan) or position(stream).pivots:
        return []
    paths = {edit.path for edit in workspace.edits(stream) if not workspace.policy.is_test(edit.path)}
    return sorted(paths - {pin.path for pin in pins})


def _completed_work(
    changeset: Changeset,
    opening: Opening,
    work: Work,
    edits: tuple[Fingerprint, ...],
    progress: Progress | None,
) -> Work:
    """Return the claims or remediation, with the authors of its edits and what its checks were seen to do."""
    workspace, stream = changeset.workspace, changeset.stream
    items = items_with_references(changeset, work.items)
    accepted = accepted_works(stream)
    accepted_edits = stream.changes_of(accepted[-1]) if accepted else ()
    sealed = replace(work.sealed, authors=authors_of(workspace.change_of(stream), edits, accepted_edits))
    only_records_others_work = opening.recorded_by or opening.fan_in
    if not workspace.is_trial and not only_records_others_work:
        run_checks_for_claims(changeset, progress)
        sealed = replace(sealed, observed=observations(workspace, stream, is_claiming=True))
    return replace(work, items=items, sealed=sealed)


def _paths_edited_while_read_only(changeset: Changeset, session: Session, handoff: Handoff) -> list[str]:
    """Return the governed paths that a read-only session's own people committed while it was open.

    A planner may commit the files that their contract pins.
    """
    workspace = changeset.workspace
    if not MODES[session.mode].read_only:
        return []
    people = set(map(workspace.person, session.people))
    paths = {
        edit.path
        for commit in _commits_since(workspace, session.opening)
        if workspace.person(commit.email) in people
        for edit in commit.edits
        if workspace.policy.governs(edit.path) and edit.path in workspace.change.edits
    }
    contract = changeset.stream.contract_of(handoff) if isinstance(handoff, Plan) else None
    if contract:
        paths -= {pin.path for pin in contract.pinned}
    return sorted(paths)


def _commits_since(workspace: Workspace, opening: Opening) -> list[Commit]:
    """Return the change's commits that were written after a session opened, other than merges."""
    repo = workspace.repo
    if opening.head is None or opening.head == workspace.head:
        return []
    head_then = repo.commit(opening.head)
    earlier_commits = set(commit_ids(repo, [head_then], [workspace.base])) if head_then else set()
    # A rebase gives earlier work new commits, but keeps the time at which it was written.
    earliest_time = datetime.fromisoformat(opening.at).timestamp()
    if not repo.is_ancestor(opening.head, workspace.head):
        earliest_time += 1  # Times are whole seconds, so the second of the opening counts as earlier work.
    return [
        commit
        for commit in workspace.change.commits
        if commit.id not in earlier_commits and not commit.is_merge and commit.time >= earliest_time
    ]
