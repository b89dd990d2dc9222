"""What a stream may change, what it has said that it changed, and what its contract no longer demands."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Choice, Contract, Findings, Handoff, Plan, Work
from sessionkit.discipline.ledger import Line, Note, Seal, Turn, Widening
from sessionkit.discipline.patterns import is_named_by, matches
from sessionkit.discipline.stream import Session, Stream, remembered


@remembered
def claimed(stream: Stream) -> dict[str, Fingerprint]:
    """The fingerprints of the standing claims, by path. Callers share the result."""
    return {each.path: each for each in stream.changes_of(position(stream).claims)}


def contract_in_force(stream: Stream) -> Contract | None:
    return stream.contract_of(position(stream).plan)


def checks_of(stream: Stream | None) -> tuple[Check, ...]:
    contract = contract_in_force(stream) if stream else None
    return contract.checks if contract else ()


def red_before(stream: Stream) -> set[str]:
    """The commands that were red when a contract first had them. A later plan finds the work half done."""
    first: dict[str, bool] = {}
    for contract in filter(
        None, [stream.unplanned_contract, *map(stream.contract_of, stream.handoffs_of(Plan))]
    ):
        first = {each.run: each.name in contract.red_before for each in contract.checks if each.run} | first
    return {run for run, is_red in first.items() if is_red}


def users_decisions(stream: Stream) -> list[Choice]:
    """The plan's, and those that a person logged before the work or for an agent."""
    plan, corrected = position(stream).plan, stream.corrected
    by_hand = {
        person
        for session in stream.sessions
        if session.mode not in ("exploration", "planning") and not session.contexts
        for person in session.people
    }
    logged = (
        Choice(note.text, note.why or "")
        for note in stream.lines_of(Note)
        if note.kind == "decision" and not note.context and note.id not in corrected
        if note.mode in ("exploration", "planning") or note.by not in by_hand
    )
    return list({each.what: each for each in (*logged, *(plan.decided if plan else ()))}.values())


def open_questions(stream: Stream) -> list[Note]:
    """What agents asked in sessions that led nowhere, where no decision or handoff has followed."""
    asked: list[Note] = []
    for line in stream.lines:
        if isinstance(line, Seal | Turn):  # A validator's does not answer the one beside them.
            asked = [
                each
                for each in asked
                if _lens_in(stream, each) != _lens_in(stream, line) and line.mode == "validation"
            ]
        elif isinstance(line, Note) and line.kind == "decision":
            asked = [each for each in asked if each.session == line.session]
        elif isinstance(line, Note) and line.kind == "question" and line.context and line.mode:
            asked.append(line)
    return asked


def questions_from(stream: Stream, session: Session) -> list[str]:
    return [each.text for each in open_questions(stream) if each.session == session.id]


def answers_to(questions: Iterable[str], handoffs: Iterable[Handoff]) -> dict[str, str]:
    """Of those that have one. A handoff repeats the question, perhaps wrapped another way."""
    given = {tuple(each.question.split()): each.answer for handoff in handoffs for each in handoff.answers}
    return {question: given[words] for question in questions if (words := tuple(question.split())) in given}


def tasks_left(stream: Stream) -> dict[int, str]:
    """By their numbers in the plan. One that a new plan repeats stays ticked."""
    plan, corrected = position(stream).plan, stream.corrected
    ticked = Counter(
        note.text for note in stream.lines_of(Note) if note.kind == "task" and note.id not in corrected
    )
    tasks = plan.tasks if plan else ()
    return {number: task for number, task in enumerate(tasks, 1) if tasks[:number].count(task) > ticked[task]}


def widenings(stream: Stream, plan: Plan) -> list[Widening]:
    return [line for line in stream.lines_of(Widening) if line.plan in (plan.digest, *plan.sealed.merges)]


def is_in_scope(stream: Stream, path: str) -> bool:
    """With no plan in force, every path is."""
    plan = position(stream).plan
    if plan is None or matches(plan.scope.paths, path):
        return True
    contract = stream.contract_of(plan)
    further = [line.paths for line in widenings(stream, plan)]
    further += [
        finding.paths
        for findings in stream.handoffs_of(Findings)
        for finding in findings.findings
        if finding.disposition == "fix"
    ]
    pinned = contract is not None and any(pin.path == path for pin in contract.pinned)
    return (
        pinned
        or is_named_by((each.run for each in checks_of(stream) if each.run), path)
        or any(matches(patterns, path) for patterns in further)
    )


@remembered
def claimed_out_of_scope(stream: Stream) -> list[str]:
    """Return the claimed paths that are outside the plan's."""
    return [path for path in claimed(stream) if not is_in_scope(stream, path)]


def has_reached_execution(stream: Stream) -> bool:
    """Whether the stream may hold governed changes at all. Going back does not undo this."""
    return any(isinstance(handoff, Plan | Work) for handoff in stream.handoffs) or any(
        session.mode == "execution" for session in stream.sessions
    )


def dropped_or_weakened(stream: Stream) -> list[str]:
    plan = position(stream).plan
    contract = stream.contract_of(plan)
    if plan is None or contract is None:
        return []
    plans = stream.handoffs_of(Plan)
    losses: list[str] = []
    for earlier in filter(None, [stream.unplanned_contract, *map(stream.contract_of, plans)]):
        losses += [*_lost_checks(earlier, contract), *_lost_pins(earlier, contract)]
    for earlier_plan in plans:
        losses += _lost_lenses(earlier_plan, plan)
    return list(dict.fromkeys(losses))


def _lost_checks(earlier: Contract, contract: Contract) -> Iterator[str]:
    checks = {check.name: check for check in contract.checks}
    for old in earlier.checks:
        if any((old.run, old.manual) == (check.run, check.manual) for check in contract.checks):
            continue
        if new := checks.get(old.name):
            how = "became a manual check" if old.run and new.manual else "was changed"
            yield f"{old.name} {how}: {old.run or old.manual} -> {new.run or new.manual}"
        else:
            yield f"{old.name} was dropped: {old.run or old.manual}"


def _lost_pins(earlier: Contract, contract: Contract) -> Iterator[str]:
    pins = {pin.path: pin.new for pin in contract.pinned}
    for pin in earlier.pinned:
        if pins.get(pin.path) != pin.new:
            yield f"{pin.path} is {'pinned with other content' if pin.path in pins else 'no longer pinned'}"


def _lost_lenses(earlier: Plan, plan: Plan) -> Iterator[str]:
    kept = {lens.name for lens in plan.lenses}
    for lens in earlier.lenses:
        if lens not in plan.lenses:
            how = "needed for other paths" if lens.name in kept else "no longer needed"
            yield f"the {lens.name} lens is {how}"


def _lens_in(stream: Stream, line: Line) -> str:
    session = stream.session(line.session)
    return session.lens if session else ""
