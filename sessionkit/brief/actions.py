"""Defines an action, which is a step in the words of a brief, and words the one that ends an open session."""

from typing import Literal

from msgspec import Struct

from sessionkit.discipline.advice import advice_for
from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import step_that_ends
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.output.terminal import clipped, one_line

# What an action takes: talking with someone, thinking, running commands, or nothing but patience.
Kind = Literal["conversational", "analytical", "tool", "waiting"]
KIND_OF_WORK: dict[Mode, Kind] = {
    "exploration": "conversational",
    "planning": "analytical",
    "execution": "tool",
    "validation": "analytical",
    "resolution": "tool",
}
# What a session in each mode ends with.
OUTCOMES: dict[Mode, str] = {
    "exploration": "a synthesis of the possibilities, the tensions and the unknowns",
    "planning": "a plan, and a contract that says when the work is done",
    "execution": "the change, committed, with claims that say what it does",
    "validation": "findings on whether the change does what its claims say",
    "resolution": "an answer to every finding that is to be fixed",
}


class Action(Struct, frozen=True):
    """What the brief tells its reader to do. `step` is set where `command` takes it in this very checkout."""

    kind: Kind
    text: str
    command: Cure | None = None
    step: Step | None = None


def in_session(policy: Policy, stream: Stream, session: Session) -> Action:
    """Return the action that ends an open session."""
    step, handoff = step_that_ends(stream, session), MODES[session.mode].hands_off
    command = advice_for(policy, step).command
    match step.kind:
        case "fan-in":
            return Action("analytical", "Merge the parallel handoffs:", command, step)
        case "answer-questions":
            text = f"Answer each question in a new {handoff} handoff:"
            return Action("conversational", text, Cure("sessionkit handoff"), Step("hand-off", step.mode))
        case "claim":
            check = ", get `sessionkit done` to pass" if checks_of(stream) else ""
            return Action("tool", f"Build it{check} and commit. Then say what it does:", command, step)
        case "answer-findings":
            return Action("tool", "Commit the fixes, then answer the findings:", command, step)
        case "validate":
            return Action("analytical", _how_to_validate(stream), command, step)
    is_exploring = step.mode == "exploration"
    work = "Talk the problem through" if is_exploring else "Decide the scope and what done means"
    return Action(KIND_OF_WORK[session.mode], f"{work}, then write the {handoff}:", command, step)


def action_data(action: Action) -> dict[str, str | None]:
    """Return the action as `--format json` prints it."""
    command = None if action.command is None else str(action.command)
    return {"kind": action.kind, "text": action.text, "command": command}


def action_lines(action: Action, width: int | None = None) -> list[str]:
    """Return a line with the action's text, cut to the width, and one with its whole command, if any."""
    lines = [f"Next: {clipped(action.text, width)}"]
    if action.command:
        lines.append(f"  {one_line(str(action.command))}")
    return lines


def _how_to_validate(stream: Stream) -> str:
    manual_checks = " and ".join(check.name for check in checks_of(stream) if check.manual)
    work = f"Examine the change, and confirm {manual_checks}." if manual_checks else "Examine the change."
    return f'{work} Report a fault with `sessionkit finding "what" --evidence "how"`, or else:'
