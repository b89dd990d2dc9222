"""This module words a step for a terminal: where the stream stands, and what to type."""

from collections.abc import Iterable
from typing import NamedTuple

from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import HandOver
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.steps import Step, StepKind
from sessionkit.discipline.wording import count

COMMAND_WORD = "/sessionkit"  # A command in a pull request's comment begins with it.
CLAIM = Cure("sessionkit claim", Phrase("what you changed and why"))
ACCEPT = Cure("sessionkit accept", Phrase("what you examined"))
PUSH = Cure("git push -u origin HEAD")
ON_A_NEW_BRANCH = Cure("git switch -c my-change")  # Work on a protected branch has to leave it first.
FAN_IN = Cure("sessionkit handoff --fan-in")
TITLE = ("--title", Phrase("what the work is"))
BEGIN = Cure("sessionkit start", *TITLE)
ALREADY_WRITTEN = ("--reason", Phrase("The work is already written."))
PUSH_THE_WORK = "Commit the work, then push it and open a pull request:"
PLAN_LATE = "Your commits stay as they are. Write the plan now (it is marked as late), then claim:"


class Advice(NamedTuple):
    """This is a sentence for the user, and the command that it leads in to."""

    text: str
    command: Cure


_SAME_FOR_EVERY_STREAM: dict[StepKind, Advice] = {
    "begin": Advice("Begin new work with:", BEGIN),
    "repair": Advice("See what is wrong:", Cure("sessionkit check")),
    "fan-in": Advice("Anyone can merge them:", FAN_IN),
    "answer-questions": Advice("Read them:", Cure("sessionkit start")),
    "claim-edit": Advice("Describe the edit, then ask for another look:", CLAIM),
    "confirm": Advice("Ask a validator to check it, and then to run:", ACCEPT),
    "mend": Advice("Its builder can see why with:", Cure("sessionkit done")),
    "merge": Advice("Check that it can merge:", Cure("sessionkit gate")),
}

_STATE_WITH_NO_MODE: dict[StepKind, str] = {
    "begin": "was dropped",
    "repair": "has records that are damaged",
    "claim-edit": "is finished, but the change is no longer the one that it claimed",
    "mend": "is validated, and cannot merge",
}


def advice_for(policy: Policy, step: Step) -> Advice:
    """Return what to tell whoever takes the step in this checkout."""
    if step.kind in _SAME_FOR_EVERY_STREAM:
        return _SAME_FOR_EVERY_STREAM[step.kind]
    assert step.mode, "Every other kind of step is taken in a mode."
    word = policy.word_for(step.mode)
    match step.kind:
        case "claim":
            return Advice("Commit the work, then say what it does:", CLAIM.plus(*answer_flags(step.findings)))
        case "answer-findings":
            return Advice("Commit the fix, then answer:", CLAIM.plus(*answer_flags(step.findings)))
        case "validate" if step.lenses:
            return Advice("Ask its validator to run:", ACCEPT.plus(*lens_flag(step)))
        case "validate" if step.approvals:
            return Advice("Ask someone else to look too, and then to run:", ACCEPT)
        case "validate":
            return Advice("Ask a reviewer to look, and then to run:", ACCEPT)
        case "plan-late" if step.mode == "planning":
            return Advice(PLAN_LATE, Cure("sessionkit start", word, *TITLE, *ALREADY_WRITTEN))
        case "plan-late":  # The policy wants exploration too, so the stream begins in the usual way.
            return Advice(PLAN_LATE, BEGIN)
        case "hand-off":
            return Advice(f"Write the {MODES[step.mode].hands_off}:", Cure("sessionkit handoff"))
    return Advice(f"Open {word}:", Cure("sessionkit start"))


def advice_for_an_agent(policy: Policy, step: Step, hand_over: HandOver) -> Advice:
    """Return what to tell an agent that must not take the step itself."""
    if hand_over == "stop":
        return Advice("Your part is done, so stop here.", NO_COMMAND)
    if hand_over == "person":
        text = "That takes another person. Tell the user, who asks one to run:"
        return Advice(text, advice_for(policy, step).command)
    text = "That is for a fresh context. A subagent stops here, and the main agent hands it on:"
    return Advice(text, Cure("sessionkit run"))


def state_before(policy: Policy, step: Step) -> str:
    """Return where a stream stands while this step is due, in words that follow its name in a sentence."""
    if step.mode is None:
        return _STATE_WITH_NO_MODE.get(step.kind, "is finished")
    word = policy.word_for(step.mode)
    validator = "a validator" if word == step.mode else word  # A team's own word for the mode comes first.
    match step.kind:
        case "fan-in":
            return f"has {step.handoffs} parallel {word} handoffs"
        case "answer-questions":
            return f"was returned to {word} with questions"
        case "claim":
            return "is waiting for the builder's claims"
        case "answer-findings":
            return "has findings to answer"
        case "claim-edit":
            return f"is waiting for {validator}, but the change is no longer the one that it claimed"
        case "validate" if step.lenses:
            return f"is waiting for validation with the {' and '.join(step.lenses)} lens"
        case "validate" if step.approvals:
            return f"is waiting for {count(step.approvals, 'more approval')}"
        case "validate" | "confirm":
            return f"is waiting for {validator}"
    return f"is in {word}, with no {MODES[step.mode].hands_off} yet"


def branch_review_command(step: Step, branch: str) -> Cure:
    """Return the command that validates a branch from any checkout."""
    return Cure("sessionkit review", branch, *lens_flag(step))


def going_back(policy: Policy, mode: Mode, reason: str) -> Cure:
    """Return the command that sends a stream back to an earlier mode."""
    return Cure("sessionkit back", policy.word_for(mode), "--reason", Phrase(reason))


def override_review_command(stream: str) -> Cure:
    """Return the command with which another person reviews a stream's override."""
    return Cure("sessionkit override --review --stream", stream)


def answer_flags(findings: Iterable[str]) -> list[str]:
    """Return the flags of `claim` that answer these findings."""
    return [word for name in findings for word in ("--answer", f"{name}=how you dealt with it")]


def lens_flag(step: Step) -> tuple[str, ...]:
    """Return the flag for the first lens that the step asks for, or nothing if it asks for none."""
    return ("--lens", step.lenses[0]) if step.lenses else ()
