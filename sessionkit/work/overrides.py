"""This module gives, ends and reviews overrides (law 8).

In an emergency, an operator's override does without a boundary between modes, or waives a check. It stays in
every brief until someone else has reviewed it. Each public function commits, and returns what it wrote.
"""

from msgspec.structs import replace

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Override, OverrideEnd, OverrideReview
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import UNEARNED, WEAKENED
from sessionkit.discipline.rules.overrides import awaiting_review, stands_in_for_validation
from sessionkit.discipline.stream import Stream
from sessionkit.store.streams import streams_with_overrides
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.claims import are_claimed_already, draft_from_commits, edits_to_claim, title_from_commits
from sessionkit.work.findings import findings_to_answer
from sessionkit.work.handoffs import seal
from sessionkit.work.sessions import Request, changeset_for
from sessionkit.work.streams import stream_to_continue
from sessionkit.work.workspace import Workspace

_RULES_ON_THE_OVERRIDE_ITSELF = ("invalid-override", "unsigned-record")


def override(workspace: Workspace, given: Override, title: str | None = None) -> Written:
    """Record an override on the current stream, or on a new one if there is none or `title` is given.

    If it stands in for validation, or begins the stream, the committed work is claimed first.
    """
    workspace.check_whole()
    first_subject = None if title or workspace.current else title_from_commits(workspace, Request())
    changeset = changeset_for(workspace, Request(title=title), title or first_subject)
    _check_waivers_exist(changeset, given)
    try:
        covered_claims = None
        if stands_in_for_validation(given.collapses):
            covered_claims = _ensure_claimed(changeset, given.reason)
        elif not changeset.stream.header.file:
            _ensure_claimed(changeset, given.reason)
        changeset.log(replace(given, stream=changeset.stream.name, covers=covered_claims))
        return changeset.commit("Override")
    except Refused as refusal:
        # Nothing else is worth curing for an override that would be refused anyway.
        problems = [problem for problem in refusal.problems if problem.rule in _RULES_ON_THE_OVERRIDE_ITSELF]
        if not problems:
            problems = [_with_emergency_cure(problem, workspace.command) for problem in refusal.problems]
        raise Refused(problems, refusal.headline) from None


def end_overrides(workspace: Workspace) -> Written:
    """Withdraw all of the current stream's overrides. Raises SessionkitError if it has none."""
    changeset = Changeset(workspace, stream_to_continue(workspace))
    if not changeset.stream.overrides:
        raise SessionkitError(f"{changeset.stream.name} has no override in force.")
    for line in changeset.stream.overrides:
        changeset.log(OverrideEnd(override=line.digest))
    # What the override excused is unlawful again, and that must not keep it from ending.
    return changeset.commit("End the override", checked=False)


def review_overrides(workspace: Workspace, text: str | None) -> Written:
    """Record that the caller has looked at the overrides of the named stream, or of the only one with any.

    Raises SessionkitError if none awaits review.
    """
    stream = workspace.stream if workspace.named else _only_stream_awaiting_review(workspace)
    unreviewed = awaiting_review(workspace.facts(), stream)
    if not unreviewed:
        raise SessionkitError(f"No override of {stream.name} awaits review.")
    changeset = Changeset(workspace, stream)
    for line in unreviewed:
        changeset.log(OverrideReview(override=line.digest, text=text))
    return changeset.commit("Review the override")


def _ensure_claimed(changeset: Changeset, reason: str) -> str:
    """Return the digest of claims for the work as committed. If there are none, add some from the commits."""
    edits, standing = edits_to_claim(changeset), position(changeset.stream)
    is_held_up = standing.is_returned or standing.unmerged or standing.fixes
    lacks_only_validation = standing.next in (None, "validation") and not is_held_up
    if standing.claims and lacks_only_validation and are_claimed_already(changeset.stream, edits):
        return standing.claims.digest
    answers = {fix.reference: f"Left to an override: {reason}" for fix in findings_to_answer(changeset)}
    session, draft = draft_from_commits(changeset, Request(reason=reason, answers=answers), edits)
    return seal(changeset, session, draft).digest


def _with_emergency_cure(problem: Problem, override_command: Cure) -> Problem:
    """Return the problem with a cure that ends with the override given, so that one paste is enough."""
    without_a_plan = override_command.plus("--collapse", "planning:execution")
    if problem.rule == "undeclared-skip":
        return replace(problem, advice="Collapse planning too:", fix=without_a_plan)
    if problem.rule in ("out-of-scope", "missing-fan-in"):
        return replace(problem, fix=problem.fix.then(override_command))
    if problem.rule in ("refused-handoff", "missing-handoff", "illegal-transition", "contract-changed"):
        advice = "If it cannot wait, leave that stream behind. Your commits and its findings stay:"
        drop = Cure("sessionkit drop --reason", Phrase("An override takes its place."))
        return replace(problem, advice=advice, fix=drop.then(without_a_plan))
    return problem


def _check_waivers_exist(changeset: Changeset, given: Override) -> None:
    names = [checker.name for checker in changeset.workspace.policy.checkers]
    names += [check.name for check in checks_of(changeset.stream)]
    if unknown := [name for name in given.waives if name not in (*names, UNEARNED, WEAKENED)]:
        raise SessionkitError(
            f"No checker or check is called {unknown[0]}. There are: {', '.join(names) or 'none'}."
        )


def _only_stream_awaiting_review(workspace: Workspace) -> Stream:
    overridden = streams_with_overrides(workspace.repo, workspace.head)
    streams = [stream for stream in overridden if awaiting_review(workspace.facts(), stream)]
    if not streams:
        raise SessionkitError("No override on this branch awaits review.")
    if len(streams) > 1:
        names = ", ".join(stream.name for stream in streams)
        raise SessionkitError(
            f"Several overrides await review: {names}. Say which one:",
            workspace.command.plus("--stream", streams[0].name),
        )
    return workspace.with_pending(streams[0])
