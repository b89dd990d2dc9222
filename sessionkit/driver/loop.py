"""What `run` does next. It asks the records each time, so it can be stopped and resumed anywhere."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.agents.reports import problems_said
from sessionkit.agents.spawn import sessions_of
from sessionkit.checks.process import COULD_NOT_START
from sessionkit.discipline.advice import CLAIM
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import lenses_of, missing_lenses
from sessionkit.discipline.handoffs import Plan, Work
from sessionkit.discipline.ledger import Note, Opening
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.rules.commands import UNEARNED, WEAKENED
from sessionkit.discipline.scope import open_questions
from sessionkit.discipline.secrets import redact
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.driver.narrator import Narrator
from sessionkit.driver.roles import Agent, Role, play, recover, role_name
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_head
from sessionkit.git.refs import switch_to_new
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import state_of, uncommitted_paths
from sessionkit.local.cache import Cache
from sessionkit.local.last_gate import remember
from sessionkit.output.terminal import clipped
from sessionkit.store.policy import policy_at
from sessionkit.store.transaction import check_ready
from sessionkit.work.fan_in import fan_in
from sessionkit.work.notes import log_line
from sessionkit.work.sessions import Request
from sessionkit.work.streams import stream_name, title_from
from sessionkit.work.visits import remote_of
from sessionkit.work.workspace import Workspace, locked

_MOST_TRIES = 3  # Of one mode, between two reviews.
_FOR_THE_BUILDER = (
    *("contract-red", "checker-red", UNEARNED, WEAKENED),
    *("stale-validation", "out-of-scope", "contract-changed"),
)
Reason = Literal["plan", "question", "rounds", "timeout", "person", "agent", "gate", "dropped"]


class Orders(Struct, frozen=True, kw_only=True):
    """The flags of `run`. `resume` is the command line that goes on from wherever this one stops."""

    agent: Agent
    rounds: int
    seconds: float
    approves_plan: bool
    stream: str | None
    resume: Cure
    ask: Callable[[str], str] | None  # Puts a question to the user, where there is a terminal.


class Stop(NamedTuple):
    """With no reason, the merge gate passes. `text` leads in to `command`."""

    reason: Reason | None
    text: str
    command: Cure
    problems: Sequence[Problem] = ()


class Driver:
    def __init__(self, repo: Repository, orders: Orders, narrator: Narrator) -> None:
        self._repo, self._orders, self._narrator = repo, orders, narrator
        self._tries: Counter[Mode] = Counter()
        self._reviews = 0
        self._reviewed: Work | None = None
        self._shown = Cache(repo, "plans-shown", "1")
        self._branch: str | None = None

    def workspace(self) -> Workspace:
        """A new one, which has read nothing yet. Raises SessionkitError if the branch has been switched."""
        if self._branch and self._repo.branch() != self._branch:
            raise SessionkitError(
                f"{self._branch} is no longer checked out, so this has stopped. To go on:",
                Cure("git switch", self._branch).then(self._orders.resume),
            )
        return Workspace(self._repo, None, stream=self._orders.stream, command=self._orders.resume)

    def drive(self, request: str | None, answer: str | None) -> Stop:
        before = self.workspace()
        _ = before.policy, before.actor.email  # Each says what is missing, before an agent is paid for.
        _check_policy_has_landed(before)
        recover(before)
        workspace = self.workspace()
        if workspace.policy.fresh_context.validator == "person":
            self._narrator.say("The policy wants another person to validate, so this will stop before that.")
        elif any(not each.may_be_given_by(workspace.actor.email) for each in workspace.policy.lenses):
            self._narrator.say("A lens names other reviewers, so this may stop before they validate.")
        stream, self._branch = workspace.current, workspace.branch
        if answer:
            self._decide(workspace, answer)
        stop = None
        if request and not (stream and _is_about(stream, request)):
            stop = self._begin(workspace, request)
        elif stream is None:
            fix = self._orders.resume.plus(Phrase("what you want changed"))
            raise SessionkitError("This branch has no stream to resume. To begin one:", fix)
        while stop is None:
            stop = self._step()
        return stop

    def _begin(self, workspace: Workspace, request: str) -> Stop | None:
        policy, stream = workspace.policy, workspace.current
        if stream and not position(stream).is_finished:
            message = f"{stream.name} is under way here. Give new work another branch, or resume it:"
            raise SessionkitError(message, self._orders.resume)
        if dirty := uncommitted_paths(self._repo, "no"):
            message = (
                f"{some_of(dirty, 3)} has edits that an agent might commit. Commit them, or set them aside:"
            )
            raise SessionkitError(message, Cure("git stash"))
        check_ready(self._repo)
        if workspace.branch is None or policy.protects(workspace.branch):
            name = stream_name(title_from(request))
            short, taken = (
                name.rpartition("-")[0],
                {each.partition("/")[0] for each in workspace.branches.names},
            )
            branch = name if short in taken or policy.protects(short) else short
            switch_to_new(self._repo, branch)
            self._branch = branch
            self._narrator.say(f"Working on {branch}, a new branch.")
        asked = Request(words=request)
        if "exploration" not in policy.may_skip:
            return self._play([replace(asked, mode="exploration")])
        return self._play([replace(asked, mode="planning", reason="The request says what is wanted.")])

    def _step(self) -> Stop | None:
        workspace = self.workspace()
        stream = workspace.current
        if stream is None or position(stream).drop:
            return Stop("dropped", "The stream was dropped. To read why:", Cure("sessionkit log"))
        workspace.check_whole()
        at, step = position(stream), next_step(workspace.policy, stream, workspace.stale_paths_of(stream))
        if step.kind == "fan-in":
            with locked(self.workspace()) as merging:
                fan_in(merging)
            return None
        if asked := open_questions(stream):
            return self._ask(workspace, asked)
        if self._orders.approves_plan and at.plan and self._is_news(stream, at.plan):
            text = "Read the plan. `sessionkit refuse --question TEXT` sends it back. To have it built:"
            return Stop("plan", text, self._orders.resume)
        if step.kind == "claim-edit":
            message = f"{some_of(step.paths, 5)} changed after the claims."
            return self._send_back([Problem("stale-validation", message, CLAIM, "Describe the edit:")])
        if step.mode is None or step.mode == "validation":
            return self._after_claims(workspace, stream, is_finished=step.mode is None)
        if self._reviews >= self._orders.rounds:
            text = f"It is not accepted after {count(self._reviews, 'review')}. To allow more:"
            return Stop("rounds", text, self._orders.resume)
        return self._play([Request(mode=step.mode)])

    def _after_claims(self, workspace: Workspace, stream: Stream, *, is_finished: bool) -> Stop | None:
        """No validator is paid to look at what the gate would refuse anyway."""
        update = for_head(self._repo, "merge")
        verdict = judge(self._repo, update, progress=self._narrator.progress, is_preview=not is_finished)
        errors = errors_in(problems_in(verdict.facts))  # Also where the policy only warns.
        unconfirmed = [each for each in errors if each.calls_for("confirm")]
        if red := [each for each in errors if each.rule in _FOR_THE_BUILDER and each not in unconfirmed]:
            return self._send_back(red)
        if not is_finished or unconfirmed:
            return self._validate(workspace, stream, unconfirmed if is_finished else [])
        remember(self._repo, verdict, update.purpose, update.head)
        if errors:
            return Stop(
                "gate",
                "The merge gate refuses, and that takes a person. Afterwards:",
                self._orders.resume,
                errors,
            )
        text = f"The merge gate passes. To {'push' if remote_of(workspace) else 'merge'} it:"
        return Stop(None, text, push_command(workspace), verdict.problems)

    def _is_news(self, stream: Stream, plan: Plan) -> bool:
        """True once, for a plan that nobody has begun to build."""
        is_known = self._shown.get(plan.digest) or any(
            each.mode == "execution" and plan.digest in each.receives for each in stream.lines_of(Opening)
        )
        self._shown.put(plan.digest, True)
        return not is_known

    def _send_back(self, problems: list[Problem]) -> Stop | None:
        self._narrator.say(f"Back to the builder: {clipped(problems[0].message, 100)}")
        addendum = problems_said(
            "The work is claimed, and the gate refuses it. Cure this, and claim again.", problems
        )
        stop = self._play([Request(mode="execution")], addendum)
        return stop and stop._replace(problems=problems)

    def _validate(self, workspace: Workspace, stream: Stream, unconfirmed: list[Problem]) -> Stop | None:
        policy, names = workspace.policy, missing_lenses(workspace.policy, stream)
        others = {
            each.name for each in lenses_of(policy, stream) if not each.may_be_given_by(workspace.actor.email)
        }
        ours = [name for name in names if name not in others]
        if policy.fresh_context.validator == "person" or (names and not ours):
            how = (
                "Open a pull request"
                if policy.forge.reviews
                else f"They run `{Cure('sessionkit review', str(workspace.branch))}`"
            )
            text = f"It is built, and another person must validate it. {how} once you have pushed:"
            return Stop("person", text, push_command(workspace))
        if self._reviews >= self._orders.rounds and position(stream).claims != self._reviewed:
            return Stop(
                "rounds", f"It has had {count(self._reviews, 'review')}. To allow more:", self._orders.resume
            )
        addendum = ""
        if unconfirmed:
            self._narrator.say(f"Back to a validator: {clipped(unconfirmed[0].message, 100)}")
            addendum = problems_said(
                "Make each of these checks. Confirm it, or raise a finding.", unconfirmed
            )
        stop = self._play([Request(mode="validation", lens=name or None) for name in ours or [""]], addendum)
        after = self.workspace().current
        if after and position(after).reviews and position(after).claims != self._reviewed:
            self._reviews, self._reviewed = self._reviews + 1, position(after).claims
            self._tries.clear()
        return stop and stop._replace(problems=unconfirmed)

    def _ask(self, workspace: Workspace, asked: list[Note]) -> Stop | None:
        said = "\n".join(
            f"The {role_name(session.mode, session.opening.lens)} asks: {each.text}"
            for each in asked
            if (session := workspace.stream.session(each.session))
        )
        if self._orders.ask and (answer := self._orders.ask(said)):
            self._decide(workspace, answer)
            self._tries.clear()
            return None
        return Stop("question", said, self._orders.resume.plus("--answer", Phrase("your answer")))

    def _decide(self, workspace: Workspace, answer: str) -> None:
        asked = " ".join(each.text for each in open_questions(workspace.stream))
        log_line(workspace, Note(kind="decision", text=answer, why=f"Asked: {asked}" if asked else None))

    def _play(self, requests: list[Request], addendum: str = "") -> Stop | None:
        orders, roles = self._orders, [Role(each) for each in requests]
        self._tries[roles[0].mode] += 1
        if self._tries[roles[0].mode] > _MOST_TRIES:
            text = f"The work keeps coming back: the {roles[0].name} has had {_MOST_TRIES} tries. For more:"
            return Stop("rounds", text, orders.resume)
        state = "" if MODES[roles[0].mode].read_only else state_of(self._repo)
        play(
            self.workspace(),
            orders.agent,
            roles,
            addendum,
            orders.seconds,
            partial(self._narrator.waiting, roles),
        )
        stream = Workspace(self.workspace().repo, None, stream=roles[0].stream).stream
        stops = [self._judged(stream, role, state) for role in roles]
        return next(filter(None, stops), None)

    def _judged(self, stream: Stream, role: Role, state: str) -> Stop | None:
        """What counts is what it recorded, and not how it exited."""
        session, resume = sessions_of(stream, role.context)[-1], self._orders.resume
        self._narrator.played(stream, role, session)
        is_asking = any(each.context == role.context for each in open_questions(stream))
        if is_asking or session.has_an_outcome:
            return None
        if role.status is None:
            text = f"The {role.name} ran out of time. Its work so far is kept. To go on, with twice as long:"
            return Stop(
                "timeout",
                text,
                resume.without("--timeout").plus("--timeout", f"{2 * self._orders.seconds:g}"),
            )
        if role.status == 0 and state and state != state_of(self._repo):
            return None  # It got somewhere, and a fresh one can go on from there.
        said = f" It said: {clipped(redact(role.account.last_words), 400)}" if role.account.last_words else ""
        text = f"The {role.name} {role.ending}, and left no handoff.{said}\nIts log is {role.log}."
        if role.status in COULD_NOT_START:
            raise SessionkitError(f"{text} Once the command can start:", resume)
        if self._orders.agent.tool and not self._orders.agent.is_granted:
            advice = (
                "If it lacked permission, this lets the roles run commands, edit and commit without asking:"
            )
            return Stop("agent", f"{text} {advice}", resume.plus("--allow"))
        return Stop("agent", f"{text} To go on:", resume)


def push_command(workspace: Workspace) -> Cure:
    """With no remote, the work lands by a merge here."""
    remote, branch = remote_of(workspace), str(workspace.branch)
    if remote is None:
        return Cure("git switch", workspace.target).then(Cure("git merge", branch))
    return Cure("git push -u", remote, branch)


def _is_about(stream: Stream, request: str) -> bool:
    return request.split() in ((stream.header.request or "").split(), stream.header.title.split())


def _check_policy_has_landed(workspace: Workspace) -> None:
    """The change that brings the first policy passes the gate unchecked."""
    if workspace.branches.policy_in_force(workspace.branches.tip(workspace.target)):
        return
    steps = [Cure("git push", remote, f"HEAD:{workspace.target}")] if (remote := remote_of(workspace)) else []
    if not policy_at(workspace.repo, workspace.repo.commit("HEAD")):
        steps.insert(0, Cure("git commit -m", "chore: add sessionkit"))
    raise SessionkitError(
        f"The policy has not landed on {workspace.target}, so the gate would check nothing. Land it first:",
        reduce(Cure.then, steps or [push_command(workspace)]),
    )
