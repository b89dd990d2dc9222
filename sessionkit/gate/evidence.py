"""What git and ssh-keygen know about a case's streams, which their records cannot vouch for."""

from collections import Counter
from dataclasses import replace

from sessionkit.discipline.case import Case
from sessionkit.discipline.scope import claimed, contract_in_force
from sessionkit.gate.authors import authors_of
from sessionkit.gate.change import Change
from sessionkit.store.trees import versions_at


def with_evidence(change: Change, case: Case) -> Case:
    return replace(
        case,
        pinned_now=_pinned_now(change, case),
        authors=_authors(change, case),
        signed=_signed(change, case),
    )


def _pinned_now(change: Change, case: Case) -> dict[str, str]:
    contracts = filter(None, map(contract_in_force, case.active))
    paths = [pin.path for contract in contracts for pin in contract.pinned]
    return versions_at(change.repo, change.head, paths)


def _authors(change: Change, case: Case) -> dict[str, tuple[str, ...]]:
    """Where several streams claim a path, their commits cannot be told apart, so the claims' word stands."""
    if case.policy.fresh_context.validator != "person":
        return {}
    claims = Counter(path for stream in case.active for path in claimed(stream))
    return {
        stream.name: authors_of(change, [edit for path, edit in claimed(stream).items() if claims[path] == 1])
        for stream in case.active
    }


def _signed(change: Change, case: Case) -> frozenset[str]:
    if case.policy.signatures is None:
        return frozenset()
    from sessionkit.store.signatures import verified

    return verified(change.repo, change.base, case.policy, (*case.streams, *case.landed))
