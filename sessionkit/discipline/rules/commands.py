"""These rules are about checkers and contracts (law 9), and about whether their green means anything.

The module also says which commands have to run, so that the gate can run them before it asks the rules.
"""

from collections.abc import Collection, Iterable, Iterator

from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.contracts import checks_of, red_before
from sessionkit.discipline.cures import Cure, Phrase, verbatim
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import sound_reviews
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import Proof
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
    when="The checks that were red before the work pass without it, or pass with every small break in it.",
    why="Then no test checks what the work does: it may be empty, be skipped, or only import the code.",
    cure="Write a test that asserts what the change does. `sessionkit prove` lists the untested lines. "
    "An operator can run `sessionkit override --waive unearned-done`.",
)
def unearned_done(facts: Facts) -> Iterator[Breach]:
    streams = {stream.name: stream for stream in facts.streams}
    for proof in facts.proofs:
        if not is_unearned(proof):
            continue
        advice = (
            "Write a test that asserts what it does, and commit. A refactoring instead goes back to "
            "planning, for checks that were green before. To try again:"
        )
        if proof.cannot_tell:
            advice = "Commit what it needs, or name that under `borrow` in the policy. To try again:"
        stream = streams.get(proof.stream or "")
        yield Breach(proof.sentence(), advice, Cure("sessionkit done"), stream=stream, output=proof.output)


@rule(
    WEAKENED,
    level="warning",
    when="The base's tests fail on the new code. Or the change removes a test, adds a skip, or edits "
    "their settings.",
    why="Green means less afterwards, and the validator should know.",
    cure="Put it back, or say in the claims why it is right. Where the policy makes this an error, an "
    "operator can run `sessionkit override --waive weakened-tests`.",
)
def weakened_tests(facts: Facts) -> Iterator[Breach]:
    excused = {path for stream in facts.active if WEAKENED in waived(stream) for path in claimed(stream)}
    advice = "If that is meant, say why in the claims. About this rule:"
    fix, old_tests = Cure("sessionkit explain", WEAKENED), facts.old_tests
    for weakening in facts.weakenings:
        if weakening.path not in excused:
            yield Breach(str(weakening), advice, fix, weakening.path, line=weakening.line)
    if old_tests.outcome == "failed" and not any(WEAKENED in waived(stream) for stream in facts.active):
        yield Breach(old_tests.words, advice, fix, old_tests.path, output=old_tests.output)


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


def that_run_tests(policy: Policy, commands: Iterable[Command]) -> list[Command]:
    """Return those of the commands that are a contract's checks or test checkers, one for each script."""
    names = {checker.name for checker in policy.test_checkers}
    return list(
        {command.run: command for command in commands if command.stream or command.name in names}.values()
    )


def is_unearned(proof: Proof) -> bool:
    """Return whether the proof is a contract's, and fails to show that the work made that green."""
    return bool(proof.stream) and (proof.earned is False or proof.cannot_tell)


def observation_words(stream: Stream | None, seen: Observation) -> str:
    """Return some lines on how a check stood before and after the work or, with no stream, a checker."""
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
    elif seen.earned is False and not seen.passes_without:
        clauses.append("but green with each break in it")
    lines = [f"{', '.join(clauses)}."]
    lines += [f"No test notices {place_and_break}" for place_and_break in seen.unnoticed or ()]
    if seen.old_tests:
        lines.append(f"It fails with the tests as they were:\n{seen.old_tests}")
    return "\n".join(lines)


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
    return checkers if any(map(policy.is_under_test, paths)) else []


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
