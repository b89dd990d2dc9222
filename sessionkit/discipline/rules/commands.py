"""These rules are about checkers and contracts (law 9), and about whether their green means anything.

The module also says which commands have to run, so that the gate can run them before it asks the rules.
"""

from collections.abc import Collection, Iterable, Iterator

from sessionkit.discipline.contracts import checks_of, red_before
from sessionkit.discipline.cures import Cure, Phrase, verbatim
from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import sound_reviews
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.pull_requests import JUDGE_AGAIN, judging_command
from sessionkit.discipline.rules.registry import Breach, breach_cured_by, rule
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream

# Other packages ask for these rules by name.
UNEARNED = "unearned-done"
WEAKENED = "weakened-tests"
PENDING = "commands-pending"


@rule(
    "checker-red",
    when="One of the policy's checkers failed, timed out or could not start.",
    why="The policy demands it of all work. It runs on the commit that is judged, not on uncommitted edits.",
    cure="Make it pass and commit. In an emergency an operator can waive it: `sessionkit override --waive`.",
)
def checker_red(facts: Facts) -> Iterator[Breach]:
    for result in facts.results:
        if result.command.stream is not None or result.is_green:
            continue
        breach = _red_command("The checker", result, None)
        changes_the_policy = any(path in facts.changed for path in POLICY_FILES)
        if result.outcome == "could-not-start" and changes_the_policy:
            advice = "The target's policy judges this change. To land one that repairs it, an operator runs:"
            why = ("--reason", Phrase("why it cannot run"), "--risk", Phrase("what goes unchecked"))
            breach = breach._replace(
                advice=advice, fix=Cure("sessionkit override --waive", result.command.name, *why)
            )
        yield breach


@rule(
    "contract-red",
    when="A check of the contract failed, or a manual one was not confirmed.",
    why="Done means that the contract passes now. A recorded green result is history.",
    cure="`sessionkit done` runs the contract. If the contract itself is wrong, go back to planning.",
)
def contract_red(facts: Facts) -> Iterator[Breach]:
    streams = {stream.name: stream for stream in facts.streams}
    for result in facts.results:
        if result.command.stream is not None and not result.is_green:
            yield _red_command("The contract's check", result, streams.get(result.command.stream))
    if facts.purpose == "merge":
        for stream in facts.landing:
            yield from _unconfirmed_checks(facts, stream)


@rule(
    PENDING,
    when="The checkers and the contract have no result yet for a pull request's newest commit.",
    why="They run apart from the judge, and a stranger's may not run where they could reach a token.",
    cure="The message says what they wait for: their own job, an approval, or a conflict to be resolved.",
)
def commands_pending(facts: Facts) -> Iterator[Breach]:
    if facts.commands_pending:
        yield Breach(facts.commands_pending, JUDGE_AGAIN, judging_command(facts))


@rule(
    UNEARNED,
    when="The checks that were red before the work all pass on its tests, without the rest of the change.",
    why="Then something other than the work made them green: an empty test, or a skip.",
    cure="Write a test that fails without the change. The policy's `tests` says which files stay "
    "without it. An operator can run `sessionkit override --waive unearned-done`.",
)
def unearned_done(facts: Facts) -> Iterator[Breach]:
    streams = {stream.name: stream for stream in facts.streams}
    for proof in facts.proofs:
        if proof.stream and is_unearned(proof):
            advice = (
                "Write a test that fails without it, and commit. A refactoring instead goes back to "
                "planning, for checks that were green before. To try again:"
            )
            yield Breach(proof_words(proof), advice, Cure("sessionkit done"), None, streams.get(proof.stream))


@rule(
    WEAKENED,
    level="warning",
    when="The change removes a test, adds a skip, or edits what configures the tests.",
    why="Green means less afterwards, and the validator should know.",
    cure="Put it back, or say in the claims why it is right. Where the policy makes this an error, an "
    "operator can run `sessionkit override --waive weakened-tests`.",
)
def weakened_tests(facts: Facts) -> Iterator[Breach]:
    excused = {path for stream in facts.active if WEAKENED in waived(stream) for path in claimed(stream)}
    advice = "If that is meant, say why in the claims. About this rule:"
    for weakening in facts.weakenings:
        if weakening.path not in excused:
            fix = Cure("sessionkit explain", WEAKENED)
            yield Breach(str(weakening), advice, fix, weakening.path, line=weakening.line)


def checkers_due(facts: Facts) -> list[Command]:
    """Return the policy's checkers that have to pass on this change."""
    due = []
    for checker in facts.policy.checkers:
        if checker.name in facts.forge.waived:  # That holds for routine edits too, which no stream claims.
            continue
        paths = {path for path in facts.governed if matches(checker.paths, path)}
        if facts.purpose in checker.when and paths - _paths_excused_from(facts, checker.name):
            due.append(Command(checker.name, checker.run, checker.timeout))
    return due


def checks_due(stream: Stream) -> list[Command]:
    """Return the commands of the stream's contract, without those that are waived."""
    return [
        Command(check.name, check.run, check.timeout, stream.name)
        for check in checks_of(stream)
        if check.run and check.name not in waived(stream)
    ]


def checks_to_prove(policy: Policy, stream: Stream) -> list[Command]:
    """Return the stream's checks that were red before the work, unless `unearned-done` is off or waived."""
    if policy.level_of(UNEARNED) == "off" or UNEARNED in waived(stream):
        return []
    return [check for check in checks_due(stream) if check.run in red_before(stream)]


def to_prove(
    policy: Policy, streams: Iterable[Stream | None], paths: Collection[str]
) -> list[tuple[Stream | None, list[Command]]]:
    """Return the commands that should fail without a change to these paths, in groups.

    Each stream that has checks to prove gives a group. If none has, the one group has None for its stream,
    and holds the checkers that run the change's tests. That group may be empty.
    """
    groups: list[tuple[Stream | None, list[Command]]] = [
        (stream, checks) for stream in streams if stream and (checks := checks_to_prove(policy, stream))
    ]
    return groups or [(None, _checkers_to_prove(policy, paths))]


def is_unearned(proof: Proof) -> bool:
    """Return whether the proof shows beyond doubt that a contract passes without the change."""
    return bool(proof.stream) and not proof.is_earned and not proof.doubt


def observation_words(stream: Stream | None, seen: Observation) -> str:
    """Return a sentence on how a check stood before and after the work or, with no stream, a checker."""
    clauses = []
    if stream:
        clauses.append("Red before the work" if seen.run in red_before(stream) else "Green before the work")
    if seen.passes is None:
        clauses.append("not run since")
    else:
        clauses.append("green now" if seen.passes else "red now")
    if seen.passes_without is not None:
        clauses.append(
            f"{'green even' if seen.passes_without else 'red'} on the new tests without the change"
        )
    if seen.doubt:
        clauses.append(f"but {seen.doubt}")
    return f"{', '.join(clauses)}."


def proof_words(proof: Proof) -> str:
    """Return a sentence or two on which commands fail without the change, and which pass."""
    green = " and ".join(result.command.name for result in proof.results if result.is_green)
    red = " and ".join(result.command.name for result in proof.results if not result.is_green)
    kind = "check" if proof.stream else "checker"
    doubt = f", but {proof.doubt}" if proof.doubt else ""
    if not proof.is_earned:
        return f"The {kind} {green} passes on the new tests even without the change{doubt}."
    sentence = f"Without the change, the {kind} {red} fails on the new tests{doubt}."
    return f"{sentence} {green} still passes." if green else sentence


def waived(stream: Stream) -> set[str]:
    """Return the names of the checkers, checks and rules that the stream's overrides waive."""
    return {name for override in stream.overrides for name in override.waives}


def _paths_excused_from(facts: Facts, checker: str) -> set[str]:
    """Return the paths that only streams with a waiver change. Other work in the change still has to pass."""
    excused: set[str] = set()
    not_excused: set[str] = set()
    for stream in facts.active:
        if checker in waived(stream):
            excused.update(claimed(stream), (edit.path for edit in facts.loose_of(stream)))
        else:
            not_excused.update(claimed(stream))
    return excused - not_excused


def _checkers_to_prove(policy: Policy, paths: Collection[str]) -> list[Command]:
    checkers = [
        Command(checker.name, checker.run, checker.timeout)
        for checker in policy.checkers
        if checker.tests and any(matches(checker.paths, path) for path in paths)
    ]
    return checkers if checkers and any(map(policy.is_test, paths)) else []


def _unconfirmed_checks(facts: Facts, stream: Stream) -> Iterator[Breach]:
    standing = position(stream)
    if not standing.reviews or override_of(stream, standing.claims):
        return  # Validation was skipped or overridden, so there is nobody to confirm them.
    # If no review is sound, other rules say so, and this one need not add to that.
    reviews = sound_reviews(facts, stream) or standing.reviews
    confirmed = {name for review in reviews for name in review.confirmed or ()}
    for check in manual_checks(stream):
        if check.name not in confirmed | waived(stream):
            message = f"No validator confirmed the manual check {check.name}: {check.manual}"
            yield breach_cured_by(facts, Step("confirm", "validation"), message, stream=stream)


def _red_command(what: str, result: Result, stream: Stream | None) -> Breach:
    command = result.command
    message = f"{what} {command.name} {result.ending}: {command.run}"
    advice = "Make it pass, and commit. To run it again:"
    return Breach(message, advice, verbatim(command.run), stream=stream, output=result.output)
