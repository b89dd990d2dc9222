"""Makes a card for each unlanded stream: its next step, whose turn that is, and what holds it up."""

from typing import Any

from msgspec import Struct

from sessionkit.brief.actions import OUTCOMES
from sessionkit.brief.activity import last_handed_off
from sessionkit.brief.overview import Overview, blockers_of
from sessionkit.brief.unlanded import Unlanded
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.advice import state_before
from sessionkit.discipline.fold import position, under_way
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import Note, Opening, Schedule
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import HandOver, hand_over, next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.schedules import PRIORITIES, Timing, timing_of
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.refs import Ref


class Card(Struct, frozen=True, kw_only=True):
    """Where one stream stands, for one reader."""

    stream: Stream
    is_here: bool  # Whether what is checked out has its records.
    ref: Ref | None  # A branch with newer records, or with the only ones.
    step: Step
    timing: Timing
    blockers: tuple[str, ...]
    unblocked_by: tuple[str, ...]  # What it waited for until lately. Nobody has worked on it since.
    session: Session | None  # The reader's own, if it is open.
    whose_turn: tuple[str, ...]  # It is empty where any validator will do.
    is_readers_turn: bool
    hand_over: HandOver | None  # It is set for an agent that must leave the step to another.

    @property
    def mode(self) -> Mode | None:
        """The mode that the reader is in, or else the one that comes next."""
        return self.session.mode if self.session else self.step.mode

    @property
    def is_damaged(self) -> bool:
        return self.step.kind == "repair"

    @property
    def open_question(self) -> Note | None:
        """The last message between author and reviewers, if it is a question."""
        messages = [] if self.is_damaged else conversation(self.stream)
        return messages[-1] if messages and messages[-1].kind == "question" else None

    @property
    def urgency(self) -> tuple[int, bool, str]:
        """A key that sorts by priority and then by deadline, with no deadline last."""
        deadline = self.timing.deadline
        return PRIORITIES.index(self.timing.priority), deadline is None, deadline or ""


def cards_under_way(overview: Overview) -> list[Card]:
    """Return a card for each stream that is under way, on any branch."""
    return [_card_of(overview, overview.unlanded[stream.name]) for stream in under_way(overview.streams)]


def state_words(policy: Policy, card: Card) -> str:
    """Return where the stream stands, in words that follow its name in a sentence."""
    if card.blockers:
        return f"is blocked: it waits for {' and '.join(card.blockers)}"
    if card.session:
        return f"is in {policy.word_for(card.session.mode)}"
    return state_before(policy, card.step)


def state_sentence(policy: Policy, card: Card) -> str:
    """Return a sentence with the stream's title, its name, and where it stands."""
    return f'"{card.stream.header.title}" ({card.stream.name}) {state_words(policy, card)}.'


def card_data(policy: Policy, card: Card) -> dict[str, Any]:
    """Return the card as `--format json` prints it."""
    mode, header = card.mode, card.stream.header
    return {
        "stream": card.stream.name,
        "title": header.title,
        "state": state_words(policy, card),
        "mode": mode,
        "mode_name": policy.word_for(mode) if mode else None,
        "role": MODES[mode].role if mode else None,
        "outcome": OUTCOMES[mode] if mode else f"the change, landed on {header.target}",
        "turn": card.whose_turn,
        "is_your_turn": card.is_readers_turn and not card.blockers,
        "deadline": card.timing.deadline,
        "priority": card.timing.priority,
        "waits_for": card.blockers,
        "poc": header.poc,
    }


def reviewers_of(stream: Stream) -> list[str]:
    """Return the people who are expected to review: those last asked, and whoever has validated since."""
    reviews = stream.handoffs_of(Findings)
    requests = [work for work in stream.handoffs_of(Work) if work.reviewers]
    asked: tuple[str, ...] = ()
    if requests:
        asked = requests[-1].reviewers
        reviews = [review for review in reviews if stream.history.follows(review.digest, requests[-1].digest)]
    return list(dict.fromkeys([*asked, *(review.sealed.by for review in reviews)]))


def _card_of(overview: Overview, unlanded: Unlanded) -> Card:
    workspace, reader, stream = overview.workspace, overview.reader, unlanded.stream
    step = next_step(workspace.policy, stream)
    is_damaged = step.kind == "repair"
    blockers = () if is_damaged else blockers_of(overview, stream)
    session = None if is_damaged else reader.session_on(stream)

    whose_turn = tuple(dict.fromkeys(map(workspace.person, _whose_turn(overview, stream, step))))
    if step.actor == "reviewer":
        is_readers_turn = (not whose_turn or reader.person in whose_turn) and reader.may_validate(stream)
    else:
        is_readers_turn = reader.person in whose_turn

    handing_over = None
    if unlanded.is_here and not session:
        context = workspace.actor.context
        handing_over = hand_over(
            workspace.policy, stream, step, context, takes_no_role=reader.is_orchestrator
        )
    return Card(
        stream=stream,
        is_here=unlanded.is_here,
        ref=unlanded.ref,
        step=step,
        timing=timing_of(stream),
        blockers=blockers,
        unblocked_by=() if blockers else _lately_cleared(overview, stream),
        session=session,
        whose_turn=whose_turn,
        is_readers_turn=is_readers_turn or session is not None,
        hand_over=handing_over,
    )


def _whose_turn(overview: Overview, stream: Stream, step: Step) -> tuple[str, ...]:
    """Return the emails of those who are expected to take the step."""
    if people := _already_at_work(stream, step.mode):
        return people
    if step.actor == "reviewer":
        return _validators_due(overview, stream)
    return _last_to_work(stream, step.mode)


def _already_at_work(stream: Stream, mode: Mode | None) -> tuple[str, ...]:
    """Return who has a session open in the mode, or a handoff in it that was refused or awaits a fan-in."""
    standing = position(stream)
    open_sessions = [session for session in stream.sessions if session.is_open and session.mode == mode]
    refused = [stream.handoff(refusal.handoff) for refusal in standing.refusals]
    return (
        *(email for session in open_sessions for email in session.people),
        *(
            handoff.sealed.by
            for handoff in (*refused, *standing.unmerged)
            if handoff and handoff.mode == mode
        ),
    )


def _validators_due(overview: Overview, stream: Stream) -> tuple[str, ...]:
    person = overview.workspace.person
    have_validated = {person(review.sealed.by) for review in position(stream).reviews}

    def due_among(emails: list[str]) -> tuple[str, ...]:
        return tuple(
            email
            for email in emails
            if person(email) not in have_validated and overview.reader.may_ask_to_validate(stream, email)
        )

    # After a reviewer's own suggestion, it is the author who may validate.
    return due_among(reviewers_of(stream)) or due_among([work.sealed.by for work in accepted_works(stream)])


def _last_to_work(stream: Stream, mode: Mode | None) -> tuple[str, ...]:
    """Return who last worked in the mode, or else in anything but a review, or else who began the stream."""
    modes = ("execution", "resolution") if mode in ("resolution", None) else (mode,)
    # Whoever opened the mode only to refuse its handoff is still the one who will do it.
    sessions = [
        session for session in stream.sessions if session.mode in modes and not session.opening.fan_in
    ]
    if not sessions:
        sessions = [session for session in stream.sessions if not isinstance(session.handoff, Findings)]
    return sessions[-1].people if sessions else (stream.header.by,)


def _lately_cleared(overview: Overview, stream: Stream) -> tuple[str, ...]:
    """Return what a stream that nothing blocks was still waiting for when its last session opened."""
    last_opened_at = max((opening.at for opening in stream.lines_of(Opening)), default="")
    things = dict.fromkeys(thing for schedule in stream.lines_of(Schedule) for thing in schedule.waits_for)
    return tuple(thing for thing in things if _cleared_at(overview, stream, thing) >= last_opened_at)


def _cleared_at(overview: Overview, stream: Stream, thing: str) -> str:
    """Return when the wait for the thing ended: when that stream finished, or when a schedule left it out."""
    schedules = stream.lines_of(Schedule)
    last_named_at = max(schedule.at for schedule in schedules if thing in schedule.waits_for)
    if thing in timing_of(stream).waits_for and (awaited := overview.named(thing)):
        return max(last_named_at, last_handed_off(awaited))
    without_it = (schedule.at for schedule in schedules if thing not in schedule.waits_for)
    return min((time for time in without_it if time >= last_named_at), default=last_named_at)
