"""Lays out the brief as a colleague's note that fits one screen.

The note is written again and again, each time more tightly, until it fits. At each width the longest list
gives up one item at a time, down to a least number. Only then are the lines cut shorter. The note ends by
saying what it left out.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from sessionkit.brief.actions import OUTCOMES, action_lines
from sessionkit.brief.activity import day_of, last_handed_off
from sessionkit.brief.cards import Card, state_words
from sessionkit.brief.frame import Frame, frame
from sessionkit.brief.git_position import SHORT_ID, git_words
from sessionkit.brief.guidance import procedure_words
from sessionkit.brief.log import line_words
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, recalled_words
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import clipped, one_line, paragraphs, section
from sessionkit.work.workspace import Workspace

LIMIT = 3200  # The most characters in a brief, with its final newline.
_MOST_ITEMS = 12
# Each attempt has the width of an ordinary line, and the least number of items that a list keeps.
_ATTEMPTS = ((400, None), (220, 3), (160, 2), (120, 1), (80, 1), (50, 1), (30, 1))
_DID_NOT_FIT = "\n...\nThe rest did not fit: `sessionkit brief --full`"


class _Limits(NamedTuple):
    """How wide each kind of text may be, and how many things are named. None is no limit."""

    line: int | None = None
    title: int | None = None
    shipped_title: int | None = None
    item: int | None = None
    reminder: int | None = None
    long_line: int | None = None
    ledger_line: int | None = None
    items: int | None = None
    other_streams: int | None = None
    uncommitted_files: int = 1000


class _List(Struct):
    """A list under a heading, of which only the first `shown` items are printed."""

    heading: str
    noun: str  # What an item is called, when the note says how many it left out.
    items: list[str]
    shown: int
    spared: int  # How many more it keeps than other lists, when all must shrink.

    @property
    def weight(self) -> int:
        return self.shown - self.spared

    @property
    def lines(self) -> list[str]:
        return section(self.heading, self.items[: self.shown])


def brief_text(workspace: Workspace, *, is_orchestrator: bool = False) -> str:
    """Return the brief of the workspace's actor, as `sessionkit brief` prints it."""
    return frame_text(workspace.policy, frame(Overview(workspace, is_orchestrator=is_orchestrator)))


def frame_text(policy: Policy, brief: Frame, *, is_full: bool = False, room: int = LIMIT - 1) -> str:
    """Return the brief in at most `room` characters. If it `is_full`, nothing is cut."""
    if is_full:
        return _Note(policy, brief, _Limits()).text()
    for width, least_items in _ATTEMPTS:
        note = _Note(policy, brief, _limits_for(width))
        text = note.text()
        while len(text) > room and least_items and note.drop_an_item(least_items):
            text = note.text()
        if len(text) <= room:
            return text
    whole_lines, _, _ = text[: room - len(_DID_NOT_FIT)].rpartition("\n")
    return whole_lines + _DID_NOT_FIT


def gate_words(brief: Frame) -> str:
    """Return a sentence on the newest verdict in this clone, and on whether it was for this commit."""
    gate = brief.gate
    if not gate:
        return "The gate has not run in this clone."
    verdict = "passed" if gate.get("verdict") == "pass" else f"refused ({', '.join(gate.get('rules', ()))})"
    head, day = str(gate.get("head")), day_of(str(gate.get("at")))
    commit = "this commit" if head == brief.git.head else f"{head[:SHORT_ID]}, not this commit"
    return f"The gate last {verdict} for {gate.get('purpose')} on {day}, at {commit}."


def _limits_for(width: int) -> _Limits:
    item = width * 3 // 2
    return _Limits(
        line=width,
        title=min(width, 100),
        shipped_title=width // 2,
        item=item,
        reminder=max(item, 180),  # A reminder may hold a command, which must stay whole.
        long_line=2 * width,
        ledger_line=min(width, 140),
        items=_MOST_ITEMS,
        other_streams=2,
        uncommitted_files=3,
    )


class _Note:
    """The brief, laid out within one set of limits."""

    def __init__(self, policy: Policy, brief: Frame, limits: _Limits) -> None:
        self._policy, self._brief, self._limits = policy, brief, limits
        to_build = [clipped(text, limits.item) for text in brief.to_build]
        to_bring_back = [clipped(text, limits.item) for text in brief.to_bring_back]
        reminders = [clipped(text, limits.reminder) for text in brief.reminders]
        self._about_the_work = [
            self._list("Left to build:", "check or task", to_build, spared=6),
            self._list("Bring back first:", "handed-over item", to_bring_back),
            self._list("Do not forget:", "reminder", reminders, spared=4),
        ]
        rules = [clipped(constraint.text, limits.line) for constraint in brief.constraints]
        procedures = [procedure_words(offer, limits.line) for offer in brief.procedures]
        recalled = recalled_words(_not_in_the_ledger_lines(brief), limits.line)
        self._background = [
            self._list("Standing rules:", "standing rule", rules),
            self._list("Procedures:", "procedure", procedures),
            self._list("Worth knowing:", "recalled item", recalled),
        ]
        self._lists = [*self._about_the_work, *self._background]

    def text(self) -> str:
        limits = self._limits
        body = paragraphs(
            [
                list(self._headline()),
                action_lines(self._brief.action, limits.long_line),
                *(listing.lines for listing in self._about_the_work),
                [clipped(line, limits.long_line) for line in self._state_lines()],
                *(listing.lines for listing in self._background),
                self._ledger_lines(),
            ]
        )
        has_cut_lines = limits.line is not None and "..." in body
        return paragraphs([[body], list(self._what_is_left_out(has_cut_lines))])

    def drop_an_item(self, least_items: int) -> bool:
        """Shorten the longest list by one item. Return False if all are down to the least already."""
        # Of lists that are equally long, the one that is printed last gives way.
        longest = max(reversed(self._lists), key=lambda listing: listing.weight)
        if longest.weight <= least_items:
            return False
        longest.shown -= 1
        return True

    def _list(self, heading: str, noun: str, items: list[str], spared: int = 0) -> _List:
        return _List(heading, noun, items, len(items[: self._limits.items]), spared)

    def _headline(self) -> Iterator[str]:
        card, width = self._brief.focus, self._limits.line
        why_now = clipped(self._brief.why_now, width)
        if card is None:
            yield why_now
            return
        title = clipped(card.stream.header.title, self._limits.title)
        yield f'"{title}" ({one_line(card.stream.name)}) {clipped(state_words(self._policy, card), width)}.'
        if not card.blockers and card.step.kind not in ("repair", "mend", "claim-edit"):
            goal = f" The goal is {OUTCOMES[card.mode]}." if card.mode and card.is_readers_turn else ""
            yield clipped(_whose_turn(card), width) + goal
        if card.ref and not card.is_here:
            yield f"It is on the branch {clipped(card.ref.branch, width)}, which is not what is checked out."
        yield f"Why this: {why_now}"

    def _state_lines(self) -> Iterator[str]:
        brief, limits = self._brief, self._limits
        yield git_words(brief.git, limits.uncommitted_files)
        yield gate_words(brief)
        if shipped := brief.shipped:
            title = clipped(shipped.header.title, limits.shipped_title)
            yield f'Last shipped: "{title}" ({shipped.name}), finished on {day_of(last_handed_off(shipped))}.'
        if brief.correction:
            stream, note = brief.correction
            where = "" if brief.focus and brief.focus.stream is stream else f", in {stream.name}"
            yield f"Newest correction{where}: {clipped(note.text, limits.line)}"
        for other in brief.also[: limits.other_streams]:
            if other.reason != "free":
                yield f"Also: {other.card.stream.name} {state_words(self._policy, other.card)}."

    def _ledger_lines(self) -> list[str]:
        card, ledger = self._brief.focus, self._brief.ledger
        if not card or not ledger.lines:
            return []
        lines = [f"Lately ({ledger.uncommitted} not yet committed):" if ledger.uncommitted else "Lately:"]
        for line in ledger.newest:
            _year, _, month_and_day = day_of(line.at).partition("-")
            name = line.by.partition("@")[0] or line.by  # A person of a forge is `@login`.
            text = f"{month_and_day} {name}: {line_words(self._policy, card.stream, line)}"
            lines.append(f"  {clipped(text, self._limits.ledger_line)}")
        return lines

    def _what_is_left_out(self, has_cut_lines: bool) -> Iterator[str]:
        brief = self._brief
        in_the_full_brief = [
            count(len(listing.items) - listing.shown, listing.noun)
            for listing in self._lists
            if listing.shown < len(listing.items)
        ]
        if has_cut_lines:
            in_the_full_brief.append("the ends of long lines")
        left_out = []
        if in_the_full_brief:
            left_out.append(f"{', '.join(in_the_full_brief)} (`sessionkit brief --full`)")
        if brief.focus and brief.ledger.earlier:
            earlier = count(brief.ledger.earlier, "earlier line")
            left_out.append(f"{earlier} (`sessionkit log --stream {brief.focus.stream.name}`)")
        if brief.other_streams:
            left_out.append(f"{count(brief.other_streams, 'other stream')} (`sessionkit brief --all`)")
        if left_out:
            yield one_line(f"Left out: {'; '.join(left_out)}.")
        if brief.ledger.withheld:
            yield f"Withheld, so that validation starts fresh: {count(brief.ledger.withheld, 'note')}."


def _whose_turn(card: Card) -> str:
    role = MODES[card.mode].role if card.mode else None
    if card.is_readers_turn and card.hand_over:
        return f"It is the turn of a fresh agent, as its {role}."
    if card.is_readers_turn:
        return f"It is your turn, as its {role}." if role else "It is yours to merge."
    who = " and ".join(card.whose_turn)
    if not who:
        return "It is the turn of anyone who did not build it."
    return f"It is the turn of {who}, as its {role}." if role else f"It is for {who} to merge."


def _not_in_the_ledger_lines(brief: Frame) -> list[Recalled]:
    """Return the recalled items, without the notes that the ledger lines below them show anyway."""
    shown_ids = {line.id for line in brief.ledger.newest}
    return [item for item in brief.recalled if item.source.rpartition("#")[2] not in shown_ids]
