"""This module reads the terms of a stream's work from its records.

Those are what it has claimed, which paths it may change, what its contract demands or no longer demands, and
what its ledger has decided or left open.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Choice, Contract, Findings, Handoff, Plan, Work
from sessionkit.discipline.ledger import Line, Note, Seal, Turn, Widening
from sessionkit.discipline.patterns import is_named_by, matches
from sessionkit.discipline.stream import Session, Stream, cached_on_record

_BEFORE_THE_WORK = ("exploration", "planning")


@cached_on_record
def claimed(stream: Stream) -> dict[str, Fingerprint]:
    """Return the fingerprints of the standing claims, by path. Callers share the dict, so never change it."""
    return {edit.path: edit for edit in stream.changes_of(position(stream).claims)}


def widenings(stream: Stream, plan: Plan) -> list[Widening]:
    """Return the ledger lines that add paths to this plan, or to a plan that it merges."""
    return [line for line in stream.lines_of(Widening) if line.plan in (plan.digest, *plan.sealed.merges)]


def is_in_scope(stream: Stream, path: str) -> bool:
    """Return whether the stream may change this path. With no plan in force, it may change any.

    The scope is the plan's paths, the files that its contract pins or runs, and the paths of its widenings
    and of every `fix` finding.
    """
    plan = position(stream).plan
    if plan is None or matches(plan.scope.paths, path):
        return True
    contract = stream.contract_of(plan)
    if contract and any(pin.path == path for pin in contract.pinned):
        return True
    if is_named_by((check.run for check in checks_of(stream) if check.run), path):
        return True
    if any(matches(widening.paths, path) for widening in widenings(stream, plan)):
        return True
    return any(
        finding.disposition == "fix" and matches(finding.paths, path)
        for review in stream.handoffs_of(Findings)
        for finding in review.findings
    )


@cached_on_record
def claimed_out_of_scope(stream: Stream) -> list[str]:
    """Return the claimed paths that the stream may not change."""
    return [path for path in claimed(stream) if not is_in_scope(stream, path)]


def has_reached_execution(stream: Stream) -> bool:
    """Return whether the stream may hold governed changes at all. Going back does not undo this."""
    if any(isinstance(handoff, Plan | Work) for handoff in stream.handoffs):
        return True
    return any(session.mode == "execution" for session in stream.sessions)


def contract_in_force(stream: Stream) -> Contract | None:
    """Return the contract that binds the builder now, or None if none does."""
    return stream.contract_of(position(stream).plan)


def checks_of(stream: Stream | None) -> tuple[Check, ...]:
    """Return the checks of the contract in force. There are none without a stream or a contract."""
    contract = contract_in_force(stream) if stream else None
    return contract.checks if contract else ()


def red_before(stream: Stream) -> set[str]:
    """Return the commands that were red when a contract first had them.

    Only that first run counts, since a later plan finds the work half done.
    """
    was_red: dict[str, bool] = {}
    for contract in reversed(_all_contracts(stream)):  # The earliest comes last, and overwrites the others.
        for check in contract.checks:
            if check.run:
                was_red[check.run] = check.name in contract.red_before
    return {command for command, is_red in was_red.items() if is_red}


def dropped_or_weakened(stream: Stream) -> list[str]:
    """Return a phrase for each check, pin or lens that an earlier plan had and the present one has not."""
    plan = position(stream).plan
    contract = stream.contract_of(plan)
    if plan is None or contract is None:
        return []
    losses: list[str] = []
    for earlier in _all_contracts(stream):
        losses += _lost_checks(earlier, contract)
        losses += _lost_pins(earlier, contract)
    for earlier_plan in stream.handoffs_of(Plan):
        losses += _lost_lenses(earlier_plan, plan)
    return list(dict.fromkeys(losses))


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


def _all_contracts(stream: Stream) -> list[Contract]:
    """Return every contract that the stream has had, oldest first."""
    contracts = [stream.unplanned_contract, *map(stream.contract_of, stream.handoffs_of(Plan))]
    return [contract for contract in contracts if contract]


def _lost_checks(earlier: Contract, contract: Contract) -> Iterator[str]:
    by_name = {check.name: check for check in contract.checks}
    for old in earlier.checks:
        if any((old.run, old.manual) == (check.run, check.manual) for check in contract.checks):
            continue
        if new := by_name.get(old.name):
            how = "became a manual check" if old.run and new.manual else "was changed"
            yield f"{old.name} {how}: {old.run or old.manual} -> {new.run or new.manual}"
        else:
            yield f"{old.name} was dropped: {old.run or old.manual}"


def _lost_pins(earlier: Contract, contract: Contract) -> Iterator[str]:
    versions = {pin.path: pin.new for pin in contract.pinned}
    for pin in earlier.pinned:
        if pin.path not in versions:
            yield f"{pin.path} is no longer pinned"
        elif versions[pin.path] != pin.new:
            yield f"{pin.path} is pinned with other content"


def _lost_lenses(earlier: Plan, plan: Plan) -> Iterator[str]:
    kept_names = {lens.name for lens in plan.lenses}
    for lens in earlier.lenses:
        if lens not in plan.lenses:
            how = "needed for other paths" if lens.name in kept_names else "no longer needed"
            yield f"the {lens.name} lens is {how}"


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
