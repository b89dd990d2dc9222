"""This module reads what a stream's notes have decided, asked and ticked off."""

from collections import Counter
from collections.abc import Iterable

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Choice, Handoff
from sessionkit.discipline.ledger import Line, Note, Seal, Turn
from sessionkit.discipline.stream import Session, Stream

_BEFORE_THE_WORK = ("exploration", "planning")


def users_decisions(stream: Stream) -> list[Choice]:
    """Return the decisions that a person logged before the work or for an agent, and then the plan's.

    What a person decides while they build or validate by hand is their own affair, and is left out.
    """
    working_by_hand = {
        person
        for session in stream.sessions
        if session.mode not in _BEFORE_THE_WORK and not session.contexts
        for person in session.people
    }
    decisions = [
        Choice(note.text, note.why or "")
        for note in _uncorrected_notes(stream, "decision")
        if not note.context and (note.mode in _BEFORE_THE_WORK or note.by not in working_by_hand)
    ]
    if plan := position(stream).plan:
        decisions += plan.decided
    return list({decision.what: decision for decision in decisions}.values())


def open_questions(stream: Stream) -> list[Note]:
    """Return the questions that agents logged in their sessions, and that nothing has settled since.

    A handoff or a turn settles a question, and so does a decision that is logged outside its session.
    """
    questions: list[Note] = []
    for line in stream.lines:
        if isinstance(line, Note) and line.kind == "question" and line.context and line.mode:
            questions.append(line)
        else:
            questions = [question for question in questions if not _settles(stream, line, question)]
    return questions


def questions_from(stream: Stream, session: Session) -> list[str]:
    """Return the texts of the open questions that were logged in this session."""
    return [question.text for question in open_questions(stream) if question.session == session.id]


def answers_to(questions: Iterable[str], handoffs: Iterable[Handoff]) -> dict[str, str]:
    """Return the handoffs' answers, by question. A question that has no answer is left out."""
    given = {_unwrapped(answer.question): answer.answer for handoff in handoffs for answer in handoff.answers}
    return {question: given[_unwrapped(question)] for question in questions if _unwrapped(question) in given}


def tasks_left(stream: Stream) -> dict[int, str]:
    """Return the plan's tasks that are not ticked off, by their numbers from 1.

    A tick names its task by the text, so a task that a new plan repeats stays ticked.
    """
    plan = position(stream).plan
    if plan is None:
        return {}
    ticks = Counter(note.text for note in _uncorrected_notes(stream, "task"))
    left = {}
    for number, task in enumerate(plan.tasks, 1):
        if ticks[task]:
            ticks[task] -= 1
        else:
            left[number] = task
    return left


def _uncorrected_notes(stream: Stream, kind: str) -> list[Note]:
    corrected = stream.corrected
    return [note for note in stream.lines_of(Note) if note.kind == kind and note.id not in corrected]


def _settles(stream: Stream, line: Line, question: Note) -> bool:
    if isinstance(line, Seal | Turn):
        # A validator does not answer for the one who works beside them through another lens.
        return line.mode != "validation" or _lens_of(stream, question) == _lens_of(stream, line)
    return isinstance(line, Note) and line.kind == "decision" and line.session != question.session


def _lens_of(stream: Stream, line: Line) -> str:
    session = stream.session(line.session)
    return session.lens if session else ""


def _unwrapped(text: str) -> str:
    """Return the text on one line, since a handoff may repeat a question with other line breaks."""
    return " ".join(text.split())
