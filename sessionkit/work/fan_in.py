"""Law 4: merging parallel handoffs into one that loses nothing."""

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
from sessionkit.discipline.stream import Stream
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import going_stream
from sessionkit.work.workspace import Workspace

T = TypeVar("T")


def fan_in(workspace: Workspace, edited: Handoff | None = None, progress: Progress | None = None) -> Written:
    """Seals the drafted merge, or the caller's edited version of it."""
    changeset = Changeset(workspace, going_stream(workspace))
    parts, draft = parallel_handoffs(workspace), edited or merged(workspace)
    digests = tuple(part.digest for part in parts)
    opening = Opening(
        fan_in=True,
        receives=_union(part.sealed.receives for part in parts),
        after=position(changeset.stream).tips,
        head=workspace.head,
        branch=workspace.branch,
    )
    session = changeset.open(opening, draft.mode)
    sealed = Sealed(merges=digests)
    if isinstance(draft, Plan) and edited is None:
        contracts = _contracts(changeset.stream, parts)
        pins = {pin.path: pin for contract in contracts for pin in contract.pinned}
        red = _union(contract.red_before for contract in contracts)
        contract = Contract(
            stream=changeset.stream.name,
            session=session.id,
            checks=draft.done_when,
            red_before=red,
            pinned=tuple(pins.values()),
        )
        sealed, draft = (
            replace(sealed, contract=changeset.records.add_contract(contract)),
            replace(draft, done_when=()),
        )
    return hand_off(changeset, session, replace(draft, sealed=sealed), progress)


def parallel_handoffs(workspace: Workspace) -> tuple[Handoff, ...]:
    stream = going_stream(workspace)
    if parts := mergeable(position(stream)):
        return tuple(sorted(parts, key=lambda part: (part.sealed.at, part.digest)))
    raise workspace.not_now(stream, "There are no parallel handoffs to merge")


def merged(workspace: Workspace) -> Handoff:
    stream, parts = workspace.stream, parallel_handoffs(workspace)
    shared = _lists(parts, "decided", "rejected", "tentative", "context", "answers")
    shared["summary"] = "\n".join(f"{stream.session_of(part).voice}: {part.summary}" for part in parts)
    if isinstance(parts[0], Synthesis):
        return Synthesis(**shared, **_lists(parts, "possibilities", "tensions", "unknowns", "frames"))
    if isinstance(parts[0], Plan):
        scopes = [part.scope for part in parts if isinstance(part, Plan)]
        scope = Scope(**_lists(scopes, "included", "out", "paths"))
        lists = _lists(parts, "assumptions", "deferred", "invalid_if", "lenses", "tasks")
        return Plan(**shared, **lists, scope=scope, done_when=_checks(_contracts(stream, parts)))
    if isinstance(parts[0], Findings):
        return Findings(**shared, **_lists(parts, "examined"), findings=_findings(stream, parts))
    if about := dict.fromkeys(part.scope for part in parts if isinstance(part, Claims)):
        return Claims(**shared, **_lists(parts, "does", "does_not", "items"), scope="\n".join(about))
    return Remediation(**shared, **_lists(parts, "items"))


def _lists(parts: Sequence[object], *fields: str) -> dict[str, Any]:
    """Each field's items from all the parts. Claims may be merged with remediation, which lacks some."""
    return {name: _union(getattr(part, name, None) or () for part in parts) for name in fields}


def _findings(stream: Stream, parts: Sequence[Handoff]) -> tuple[Finding, ...]:
    """Numbered afresh. Each keeps its first name, its finder and their lens."""
    found = {}
    for part in (part for part in parts if isinstance(part, Findings)):
        lens = stream.session_of(part).opening.lens
        for finding in part.findings:
            name = part.reference(finding)
            found[name] = replace(finding, source=name, by=part.sealed.by, lens=lens)
    return tuple(replace(each, id=f"F{number}") for number, each in enumerate(found.values(), 1))


def _contracts(stream: Stream, parts: Sequence[Handoff]) -> list[Contract]:
    return list(filter(None, (stream.contract_of(part) for part in parts if isinstance(part, Plan))))


def _checks(contracts: list[Contract]) -> tuple[Check, ...]:
    """Two different checks of one name both stay."""
    checks: dict[str, Check] = {}
    for contract in contracts:
        for check in contract.checks:
            name = (
                check.name if checks.get(check.name, check) == check else f"{check.name}-{contract.session}"
            )
            checks[name] = replace(check, name=name)
    return tuple(checks.values())


def _union(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
