"""What the reader should do next."""

from typing import Literal

from msgspec import Struct

from sessionkit.brief.cards import Card
from sessionkit.brief.focus import Focus
from sessionkit.brief.overview import Overview
from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.fold import position
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import (
    ACCEPT,
    CLAIM,
    FAN_IN,
    PUSH,
    PUSH_THE_WORK,
    answering,
    goes_on_at_a_forge,
    reviewing,
)
from sessionkit.discipline.scope import checks_of, open_questions
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import some_of
from sessionkit.output.terminal import clipped, one_line
from sessionkit.work.trials import obstacle_to
from sessionkit.work.workspace import detached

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
    kind: Kind
    text: str
    command: Cure | None = None


def in_session(stream: Stream, session: Session) -> Action:
    """What ends the session."""
    at, mode = position(stream), session.mode
    if session.opening.fan_in:
        return Action("analytical", "Merge the parallel handoffs:", FAN_IN)
    if at.refusals:
        text = f"Answer each question in a new {MODES[mode].hands_off} handoff:"
        return Action("conversational", text, Cure("sessionkit handoff"))
    if mode == "execution":
        check = ", get `sessionkit done` to pass" if checks_of(stream) else ""
        return Action("tool", f"Build it{check} and commit. Then say what it does:", answering(stream))
    if mode == "resolution":
        return Action("tool", "Commit the fixes, then answer the findings:", answering(stream))
    if mode == "validation":
        manual = " and ".join(check.name for check in checks_of(stream) if check.manual)
        work = f"Examine the change, and confirm {manual}." if manual else "Examine the change."
        fault = 'Report a fault with `sessionkit finding "what" --evidence "how"`, or else:'
        return Action("analytical", f"{work} {fault}", ACCEPT)
    work = "Talk the problem through" if mode == "exploration" else "Decide the scope and what done means"
    return Action(
        _KINDS[mode], f"{work}, then write the {MODES[mode].hands_off}:", Cure("sessionkit handoff")
    )


def for_focus(overview: Overview, focus: Focus, unclaimed: list[str], is_pushed: bool) -> Action:
    card = focus.card
    if card.ref and card.is_here and card.ref.branch == overview.workspace.branch:
        return Action(
            "tool",
            f"{card.ref.name} has newer records of this stream. Get them first:",
            _reach(overview, card),
        )
    if card.blockers:
        return _blocked(overview, card)
    if unclaimed and card.step.mode in ("validation", None) and not (card.session or card.is_damaged):
        workspace = overview.workspace
        if card.step.mode and workspace.are_suggestions(
            card.stream, workspace.coverage_of(card.stream).loose
        ):
            return Action(
                "analytical", "Validate the builder's work before you claim your own edit to it:", ACCEPT
            )
        text = f"{some_of(unclaimed, 1)} changed after the claims. The builder must describe the edit:"
        return Action("tool", text, CLAIM)
    if action := _for_others(overview, card):
        return action
    if focus.reason == "waiting":
        return _waiting(overview, card, is_pushed)
    if _goes_to_a_forge(overview, card):
        return Action("tool", PUSH_THE_WORK, PUSH)
    if review := _review_of(overview, card):
        return Action("analytical", "Read the diff in your editor, and type your findings into it:", review)
    action = in_session(card.stream, card.session) if card.session else _to_open(overview, card)
    command = action.command or NO_COMMAND
    if not _is_implied(overview, card) and not command.runs("gate", "check"):
        command = command.plus("--stream", card.stream.name)
    return Action(action.kind, action.text, _from_here(overview, card, command))


def as_it_can_be_done(overview: Overview, action: Action) -> Action:
    """The action, or else the cure for what would refuse it."""
    workspace, command = overview.workspace, action.command
    if not command or not overview.me or not command.runs("claim", "accept", "start", "handoff"):
        return action
    if workspace.branch is None:
        error = detached(workspace)
        return Action("tool", error.message, error.cure)
    is_tried = "--stream" not in command.words and (overview.current or not workspace.streams)
    problem = obstacle_to(workspace, command) if is_tried else None
    return Action(action.kind, f"{problem.message} {problem.advice}", problem.fix) if problem else action


def action_lines(action: Action, width: int | None = None) -> list[str]:
    return [
        f"Next: {clipped(action.text, width)}",
        *([f"  {one_line(str(action.command))}"] if action.command else []),
    ]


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
    if not (branch and card.step.command.runs("accept") and workspace.takes_shortcuts):
        return "run `sessionkit brief`"
    if goes_on_at_a_forge(workspace.policy, card.stream):
        return "approve its pull request"
    return f"run `{reviewing(card.step, branch)}`"


def _for_others(overview: Overview, card: Card) -> Action | None:
    """For an agent that is not to take the next step itself."""
    step = card.handed_on
    if step and step.command.runs("run") and (asked := open_questions(card.stream)):
        answer = step.command.plus("--answer", Phrase("what the user says"))
        return Action("conversational", f"Ask the user: {asked[0].text}", answer)
    if step and step.command.runs("run") and overview.is_orchestrator:
        return Action(
            "tool", "Take no role yourself. This gives each that is left to a fresh agent:", step.command
        )
    return step and Action(
        "tool" if step.command.runs("run") else "waiting", step.advice, step.command or None
    )


def _goes_to_a_forge(overview: Overview, card: Card) -> bool:
    """Whether a pull request will stand in for the claims that are due."""
    workspace = overview.workspace
    is_due = card.is_here and card.step.mode == "execution" and not card.session
    is_shared = is_due and workspace.is_shared and workspace.takes_shortcuts
    return is_shared and goes_on_at_a_forge(workspace.policy, card.stream)


def _review_of(overview: Overview, card: Card) -> Cure | None:
    """For a person whose turn it is to validate another branch."""
    workspace, ref = overview.workspace, card.ref
    is_due = card.step.command.runs("accept") and not card.session and not card.is_here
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
    step, at = card.step, position(card.stream)
    if step.mode is None or at.unmerged:
        return Action("analytical" if at.unmerged else "tool", step.advice, step.command)
    if at.refusals:
        return Action("conversational", "Read the questions, and answer them:", Cure("sessionkit start"))
    word = overview.workspace.policy.word_for(step.mode)
    is_begun = any(each.is_open for each in card.stream.sessions)
    if step.mode == "resolution" and overview.workspace.takes_shortcuts and not is_begun:
        text = "Commit the fixes, then answer. Where you disagree, say `--dispute 'ID=why'`:"
        return Action("tool", text, step.command)
    if step.mode == "validation":
        text = f"Open {word}, which shows the claims and the change:"
        lens = step.command.words[len(ACCEPT.words) :]
        return Action("analytical", text, Cure("sessionkit start", *lens))
    begun = [each for each in card.stream.sessions if each.mode == step.mode and each.is_open]
    others = [each.opening.by for each in begun if overview.person(each.opening.by) != overview.me]
    if others:
        text = f"Take {word} over from {others[0]}, if they have stopped. That is logged:"
        return Action(_KINDS[step.mode], text, Cure("sessionkit start"))
    return Action(
        _KINDS[step.mode], f"Open {word}, which shows all that was handed to you:", Cure("sessionkit start")
    )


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
