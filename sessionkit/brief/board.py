"""The team's board."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sessionkit.brief.cards import Card, reviewers_of, state_words
from sessionkit.brief.focus import ranked
from sessionkit.brief.frame import card_data
from sessionkit.brief.guidance import override_words
from sessionkit.brief.handoffs import message_words
from sessionkit.brief.lessons import last_active
from sessionkit.brief.log import schedule_words
from sessionkit.brief.overview import Overview
from sessionkit.brief.resume import poc_warnings
from sessionkit.discipline.fold import PRIORITIES
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count
from sessionkit.local.clock import today
from sessionkit.output.terminal import one_line, paragraphs, section

_MINE, _OTHERS, _BLOCKED = "Your turn:", "Waiting for others:", "Blocked:"
_GROUPS = (_MINE, _OTHERS, _BLOCKED)


def board_text(overview: Overview, cards: Sequence[Card]) -> str:
    ordered = _ordered(overview, cards)
    blocks = [
        section(heading, [_card_words(overview, card) for card in ordered if _group(card) == heading])
        for heading in _GROUPS
    ]
    overrides = section(
        "Overrides:", [override_words(overview.workspace.policy, each) for each in overview.unreviewed()[0]]
    )
    fetched = " Other people's branches are as you last fetched them." if overview.branches.remotes else ""
    last = "For one of them: `sessionkit brief --stream NAME`." if cards else "No stream is under way."
    return paragraphs([*blocks, overrides, [last + fetched]])


def board_data(overview: Overview, cards: Sequence[Card]) -> dict[str, Any]:
    return {
        "streams": [
            {
                **card_data(overview.workspace.policy, card),
                "branch": _branch(overview, card),
                "last_active": last_active(card.stream),
                "author": _author(card.stream),
                "reviewers": reviewers_of(card.stream),
                "age_days": _days_since(card.stream.header.at),
            }
            for card in _ordered(overview, cards)
        ],
        "overrides": [
            {"stream": stream.name, "by": line.by, "at": line.at, "reason": line.reason, "risks": line.risks}
            for stream, line in overview.unreviewed()[0]
        ],
    }


def _ordered(overview: Overview, cards: Sequence[Card]) -> list[Card]:
    places = {focus.card.stream.name: place for place, focus in enumerate(ranked(overview, cards))}
    return sorted(
        cards,
        key=lambda card: (
            _GROUPS.index(_group(card)),
            places[card.stream.name] if _group(card) == _MINE else 0,
            PRIORITIES.index(card.timing.priority),
            card.timing.deadline or "9",
        ),
    )


def _group(card: Card) -> str:
    if card.blockers:
        return _BLOCKED
    return _MINE if card.is_mine else _OTHERS


def _card_words(overview: Overview, card: Card) -> str:
    stream, timing = card.stream, card.timing
    author, reviewers, age = _author(stream), reviewers_of(stream), _days_since(stream.header.at)
    about = [f"by {author}", *([f"for review by {' and '.join(reviewers)}"] if reviewers else [])]
    about += [f"on {_branch(overview, card)}", f"{count(age, 'day')} old" if age else "begun today"]
    about += [f"last active {last_active(stream)[:10]}"]
    about += [f"with {' and '.join(card.turn)}"] if card.turn and not card.is_mine else []
    about += ["a proof of concept"] if stream.header.poc else []
    about += filter(None, [schedule_words(timing.deadline, timing.priority, ())])
    headline = f'"{stream.header.title}" ({stream.name}) {state_words(overview.workspace.policy, card)}.'
    asked = [message_words(card.question)] if card.question and not overview.workspace.actor.context else []
    return "\n".join(map(one_line, (headline, ", ".join(about), *asked, *poc_warnings(stream))))


def _branch(overview: Overview, card: Card) -> str:
    if card.ref:
        return card.ref.name
    is_own = any(stream.name == card.stream.name for stream in overview.workspace.streams)
    return (overview.workspace.branch or "HEAD") if is_own else overview.workspace.target


def _author(stream: Stream) -> str:
    """Whoever first claimed it, or until then began it."""
    return next((work.sealed.by for work in stream.handoffs_of(Work)), stream.header.by)


def _days_since(moment: str) -> int:
    return max(0, (today() - date.fromisoformat(moment[:10] or str(today()))).days)
