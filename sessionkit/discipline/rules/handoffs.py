"""These rules are about what becomes of handoffs.

    missing-fan-in       sessions that ran side by side must have their handoffs joined in one, by a *fan-in*
    refused-handoff      a handoff that its receiver refused must be written again, with the answers
    unanswered-finding   each finding that asks for a fix must be answered
    late-plan            a plan should come before the work

Each rule yields a `Breach` for each place where it is broken. `facts.active` are the change's streams that
are still under way. A handoff with no `file` is one that a command is about to write.
"""

from collections.abc import Iterator

from sessionkit.discipline.advice import CLAIM, FAN_IN, Advice, answer_flags
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import OpenFinding, Position, position, position_at
from sessionkit.discipline.handoffs import Claims, Findings, Handoff, Plan, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.next_steps import next_step, short_name, step_that_answers
from sessionkit.discipline.notes import answers_to
from sessionkit.discipline.rules.moves import breach_by_opening, missteps
from sessionkit.discipline.rules.registry import Breach, breach_cured_by, rule
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Session, Stream

_SEVERITY = {"accept": 0, "fix": 1, "pivot": 2}
_MOST_PATHS_SHOWN = 3


@rule(
    "missing-fan-in",
    when="Parallel sessions were not merged, or their merge lost or softened a finding.",
    why="The next mode opens on one handoff, which must show every finding and every disagreement.",
    cure="`sessionkit handoff --fan-in` drafts and seals the merge. Anyone may run it.",
)
def missing_fan_in(facts: Facts) -> Iterator[Breach]:
    for stream, session, _ in missteps(facts, "missing-fan-in"):
        message = f"{facts.policy.word_for(session.mode).capitalize()} cannot open before the fan-in."
        yield breach_by_opening(facts, stream, session, message)
    for stream in facts.active:
        if position(stream).unmerged and _would_merge_unvalidated_edits(facts, stream):
            step = next_step(facts.policy, stream)
            voices = " and ".join(stream.session_of(part).author_label for part in position(stream).unmerged)
            yield breach_cured_by(facts, step, f"The handoffs of {voices} are not merged.", None, stream)
        for session in stream.sessions:
            for fault in _faults_of_a_fan_in(stream, session):
                yield breach_by_opening(
                    facts, stream, session, fault, Advice("Let sessionkit draft the merge:", FAN_IN)
                )


@rule(
    "refused-handoff",
    when="Work went on from a handoff that was refused and not replaced.",
    why="Its receiver said that it is not enough to work from.",
    cure="`sessionkit start` shows the questions. The replacement answers each under `answers`.",
)
def refused_handoff(facts: Facts) -> Iterator[Breach]:
    for stream, session, _ in missteps(facts, "refused-handoff"):
        word = facts.policy.word_for(session.mode).capitalize()
        message = f"{word} cannot open: a refused handoff has not been replaced."
        yield breach_by_opening(facts, stream, session, message)
    for stream in facts.active:
        if _would_merge_unvalidated_edits(facts, stream):
            for refusal in position(stream).refusals:
                message = f"{refusal.by} refused a handoff, and asks: {' '.join(refusal.questions)}"
                yield breach_cured_by(facts, next_step(facts.policy, stream), message, stream=stream)
        for session in stream.sessions:
            for question in _unanswered_questions(stream, session):
                message = f"This replaces a refused handoff, and does not answer: {question}"
                lawful_way = Advice("The template lists the questions:", Cure("sessionkit handoff"))
                yield breach_by_opening(facts, stream, session, message, lawful_way)


@rule(
    "unanswered-finding",
    when="A `fix` finding has no answer. Those of a stream that was dropped on this branch count too.",
    why="A finding must not be lost to newer claims, to another validator's approval or to a fresh start.",
    cure="Answer each with `sessionkit claim` or `sessionkit handoff`. "
    "Saying why nothing changed is an answer.",
)
def unanswered_finding(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        yield from _unanswered_in(facts, stream)
    is_claiming = any(_claims_being_written(stream) for stream in facts.active)
    if is_claiming or (facts.purpose == "merge" and facts.governed):
        inherited = inherited_findings(facts)
        cure = _claiming_with_answers(facts, [fix.reference for fix in inherited])
        for fix in inherited:
            message = f"{_has_no_answer(fix, fix.reference)} Dropping its stream did not answer it."
            yield Breach(message, "Answer it:", cure, fix.handoff.file)


@rule(
    "late-plan",
    level="warning",
    when="The plan was written after the work.",
    why="It describes what was built, so its contract was not a test that the work could have failed.",
    cure="Nothing to undo. The validator should read the contract with that in mind.",
)
def late_plan(facts: Facts) -> Iterator[Breach]:
    for stream in facts.active:
        for plan in stream.handoffs_of(Plan):
            if paths := plan.sealed.written_after:
                more = " and more" if len(paths) > _MOST_PATHS_SHOWN else ""
                message = (
                    f"The plan was written after the work on {', '.join(paths[:_MOST_PATHS_SHOWN])}{more}."
                )
                fix = Cure("sessionkit explain late-plan")
                yield Breach(message, "Why that matters:", fix, plan.file or None, stream)


def mergeable(standing: Position) -> tuple[Handoff, ...]:
    """Return the handoffs that a fan-in would join, or nothing.

    Those are the parallel ones that cannot go on without it. If there are none, several validators' reviews
    may still be joined, unless the stream has since been sent back to an earlier mode.
    """
    if standing.unmerged:
        return standing.unmerged
    return standing.reviews if len(standing.reviews) > 1 and not standing.is_returned else ()


def questions_for(stream: Stream, session: Session) -> list[str]:
    """Return the questions of the refusals that the session's handoff must answer."""
    modes = {handoff.digest: handoff.mode for handoff in stream.handoffs}
    refusals = position_at(stream, session.opening).refusals
    return [
        question for line in refusals if modes[line.handoff] == session.mode for question in line.questions
    ]


def inherited_findings(facts: Facts) -> list[OpenFinding]:
    """Return the findings that still ask for a fix in streams that this branch has given up.

    A stream is given up when it is dropped or, as a proof of concept, replaced by a follow-up. Its work may
    well go on in an active stream, which then has to answer these. Those that it has answered are left out.
    """
    answered = {
        item.finding for stream in facts.active for work in stream.handoffs_of(Work) for item in work.items
    }
    left_behind = [stream for stream in facts.streams if is_whole(stream) and stream not in facts.active]
    # Among many streams, as when one long-lived branch merges into another, only shared paths tell.
    if len(facts.active) > 1:
        left_behind = [stream for stream in left_behind if claimed(stream).keys() & set(facts.changed)]
    return [fix for stream in left_behind for fix in position(stream).fixes if fix.reference not in answered]


def _would_merge_unvalidated_edits(facts: Facts, stream: Stream) -> bool:
    """Return whether a merge of the branch is judged, with edits of this stream that nobody has validated."""
    return facts.purpose == "merge" and bool(facts.loose_of(stream))


def _faults_of_a_fan_in(stream: Stream, session: Session) -> Iterator[str]:
    """Yield a message for each thing that is wrong with the session's handoff, if that joins others."""
    merge = session.handoff
    if merge is None or not (session.opening.fan_in or merge.sealed.merges):
        return
    parts = [handoff for handoff in stream.handoffs if handoff.digest in merge.sealed.merges]
    if not _joins_the_right_parts(stream, session, merge, parts):
        yield f"A fan-in merges all the parallel handoffs of one mode, and session {session.id} does not."
    for part in parts:
        if isinstance(merge, Findings) and isinstance(part, Findings):
            yield from _altered_findings(stream, session, merge, part)


def _joins_the_right_parts(stream: Stream, session: Session, merge: Handoff, parts: list[Handoff]) -> bool:
    if any(MODES[part.mode].stage != MODES[merge.mode].stage for part in parts):
        return False
    if not session.opening.fan_in:  # A validator's second review carries the findings of their first.
        return isinstance(merge, Findings)
    due = {part.digest for part in mergeable(position_at(stream, session.opening))}
    return bool(due) and due == set(merge.sealed.merges)


def _altered_findings(stream: Stream, session: Session, merge: Findings, part: Findings) -> Iterator[str]:
    """Yield a message for each finding of `part` that `merge` does not carry as it was."""
    carried_by_name = {merge.reference(finding): finding for finding in merge.findings}
    author_and_lens = part.sealed.by, stream.session_of(part).opening.lens
    for finding in part.findings:
        name = part.reference(finding)
        carried = carried_by_name.get(name)
        if carried is None:
            is_withdrawn_by_its_finder = name in merge.withdraws and part.sealed.by == merge.sealed.by
            if not is_withdrawn_by_its_finder:
                yield f"The fan-in loses finding {name}: {finding.what}"
        elif _SEVERITY[carried.disposition] < _SEVERITY[finding.disposition]:
            yield f"The fan-in softens finding {name} to {carried.disposition}: {finding.what}"
        elif (carried.what, carried.evidence) != (finding.what, finding.evidence):
            yield f"The fan-in rewords finding {name}: {finding.what}"
        elif session.opening.fan_in and (carried.by, carried.lens) != author_and_lens:
            yield f"The fan-in does not keep the author and the lens of finding {name}."


def _unanswered_questions(stream: Stream, session: Session) -> list[str]:
    handoff = session.handoff
    if handoff is None or session.opening.fan_in:
        return []
    questions = questions_for(stream, session)
    answered = answers_to(questions, [handoff])
    return [question for question in questions if question not in answered]


def _unanswered_in(facts: Facts, stream: Stream) -> Iterator[Breach]:
    """Yield the stream's open fixes that hold up this merge, or that the new claims should have answered."""
    new_claims = _claims_being_written(stream)
    owed = [
        fix
        for fix in position(stream).fixes
        if _would_merge_unvalidated_edits(facts, stream)
        or (new_claims and _must_answer(stream, new_claims, fix))
    ]
    names = [short_name(stream, fix.reference) for fix in owed]
    for fix, name in zip(owed, names, strict=True):
        message = _has_no_answer(fix, name)
        if new_claims:
            yield Breach(
                message, "Answer it:", _claiming_with_answers(facts, names), fix.handoff.file, stream
            )
        else:
            yield _breach_of_open_fix(facts, stream, message, fix.handoff.file)


def _claims_being_written(stream: Stream) -> Work | None:
    return next((work for work in stream.handoffs_of(Work) if not work.file), None)


def _breach_of_open_fix(facts: Facts, stream: Stream, message: str, path: str) -> Breach:
    """Return the breach of an open fix. A fan-in or a new plan may have to come before its answer."""
    standing = position(stream)
    if standing.next in ("execution", "resolution") and not standing.unmerged:
        return breach_cured_by(facts, step_that_answers(stream), message, path, stream, "Answer it:")
    return breach_cured_by(facts, next_step(facts.policy, stream), message, path, stream)


def _must_answer(stream: Stream, work: Work, fix: OpenFinding) -> bool:
    """Return whether this handoff owes the fix an answer: a remediation does, and claims after a new plan."""
    if not isinstance(work, Claims):
        return True
    return any(stream.history.follows(plan.digest, fix.handoff.digest) for plan in stream.handoffs_of(Plan))


def _claiming_with_answers(facts: Facts, findings: list[str]) -> Cure:
    command = facts.command if facts.command.subcommand == "claim" else CLAIM
    return command.plus(*answer_flags(findings))


def _has_no_answer(fix: OpenFinding, name: str) -> str:
    what = fix.finding.what if fix.finding.what.endswith((".", "?", "!")) else f"{fix.finding.what}."
    place = f" at {fix.finding.at}" if fix.finding.at else ""
    return f"{name}{place}, from {fix.finder}, has no answer: {what}"
