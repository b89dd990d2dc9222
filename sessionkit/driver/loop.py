"""The loop of `run`. It asks the discipline which step is due, and turns that into a role or a stop.

    the step                       becomes
    begin                          a stop: the stream was dropped
    fan-in                         a merge of the handoffs, which needs no agent
    claim-edit, mend               a builder, who is told what the gate refuses
    any that is a reviewer's       a validator for each lens, or a stop if that must be another person
    merge, repair                  a stop, with the gate's verdict
    any other                      the role of the step's mode

It also stops where the user is needed: for a question, for a plan that they want to read, and at their
limits. Nothing but those limits is carried from one step to the next, so `run` can be resumed anywhere.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.agents.messages import problems_message
from sessionkit.audit.report import duration
from sessionkit.checks.process import COULD_NOT_START
from sessionkit.discipline.advice import CLAIM
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.durations import as_typed
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.ledger import Note, Opening
from sessionkit.discipline.lenses import is_through, lenses_of
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.notes import open_questions
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.run_steps import depends_on_the_gate, step_after_the_gate, step_for_a_request
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.driver.agents import Agent
from sessionkit.driver.beginning import check_can_begin, check_can_run, delivery_command, switch_to_branch_for
from sessionkit.driver.branch import InTheWay, RunBranch
from sessionkit.driver.narrator import Narrator
from sessionkit.driver.recovery import recover
from sessionkit.driver.roles import Role, play, role_name
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_head
from sessionkit.git.refs import HEADS
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import uncommitted_paths
from sessionkit.local import last_gate
from sessionkit.local.cache import Cache
from sessionkit.output.terminal import clipped
from sessionkit.work.fan_in import fan_in
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request
from sessionkit.work.visits import remote_of
from sessionkit.work.workspace import Workspace, detached_head_error

Reason = Literal[
    "plan",
    "question",
    "rounds",
    "timeout",
    "person",
    "agent",
    "gate",
    "dropped",
    "budget",
    "limit",
    "your-work",
]

_MOST_TRIES = 3  # Of one mode, between two reviews.
_MOST_PATHS_NAMED = 5
_LISTING_SECONDS = 60  # For this long the gate looks for lines that no test notices, to show the validator.
_LONGEST_PROBLEM = 100  # Characters, in a line of progress.
_LONGEST_QUOTE = 400  # Characters of an agent's last words.


class Orders(Struct, frozen=True, kw_only=True):
    """What the user has asked of `run`, through its flags."""

    agents: Mapping[Mode, Agent]
    most_tokens: int | None
    rounds: int  # The most reviews.
    seconds: float  # The most time for one role.
    approves_plan: bool
    stream: str | None
    resume: Cure  # The command line that goes on from wherever this one stops.
    ask: Callable[[str], str] | None  # Puts a question to the user, where there is a terminal.


class Stop(NamedTuple):
    """Why `run` has ended. With no `reason`, the merge gate passes. `text` leads in to `command`."""

    reason: Reason | None
    text: str
    command: Cure
    problems: Sequence[Problem] = ()
    readiness: str = ""  # Where the work is ready to be pushed, the sentence of `text` that says so.


_DROPPED = Stop("dropped", "The stream was dropped. To read why:", Cure("sessionkit log"))


class Driver:
    """One call of `run`. A method that returns `Stop | None` gives None when the work can go on."""

    def __init__(self, repo: Repository, orders: Orders, narrator: Narrator) -> None:
        self._repo = repo
        self._orders = orders
        self._narrator = narrator
        self._branch: RunBranch | None = None  # The one that it works on, once it has begun.
        self._seconds_waited = 0.0  # For usage limits, since a role last got somewhere.
        self._tries: Counter[Mode] = Counter()  # Since the last review, or the last answer from the user.
        self._reviews = 0
        self._reviewed_claims: Work | None = None  # Those that the last review was of.

    def drive(self, request: str | None, answer: str | None) -> Stop:
        """Begin a stream for the request, or resume the branch's, and take its steps until one is a stop.

        `answer` is the user's, to the open questions. Raises SessionkitError if nothing can be done here.
        """
        check_can_run(self.workspace())
        try:
            stop = self._start(request, answer)
            while stop is None:
                self.branch.deliver()
                stop = self._take_next_step()
            self.branch.deliver()
        except InTheWay as error:
            assert error.cure
            return Stop("your-work", error.message, self.on_its_branch(error.cure.then(self._orders.resume)))
        return stop._replace(command=self.on_its_branch(stop.command)) if stop.command.subcommand else stop

    @property
    def branch(self) -> RunBranch:
        """The branch that it works on. Ask only once it has begun."""
        assert self._branch
        return self._branch

    def workspace(self) -> Workspace:
        """Return a workspace that has read nothing yet: on its branch or, before it has one, the user's."""
        if self._branch:
            return self._branch.visit()
        return Workspace(self._repo, None, stream=self._orders.stream, command=self._orders.resume)

    def on_its_branch(self, command: Cure) -> Cure:
        """Return the command, after one that switches back if the user has left the branch meanwhile."""
        if self._branch is None or self._repo.branch() == self._branch.name:
            return command
        return Cure("git switch", self._branch.name).then(command)

    def _start(self, request: str | None, answer: str | None) -> Stop | None:
        if name := self._repo.branch():
            self._work_on(name)
            recover(self.branch)
            self.branch.deliver()
        workspace = self.workspace()
        stream = workspace.current
        is_new = request is not None and not (stream and _is_about(stream, request))
        if is_new:
            check_can_begin(workspace)
        elif stream is None:
            fix = self._orders.resume.plus(Phrase("what you want changed"))
            raise SessionkitError("This branch has no stream to resume. To begin one:", fix)
        elif name is None:
            raise detached_head_error(workspace)
        self._say_if_a_person_will_be_needed(workspace)
        if uncommitted := uncommitted_paths(self._repo, "normal"):
            paths = some_of(uncommitted, _MOST_PATHS_NAMED)
            self._narrator.say(f"The agents will not see or touch your uncommitted work: {paths}.")
        if answer:
            _log_answer(workspace, answer)
        return self._begin(workspace, request) if request and is_new else None

    def _work_on(self, name: str) -> None:
        self._branch = RunBranch(self._repo, name, self._orders.stream, self._orders.resume)

    # From a step to a role or a stop.

    def _begin(self, workspace: Workspace, request: str) -> Stop | None:
        if workspace.branch is None or workspace.policy.protects(workspace.branch):
            self._work_on(switch_to_branch_for(workspace, request))
            self._narrator.say(f"Working on {self.branch.name}, a new branch.")
        step = step_for_a_request(workspace.policy)
        why_not_explore = "The request says what is wanted." if step.mode == "planning" else None
        return self._play([Request(mode=step.mode, words=request, reason=why_not_explore)])

    def _take_next_step(self) -> Stop | None:
        workspace = self.workspace()
        stream = workspace.current
        if stream is None:
            return _DROPPED
        workspace.check_whole()
        step = next_step(workspace.policy, stream, workspace.stale_paths_of(stream))
        if step.kind == "begin":
            return _DROPPED
        if step.kind == "fan-in":
            fan_in(merging := self.branch.visit())
            self.branch.advance(merging)
            return None
        if open_questions(stream):
            return self._ask_the_user(workspace)
        if stop := self._stop_for_a_new_plan(stream):
            return stop
        if step.kind == "claim-edit":
            message = f"{some_of(step.paths, _MOST_PATHS_NAMED)} changed after the claims."
            return self._play_builder_again(
                [Problem("stale-validation", message, CLAIM, "Describe the edit:")]
            )
        if depends_on_the_gate(step):
            return self._take_step_after_the_gate(workspace, step)
        return self._play_author(step)

    def _take_step_after_the_gate(self, workspace: Workspace, step: Step) -> Stop | None:
        update = for_head(self._repo, "merge", head=HEADS + self.branch.name)
        verdict = judge(
            self._repo,
            update,
            progress=self._narrator.progress,
            is_unattended=True,
            listing_seconds=_LISTING_SECONDS,
        )
        errors = errors_in(problems_in(verdict.facts))  # Also where the policy only warns.
        step, problems = step_after_the_gate(step, errors)
        if step.kind == "mend":
            return self._play_builder_again(problems)
        if step.actor == "reviewer":
            return self._play_validators(workspace, step, unconfirmed=problems)

        last_gate.remember(self._repo, verdict, update.purpose, update.head)
        if errors:
            text = "The merge gate refuses, and that takes a person. Afterwards:"
            return Stop("gate", text, self._orders.resume, errors)
        readiness = "The merge gate passes."
        text = f"{readiness} To {'push' if remote_of(workspace) else 'merge'} it:"
        return Stop(None, text, delivery_command(workspace), verdict.problems, readiness)

    def _play_author(self, step: Step) -> Stop | None:
        if self._reviews >= self._orders.rounds:
            text = f"It is not accepted after {count(self._reviews, 'review')}. To allow more:"
            return Stop("rounds", text, self._orders.resume)
        return self._play([Request(mode=step.mode)])

    def _play_builder_again(self, problems: list[Problem]) -> Stop | None:
        self._narrator.say(f"Back to the builder: {clipped(problems[0].message, _LONGEST_PROBLEM)}")
        headline = "The work is claimed, and the gate refuses it. Cure this, and claim again."
        stop = self._play([Request(mode="execution")], problems_message(headline, problems))
        return stop._replace(problems=problems) if stop else None

    def _play_validators(
        self, workspace: Workspace, step: Step, *, unconfirmed: list[Problem]
    ) -> Stop | None:
        """Play a validator for each lens. `unconfirmed` has the manual checks that the last ones left out."""
        lenses = _lenses_open_to_the_user(workspace, step)
        if workspace.policy.fresh_context.validator == "person" or not lenses:
            return _stop_for_another_person(workspace)
        is_a_new_round = position(workspace.stream).claims != self._reviewed_claims
        if is_a_new_round and self._reviews >= self._orders.rounds:
            text = f"It has had {count(self._reviews, 'review')}. To allow more:"
            return Stop("rounds", text, self._orders.resume)

        addendum = ""
        if unconfirmed:
            self._narrator.say(f"Back to a validator: {clipped(unconfirmed[0].message, _LONGEST_PROBLEM)}")
            headline = "Make each of these checks. Confirm it, or raise a finding."
            addendum = problems_message(headline, unconfirmed)
        stop = self._play([Request(mode="validation", lens=lens) for lens in lenses], addendum)
        self._count_a_new_review()
        return stop._replace(problems=unconfirmed) if stop else None

    # Where the user is needed.

    def _say_if_a_person_will_be_needed(self, workspace: Workspace) -> None:
        policy = workspace.policy
        if policy.fresh_context.validator == "person":
            self._narrator.say("The policy wants another person to validate, so this will stop before that.")
        elif policy.approvals > 1:
            self._narrator.say(
                f"The policy wants {policy.approvals} people to validate, and this counts as one."
            )
        elif not all(lens.may_be_given_by(workspace.actor.email) for lens in policy.lenses):
            self._narrator.say("A lens names other reviewers, so this may stop before they validate.")

    def _ask_the_user(self, workspace: Workspace) -> Stop | None:
        stream, lines = workspace.stream, []
        for question in open_questions(stream):
            if session := stream.session(question.session):
                lines.append(f"The {role_name(session.mode, session.opening.lens)} asks: {question.text}")
        text = "\n".join(lines)
        answer = self._orders.ask(text) if self._orders.ask else ""
        if not answer:
            return Stop("question", text, self._orders.resume.plus("--answer", Phrase("your answer")))
        _log_answer(workspace, answer)
        self._tries.clear()
        return None

    def _stop_for_a_new_plan(self, stream: Stream) -> Stop | None:
        """Under `--approve-plan`, stop once for each plan that nobody has begun to build."""
        plan = position(stream).plan
        if not self._orders.approves_plan or plan is None:
            return None
        plans_shown = Cache(self._repo, "plans-shown", "1")
        was_shown = plans_shown.get(plan.digest)
        plans_shown.put(plan.digest, True)
        is_begun = any(
            opening.mode == "execution" and plan.digest in opening.receives
            for opening in stream.lines_of(Opening)
        )
        if was_shown or is_begun:
            return None
        text = "Read the plan. `sessionkit refuse --question TEXT` sends it back. To have it built:"
        return Stop("plan", text, self._orders.resume)

    def _count_a_new_review(self) -> None:
        """Count a review if the standing claims now have their first. That gives each role new tries."""
        stream = self.workspace().current
        if stream is None:
            return
        standing = position(stream)
        if standing.reviews and standing.claims != self._reviewed_claims:
            self._reviews += 1
            self._reviewed_claims = standing.claims
            self._tries.clear()

    # Playing roles.

    def _play(self, requests: list[Request], addendum: str = "") -> Stop | None:
        """Give each of these sessions, which are of one mode, to an agent. `addendum` follows its brief."""
        orders = self._orders
        roles = [Role(request, orders.agents[request.mode]) for request in requests if request.mode]
        first, spent = roles[0], self._narrator.tokens
        if orders.most_tokens and spent >= orders.most_tokens:
            text = f"The budget is used up, and the {first.name} is next. To allow as many tokens again:"
            return Stop("budget", text, orders.resume)
        if self._tries[first.mode] >= _MOST_TRIES:
            text = f"The work keeps coming back: the {first.name} has had {_MOST_TRIES} tries. For more:"
            return Stop("rounds", text, orders.resume)

        play(self.branch, roles, addendum, orders.seconds, partial(self._narrator.show_waiting, roles))

        stream = self.branch.visit(stream=first.launch.stream_name).stream
        for role in roles:
            self._narrator.report(stream, role)
        unfinished = [role for role in roles if not _has_finished(stream, role)]
        if limited := [role for role in unfinished if role.launch.status and role.activity.limited_until]:
            return self._wait_for_the_limit(limited[0])
        self._tries[first.mode] += 1
        self._seconds_waited = 0
        for role in unfinished:
            is_worth_another_try = role.dropped or (role.has_edited and role.launch.status == 0)
            if role.launch.status is None or not is_worth_another_try:
                return self._stop_for_a_failed_role(role)
        return None

    def _wait_for_the_limit(self, role: Role) -> Stop | None:
        """Wait until the role's usage limit ends, or return a stop if that would take over `--timeout`."""
        until = role.activity.limited_until or math.inf
        # Each wait is longer than the last, in case the tool keeps naming a time that has passed.
        seconds = max(until - time.time(), self._seconds_waited) + 1
        reached = f"The {role.name}'s agent has reached its usage limit"
        if self._seconds_waited + seconds > self._orders.seconds:
            when = f"in {duration(seconds)}" if math.isfinite(seconds) else "at a time that it does not name"
            text = f"{reached}, which ends {when}. Its work so far is kept. To go on then:"
            return Stop("limit", text, self._orders.resume)
        self._narrator.say(f"{reached}. Waiting for {duration(seconds)}.")
        time.sleep(seconds)
        self._seconds_waited += seconds
        return None

    def _stop_for_a_failed_role(self, role: Role) -> Stop:
        """Return the stop for a role that left nothing. Raises SessionkitError if its command never ran."""
        agent, resume, launch = role.agent, self._orders.resume, role.launch
        if launch.status is None:
            text = (
                f"The {role.name} ran out of time. Its work so far is kept, and its log says what it was "
                "doing. To go on, with twice as long:"
            )
            twice_as_long = as_typed(2 * self._orders.seconds)
            return Stop("timeout", text, resume.without("--timeout").plus("--timeout", twice_as_long))

        text = f"The {role.name} {launch.ending}, and left no handoff."
        if role.activity.last_words:
            text += f" It said: {clipped(redact(role.activity.last_words), _LONGEST_QUOTE)}"
        text += f"\nIts log is {role.log}."
        if launch.status in COULD_NOT_START:
            raise SessionkitError(f"{text} Once the command can start:", resume)
        if agent.tool and not agent.is_granted:
            hint = (
                "If it lacked permission, this lets the roles run commands, edit and commit without asking:"
            )
            return Stop("agent", f"{text} {hint}", resume.plus("--allow"))
        return Stop("agent", f"{text} To go on:", resume)


def _has_finished(stream: Stream, role: Role) -> bool:
    """Return whether the role handed off, changed course or asked something, however it then exited."""
    is_asking = any(question.context == role.launch.context for question in open_questions(stream))
    return is_asking or role.launch.last_session_in(stream).has_an_outcome


def _is_about(stream: Stream, request: str) -> bool:
    """Return whether the request repeats the stream's own, or its title, and so means to resume it."""
    words = request.split()
    return words == (stream.header.request or "").split() or words == stream.header.title.split()


def _log_answer(workspace: Workspace, answer: str) -> None:
    """Log the user's answer as a decision, together with the questions that are open."""
    questions = " ".join(question.text for question in open_questions(workspace.stream))
    log_line(workspace, Note(kind="decision", text=answer, why=f"Asked: {questions}" if questions else None))


def _lenses_open_to_the_user(workspace: Workspace, step: Step) -> list[str | None]:
    """Return the step's lenses without those that need someone else. None is a review with no lens.

    Every agent of `run` validates in the user's name, so together they are one person.
    """
    stream, actor = workspace.stream, workspace.actor
    if not step.lenses:
        return [] if step.approvals else [None]
    own_reviews = [review for review in position(stream).reviews if actor.goes_by(review.sealed.by)]
    reserved = {
        lens.name
        for lens in lenses_of(workspace.policy, stream)
        if not lens.may_be_given_by(actor.email)
        or (lens.approvals > 1 and any(is_through(stream, review, lens) for review in own_reviews))
    }
    return [name for name in step.lenses if name not in reserved]


def _stop_for_another_person(workspace: Workspace) -> Stop:
    if workspace.policy.forge.reviews:
        how = "Open a pull request"
    else:
        how = f"They run `{Cure('sessionkit review', str(workspace.branch))}`"
    readiness = "It is built, and another person must validate it."
    text = f"{readiness} {how} once you have pushed:"
    return Stop("person", text, delivery_command(workspace), readiness=readiness)
