"""What a validator is told first: what was asked for, what the checks show, and what was weakened."""

from collections.abc import Iterator, Sequence

from sessionkit.brief.handoffs import check_words, exchanges_in, widening_words
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import disputes_in
from sessionkit.discipline.handoffs import Findings, Observation
from sessionkit.discipline.rules.commands import state_words
from sessionkit.discipline.scope import checks_of, dropped_or_weakened, users_decisions, widenings
from sessionkit.discipline.stream import Stream
from sessionkit.gate.proofs import weakenings_of
from sessionkit.output.handoff_view import with_reason
from sessionkit.work.observations import observations, own_edits
from sessionkit.work.workspace import Workspace

Terms = dict[str, list[str]]

HEADINGS = {
    "request": "Asked for:",
    "scope": "The plan's scope:",
    "widenings": "Added to the plan's paths:",
    "decisions": "Decided beforehand:",
    "checks": "Done when:",
    "checkers": "Checkers:",
    "weakened_tests": "Weakened tests:",
    "weaker_contract": "An earlier contract demanded more:",
    "disputes": "Found before, and not acted on:",
}


def terms_of(workspace: Workspace, stream: Stream, observed: Sequence[Observation] | None = None) -> Terms:
    """By the keys of `HEADINGS`. Nothing is run, and none of it is from the builder's notes."""
    plan, policy = position(stream).plan, workspace.policy
    seen = {each.run: each for each in (observations(workspace, stream) if observed is None else observed)}
    disputed = {each.reference for each in disputes_in(stream)}
    return {
        "request": list(filter(None, [stream.header.request])),
        "scope": list(scope_words(stream)),
        "widenings": [
            *map(widening_words, widenings(stream, plan) if plan else ()),
            *_opened_by_findings(stream),
        ],
        "decisions": [with_reason(each.what, each.why) for each in users_decisions(stream)],
        "checks": [
            check_words(each)
            + (f"\n{state_words(stream, seen.get(each.run, Observation(each.run)))}" if each.run else "")
            for each in checks_of(stream)
        ],
        "checkers": [
            f"{each.name}: {state_words(None, seen[each.run])}"
            for each in policy.checkers
            if each.run in seen
        ],
        "weakened_tests": list(map(str, weakenings_of(workspace.repo, policy, own_edits(workspace, stream)))),
        "weaker_contract": dropped_or_weakened(stream),
        "disputes": [
            each.words for each in exchanges_in(stream) if each.review.reference(each.finding) in disputed
        ],
    }


def scope_words(stream: Stream) -> Iterator[str]:
    if plan := position(stream).plan:
        yield from (f"In: {each}" for each in plan.scope.included)
        yield from (f"Out: {each}" for each in plan.scope.out)
        yield f"Paths: {', '.join(plan.scope.paths)}"


def _opened_by_findings(stream: Stream) -> Iterator[str]:
    for review in stream.handoffs_of(Findings) if position(stream).plan else ():
        for each in review.findings:
            if each.paths and each.disposition == "fix" and not each.source:
                yield f"{', '.join(each.paths)} ({review.sealed.by}): for a finding"
