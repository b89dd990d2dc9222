"""This module decides which step comes next. The rules, the commands, the brief and `run` all ask here."""

from collections.abc import Sequence
from typing import Literal

from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import SPAWNED
from sessionkit.discipline.lenses import Credit, by_its_author, missing_approvals, missing_lenses
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream

# What an agent does with a step that is not its own: stop, or leave it to a person or to a fresh agent.
HandOver = Literal["stop", "person", "agent"]


def next_step(
    policy: Policy, stream: Stream, stale: Sequence[str] = (), failures: Sequence[Problem] = ()
) -> Step:
    """Return the step that is due on a stream.

    Its records decide, until it has claims that wait for nothing but a validator or the merge. Then the
    change counts too, if the caller has looked at it: `stale` are the paths where it differs from the claims,
    and `failures` the problems of commands that are known to be red.
    """
    step = _step_by_the_records(policy, stream)
    if stale and step.kind in ("validate", "merge"):
        return Step("claim-edit", step.mode, paths=tuple(stale))
    if failures and step.kind == "merge":
        return Step("mend", rule=failures[0].rule)
    return step


def validation_still_due(policy: Policy, stream: Stream, credit: Credit = by_its_author) -> Step | None:
    """Return the step that asks for missing lenses or for more validators, or None if neither is missing."""
    lenses = missing_lenses(policy, stream, credit)
    approvals = missing_approvals(policy, stream, credit) if position(stream).reviews else 0
    return Step("validate", "validation", tuple(lenses), approvals) if lenses or approvals else None


def first_step(policy: Policy, loose_lines: int | None) -> Step:
    """Return the step that is due on a change with no stream.

    `loose_lines` is the size of what needs a review, and None where nothing does.
    """
    if loose_lines is None:
        return Step("merge")
    is_small = policy.small_change > 0 and loose_lines <= policy.small_change
    if is_small or {"exploration", "planning"} <= set(policy.may_skip):
        return Step("claim", "execution")
    return Step("plan-late", "planning" if "exploration" in policy.may_skip else "exploration")


def step_that_ends(stream: Stream, session: Session) -> Step:
    """Return the step with which an open session hands off."""
    mode = session.mode
    if session.opening.fan_in:
        return Step("fan-in", mode, handoffs=len(position(stream).unmerged))
    if position(stream).refusals:
        return Step("answer-questions", mode)
    if mode == "validation":
        return Step("validate", mode)
    return Step("hand-off", mode) if MODES[mode].read_only else step_that_answers(stream)


def step_that_answers(stream: Stream) -> Step:
    """Return the step that claims the work, and answers every open fix with it."""
    standing = position(stream)
    names = tuple(short_name(stream, fix.reference) for fix in standing.fixes)
    if standing.next != "resolution":
        return Step("claim", "execution", findings=names)
    if len(names) == 1:  # The text of the claim is the answer, so the fix needs no naming.
        return Step("answer-findings", "resolution")
    return Step("answer-findings", "resolution", findings=names)


def step_that_replaces(stream: Stream, session: Session) -> Step | None:
    """Return the step that writes a validation or claims in place of a session's, or None if none can now."""
    standing, lens = position(stream), session.opening.lens
    if standing.unmerged or standing.refusals or standing.next not in (None, "validation"):
        return None
    if session.mode == "validation":
        return Step("validate", "validation", lenses=(lens,) if lens else ())
    return None if MODES[session.mode].read_only else Step("claim", "execution")


def hand_over(
    policy: Policy, stream: Stream, step: Step, context: str | None, *, takes_no_role: bool = False
) -> HandOver | None:
    """Return what an agent in this context does with the step, or None if it takes the step itself.

    It leaves the step to another once it has had its part in the stream, or always if it `takes_no_role`.
    """
    if not context or step.mode is None:
        return None
    its_sessions = [
        session for session in stream.sessions if context in session.contexts and not session.opening.fan_in
    ]
    if any(session.is_open for session in its_sessions):
        return None
    # An agent that sessionkit started is there for one session. Any other may resume the mode that it was in.
    is_spawned = context.startswith(SPAWNED)
    has_had_its_part = any(is_spawned or session.mode != step.mode for session in its_sessions)
    if not (takes_no_role or has_had_its_part):
        return None
    if is_spawned:
        return "stop"
    return "person" if step.actor == "reviewer" and policy.fresh_context.validator == "person" else "agent"


def goes_on_at_a_forge(policy: Policy, stream: Stream) -> bool:
    """Return whether a pull request can stand in for the stream's claims and their validation."""
    return policy.forge.reviews and not position(stream).is_held_up


def short_name(stream: Stream, reference: str) -> str:
    """Return the bare id of an open fix if no other open fix has it, and else its whole reference."""
    fixes = position(stream).fixes
    ids = [fix.finding.id for fix in fixes]
    for fix in fixes:
        if fix.reference == reference and ids.count(fix.finding.id) == 1:
            return fix.finding.id
    return reference


def _step_by_the_records(policy: Policy, stream: Stream) -> Step:
    """Return the step that is due if the change is what the records say that it is."""
    if not is_whole(stream):
        return Step("repair")
    standing = position(stream)
    mode = standing.next
    if standing.drop:
        return Step("begin")
    if standing.unmerged:
        return Step("fan-in", standing.unmerged[0].mode, handoffs=len(standing.unmerged))
    refused = {refusal.handoff for refusal in standing.refusals}
    if any(handoff.mode == mode and handoff.digest in refused for handoff in stream.handoffs):
        return Step("answer-questions", mode)
    if mode in (None, "validation") and (validation := validation_still_due(policy, stream)):
        return validation
    if mode is None:
        return Step("merge")
    if mode == "validation":
        return Step("validate", mode)
    if not MODES[mode].read_only:
        return step_that_answers(stream)
    is_begun = any(session.is_open and session.mode == mode for session in stream.sessions)
    return Step("hand-off" if is_begun else "open", mode)
