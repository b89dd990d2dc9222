"""How to get past a handoff that is not good enough, since records cannot be edited."""

from shlex import quote

from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, is_before
from sessionkit.discipline.next_steps import ACCEPT, CLAIM, going_back, next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream


def replacing(policy: Policy, stream: Stream, session: Session) -> tuple[str, str]:
    """Advice, and the command that leads to a handoff in place of this session's."""
    at, mode, lens = position(stream), session.mode, session.opening.lens
    advice = f"To replace the {MODES[mode].hands_off}:"
    if not at.unmerged and not at.refusals:
        if mode == "validation" and at.next in (None, mode):
            return advice, ACCEPT + (f" --lens {quote(lens)}" if lens else "")
        if not MODES[mode].read_only and at.next in (None, "validation"):
            return advice, CLAIM
        if is_before(mode, "execution") and is_before(mode, at.next or "validation"):
            return advice, going_back(policy, mode, "It has to be written again.")
    step = next_step(policy, stream)
    return f"It stands until the work moves on. {step.advice}", step.command
