"""Ranks the streams that concern the reader, so that the brief can focus on one and say why."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple, get_args

from sessionkit.brief.activity import day_of, last_active
from sessionkit.brief.cards import Card
from sessionkit.brief.overview import Overview
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings
from sessionkit.local.clock import today

_DUE_SOON_DAYS = 7

# Why a stream concerns the reader, the most pressing first.
Reason = Literal[
    "damaged",  # Its records are.
    "session",  # The reader has one open on it.
    "refused",  # Their handoff was.
    "findings",  # They have some to answer.
    "validation",  # It waits for theirs.
    "deadline",  # That is near.
    "unblocked",  # It has just come so.
    "priority",  # That is high or urgent.
    "branch",  # It is another's turn, but the reader has it checked out and may carry it on.
    "turn",  # It is simply the reader's.
    "waiting",  # Their part is done for now.
    "blocked",  # It waits for something else.
    "free",  # It is another's work, which anyone can take up.
]
_REASONS: tuple[Reason, ...] = get_args(Reason)
_NOT_THE_READERS_MOVE: tuple[Reason, ...] = ("waiting", "blocked", "free")


class Focus(NamedTuple):
    """A stream that concerns the reader. `why` is the reason as a sentence for them."""

    card: Card
    reason: Reason
    why: str


def ranked(overview: Overview, cards: Sequence[Card]) -> list[Focus]:
    """Return the streams that concern the reader, the one to take up first.

    What they can act on comes before what they must wait for, and then this branch before any other.
    """
    on_this_branch = {stream.name for stream in overview.workspace.streams}
    is_branch_unfinished = any(
        card.step.kind != "merge" for card in cards if card.stream.name in on_this_branch
    )

    def rank(focus: Focus) -> tuple[object, ...]:
        card = focus.card
        is_on_this_branch = card.stream.name in on_this_branch
        # A branch merges whole or not at all.
        cannot_merge_yet = card.step.kind == "merge" and is_on_this_branch and is_branch_unfinished
        near_deadline = card.timing.deadline if focus.reason == "deadline" else ""
        return (
            cannot_merge_yet,
            focus.reason in _NOT_THE_READERS_MOVE,
            not is_on_this_branch,
            _REASONS.index(focus.reason),
            not overview.is_current(card.stream),
            near_deadline,
            card.urgency,
            last_active(card.stream),
            card.stream.name,
        )

    focuses = (focus_on(overview, card, is_wanted=card.stream.name in on_this_branch) for card in cards)
    return sorted((focus for focus in focuses if focus), key=rank)


def focus_on(overview: Overview, card: Card, *, is_wanted: bool) -> Focus | None:
    """Return the card with why it concerns the reader, or None if it is someone else's affair.

    A stream `is_wanted` if it is checked out or was asked for by name. Then the result is never None.
    """
    stream = card.stream
    has_worked_on_it = any(overview.reader.goes_by(*session.people) for session in stream.sessions)
    if card.is_damaged:
        why = "Nothing more can be recorded on its branch until they are put right."
        return Focus(card, "damaged", why) if is_wanted or card.is_readers_turn else None
    if card.blockers:
        return (
            Focus(card, "blocked", _why_blocked(card, is_wanted)) if is_wanted or has_worked_on_it else None
        )
    if card.is_readers_turn:
        return Focus(card, *_why_it_presses(overview, card))

    who = " and ".join(card.whose_turn) or "a validator"
    if is_wanted and _may_step_in(overview, card):
        return Focus(
            card, "branch", f"It is the work of this branch. {who} had it last; you may carry it on."
        )
    if is_wanted or has_worked_on_it:
        return Focus(card, "waiting", "Your part is done for now, and nothing else waits for you.")
    is_taken = card.step.kind == "answer-questions" or any(session.is_open for session in stream.sessions)
    if card.step.mode and not is_taken:
        why = f"Nothing waits for you, and {who} has left this where anyone can take it up."
        return Focus(card, "free", why)
    return None


def deadline_words(deadline: str) -> str:
    """Return when a stream is due, in words that follow "It": "is due today", or "was due on 2026-01-31"."""
    days = _days_until(deadline)
    if days < 0:
        return f"was due on {deadline}"
    return "is due today" if days == 0 else f"is due on {deadline}"


def _why_blocked(card: Card, is_wanted: bool) -> str:
    opening = "It is blocked" if is_wanted else "Nothing of yours can move, and this is blocked"
    verb = "is" if len(card.blockers) == 1 else "are"
    return f"{opening} until {' and '.join(card.blockers)} {verb} done."


def _may_step_in(overview: Overview, card: Card) -> bool:
    """Return whether the reader may take another's step. Nobody answers their own questions or findings."""
    reader, stream = overview.reader, card.stream
    if reader.goes_by(*(refusal.by for refusal in position(stream).refusals)):
        return False
    if card.step.mode == "resolution":
        handed_off = [session for session in stream.sessions if session.handoff]
        return not (handed_off and reader.goes_by(*handed_off[-1].people))
    return card.step.mode != "validation" or reader.may_validate(stream)


def _why_it_presses(overview: Overview, card: Card) -> tuple[Reason, str]:
    """Return the most pressing reason for a stream where it is the reader's turn, and its sentence."""
    standing, timing = position(card.stream), card.timing
    if card.session:
        word = overview.workspace.policy.word_for(card.session.mode)
        return "session", f"You have an open {word} session on it, since {day_of(card.session.opening.at)}."
    if card.step.kind == "answer-questions":
        return "refused", f"{standing.refusals[0].by} refused your handoff, and cannot go on without answers."
    if card.step.kind == "validate" and standing.claims:
        builder, day = standing.claims.sealed.by, day_of(standing.claims.sealed.at)
        again = " again" if card.stream.handoffs_of(Findings) else ""
        return "validation", f"{builder} has waited since {day} for someone to validate it{again}."
    if open_findings := standing.pivots or standing.fixes:
        validator = open_findings[0].handoff.sealed.by
        return "findings", f"{validator} validated it, and the findings are yours to answer."
    if timing.deadline and _days_until(timing.deadline) <= _DUE_SOON_DAYS:
        return "deadline", f"It {deadline_words(timing.deadline)}."
    if card.unblocked_by:
        things = " or ".join(card.unblocked_by)
        return "unblocked", f"It has just come unblocked: it no longer waits for {things}."
    if timing.priority in ("urgent", "high"):
        return "priority", f"Its priority is {timing.priority}."
    if card.hand_over:
        return "turn", "Nothing else of yours is more pressing."
    return "turn", "It is your turn, and nothing else of yours is more pressing."


def _days_until(day: str) -> int:
    return (date.fromisoformat(day) - today()).days
