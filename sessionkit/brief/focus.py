"""Which of several streams the reader should take up, and why."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from sessionkit.brief.cards import Card
from sessionkit.brief.lessons import last_active
from sessionkit.brief.overview import Overview
from sessionkit.discipline.fold import PRIORITIES, position
from sessionkit.discipline.handoffs import Findings
from sessionkit.local.clock import today

DUE_SOON_DAYS = 7
# Most pressing first. The reader can act on all before `waiting`.
REASONS = (
    *("damaged", "session", "refused", "findings", "validation", "deadline", "unblocked", "priority"),
    *("branch", "turn", "waiting", "blocked", "free"),
)


class Focus(NamedTuple):
    card: Card
    reason: str
    why: str


def ranked(overview: Overview, cards: Iterable[Card]) -> list[Focus]:
    """The streams that concern the reader, the focus first. Work on this branch comes before a switch."""
    own = {stream.name for stream in overview.workspace.streams}
    current, cards = overview.current, list(cards)
    is_unfinished = any(card.step.kind != "merge" for card in cards if card.stream.name in own)

    def rank(focus: Focus) -> tuple[object, ...]:
        card, place = focus.card, REASONS.index(focus.reason)
        is_own = card.stream.name in own
        is_idle = place >= REASONS.index("waiting")
        return (
            is_own and is_unfinished and card.step.kind == "merge",  # A branch merges whole or not at all.
            is_idle,
            not is_own,
            place,
            current is None or card.stream.name != current.name,
            (card.timing.deadline or "") if focus.reason == "deadline" else "",
            PRIORITIES.index(card.timing.priority),
            card.timing.deadline or "9",
            last_active(card.stream),
            card.stream.name,
        )

    found = (focus_on(overview, card, is_wanted=card.stream.name in own) for card in cards)
    return sorted(filter(None, found), key=rank)


def focus_on(overview: Overview, card: Card, *, is_wanted: bool) -> Focus | None:
    """None where it is someone else's affair. A stream that is checked out, or named, is wanted."""
    stream, at = card.stream, position(card.stream)
    is_involved = overview.me in {
        overview.person(person) for each in stream.sessions for person in each.people
    }
    if card.is_damaged:
        why = "Nothing more can be recorded on its branch until they are put right."
        return Focus(card, "damaged", why) if is_wanted or card.is_mine else None
    if card.blockers:
        why = "Nothing of yours can move, and this is blocked" if not is_wanted else "It is blocked"
        why = f"{why} until {' and '.join(card.blockers)} {'is' if len(card.blockers) == 1 else 'are'} done."
        return Focus(card, "blocked", why) if is_wanted or is_involved else None
    if card.is_mine:
        return Focus(card, *_pressure(overview, card))
    who = " and ".join(card.turn) or "a validator"
    handed_over = [each for each in stream.sessions if each.handoff][-1:]
    is_asker = any(overview.person(line.by) == overview.me for line in at.refusals) or (
        card.step.mode == "resolution"
        and any(overview.me in map(overview.person, each.people) for each in handed_over)
    )
    is_barred = is_asker or (card.step.mode == "validation" and not overview.may_validate(stream))
    if is_wanted and not is_barred:
        return Focus(
            card, "branch", f"It is the work of this branch. {who} had it last; you may carry it on."
        )
    if is_wanted or is_involved:
        return Focus(card, "waiting", "Your part is done for now, and nothing else waits for you.")
    if card.step.mode and not any(each.is_open for each in stream.sessions) and not at.refusals:
        return Focus(
            card, "free", f"Nothing waits for you, and {who} has left this where anyone can take it up."
        )
    return None


def deadline_words(deadline: str) -> str:
    days = (date.fromisoformat(deadline) - today()).days
    return f"was due on {deadline}" if days < 0 else "is due today" if days == 0 else f"is due on {deadline}"


def _pressure(overview: Overview, card: Card) -> tuple[str, str]:
    stream, at, timing = card.stream, position(card.stream), card.timing
    if card.session:
        word = overview.workspace.policy.word_for(card.session.mode)
        return "session", f"You have an open {word} session on it, since {card.session.opening.at[:10]}."
    if at.refusals:
        return "refused", f"{at.refusals[0].by} refused your handoff, and cannot go on without answers."
    if card.step.mode == "validation" and at.claims and not at.unmerged:
        again = " again" if stream.handoffs_of(Findings) else ""
        sealed = at.claims.sealed
        return (
            "validation",
            f"{sealed.by} has waited since {sealed.at[:10]} for someone to validate it{again}.",
        )
    if found := (at.pivots or at.fixes):
        return "findings", f"{found[0].handoff.sealed.by} validated it, and the findings are yours to answer."
    if timing.deadline and (date.fromisoformat(timing.deadline) - today()).days <= DUE_SOON_DAYS:
        return "deadline", f"It {deadline_words(timing.deadline)}."
    if card.unblocked_by:
        return (
            "unblocked",
            f"It has just come unblocked: it no longer waits for {' or '.join(card.unblocked_by)}.",
        )
    if timing.priority in ("urgent", "high"):
        return "priority", f"Its priority is {timing.priority}."
    if card.hand_over:
        return "turn", "Nothing else of yours is more pressing."
    return "turn", "It is your turn, and nothing else of yours is more pressing."
