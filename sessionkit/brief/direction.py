"""Words the next step for the reader of a brief, and says why it is next.

`discipline.next_steps` has decided the step. What is left depends on the reader: whether the step is theirs,
whether they are a person or an agent, and which branch they are on. The command is then tried without
writing anything, and if it would be refused, the reader gets the cure for that instead.
"""

import shutil
from typing import NamedTuple

from sessionkit.brief.actions import KIND_OF_WORK, Action, in_session
from sessionkit.brief.cards import Card
from sessionkit.brief.focus import Focus
from sessionkit.brief.git_position import GitPosition
from sessionkit.brief.overview import Overview
from sessionkit.brief.subject import Subject
from sessionkit.brief.switching import command_to_reach, from_here, is_picked_without_a_flag
from sessionkit.discipline.advice import (
    ACCEPT,
    BEGIN,
    CLAIM,
    ON_A_NEW_BRANCH,
    PUSH,
    PUSH_THE_WORK,
    advice_for,
    advice_for_an_agent,
    branch_review_command,
    lens_flag,
)
from sessionkit.discipline.cures import NO_COMMAND, Cure, Phrase
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import HandOver, first_step, goes_on_at_a_forge
from sessionkit.discipline.notes import open_questions
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.steps import Step
from sessionkit.discipline.wording import some_of
from sessionkit.work.trials import obstacle_to
from sessionkit.work.workspace import Workspace, detached_head_error

_NOT_ON_PATH = "(`sessionkit` is not on PATH here: type `python -m sessionkit` for it.)"


class Direction(NamedTuple):
    """What the reader should do next, and a sentence or two on why that comes first."""

    why_now: str
    action: Action


def direction(overview: Overview, git: GitPosition, subject: Subject) -> Direction:
    """Return what the reader should do about the subject of their brief."""
    if git.operation:
        why = f"A {git.operation} is half done, and nothing can be recorded until it ends."
        return Direction(why, Action("tool", f"Finish the {git.operation}, or abort it:", Cure("git status")))
    if subject.focus:
        why, action = subject.focus.why, _for_a_stream(overview, git, subject, subject.focus)
    elif subject.without_a_stream:
        why, action = _for_a_change_alone(overview, subject.without_a_stream)
    else:
        why, action = _for_nothing(overview)
    action = _or_its_cure(overview, action)
    if not shutil.which("sessionkit"):
        action = Action(action.kind, f"{_NOT_ON_PATH} {action.text}", action.command)
    return Direction(why, action)


def _or_its_cure(overview: Overview, action: Action) -> Action:
    """Return the action, or else the cure for what would refuse it."""
    workspace, step = overview.workspace, action.step
    if not (step and action.command and overview.reader.person) or step.kind in ("repair", "merge"):
        return action
    if workspace.branch is None:
        error = detached_head_error(workspace)
        return Action("tool", error.message, error.cure)
    if problem := obstacle_to(workspace, step, action.command):
        return Action(action.kind, f"{problem.message} {problem.advice}", problem.fix)
    return action


# Where there is no stream.


def _for_nothing(overview: Overview) -> Direction:
    why = "No stream waits for you."
    if landed := overview.landed_from_here:
        why = f"{landed[0].name} has landed. {why}"
    if overview.reader.is_orchestrator:
        text = "Fresh agents plan, build and validate a change, and you pass on their questions:"
        run = Cure("sessionkit run", Phrase("the user's request"))
        return Direction(why, Action("conversational", text, run))
    if overview.workspace.policy.forge.reviews:
        text = "This team works by pull request. Commit your change on a branch, push it, and open one."
        return Direction(why, Action("conversational", text))
    text = "Commit a small fix and `sessionkit claim` it, or begin with:"
    return Direction(why, Action("conversational", text, BEGIN, Step("begin")))


def _for_a_change_alone(overview: Overview, coverage: Coverage) -> Direction:
    policy = overview.workspace.policy
    loose_lines = coverage.size_of(coverage.loose) if coverage.loose else None
    step = first_step(policy, loose_lines)
    if policy.forge.reviews and step != Step("plan-late", "exploration"):
        return _toward_a_pull_request(overview, coverage, step)
    why = _why_it_can_merge(coverage) if step.kind == "merge" else _why_a_stream(policy, coverage, step)
    advice = advice_for(policy, step)
    text = "When it is ready, say what the change does:" if step.kind == "claim" else advice.text
    return Direction(why, Action("tool", text, advice.command, step))


def _toward_a_pull_request(overview: Overview, coverage: Coverage, step: Step) -> Direction:
    """Return the direction in a team that works by pull request. Its description can hold a plan."""
    policy = overview.workspace.policy
    why, text = "This branch has work to merge.", "When it is ready, push it and open a pull request"
    if coverage.loose:
        paths = [edit.path for edit in coverage.loose]
        why = f"This branch changes {some_of(paths, 1)}, which needs an approval."
    if step.kind == "plan-late":
        why = f"{why} {_why_a_plan(policy, coverage)}".rstrip()
        text += ", with a `## Plan` section in its description"
    return Direction(why, Action("tool", f"{text}:", _pushing(overview)))


def _pushing(overview: Overview) -> Cure:
    """Return the command that pushes the work to a branch from which a pull request can be opened."""
    branch = overview.workspace.branch
    return PUSH if branch and not overview.workspace.policy.protects(branch) else ON_A_NEW_BRANCH.then(PUSH)


def _why_it_can_merge(coverage: Coverage) -> str:
    if coverage.reverted:
        what = "an exact revert"
    elif coverage.routine:
        what = "routine"
    else:
        what = "a backport"
    return f"This branch is ready to merge: its change is {what}, which needs no stream."


def _why_a_stream(policy: Policy, coverage: Coverage, step: Step) -> str:
    paths = [edit.path for edit in coverage.loose]
    why = f"This branch changes {some_of(paths, 1)}, and no stream covers that yet."
    return f"{why} {_why_a_plan(policy, coverage)}".rstrip() if step.kind == "plan-late" else why


def _why_a_plan(policy: Policy, coverage: Coverage) -> str:
    """Return a sentence on the change's size, or nothing where every change needs a plan."""
    if not policy.small_change:
        return ""
    lines = coverage.size_of(coverage.loose)
    return f"It has {lines} governed lines, and only {policy.small_change} may go without a plan."


# Where a stream is in focus.


def _for_a_stream(overview: Overview, git: GitPosition, subject: Subject, focus: Focus) -> Action:
    workspace, card = overview.workspace, focus.card
    if card.step.kind == "mend":
        failure = subject.failures[0]
        return Action("tool", f"{failure.message.rstrip('.')}. {failure.advice}", failure.fix)
    if card.ref and card.is_here and card.ref.branch == workspace.branch:
        text = f"{card.ref.name} has newer records of this stream. Get them first:"
        return Action("tool", text, command_to_reach(overview, card))
    if card.blockers:
        return _while_blocked(overview, card)
    if card.step.kind == "claim-edit":
        return _after_an_edit(workspace, card)
    if card.hand_over:
        return _for_an_agent_to_hand_over(overview, card, card.hand_over)
    if focus.reason == "waiting":
        return _while_waiting(overview, git, card)
    if not card.session and (shortcut := _shortcut(overview, card)):
        return shortcut
    action = (
        in_session(workspace.policy, card.stream, card.session) if card.session else _begin(overview, card)
    )
    return _aimed_at_the_stream(overview, card, action)


def _aimed_at_the_stream(overview: Overview, card: Card, action: Action) -> Action:
    """Return the action with a command that first goes to the stream's branch, and names it, as needed."""
    is_picked = is_picked_without_a_flag(overview, card)
    command = action.command or NO_COMMAND
    if not is_picked:
        command = command.on_stream(card.stream.name)
    step = action.step if is_picked and card.is_here else None
    return Action(action.kind, action.text, from_here(overview, card, command), step)


def _while_blocked(overview: Overview, card: Card) -> Action:
    text = f"Wait for {' and '.join(card.blockers)}."
    not_streams = [thing for thing in card.blockers if thing not in overview.unlanded]
    if not not_streams:
        return Action("waiting", f"{text} This comes unblocked when that lands.")
    command = Cure("sessionkit schedule --done-waiting", not_streams[0], "--stream", card.stream.name)
    return Action("waiting", f"{text} Once that has happened:", from_here(overview, card, command))


def _after_an_edit(workspace: Workspace, card: Card) -> Action:
    stream, awaits_validation = card.stream, card.step.mode == "validation"
    if workspace.is_run_by_a_person and goes_on_at_a_forge(workspace.policy, stream):
        return Action("tool", PUSH_THE_WORK, PUSH)
    if awaits_validation and workspace.are_validators_own_edits(stream, workspace.coverage_of(stream).loose):
        text = "Validate the builder's work before you claim your own edit to it:"
        return Action("analytical", text, ACCEPT, Step("validate", "validation"))
    text = f"{some_of(card.step.paths, 1)} changed after the claims. The builder must describe the edit:"
    return Action("tool", text, CLAIM, card.step)


def _for_an_agent_to_hand_over(overview: Overview, card: Card, hand_over: HandOver) -> Action:
    advice = advice_for_an_agent(overview.workspace.policy, card.step, hand_over)
    if hand_over != "agent":
        return Action("waiting", advice.text, advice.command or None)
    if questions := open_questions(card.stream):
        answer = advice.command.plus("--answer", Phrase("what the user says"))
        return Action("conversational", f"Ask the user: {questions[0].text}", answer)
    if overview.reader.is_orchestrator:
        text = "Take no role yourself. This gives each that is left to a fresh agent:"
        return Action("tool", text, advice.command)
    return Action("tool", advice.text, advice.command)


def _while_waiting(overview: Overview, git: GitPosition, card: Card) -> Action:
    """Return the action for a reader whose part is done: answer a question, push, or ask someone."""
    question = card.open_question
    if question and not overview.reader.goes_by(question.by):
        answer = Cure("sessionkit note --push", Phrase("your answer"))
        return Action("conversational", f"Answer {question.by}:", from_here(overview, card, answer))
    text = f"Ask {' and '.join(card.whose_turn) or 'a reviewer'} to {_what_to_ask_for(overview, card)}."
    if card.is_here and _needs_pushing(overview, git):
        return Action("waiting", f"{text} They see this once you have pushed:", PUSH)
    may_validate_their_own = (
        not overview.reader.is_agent and overview.workspace.policy.fresh_context.validator == "session"
    )
    if card.step.actor == "reviewer" and not card.whose_turn and may_validate_their_own:
        text += ' With nobody to ask, add `--self "why"` to `sessionkit accept`.'
    return Action("waiting", text)


def _needs_pushing(overview: Overview, git: GitPosition) -> bool:
    can_push = bool(overview.workspace.branches.remotes and git.branch)
    return can_push and not any(ref.remote and ref.commit == git.head for ref in overview.refs)


def _what_to_ask_for(overview: Overview, card: Card) -> str:
    workspace = overview.workspace
    branch = workspace.branch if workspace.is_shared else None
    if card.ref:
        branch = card.ref.branch
    if not (branch and card.step.kind == "validate" and workspace.is_run_by_a_person):
        return "run `sessionkit brief`"
    if goes_on_at_a_forge(workspace.policy, card.stream):
        return "approve its pull request"
    return f"run `{branch_review_command(card.step, branch)}`"


def _shortcut(overview: Overview, card: Card) -> Action | None:
    """Return a way for a person to take the step with no session, a pull request or `review`, or None."""
    workspace = overview.workspace
    if not workspace.is_run_by_a_person:
        return None
    is_claim_due_here = card.step.kind == "claim" and card.is_here
    if is_claim_due_here and workspace.is_shared and goes_on_at_a_forge(workspace.policy, card.stream):
        return Action("tool", PUSH_THE_WORK, PUSH)
    if card.step.kind == "validate" and card.ref and not card.is_here:
        review = branch_review_command(card.step, card.ref.branch)
        if not is_picked_without_a_flag(overview, card):
            review = review.plus("--stream", card.stream.name)
        return Action("analytical", "Read the diff in your editor, and type your findings into it:", review)
    return None


def _begin(overview: Overview, card: Card) -> Action:
    """Return the action for a reader who is to take the step, and has no session open."""
    workspace, step = overview.workspace, card.step
    advice = advice_for(workspace.policy, step)
    if step.mode is None:
        return Action("tool", advice.text, advice.command, step)
    if step.kind == "fan-in":
        return Action("analytical", advice.text, advice.command, step)
    is_anyone_at_work = any(session.is_open for session in card.stream.sessions)
    if step.kind == "answer-findings" and workspace.is_run_by_a_person and not is_anyone_at_work:
        text = "Commit the fixes, then answer. Where you disagree, say `--dispute 'ID=why'`:"
        return Action("tool", text, advice.command, step)
    # Opening the mode shows what was handed over, so the brief advises that before the command that ends it.
    start = Cure("sessionkit start", *lens_flag(step))
    opening = Step("open", step.mode, lenses=step.lenses)
    if step.kind == "answer-questions":
        return Action("conversational", "Read the questions, and answer them:", start, opening)
    return Action(KIND_OF_WORK[step.mode], _opening_text(overview, card, step.mode), start, opening)


def _opening_text(overview: Overview, card: Card, mode: Mode) -> str:
    word = overview.workspace.policy.word_for(mode)
    if card.step.actor == "reviewer":
        return f"Open {word}, which shows the claims and the change:"
    for session in card.stream.sessions:
        if session.mode == mode and session.is_open and not overview.reader.goes_by(session.opening.by):
            return f"Take {word} over from {session.opening.by}, if they have stopped. That is logged:"
    return f"Open {word}, which shows all that was handed to you:"
