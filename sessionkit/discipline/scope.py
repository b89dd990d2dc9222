"""What a stream may change, and what it has said that it changed."""

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Contract, Findings, Plan, Work
from sessionkit.discipline.ledger import Widening
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.stream import Stream


def claimed(stream: Stream) -> dict[str, Fingerprint]:
    """The fingerprints of the standing claims, by path. Callers share the result."""
    if "claimed" not in vars(stream):
        vars(stream)["claimed"] = {each.path: each for each in stream.changes_of(position(stream).claims)}
    found: dict[str, Fingerprint] = vars(stream)["claimed"]
    return found


def contract_in_force(stream: Stream) -> Contract | None:
    return stream.contract_of(position(stream).plan)


def checks_of(stream: Stream | None) -> tuple[Check, ...]:
    contract = contract_in_force(stream) if stream else None
    return contract.checks if contract else ()


def widenings(stream: Stream, plan: Plan) -> list[Widening]:
    return [line for line in stream.lines_of(Widening) if line.plan in (plan.digest, *plan.sealed.merges)]


def is_in_scope(stream: Stream, path: str) -> bool:
    """With no plan in force, every path is."""
    plan = position(stream).plan
    if plan is None or matches(plan.scope.paths, path):
        return True
    contract = stream.contract_of(plan)
    further = [line.paths for line in widenings(stream, plan)]
    further += [
        finding.paths
        for findings in stream.handoffs_of(Findings)
        for finding in findings.findings
        if finding.disposition == "fix"
    ]
    pinned = contract is not None and any(pin.path == path for pin in contract.pinned)
    return pinned or any(matches(patterns, path) for patterns in further)


def has_reached_execution(stream: Stream) -> bool:
    """Whether the stream may hold governed changes at all. Going back does not undo this."""
    return any(isinstance(handoff, Plan | Work) for handoff in stream.handoffs) or any(
        session.mode == "execution" for session in stream.sessions
    )
