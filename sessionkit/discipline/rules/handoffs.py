"""Rules about what becomes of handoffs: merged, refused, answered, late."""

from collections.abc import Iterator

from sessionkit.discipline.advice import CLAIM, FAN_IN, answer_flags
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import OpenFinding, Position, position, position_at
from sessionkit.discipline.handoffs import Claims, Findings, Handoff, Plan, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.next_steps import next_step, short_name, step_that_answers
from sessionkit.discipline.rules.moves import missteps, on_opening
from sessionkit.discipline.rules.registry import Found, calling_for, rule
from sessionkit.discipline.scope import answers_to, claimed
from sessionkit.discipline.stream import Session, Stream

_WEIGHT = {"accept": 0, "fix": 1, "pivot": 2}


def _would_merge(facts: Facts, stream: Stream) -> bool:
    return facts.purpose == "merge" and bool(facts.loose_of(stream))


@rule(
    "missing-fan-in",
    when="Parallel sessions were not merged, or their merge lost or softened a finding.",
    why="The next mode opens on one handoff, which must show every finding and every disagreement.",
    cure="`sessionkit handoff --fan-in` drafts and seals the merge. Anyone may run it.",
)
def missing_fan_in(facts: Facts) -> Iterator[Found]:
    for stream, session, _ in missteps(facts, "missing-fan-in"):
        message = f"{facts.policy.word_for(session.mode).capitalize()} cannot open before the fan-in."
        yield on_opening(facts, stream, session, message)
    for stream in facts.active:
        if position(stream).unmerged and _would_merge(facts, stream):
            step = next_step(facts.policy, stream)
            voices = " and ".join(stream.session_of(part).voice for part in position(stream).unmerged)
            yield calling_for(facts, step, f"The handoffs of {voices} are not merged.", None, stream)
        for session in stream.sessions:
            for fault in _merge_faults(stream, session):
                yield on_opening(facts, stream, session, fault, "Let sessionkit draft the merge:", FAN_IN)


def mergeable(at: Position) -> tuple[Handoff, ...]:
    """What a fan-in merges here: the handoffs that need one, or else the findings of several validators."""
    return at.unmerged or (at.reviews if len(at.reviews) > 1 and not at.is_returned else ())


def _merge_faults(stream: Stream, session: Session) -> Iterator[str]:
    merge = session.handoff
    if merge is None or not (session.opening.fan_in or merge.sealed.merges):
        return
    parts = [handoff for handoff in stream.handoffs if handoff.digest in merge.sealed.merges]
    is_lawful = all(MODES[part.mode].stage == MODES[merge.mode].stage for part in parts)
    if session.opening.fan_in:
        due = {part.digest for part in mergeable(position_at(stream, session.opening))}
        is_lawful = is_lawful and bool(due) and due == set(merge.sealed.merges)
    else:  # A validator's second thought carries their earlier findings.
        is_lawful = is_lawful and isinstance(merge, Findings)
    if not is_lawful:
        yield f"A fan-in merges all the parallel handoffs of one mode, and session {session.id} does not."
    if not isinstance(merge, Findings):
        return
    kept = {merge.reference(finding): finding for finding in merge.findings}
    for part in (part for part in parts if isinstance(part, Findings)):
        finder = part.sealed.by, stream.session_of(part).opening.lens
        for finding in part.findings:
            name, carried = part.reference(finding), kept.get(part.reference(finding))
            if carried is None and name in merge.withdraws and part.sealed.by == merge.sealed.by:
                continue
            if carried is None:
                yield f"The fan-in loses finding {name}: {finding.what}"
            elif _WEIGHT[carried.disposition] < _WEIGHT[finding.disposition]:
                yield f"The fan-in softens finding {name} to {carried.disposition}: {finding.what}"
            elif (carried.what, carried.evidence) != (finding.what, finding.evidence):
                yield f"The fan-in rewords finding {name}: {finding.what}"
            elif session.opening.fan_in and (carried.by, carried.lens) != finder:
                yield f"The fan-in does not keep the author and the lens of finding {name}."


@rule(
    "refused-handoff",
    when="Work went on from a handoff that was refused and not replaced.",
    why="Its receiver said that it is not enough to work from.",
    cure="`sessionkit start` shows the questions. The replacement answers each under `answers`.",
)
def refused_handoff(facts: Facts) -> Iterator[Found]:
    for stream, session, _ in missteps(facts, "refused-handoff"):
        word = facts.policy.word_for(session.mode).capitalize()
        message = f"{word} cannot open: a refused handoff has not been replaced."
        yield on_opening(facts, stream, session, message)
    for stream in facts.active:
        for refusal in position(stream).refusals if _would_merge(facts, stream) else ():
            step = next_step(facts.policy, stream)
            message = f"{refusal.by} refused a handoff, and asks: {' '.join(refusal.questions)}"
            yield calling_for(facts, step, message, None, stream)
        for session in stream.sessions:
            for question in _unanswered_questions(stream, session):
                message = f"This replaces a refused handoff, and does not answer: {question}"
                yield on_opening(
                    facts,
                    stream,
                    session,
                    message,
                    "The template lists the questions:",
                    Cure("sessionkit handoff"),
                )


def _unanswered_questions(stream: Stream, session: Session) -> list[str]:
    handoff = session.handoff
    if handoff is None or session.opening.fan_in:
        return []
    questions = questions_for(stream, session)
    answered = answers_to(questions, [handoff])
    return [question for question in questions if question not in answered]


def questions_for(stream: Stream, session: Session) -> list[str]:
    """The questions that the session's handoff must answer."""
    modes = {handoff.digest: handoff.mode for handoff in stream.handoffs}
    refusals = position_at(stream, session.opening).refusals
    return [
        question for line in refusals if modes[line.handoff] == session.mode for question in line.questions
    ]


@rule(
    "unanswered-finding",
    when="A `fix` finding has no answer. Those of a stream that was dropped on this branch count too.",
    why="A finding must not be lost to newer claims, to another validator's approval or to a fresh start.",
    cure="Answer each with `sessionkit claim` or `sessionkit handoff`. "
    "Saying why nothing changed is an answer.",
)
def unanswered_finding(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        writing = next((work for work in stream.handoffs_of(Work) if not work.file), None)
        owed = [
            fix
            for fix in position(stream).fixes
            if _would_merge(facts, stream) or _must_answer(stream, writing, fix)
        ]
        flags = answer_flags(short_name(stream, fix.reference) for fix in owed)
        for fix in owed:
            message = _unanswered(fix, short_name(stream, fix.reference))
            if writing:
                yield Found(message, "Answer it:", _with_answers(facts, flags), fix.handoff.file, stream)
            else:
                yield _to_answer(facts, stream, message, fix.handoff.file)
    is_claiming = any(not work.file for stream in facts.active for work in stream.handoffs_of(Work))
    inherited = (
        inherited_findings(facts) if is_claiming or (facts.purpose == "merge" and facts.governed) else []
    )
    flags = answer_flags(fix.reference for fix in inherited)
    for fix in inherited:
        message = f"{_unanswered(fix, fix.reference)} Dropping its stream did not answer it."
        yield Found(message, "Answer it:", _with_answers(facts, flags), fix.handoff.file)


def inherited_findings(facts: Facts) -> list[OpenFinding]:
    """The open fixes of streams that were left behind on this branch, where their work may be going on."""
    answered = {
        item.finding for stream in facts.active for work in stream.handoffs_of(Work) for item in work.items
    }
    return [
        fix
        for stream in facts.streams
        if is_whole(stream) and stream not in facts.active
        # Among many streams, as when one long-lived branch merges into another, only shared paths tell.
        if len(facts.active) <= 1 or claimed(stream).keys() & set(facts.changed)
        for fix in position(stream).fixes
        if fix.reference not in answered
    ]


def _to_answer(facts: Facts, stream: Stream, message: str, path: str) -> Found:
    """Return the problem of an open fix. A fan-in or a new plan may have to come before its answer."""
    at = position(stream)
    if at.next in ("execution", "resolution") and not at.unmerged:
        return calling_for(facts, step_that_answers(stream), message, path, stream, "Answer it:")
    return calling_for(facts, next_step(facts.policy, stream), message, path, stream)


def _must_answer(stream: Stream, writing: Work | None, fix: OpenFinding) -> bool:
    if not isinstance(writing, Claims):
        return writing is not None
    return any(stream.history.follows(plan.digest, fix.handoff.digest) for plan in stream.handoffs_of(Plan))


def _with_answers(facts: Facts, flags: list[str]) -> Cure:
    return (facts.command if facts.command.subcommand == "claim" else CLAIM).plus(*flags)


def _unanswered(fix: OpenFinding, name: str) -> str:
    what = fix.finding.what if fix.finding.what.endswith((".", "?", "!")) else f"{fix.finding.what}."
    place = f" at {fix.finding.at}" if fix.finding.at else ""
    return f"{name}{place}, from {fix.finder}, has no answer: {what}"


@rule(
    "late-plan",
    level="warning",
    when="The plan was written after the work.",
    why="It describes what was built, so its contract was not a test that the work could have failed.",
    cure="Nothing to undo. The validator should read the contract with that in mind.",
)
def late_plan(facts: Facts) -> Iterator[Found]:
    for stream in facts.active:
        for plan in stream.handoffs_of(Plan):
            if plan.sealed.written_after:
                message = f"The plan was written after the work on {_some(plan.sealed.written_after)}."
                yield Found(
                    message,
                    "Why that matters:",
                    Cure("sessionkit explain late-plan"),
                    plan.file or None,
                    stream,
                )


def _some(paths: tuple[str, ...]) -> str:
    return ", ".join(paths[:3]) + (" and more" if len(paths) > 3 else "")
