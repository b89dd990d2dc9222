"""Gathers the terms that a validator judges by: the request, the checks' results, and what was weakened."""

from collections.abc import Iterator, Sequence

from sessionkit.brief.handoffs import check_words, widening_words
from sessionkit.discipline.contracts import checks_of, dropped_or_weakened
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Observation, Plan
from sessionkit.discipline.lenses import disputes_in
from sessionkit.discipline.notes import users_decisions
from sessionkit.discipline.rules.commands import observation_words
from sessionkit.discipline.scope import widenings
from sessionkit.discipline.stream import Stream
from sessionkit.gate.proofs import weakenings_of
from sessionkit.output.exchanges import exchanges_in
from sessionkit.output.handoff_view import choice_text, scope_in_short
from sessionkit.work.observations import edits_with_exempt, observations
from sessionkit.work.workspace import Workspace

Terms = dict[str, list[str]]  # The items under each key of `HEADINGS`.

HEADINGS = {
    "request": "Asked for:",
    "scope": "The plan's scope:",
    "deferred": "Deferred by the plan:",
    "widenings": "Added to the plan's paths:",
    "decisions": "Decided beforehand:",
    "checks": "Done when:",
    "checkers": "Checkers:",
    "weakened_tests": "Weakened tests:",
    "weaker_contract": "An earlier contract demanded more:",
    "disputes": "Found before, and not acted on:",
}


def terms_of(workspace: Workspace, stream: Stream, observed: Sequence[Observation] | None = None) -> Terms:
    """Return the terms of a claimed stream. Nothing is run, and nothing comes from the builder's notes.

    `observed` is what its commands were seen to do, if the caller has looked that up already.
    """
    plan, policy, request = position(stream).plan, workspace.policy, stream.header.request
    if observed is None:
        observed = observations(workspace, stream)
    by_command = {observation.run: observation for observation in observed}
    weakenings = weakenings_of(workspace.repo, policy, edits_with_exempt(workspace, stream))
    disputed = {dispute.reference for dispute in disputes_in(stream)}
    return {
        "request": [request] if request else [],
        "scope": scope_in_short(plan) if plan else [],
        "deferred": list(plan.deferred) if plan else [],
        "widenings": list(_added_paths(stream, plan)) if plan else [],
        "decisions": [choice_text(choice) for choice in users_decisions(stream)],
        "checks": [_check_with_its_state(stream, check, by_command) for check in checks_of(stream)],
        "checkers": [
            f"{checker.name}: {observation_words(None, by_command[checker.run])}"
            for checker in policy.checkers
            if checker.run in by_command
        ],
        "weakened_tests": [str(weakening) for weakening in weakenings],
        "weaker_contract": dropped_or_weakened(stream),
        "disputes": [exchange.words for exchange in exchanges_in(stream) if exchange.reference in disputed],
    }


def terms_in_short(terms: Terms) -> list[str]:
    """Return a line for each heading that has items, except a weaker contract, which a brief lists anyway."""
    return [
        f"{HEADINGS[key]} {'; '.join(items)}"
        for key, items in terms.items()
        if items and key != "weaker_contract"
    ]


def _added_paths(stream: Stream, plan: Plan) -> Iterator[str]:
    """Yield the paths that a widening, or a finding to be fixed, has added to the plan's."""
    yield from map(widening_words, widenings(stream, plan))
    for exchange in exchanges_in(stream):
        if exchange.finding.paths and exchange.finding.disposition == "fix":
            yield f"{', '.join(exchange.finding.paths)} ({exchange.review.sealed.by}): for a finding"


def _check_with_its_state(stream: Stream, check: Check, by_command: dict[str, Observation]) -> str:
    if not check.run:
        return check_words(check)
    observation = by_command.get(check.run, Observation(check.run))
    return f"{check_words(check)}\n{observation_words(stream, observation)}"
