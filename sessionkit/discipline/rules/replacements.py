"""This module finds the cure for a flawed handoff.

Records cannot be edited, so a new one must replace it.
"""

from sessionkit.discipline.advice import advice_for, going_back
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, is_before
from sessionkit.discipline.next_steps import next_step, step_that_replaces
from sessionkit.discipline.rules.registry import Breach, breach_cured_by
from sessionkit.discipline.stream import Session, Stream


def breach_cured_by_replacing(
    facts: Facts, stream: Stream, session: Session, message: str, path: str | None
) -> Breach:
    """Return a breach whose cure leads to a handoff in place of this session's."""
    standing, mode = position(stream), session.mode
    advice = f"To replace the {MODES[mode].hands_off}:"
    if step := step_that_replaces(stream, session):
        return breach_cured_by(facts, step, message, path, stream, advice)
    # A synthesis or a plan that the work has gone past is replaced by going back.
    is_behind = is_before(mode, "execution") and is_before(mode, standing.next or "validation")
    if is_behind and not standing.unmerged and not standing.refusals:
        fix = going_back(facts.policy, mode, "It has to be written again.")
        return Breach(message, advice, fix, path, stream)
    step = next_step(facts.policy, stream)
    advice = f"It stands until the work moves on. {advice_for(facts.policy, step).text}"
    return breach_cured_by(facts, step, message, path, stream, advice)
