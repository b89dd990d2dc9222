"""This module says which edits a stream has claimed, and which paths it may change."""

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Plan, Work
from sessionkit.discipline.ledger import Widening
from sessionkit.discipline.patterns import is_named_by, matches
from sessionkit.discipline.stream import Stream, cached_on_record


@cached_on_record
def claimed(stream: Stream) -> dict[str, Fingerprint]:
    """Return the fingerprints of the standing claims, by path. Callers share the dict, so never change it."""
    return {edit.path: edit for edit in stream.changes_of(position(stream).claims)}


def widenings(stream: Stream, plan: Plan) -> list[Widening]:
    """Return the ledger lines that add paths to this plan, or to a plan that it merges."""
    return [line for line in stream.lines_of(Widening) if line.plan in (plan.digest, *plan.sealed.merges)]


def is_in_scope(stream: Stream, path: str) -> bool:
    """Return whether the stream may change this path. With no plan in force, it may change any.

    The scope is the plan's paths, the files that its contract pins or runs, and the paths of its widenings
    and of every `fix` finding.
    """
    plan = position(stream).plan
    if plan is None or matches(plan.scope.paths, path):
        return True
    contract = stream.contract_of(plan)
    if contract and any(pin.path == path for pin in contract.pinned):
        return True
    if is_named_by((check.run for check in checks_of(stream) if check.run), path):
        return True
    if any(matches(widening.paths, path) for widening in widenings(stream, plan)):
        return True
    return any(
        finding.disposition == "fix" and matches(finding.paths, path)
        for review in stream.handoffs_of(Findings)
        for finding in review.findings
    )


@cached_on_record
def claimed_out_of_scope(stream: Stream) -> list[str]:
    """Return the claimed paths that the stream may not change."""
    return [path for path in claimed(stream) if not is_in_scope(stream, path)]


def has_reached_execution(stream: Stream) -> bool:
    """Return whether the stream may hold governed changes at all. Going back does not undo this."""
    if any(isinstance(handoff, Plan | Work) for handoff in stream.handoffs):
        return True
    return any(session.mode == "execution" for session in stream.sessions)
