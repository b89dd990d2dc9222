"""What the reader should do next."""

from typing import Literal

from msgspec import Struct

from sessionkit.brief.cards import Card
from sessionkit.brief.focus import Focus
from sessionkit.brief.overview import Overview
from sessionkit.discipline.advice import (
    ACCEPT,
    CLAIM,
    PUSH,
    PUSH_THE_WORK,
    advice_for,
    advice_for_an_agent,
    lens_flag,
    reviewing,
)
from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import HandOver, goes_on_at_a_forge, step_that_ends
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of, open_questions
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import some_of
from sessionkit.output.terminal import clipped, one_line
from sessionkit.work.trials import obstacle_to
from sessionkit.work.workspace import Workspace, detached

Kind = Literal["conversational", "analytical", "tool", "waiting"]
_KINDS: dict[Mode, Kind] = {
    "exploration": "conversational",
    "planning": "analytical",
    "execution": "tool",
    "validation": "analytical",
    "resolution": "tool",
}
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
    step, hands_off = step_that_ends(stream, session), MODES[session.mode].hands_off
    command = advice_for(policy, step).command
    if step.kind == "fan-in":
        return Action("analytical", "Merge the parallel handoffs:", command, step)
    if step.kind == "answer-questions":
        text = f"Answer each question in a new {hands_off} handoff:"
        return Action("conversational", text, Cure("sessionkit handoff"), Step("hand-off", step.mode))
    if session.mode == "execution":
        check = ", get `sessionkit done` to pass" if checks_of(stream) else ""
        return Action("tool", f"Build it{check} and commit. Then say what it does:", command, step)
    if session.mode == "resolution":
        return Action("tool", "Commit the fixes, then answer the findings:", command, step)
    if step.kind == "validate":
        manual = " and ".join(check.name for check in checks_of(stream) if check.manual)
        work = f"Examine the change, and confirm {manual}." if manual else "Examine the change."
        fault = 'Report a fault with `sessionkit finding "what" --evidence "how"`, or else:'
        return Action("analytical", f"{work} {fault}", command, step)
    work = (
        "Talk the problem through" if step.mode == "exploration" else "Decide the scope and what done means"
    )
    return Action(_KINDS[session.mode], f"{work}, then write the {hands_off}:", command, step)


def for_focus(overview: Overview, focus: Focus, is_pushed: bool) -> Action:
    """Return the action for the stream that the brief is about."""
    card, workspace = focus.card, overview.workspace
    if card.ref and card.is_here and card.ref.branch == workspace.branch:
        text = f"{card.ref.name} has newer records of this stream. Get them first:"
        return Action("tool", text, _reach(overview, card))
    if card.blockers:
        return _blocked(overview, card)
    if card.step.kind == "claim-edit":
        return _after_an_edit(workspace, card)
    if card.hand_over:
        return _for_others(overview, card, card.hand_over)
    if focus.reason == "waiting":
        return _waiting(overview, card, is_pushed)
    if _goes_to_a_forge(overview, card):
        return Action("tool", PUSH_THE_WORK, PUSH)
    if review := _review_of(overview, card):
        return Action("analytical", "Read the diff in your editor, and type your findings into it:", review)
    action = (
        in_session(workspace.policy, card.stream, card.session) if card.session else _to_open(overview, card)
    )
    command, is_implied = action.command or NO_COMMAND, _is_implied(overview, card)
    if not is_implied:
        command = command.on_stream(card.stream.name)
    step = action.step if is_implied and card.is_here else None
    return Action(action.kind, action.text, _from_here(overview, card, command), step)


def for_a_change_alone(overview: Overview, step: Step) -> Action:
    """Return the action for a branch that has governed commits and no stream."""
    workspace, advice = overview.workspace, advice_for(overview.workspace.policy, step)
    if step.kind != "plan-late" and workspace.policy.forge.reviews and not workspace.actor.context:
        return Action("tool", "When it is ready, push it and open a pull request:", PUSH)
    text = "When it is ready, say what the change does:" if step.kind == "claim" else advice.text
    return Action("tool", text, advice.command, step)


def as_it_can_be_done(overview: Overview, action: Action) -> Action:
    """Return the action, or else the cure for what would refuse it."""
    workspace, step = overview.workspace, action.step
    if not (step and action.command and overview.me) or step.kind in ("repair", "merge"):
        return action
    if workspace.branch is None:
        error = detached(workspace)
        return Action("tool", error.message, error.cure)
    problem = obstacle_to(workspace, step, action.command)
    return Action(action.kind, f"{problem.message} {problem.advice}", problem.fix) if problem else action


def action_data(action: Action) -> dict[str, str | None]:
    """Return the action as JSON has it."""
    command = None if action.command is None else str(action.command)
    return {"kind": action.kind, "text": action.text, "command": command}


def action_lines(action: Action, width: int | None = None) -> list[str]:
    return [
        f"Next: {clipped(action.text, width)}",
        *([f"  {one_line(str(action.command))}"] if action.command else []),
    ]


def _after_an_edit(workspace: Workspace, card: Card) -> Action:
    stream = card.stream
    if card.step.mode and workspace.are_suggestions(stream, workspace.coverage_of(stream).loose):
        text = "Validate the builder's work before you claim your own edit to it:"
        return Action("analytical", text, ACCEPT, Step("validate", "validation"))
    text = f"{some_of(card.step.paths, 1)} changed after the claims. The builder must describe the edit:"
    return Action("tool", text, CLAIM, card.step)


def _waiting(overview: Overview, card: Card, is_pushed: bool) -> Action:
    if card.question and overview.person(card.question.by) != overview.me:
        answer = Cure("sessionkit note --push", Phrase("your answer"))
        return Action("conversational", f"Answer {card.question.by}:", _from_here(overview, card, answer))
    text = f"Ask {' and '.join(card.turn) or 'a reviewer'} to {_taking_it_up(overview, card)}."
    if card.is_here and not is_pushed:
        return Action("waiting", f"{text} They see this once you have pushed:", PUSH)
    is_person = (
        overview.workspace.actor.context is None
        and overview.workspace.policy.fresh_context.validator == "session"
    )
    if card.step.mode == "validation" and is_person and not card.turn:
        text += ' With nobody to ask, add `--self "why"` to `sessionkit accept`.'
    return Action("waiting", text)


def _taking_it_up(overview: Overview, card: Card) -> str:
    workspace = overview.workspace
    branch = card.ref.branch if card.ref else workspace.branch if workspace.is_shared else None
    if not (branch and card.step.kind == "validate" and workspace.takes_shortcuts):
        return "run `sessionkit brief`"
    if goes_on_at_a_forge(workspace.policy, card.stream):
        return "approve its pull request"
    return f"run `{reviewing(card.step, branch)}`"


def _for_others(overview: Overview, card: Card, hand_over: HandOver) -> Action:
    """Return the action for an agent that is not to take the next step itself."""
    advice = advice_for_an_agent(overview.workspace.policy, card.step, hand_over)
    if hand_over != "agent":
        return Action("waiting", advice.text, advice.command or None)
    if asked := open_questions(card.stream):
        answer = advice.command.plus("--answer", Phrase("what the user says"))
        return Action("conversational", f"Ask the user: {asked[0].text}", answer)
    if overview.is_orchestrator:
        return Action(
            "tool", "Take no role yourself. This gives each that is left to a fresh agent:", advice.command
        )
    return Action("tool", advice.text, advice.command)


def _goes_to_a_forge(overview: Overview, card: Card) -> bool:
    """Whether a pull request will stand in for the claims that are due."""
    workspace = overview.workspace
    is_due = card.is_here and card.step.mode == "execution" and not card.session
    is_shared = is_due and workspace.is_shared and workspace.takes_shortcuts
    return is_shared and goes_on_at_a_forge(workspace.policy, card.stream)


def _review_of(overview: Overview, card: Card) -> Cure | None:
    """For a person whose turn it is to validate another branch."""
    workspace, ref = overview.workspace, card.ref
    is_due = card.step.kind == "validate" and not card.session and not card.is_here
    if not (is_due and ref and workspace.takes_shortcuts):
        return None
    review = reviewing(card.step, ref.branch)
    return review if _is_implied(overview, card) else review.plus("--stream", card.stream.name)


def _is_implied(overview: Overview, card: Card) -> bool:
    """Whether a command on the stream's branch picks it without `--stream`."""
    if card.is_here:
        return overview.current is not None and overview.current.name == card.stream.name
    if card.ref is None or overview.workspace.policy.protects(card.ref.branch):
        return False
    is_own = any(stream.name == card.stream.name for stream in overview.workspace.streams)
    return not is_own and not _is_under_another(overview, card)


def _from_here(overview: Overview, card: Card, command: Cure) -> Cure:
    return command if card.is_here else _reach(overview, card).then(command)


def _to_open(overview: Overview, card: Card) -> Action:
    """Return the action for a reader whose turn it is, and who has no session open."""
    workspace, step, sessions = overview.workspace, card.step, card.stream.sessions
    advice = advice_for(workspace.policy, step)
    if step.mode is None or step.kind == "fan-in":
        return Action("tool" if step.mode is None else "analytical", advice.text, advice.command, step)
    # Opening the mode shows what was handed over, so the brief advises that before the command that ends it.
    opening, start = Step("open", step.mode, lenses=step.lenses), Cure("sessionkit start")
    if position(card.stream).refusals:
        return Action(
            "conversational", "Read the questions, and answer them:", start, Step("open", step.mode)
        )
    is_begun = any(session.is_open for session in sessions)
    if step.kind == "answer-findings" and workspace.takes_shortcuts and not is_begun:
        text = "Commit the fixes, then answer. Where you disagree, say `--dispute 'ID=why'`:"
        return Action("tool", text, advice.command, step)
    word = workspace.policy.word_for(step.mode)
    if step.mode == "validation":
        text = f"Open {word}, which shows the claims and the change:"
        return Action("analytical", text, start.plus(*lens_flag(step)), opening)
    openers = [session.opening.by for session in sessions if session.mode == step.mode and session.is_open]
    if other := next((email for email in openers if overview.person(email) != overview.me), None):
        text = f"Take {word} over from {other}, if they have stopped. That is logged:"
    else:
        text = f"Open {word}, which shows all that was handed to you:"
    return Action(_KINDS[step.mode], text, start, opening)


def _blocked(overview: Overview, card: Card) -> Action:
    text = f"Wait for {' and '.join(card.blockers)}."
    outside = [thing for thing in card.blockers if thing not in overview.unlanded]
    if not outside:
        return Action("waiting", f"{text} This comes unblocked when that lands.")
    command = Cure("sessionkit schedule --done-waiting", outside[0], "--stream", card.stream.name)
    return Action("waiting", f"{text} Once that has happened:", _from_here(overview, card, command))


def _reach(overview: Overview, card: Card) -> Cure:
    """The command that brings the stream's newest records into the work tree."""
    ref = card.ref
    if ref is None:
        return Cure("git switch", overview.workspace.target)
    namesakes = [each for each in overview.refs if each.branch == ref.branch]
    local = next((each for each in namesakes if each.remote is None), None)
    if local is None:
        return Cure("git switch", ref.branch) if len(namesakes) == 1 else Cure("git switch -t", ref.name)
    going = NO_COMMAND
    if ref.branch != overview.workspace.branch:
        going = Cure("cd", local.work_tree) if local.work_tree else Cure("git switch", ref.branch)
    return going.then(Cure("git pull --rebase --autostash", ref.remote, ref.branch)) if ref.remote else going


def _is_under_another(overview: Overview, card: Card) -> bool:
    """Whether its branch holds other streams too, so that a command there might pick one of those."""
    return any(
        other.stream is not card.stream and other.ref == card.ref for other in overview.unlanded.values()
    ) or bool(card.stream.header.stacked_on)
