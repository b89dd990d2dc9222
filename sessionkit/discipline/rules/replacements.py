"""The cure for a handoff that is flawed. Records cannot be edited, so a new one has to take its place."""

from sessionkit.discipline.advice import advice_for, going_back
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, is_before
from sessionkit.discipline.next_steps import next_step, step_that_replaces
from sessionkit.discipline.rules.registry import Found, calling_for
from sessionkit.discipline.stream import Session, Stream


def to_be_replaced(facts: Facts, stream: Stream, session: Session, message: str, path: str | None) -> Found:
    """Return a problem whose cure leads to a handoff in place of this session's."""
    standing, mode = position(stream), session.mode
    advice = f"To replace the {MODES[mode].hands_off}:"
    if step := step_that_replaces(stream, session):
        return calling_for(facts, step, message, path, stream, advice)
    is_behind = is_before(mode, "execution") and is_before(mode, standing.next or "validation")
    if is_behind and not standing.unmerged and not standing.refusals:
        return Found(
            message, advice, going_back(facts.policy, mode, "It has to be written again."), path, stream
        )
    step = next_step(facts.policy, stream)
    advice = f"It stands until the work moves on. {advice_for(facts.policy, step).text}"
    return calling_for(facts, step, message, path, stream, advice)
