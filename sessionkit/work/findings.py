"""This module completes a validator's findings for sealing, and works out which finding a person means.

A finding has an id, such as F2, which is unique in its handoff. Its *reference*, such as k3x9ab/F2, adds the
session's id, and is unique in the stream. People may type either, and records hold references.

A validator who writes again about the same claims adds to their own findings:

    first handoff    F1, F2
    then they type   one new finding, and withdraw F1
    second handoff   F2 (carried over), F3 (new; a withdrawn id is not used again)
"""

import itertools
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from sessionkit.discipline import secrets
from sessionkit.discipline.advice import ACCEPT
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.fingerprints import ABSENT, is_regular_file, object_id
from sessionkit.discipline.fold import OpenFinding, position
from sessionkit.discipline.handoffs import Finding, Findings, Item, Work
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.handoffs import inherited_findings
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count
from sessionkit.git.trees import versions_at
from sessionkit.store.hunks import lines_of
from sessionkit.work.changeset import Changeset

NO_FINDING = "(none)"  # What an item names when it answers no finding.
_LONGEST_QUOTE = 200


def completed_findings(changeset: Changeset, session: Session, draft: Findings) -> Findings:
    """Return the draft with its findings numbered and quoted, and the validator's earlier ones carried over.

    Raises Refused if the claims were replaced after the session opened, or if the draft names a line, a
    finding or a manual check that is not there.
    """
    _check_claims_still_stand(changeset.stream, session)
    changeset.compare_with_claims()
    # An answer to a refusal replaces the validator's earlier findings. Anything else adds to them.
    earlier_reviews = [] if draft.answers else _own_objections(changeset, session)
    withdrawn = tuple(_reference_to_withdraw(changeset, name) for name in draft.withdraws)
    carried_over = [
        replace(finding, source=review.reference(finding))
        for review in earlier_reviews
        for finding in review.findings
        if review.reference(finding) not in withdrawn
    ]
    # Only sessionkit may say where a finding came from.
    typed = [replace(finding, source=None, by=None, lens=None) for finding in draft.findings]
    findings = carried_over + [_with_quote(changeset, finding) for finding in typed]
    _check_ids_differ(changeset, findings)
    completed = replace(
        draft,
        findings=numbered(findings, retired_ids={reference.rpartition("/")[2] for reference in withdrawn}),
        withdraws=withdrawn,
        sealed=replace(draft.sealed, merges=tuple(review.digest for review in earlier_reviews)),
    )
    _check_confirmations(changeset, completed)
    return completed


def numbered(findings: list[Finding], retired_ids: Collection[str] = ()) -> tuple[Finding, ...]:
    """Return the findings, with the first free id of F1, F2 and so on given to each that has none."""
    taken = {*retired_ids, *(finding.id for finding in findings)}
    free_ids = (f"F{number}" for number in itertools.count(1) if f"F{number}" not in taken)
    return tuple(finding if finding.id else replace(finding, id=next(free_ids)) for finding in findings)


def findings_to_answer(changeset: Changeset) -> list[OpenFinding]:
    """Return the open fixes of this stream, and of the streams that were left behind on this branch."""
    workspace, stream = changeset.workspace, changeset.stream
    facts = workspace.facts(*workspace.streams_besides(stream), stream)
    return [*position(stream).fixes, *inherited_findings(facts)]


def items_with_references(changeset: Changeset, items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Return the items, each naming its finding by reference, since a bare id is unique only for now.

    Raises Refused if an item's name fits no open finding, or several.
    """
    if not items:
        return ()
    open_fixes = findings_to_answer(changeset)
    reviews = changeset.stream.handoffs_of(Findings)
    all_references = {review.reference(finding) for review in reviews for finding in review.findings}
    resolved = []
    for item in items:
        candidates = _references_called(item.finding, open_fixes)
        if len(candidates) == 1:
            resolved.append(replace(item, finding=candidates[0]))
        elif item.finding in all_references or item.finding == NO_FINDING:
            resolved.append(item)
        else:
            choices = ", ".join(candidates or [fix.reference for fix in open_fixes]) or "none"
            raise changeset.invalid_draft(
                f"items: {item.finding} does not name exactly one open finding. Choose from: {choices}."
            )
    return tuple(resolved)


def _references_called(name: str, findings: Iterable[OpenFinding]) -> list[str]:
    """Return the references of the findings whose id or reference is `name`, in any letter case."""
    return [
        candidate.reference
        for candidate in findings
        if name.casefold() in (candidate.reference.casefold(), candidate.finding.id.casefold())
    ]


def _check_claims_still_stand(stream: Stream, session: Session) -> None:
    claims = position(stream).claims
    if claims and claims.digest not in session.opening.receives:
        message = f"{claims.sealed.by} replaced the claims after this validation opened."
        fix = Cure("sessionkit start validation")
        raise Refused([Problem("stale-validation", message, fix, "See what changed:", stream=stream.name)])


def _own_objections(changeset: Changeset, session: Session) -> list[Findings]:
    """Return the caller's newest handoffs that object to the standing claims, through the session's lens."""
    stream, actor = changeset.stream, changeset.workspace.actor
    objections = [
        review
        for review in position(stream).reviews
        if review.has_objections
        and actor.goes_by(review.sealed.by)
        and stream.session_of(review).opening.lens == session.opening.lens
    ]
    newest = stream.history.newest(review.digest for review in objections)
    return [review for review in objections if review.digest in newest]


def _reference_to_withdraw(changeset: Changeset, name: str) -> str:
    """Return the reference of the caller's own finding that `name` means.

    Their open findings are searched first, and then those that were answered, newest first.
    """
    stream, caller = changeset.stream, changeset.workspace.actor.email
    standing = position(stream)
    withdrawable = [finding for finding in (*standing.pivots, *standing.fixes) if finding.finder == caller]
    for review in reversed(stream.handoffs_of(Findings)):
        if _references_called(name, withdrawable):
            break
        if review.sealed.by == caller and _has_seen_the_edits_since(changeset, review):
            originals = [finding for finding in review.findings if not finding.source]
            withdrawable += [OpenFinding(review.reference(finding), finding, review) for finding in originals]
    candidates = _references_called(name, withdrawable)
    if len(candidates) != 1:
        choices = ", ".join(candidates or dict.fromkeys(finding.reference for finding in withdrawable))
        raise changeset.invalid_draft(
            f"{name} is not one finding of your own on this change. You may withdraw: {choices or 'none'}."
        )
    return candidates[0]


def _has_seen_the_edits_since(changeset: Changeset, review: Findings) -> bool:
    """Return whether withdrawing from this review would accept nothing that its author has not seen."""
    if changeset.workspace.command.subcommand == "review":  # That command has just shown them the diff.
        return True
    stream = changeset.stream
    reviewed = [work for work in stream.handoffs_of(Work) if work.digest in review.sealed.receives]
    claimed_now = stream.changes_of(position(stream).claims)
    return all(stream.changes_of(work) == claimed_now for work in reviewed)


def _with_quote(changeset: Changeset, finding: Finding) -> Finding:
    """Return the finding with the text of the line that it points at, which outlives the line's number."""
    if finding.place is None:
        return finding
    path, number = finding.place
    repo = changeset.workspace.repo
    version = versions_at(repo, changeset.workspace.head, [path])[path]
    lines = lines_of(repo.content(object_id(version)) or b"") if is_regular_file(version) else []
    if number > len(lines):
        cause = "is not a committed file" if version == ABSENT else f"has {count(len(lines), 'line')}"
        raise changeset.invalid_draft(f"findings: there is no line {finding.at}. {path} {cause}.")
    text = lines[number - 1].decode(errors="replace").strip()
    if not text or secrets.find(text):
        return replace(finding, quote=None)
    return replace(finding, quote=text[:_LONGEST_QUOTE])


def _check_ids_differ(changeset: Changeset, findings: list[Finding]) -> None:
    ids = [finding.id for finding in findings if finding.id]
    if repeated := {name for name in ids if ids.count(name) > 1}:
        message = f"findings: two have the id {min(repeated)}. Leave the ids out, and they are numbered."
        raise changeset.invalid_draft(message)


def _check_confirmations(changeset: Changeset, draft: Findings) -> None:
    """Refuse a confirmation of what is no manual check. Warn if an acceptance leaves one unconfirmed."""
    manual = [check.name for check in manual_checks(changeset.stream)]
    if unknown := [name for name in draft.confirmed or () if name not in manual]:
        message = f"confirmed: {unknown[0]} is not a manual check. There are: {', '.join(manual) or 'none'}."
        raise changeset.invalid_draft(message)
    reviews = (draft, *position(changeset.stream).reviews)
    confirmed = {name for review in reviews for name in review.confirmed or ()}
    unconfirmed = [name for name in manual if name not in confirmed]
    if unconfirmed and not draft.has_objections:
        message = f"The work cannot merge until a validator confirms: {', '.join(unconfirmed)}."
        changeset.warn(Problem("contract-red", message, ACCEPT, "To confirm:", "warning"))
