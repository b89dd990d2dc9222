"""Gathers all that a brief says, afresh from the records. `text` and `derived` lay it out.

The frame answers six questions: which stream, what to do next, why now, under which rules, with what earlier
evidence, and what to bring back to mind. Beside those it holds the state of git, the gate and the ledger.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.brief.actions import Action, action_data
from sessionkit.brief.activity import last_handed_off
from sessionkit.brief.cards import Card, card_data, cards_under_way
from sessionkit.brief.direction import direction
from sessionkit.brief.focus import Focus, ranked
from sessionkit.brief.git_position import GitPosition, git_data, git_position
from sessionkit.brief.guidance import Constraint, Offer, constraints_for, procedure_data, procedures_for
from sessionkit.brief.log import line_data
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, reach_of, recall
from sessionkit.brief.reminders import reminders
from sessionkit.brief.resume import left_to_build, to_bring_back
from sessionkit.brief.subject import Subject, likeliest_subject, named_subject
from sessionkit.brief.terms import terms_in_short, terms_of
from sessionkit.brief.visibility import visible_lines
from sessionkit.discipline.ledger import Line, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.local.last_gate import last_verdict
from sessionkit.store.guidance import Guidance, guidance_in_work_tree

_LEDGER_LINES_SHOWN = 8
_CORRECTED_STREAMS_READ = 3  # How many landed streams are searched for the newest correction.


class Ledger(Struct, frozen=True):
    """The part of a stream's ledger that the reader may see."""

    lines: tuple[Line, ...] = ()  # The oldest comes first.
    withheld: int = 0  # How many more there are, which a validator must not see.
    uncommitted: int = 0

    @property
    def newest(self) -> tuple[Line, ...]:
        """The few lines that a brief shows."""
        return self.lines[-_LEDGER_LINES_SHOWN:]

    @property
    def earlier(self) -> int:
        """How many lines come before those."""
        return len(self.lines) - len(self.newest)


class Frame(Struct, frozen=True, kw_only=True):
    """The content of one brief."""

    focus: Card | None  # The stream that it is about.
    action: Action
    why_now: str
    constraints: tuple[Constraint, ...]
    procedures: tuple[Offer, ...]
    recalled: tuple[Recalled, ...]
    to_bring_back: tuple[str, ...]  # What was handed over, and where the work stopped.
    reminders: tuple[str, ...]
    to_build: tuple[str, ...]  # For a builder: the contract, the scope and the tasks that are left.
    git: GitPosition
    shipped: Stream | None  # The stream that landed last.
    gate: dict[str, Any] | None  # The newest verdict in this clone.
    correction: tuple[Stream, Note] | None  # The newest one that the reader may see, in any stream.
    ledger: Ledger
    also: tuple[Focus, ...]  # The reader's other streams, the most pressing first.
    cards: tuple[Card, ...]  # Every stream that is under way.
    guidance: Guidance

    @property
    def other_streams(self) -> int:
        """How many streams are under way besides the one in focus."""
        return len(self.cards) - 1 if self.focus else len(self.cards)


def frame(overview: Overview, name: str | None = None, paths: Sequence[str] = ()) -> Frame:
    """Return the content of the reader's brief.

    `name` picks the stream, and `paths` are patterns that the reader is about to work in. Raises
    SessionkitError if there is no policy, or if no stream of that name is under way.
    """
    repo, policy = overview.repo, overview.workspace.policy
    guidance, git, cards = guidance_in_work_tree(repo), git_position(overview), cards_under_way(overview)
    ranking = ranked(overview, cards)
    subject = named_subject(overview, git, cards, name) if name else likeliest_subject(overview, git, ranking)
    why_now, action = direction(overview, git, subject)

    card = subject.card
    stream, mode, session = (card.stream, card.mode, card.session) if card else (None, None, None)
    readers_mode = None if action.kind == "waiting" else mode  # A mode's rules bind only whoever works in it.
    is_building = readers_mode in ("execution", "resolution")
    reach = reach_of(overview, stream, subject.edited, paths)
    ledger = _ledger_of(card) if card else Ledger()
    return Frame(
        focus=card,
        action=action,
        why_now=why_now,
        constraints=tuple(constraints_for(policy, stream, readers_mode, reach, guidance)),
        procedures=tuple(procedures_for(readers_mode, reach, guidance, repo.root)),
        recalled=tuple(recall(overview, stream, mode, session, reach, guidance)),
        to_bring_back=_to_bring_back(overview, subject, readers_mode),
        reminders=_reminders(overview, subject, guidance),
        to_build=tuple(left_to_build(card)) if card and is_building else (),
        git=git,
        shipped=_last_shipped(overview),
        gate=last_verdict(repo),
        correction=_newest_correction(overview, cards, mode, ledger),
        ledger=ledger,
        also=tuple(focus for focus in ranking if focus.card.stream is not stream),
        cards=tuple(cards),
        guidance=guidance,
    )


def frame_data(policy: Policy, brief: Frame) -> dict[str, Any]:
    """Return the brief as `--format json` prints it."""
    card, ledger = brief.focus, brief.ledger
    return {
        "focus": card_data(policy, card) if card else None,
        "next_action": action_data(brief.action),
        "why_now": brief.why_now,
        "constraints": [to_builtins(constraint) for constraint in brief.constraints],
        "recalled": [to_builtins(item) for item in brief.recalled],
        "resume": {"first": brief.to_bring_back, "remember": brief.reminders, "to_build": brief.to_build},
        "procedures": [procedure_data(offer) for offer in brief.procedures],
        "git": git_data(brief.git),
        "shipped": _shipped_data(brief.shipped) if brief.shipped else None,
        "gate": brief.gate,
        "correction": line_data(policy, *brief.correction) if brief.correction else None,
        "ledger": {
            "lines": [line_data(policy, card.stream, line) for line in ledger.newest] if card else [],
            "earlier": ledger.earlier,
            "withheld": ledger.withheld,
            "uncommitted": ledger.uncommitted,
        },
        "other_streams": brief.other_streams,
    }


def _ledger_of(card: Card) -> Ledger:
    lines = card.stream.lines
    visible = visible_lines(card.stream, card.mode, card.session)
    return Ledger(tuple(visible), len(lines) - len(visible), sum(line.file is None for line in lines))


def _to_bring_back(overview: Overview, subject: Subject, readers_mode: Mode | None) -> tuple[str, ...]:
    card = subject.card
    if card is None:
        return ()
    terms = []
    if readers_mode == "validation" and subject.observed is not None:
        terms = terms_in_short(terms_of(overview.workspace, card.stream, subject.observed))
    return (*terms, *to_bring_back(card, is_agent=overview.reader.is_agent))


def _reminders(overview: Overview, subject: Subject, guidance: Guidance) -> tuple[str, ...]:
    card = subject.card
    texts = list(reminders(overview, card.stream if card else None, guidance, subject.lines))
    if card and card.mode:  # Once the work is validated, a red command is the next action instead.
        texts += [failure.message for failure in subject.failures]
    return tuple(texts)


def _last_shipped(overview: Overview) -> Stream | None:
    newest = overview.catalogue.streams(islice(overview.catalogue.folders("shipped"), 1))
    return newest[0] if newest else None


def _shipped_data(stream: Stream) -> dict[str, str]:
    return {"stream": stream.name, "title": stream.header.title, "at": last_handed_off(stream)}


def _newest_correction(
    overview: Overview, cards: Sequence[Card], mode: Mode | None, ledger: Ledger
) -> tuple[Stream, Note] | None:
    """Return the newest correction that a reader in this mode may see, with its stream, or None."""
    notes: list[tuple[Stream, Note]] = []
    if mode != "validation":
        # The reader may yet be asked to validate a stream that waits for that.
        streams = [card.stream for card in cards if card.mode != "validation"]
        streams += overview.landed(islice(overview.catalogue.folders("corrected"), _CORRECTED_STREAMS_READ))
        notes += [(stream, note) for stream in streams for note in stream.lines_of(Note)]
    for card in cards:
        notes += [(card.stream, note) for note in card.stream.lines_of(Note) if note in ledger.lines]
    corrections = [(stream, note) for stream, note in notes if note.kind == "correction"]
    corrections.sort(key=lambda pair: pair[1].at)
    return corrections[-1] if corrections else None
