"""Words what whoever takes up a stream must bring back to mind: where it stopped, and what is left to do."""

from collections.abc import Iterator

from sessionkit.brief.activity import day_of
from sessionkit.brief.cards import Card
from sessionkit.brief.earlier_rounds import since_last_validation
from sessionkit.brief.handoffs import check_words, message_words, origin_of, task_words
from sessionkit.brief.visibility import conversation, lines_to_carry_on
from sessionkit.discipline.contracts import checks_of, dropped_or_weakened
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import ANSWER_THIS, Ending, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import short_name
from sessionkit.discipline.notes import open_questions
from sessionkit.discipline.stream import Session, Stream
from sessionkit.output.handoff_view import finding_in_short, scope_in_short

_NOTE_LABELS = {"stopped-red": "An agent stopped with a red contract", "checkpoint": "Last checkpoint"}


def to_bring_back(card: Card, *, is_agent: bool) -> Iterator[str]:
    """Yield where the work stopped, what has been asked or found, and the summaries of what was handed over.

    A validator gets no findings or questions of earlier rounds, and is told what has changed since instead.
    """
    stream, mode, standing = card.stream, card.mode, position(card.stream)
    is_validating = mode == "validation"
    yield from where_it_stopped(stream, mode, card.session)
    if not (is_validating and is_agent):
        yield from map(message_words, conversation(stream))
    if not is_validating:
        yield from _objections(stream)
    handed_over = standing.received_by(mode) if mode else standing.reviews
    yield from (f"{origin_of(handoff)}: {handoff.summary}" for handoff in handed_over)
    if is_validating:
        yield from _changes_since_earlier_rounds(stream)


def left_to_build(card: Card) -> Iterator[str]:
    """Yield what a builder works to: the contract's checks, the plan's scope, and the tasks that are left."""
    stream, plan = card.stream, position(card.stream).plan
    yield from (f"Done when {check_words(check)}" for check in checks_of(stream))
    if plan and (scope := scope_in_short(plan, with_paths=False)):
        yield " ".join(f"{item.rstrip('.')}." for item in scope)
    if card.step.mode == "execution" and card.step.actor == "author":
        yield from (f"Task {task}" for task in task_words(stream))


def where_it_stopped(stream: Stream, mode: Mode | None, session: Session | None) -> list[str]:
    """Return the last words of the unfinished sessions that the reader carries on.

    Those are the newest of each kind: a stop, a break, a red contract and a checkpoint. A deliberate stop
    supersedes all that came before it.
    """
    newest: dict[str, str | None] = {}
    for line in lines_to_carry_on(stream, mode, session):
        if isinstance(line, Ending) and line.cushion and not _is_a_question(line):
            newest["break"] = f"{line.by} broke off. {line.cushion}"
        elif isinstance(line, Ending):
            newest = {"stop": _stop_words(stream, line)}
        elif isinstance(line, Note) and line.kind in _NOTE_LABELS:
            newest[line.kind] = f"{_NOTE_LABELS[line.kind]}: {line.text}"
    return [text for kind in ("stop", "break", *_NOTE_LABELS) if (text := newest.get(kind))]


def _is_a_question(ending: Ending) -> bool:
    return ending.next is not None and ending.next.startswith(ANSWER_THIS)


def _stop_words(stream: Stream, ending: Ending) -> str | None:
    """Return who stopped and what they said, or None if that was a question which has been answered."""
    if _is_a_question(ending):
        return f"An agent stopped with a question. {ending.next}" if open_questions(stream) else None
    stopped = f"{ending.by} stopped on {day_of(ending.at)}"
    if ending.next:
        return f"{stopped} and left this as the next step: {ending.next}"
    return f"{stopped} and named no next step."


def _objections(stream: Stream) -> Iterator[str]:
    """Yield the questions of a refusal, the reason for going back, and the open findings."""
    standing = position(stream)
    for refusal in standing.refusals:
        yield from (f"{refusal.by} asks: {question}" for question in refusal.questions)
    if standing.reversion:
        yield f"{standing.reversion.by} sent the work back: {standing.reversion.reason}"
    for pivot in standing.pivots:
        yield finding_in_short(pivot.finding.id, pivot.finding)
    for fix in standing.fixes:
        yield finding_in_short(short_name(stream, fix.reference), fix.finding)


def _changes_since_earlier_rounds(stream: Stream) -> Iterator[str]:
    yield from (f"In the new contract, {loss}" for loss in dropped_or_weakened(stream))
    if since := since_last_validation(stream):
        paths = ", ".join((*since.changed, *since.added, *since.left_out))
        yield f"Changed since the last validation: {paths or 'no file'}."
