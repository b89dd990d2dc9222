"""Renders `brief --all`: every stream that is under way, grouped by whether it waits for the reader."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sessionkit.brief.activity import day_of, last_active
from sessionkit.brief.cards import Card, card_data, reviewers_of, state_sentence
from sessionkit.brief.focus import ranked
from sessionkit.brief.handoffs import message_words
from sessionkit.brief.log import schedule_words
from sessionkit.brief.overview import Overview
from sessionkit.brief.reminders import override_words, poc_warning
from sessionkit.discipline.handoffs import Work
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count
from sessionkit.local.clock import today
from sessionkit.output.terminal import one_line, paragraphs, section


def board_text(overview: Overview, cards: Sequence[Card]) -> str:
    """Return the board for a terminal, with the overrides that await review."""
    workspace = overview.workspace
    blocks = [
        section(heading, [_card_text(overview, card) for card in group])
        for heading, group in _groups(overview, cards).items()
    ]
    overrides, _ = overview.unreviewed()
    blocks.append(section("Overrides:", [override_words(workspace.policy, item) for item in overrides]))
    footer = "For one of them: `sessionkit brief --stream NAME`." if cards else "No stream is under way."
    if workspace.branches.remotes:
        footer += " Other people's branches are as you last fetched them."
    return paragraphs([*blocks, [footer]])


def board_data(overview: Overview, cards: Sequence[Card]) -> dict[str, Any]:
    """Return the board as `--format json` prints it, with the streams in the same order as in the text."""
    ordered = [card for group in _groups(overview, cards).values() for card in group]
    overrides, _ = overview.unreviewed()
    return {
        "streams": [
            {
                **card_data(overview.workspace.policy, card),
                "branch": _branch_of(overview, card),
                "last_active": last_active(card.stream),
                "author": _author_of(card.stream),
                "reviewers": reviewers_of(card.stream),
                "age_days": _age_in_days(card.stream),
            }
            for card in ordered
        ],
        "overrides": [
            {"stream": stream.name, "by": line.by, "at": line.at, "reason": line.reason, "risks": line.risks}
            for stream, line in overrides
        ],
    }


def _groups(overview: Overview, cards: Sequence[Card]) -> dict[str, list[Card]]:
    """Return the cards under each heading: the reader's as a brief ranks them, and the rest by urgency."""
    ranking = [focus.card for focus in ranked(overview, cards)]
    by_urgency = sorted(cards, key=lambda card: card.urgency)
    return {
        "Your turn:": [card for card in ranking if card.is_readers_turn and not card.blockers],
        "Waiting for others:": [
            card for card in by_urgency if not card.is_readers_turn and not card.blockers
        ],
        "Blocked:": [card for card in by_urgency if card.blockers],
    }


def _card_text(overview: Overview, card: Card) -> str:
    lines = [state_sentence(overview.workspace.policy, card), ", ".join(_details(overview, card))]
    if not overview.reader.is_agent and (question := card.open_question):
        lines.append(message_words(question))
    if warning := poc_warning(card.stream):
        lines.append(warning)
    return "\n".join(map(one_line, lines))


def _details(overview: Overview, card: Card) -> list[str]:
    stream, age = card.stream, _age_in_days(card.stream)
    details = [f"by {_author_of(stream)}"]
    if reviewers := reviewers_of(stream):
        details.append(f"for review by {' and '.join(reviewers)}")
    details.append(f"on {_branch_of(overview, card)}")
    details.append(f"{count(age, 'day')} old" if age else "begun today")
    details.append(f"last active {day_of(last_active(stream))}")
    if card.whose_turn and not card.is_readers_turn:
        details.append(f"with {' and '.join(card.whose_turn)}")
    if stream.header.poc:
        details.append("a proof of concept")
    if schedule := schedule_words(card.timing.deadline, card.timing.priority, waits_for=()):
        details.append(schedule)
    return details


def _branch_of(overview: Overview, card: Card) -> str:
    if card.ref:
        return card.ref.name
    if overview.is_on_this_branch(card.stream):
        return overview.workspace.branch or "HEAD"
    return overview.workspace.target


def _author_of(stream: Stream) -> str:
    """Return whoever first claimed the stream, or until then whoever began it."""
    works = stream.handoffs_of(Work)
    return works[0].sealed.by if works else stream.header.by


def _age_in_days(stream: Stream) -> int:
    if not stream.header.at:  # Its header is missing or damaged.
        return 0
    return max(0, (today() - date.fromisoformat(day_of(stream.header.at))).days)
