"""This module merges the parallel handoffs of one mode into one that loses nothing (law 4).

Each list of the merge is the union of the parts' lists, and the summary quotes each part's. Findings are
numbered afresh, and remember where they came from:

    session aaaaaa, by ann:  F1 "No cap"             merged:  F1 "No cap"    source aaaaaa/F1, by ann
    session bbbbbb, by bob:  F1 "No jitter"                   F2 "No jitter" source bbbbbb/F1, by bob
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import (
    Check,
    Claims,
    Contract,
    Finding,
    Findings,
    Handoff,
    Plan,
    Remediation,
    Scope,
    Sealed,
    Synthesis,
)
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.rules.handoffs import mergeable
from sessionkit.discipline.stream import Session, Stream
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.handoffs import hand_off
from sessionkit.work.streams import stream_to_continue
from sessionkit.work.workspace import Workspace

T = TypeVar("T")


def fan_in(workspace: Workspace, edited: Handoff | None = None, progress: Progress | None = None) -> Written:
    """Commit the merge of the parallel handoffs, or the caller's `edited` version of it.

    Raises SessionkitError if there are none to merge.
    """
    changeset = Changeset(workspace, stream_to_continue(workspace))
    parts = _parallel_handoffs(workspace)
    draft = edited or draft_of_fan_in(workspace)
    opening = Opening(
        fan_in=True,
        receives=_union(part.sealed.receives for part in parts),
        after=position(changeset.stream).tips,
        head=workspace.head,
        branch=workspace.branch,
    )
    session = changeset.open(opening, draft.mode)
    sealed = Sealed(merges=tuple(part.digest for part in parts))
    if isinstance(draft, Plan) and edited is None:
        # The parts' checks have been run and their files pinned, so the merge inherits those results.
        contract = _merged_contract(changeset.stream, session, parts)
        sealed = replace(sealed, contract=changeset.records.add_contract(contract))
        draft = replace(draft, done_when=())
    return hand_off(changeset, session, replace(draft, sealed=sealed), progress)


def draft_of_fan_in(workspace: Workspace) -> Handoff:
    """Return the unsealed merge of the parallel handoffs. Raises SessionkitError if there are none."""
    stream, parts = workspace.stream, _parallel_handoffs(workspace)
    shared = _merged_lists(parts, "decided", "rejected", "tentative", "context", "answers")
    shared["summary"] = "\n".join(f"{stream.session_of(part).author_label}: {part.summary}" for part in parts)
    if isinstance(parts[0], Synthesis):
        return Synthesis(**shared, **_merged_lists(parts, "possibilities", "tensions", "unknowns", "frames"))
    if isinstance(parts[0], Plan):
        scopes = [part.scope for part in parts if isinstance(part, Plan)]
        return Plan(
            **shared,
            **_merged_lists(parts, "assumptions", "deferred", "invalid_if", "lenses", "tasks"),
            scope=Scope(**_merged_lists(scopes, "included", "out", "paths")),
            done_when=merged_checks(_contracts_of(stream, parts)),
        )
    if isinstance(parts[0], Findings):
        return Findings(
            **shared, **_merged_lists(parts, "examined"), findings=_merged_findings(stream, parts)
        )
    # The parts are claims, remediations, or both. If any is claims, so is the merge.
    claimed_scopes = dict.fromkeys(part.scope for part in parts if isinstance(part, Claims))
    if claimed_scopes:
        lists = _merged_lists(parts, "does", "does_not", "items")
        return Claims(**shared, **lists, scope="\n".join(claimed_scopes))
    return Remediation(**shared, **_merged_lists(parts, "items"))


def merged_checks(contracts: Iterable[Contract]) -> tuple[Check, ...]:
    """Return the checks of all the contracts. Of two that differ under one name, the later is renamed."""
    checks: dict[str, Check] = {}
    for contract in contracts:
        for check in contract.checks:
            is_name_taken = check.name in checks and checks[check.name] != check
            name = f"{check.name}-{contract.session}" if is_name_taken else check.name
            checks[name] = replace(check, name=name)
    return tuple(checks.values())


def _parallel_handoffs(workspace: Workspace) -> list[Handoff]:
    stream = stream_to_continue(workspace)
    parts = mergeable(position(stream))
    if not parts:
        raise workspace.not_now(stream, "There are no parallel handoffs to merge")
    return sorted(parts, key=lambda part: (part.sealed.at, part.digest))


def _merged_lists(parts: Sequence[object], *fields: str) -> dict[str, Any]:
    """Return each field's items from all the parts. A part may lack a field, as a remediation does `does`."""
    return {field: _union(getattr(part, field, None) or () for part in parts) for field in fields}


def _merged_findings(stream: Stream, parts: Sequence[Handoff]) -> tuple[Finding, ...]:
    """Return the parts' findings, numbered afresh. Each keeps its first name, its finder and their lens."""
    findings = {}
    for part in parts:
        assert isinstance(part, Findings)
        lens = stream.session_of(part).opening.lens
        for finding in part.findings:
            reference = part.reference(finding)
            findings[reference] = replace(finding, source=reference, by=part.sealed.by, lens=lens)
    return tuple(replace(finding, id=f"F{number}") for number, finding in enumerate(findings.values(), 1))


def _merged_contract(stream: Stream, session: Session, parts: Sequence[Handoff]) -> Contract:
    contracts = _contracts_of(stream, parts)
    pins = {pin.path: pin for contract in contracts for pin in contract.pinned}
    return Contract(
        stream=stream.name,
        session=session.id,
        checks=merged_checks(contracts),
        red_before=_union(contract.red_before for contract in contracts),
        pinned=tuple(pins.values()),
    )


def _contracts_of(stream: Stream, parts: Sequence[Handoff]) -> list[Contract]:
    contracts = [stream.contract_of(part) for part in parts if isinstance(part, Plan)]
    return [contract for contract in contracts if contract]


def _union(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    """Return the items of all the groups in their order, each once."""
    return tuple(dict.fromkeys(item for group in groups for item in group))
