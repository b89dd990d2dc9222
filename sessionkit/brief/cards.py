"""A card for each unlanded stream: whose turn it is, and what holds it up."""

from msgspec import Struct

from sessionkit.brief.overview import Overview, Unlanded, blockers_of, lately_cleared
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.advice import state_before
from sessionkit.discipline.fold import Timing, position, timing_of, under_way
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import HandOver, hand_over, next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.refs import Ref


class Card(Struct, frozen=True, kw_only=True):
    stream: Stream
    is_here: bool  # Whether what is checked out has its records.
    ref: Ref | None  # A branch with newer ones, or the only ones.
    step: Step
    timing: Timing
    blockers: tuple[str, ...]
    unblocked_by: tuple[str, ...]  # What it waited for until lately. Nobody has worked on it since.
    session: Session | None  # The reader's own, if it is open.
    turn: tuple[str, ...]  # Empty where any validator will do.
    is_mine: bool
    hand_over: HandOver | None  # For an agent that must leave the step to another.

    @property
    def mode(self) -> Mode | None:
        return self.session.mode if self.session else self.step.mode

    @property
    def question(self) -> Note | None:
        """One that nobody has said anything to."""
        last = conversation(self.stream)[-1:] if not self.is_damaged else []
        return last[0] if last and last[0].kind == "question" else None

    @property
    def is_damaged(self) -> bool:
        return self.step.kind == "repair"


def board(overview: Overview) -> list[Card]:
    going = under_way(unlanded.stream for unlanded in overview.unlanded.values())
    return [card_of(overview, overview.unlanded[stream.name]) for stream in going]


def card_of(overview: Overview, unlanded: Unlanded) -> Card:
    stream = unlanded.stream
    step = next_step(overview.workspace.policy, stream)
    is_damaged = step.kind == "repair"
    timing = timing_of(stream)
    blockers = blockers_of(overview, stream) if not is_damaged else ()
    session = overview.session_on(stream) if not is_damaged else None
    turn = tuple(dict.fromkeys(map(overview.person, _whose_turn(overview, stream, step.mode))))
    if step.mode == "validation" and not position(stream).unmerged:
        is_mine = (not turn or overview.me in turn) and overview.may_validate(stream)
    else:
        is_mine = overview.me in turn
    onward, workspace = None, overview.workspace
    if unlanded.is_here and not session and not is_damaged:
        onward = hand_over(
            workspace.policy, stream, step, workspace.actor.context, takes_no_role=overview.is_orchestrator
        )
    return Card(
        stream=stream,
        is_here=unlanded.is_here,
        ref=unlanded.ref,
        step=step,
        timing=timing,
        blockers=blockers,
        unblocked_by=() if blockers else lately_cleared(overview, stream),
        session=session,
        turn=turn,
        is_mine=is_mine or session is not None,
        hand_over=onward,
    )


def state_words(policy: Policy, card: Card) -> str:
    """Follows the stream's name in a sentence."""
    if card.blockers:
        return f"is blocked: it waits for {' and '.join(card.blockers)}"
    if card.session:
        return f"is in {policy.word_for(card.session.mode)}"
    return state_before(policy, card.step)


def reviewers_of(stream: Stream) -> list[str]:
    """Whoever was last asked, and whoever has validated since: they are expected again."""
    asking = [work for work in stream.handoffs_of(Work) if work.reviewers][-1:]
    validators = [
        each.sealed.by
        for each in stream.handoffs_of(Findings)
        if all(stream.history.follows(each.digest, work.digest) for work in asking)
    ]
    return list(dict.fromkeys([*(email for work in asking for email in work.reviewers), *validators]))


def _whose_turn(overview: Overview, stream: Stream, mode: Mode | None) -> tuple[str, ...]:
    at = position(stream)
    refused = [stream.handoff(line.handoff) for line in at.refusals]
    authors = [handoff.sealed.by for handoff in (*refused, *at.unmerged) if handoff and handoff.mode == mode]
    sitting = [
        person for each in stream.sessions if each.is_open and each.mode == mode for person in each.people
    ]
    if authors or sitting:
        return (*sitting, *authors)
    if mode == "validation":
        done = {overview.person(review.sealed.by) for review in at.reviews}
        # After a reviewer's own suggestion, it is the author who may validate.
        authors = [work.sealed.by for work in accepted_works(stream)]
        for people in (reviewers_of(stream), authors):
            if due := [
                each
                for each in people
                if overview.person(each) not in done and overview.may_validate(stream, each)
            ]:
                return tuple(due)
        return ()
    like: tuple[Mode | None, ...] = ("execution", "resolution") if mode in ("resolution", None) else (mode,)
    # Whoever opened the mode only to refuse its handoff is still the one who will do it.
    earlier = [each for each in stream.sessions if each.mode in like and not each.opening.fan_in]
    earlier = earlier or [each for each in stream.sessions if not isinstance(each.handoff, Findings)]
    return earlier[-1].people if earlier else (stream.header.by,)
