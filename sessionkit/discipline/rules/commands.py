"""Rules about checkers and contracts: which must run, and what a red one means."""

from collections.abc import Collection, Iterable, Iterator

from sessionkit.discipline.cures import Cure, Phrase, verbatim
from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.freshness import manual_checks, sound_reviews
from sessionkit.discipline.handoffs import Observation
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.pull_requests import JUDGE_AGAIN, judging
from sessionkit.discipline.rules.registry import Found, calling_for, rule
from sessionkit.discipline.scope import checks_of, claimed, red_before
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream

UNEARNED, WEAKENED, PENDING = "unearned-done", "weakened-tests", "commands-pending"


def checkers_due(facts: Facts) -> list[Command]:
    due = []
    for checker in facts.policy.checkers:
        paths = {path for path in facts.governed if matches(checker.paths, path)}
        waivers = [stream for stream in facts.active if checker.name in waived(stream)]
        # A waiver covers its own stream only, so other work in the same change still has to pass.
        excused = {edit.path for each in waivers for edit in (*claimed(each).values(), *facts.loose_of(each))}
        others = {path for stream in facts.active if stream not in waivers for path in claimed(stream)}
        paths -= excused - others
        if paths and facts.purpose in checker.when:
            due.append(Command(checker.name, checker.run, checker.timeout))
    return due


def checks_due(stream: Stream) -> list[Command]:
    """The contract's commands, without those that are waived."""
    return [
        Command(check.name, check.run, check.timeout, stream.name)
        for check in checks_of(stream)
        if check.run and check.name not in waived(stream)
    ]


def checks_to_prove(policy: Policy, stream: Stream) -> list[Command]:
    if dict(policy.rules).get(UNEARNED) == "off" or UNEARNED in waived(stream):
        return []
    return [each for each in checks_due(stream) if each.run in red_before(stream)]


def to_prove(
    policy: Policy, streams: Iterable[Stream | None], paths: Collection[str]
) -> list[tuple[Stream | None, list[Command]]]:
    """What must fail without a change: its streams' checks or, where they have none, its tests' checkers."""
    due: list[tuple[Stream | None, list[Command]]] = [
        (each, checks) for each in streams if each and (checks := checks_to_prove(policy, each))
    ]
    return due or [(None, _checkers_to_prove(policy, paths))]


def _checkers_to_prove(policy: Policy, paths: Collection[str]) -> list[Command]:
    marked = [
        each for each in policy.checkers if each.tests and any(matches(each.paths, path) for path in paths)
    ]
    has_tests = marked and any(map(policy.is_test, paths))
    return [Command(each.name, each.run, each.timeout) for each in marked if has_tests]


def state_words(stream: Stream | None, seen: Observation) -> str:
    """A check's state before and after the work or, with no stream, a checker's."""
    said = (
        ["Red before the work" if seen.run in red_before(stream) else "Green before the work"]
        if stream
        else []
    )
    said += {None: ["not run since"], True: ["green now"], False: ["red now"]}[seen.passes]
    if seen.passes_without is not None:
        said.append(f"{'green even' if seen.passes_without else 'red'} on the new tests without the change")
    return f"{', '.join(said)}{f', but {seen.doubt}' if seen.doubt else ''}."


def proof_words(proof: Proof) -> str:
    green, red = (
        " and ".join(each.command.name for each in proof.results if each.is_green == side)
        for side in (True, False)
    )
    kind, doubt = "check" if proof.stream else "checker", f", but {proof.doubt}" if proof.doubt else ""
    if not proof.is_earned:
        return f"The {kind} {green} passes on the new tests even without the change{doubt}."
    return (
        f"Without the change, the {kind} {red} fails on the new tests{doubt}."
        + f" {green} still passes." * bool(green)
    )


def waived(stream: Stream) -> set[str]:
    return {name for override in stream.overrides for name in override.waives}


@rule(
    "checker-red",
    when="One of the policy's checkers failed, timed out or could not start.",
    why="The policy demands it of all work. It runs on the commit that is judged, not on uncommitted edits.",
    cure="Make it pass and commit. In an emergency an operator can waive it: `sessionkit override --waive`.",
)
def checker_red(facts: Facts) -> Iterator[Found]:
    for result in facts.results:
        if result.command.stream is None and not result.is_green:
            found, name = _red("The checker", result, None), result.command.name
            if result.outcome == "could-not-start" and not set(POLICY_FILES).isdisjoint(facts.changed):
                advice = (
                    "The target's policy judges this change. To land one that repairs it, an operator runs:"
                )
                why = ("--reason", Phrase("why it cannot run"), "--risk", Phrase("what goes unchecked"))
                found = found._replace(advice=advice, fix=Cure("sessionkit override --waive", name, *why))
            yield found


@rule(
    "contract-red",
    when="A check of the contract failed, or a manual one was not confirmed.",
    why="Done means that the contract passes now. A recorded green result is history.",
    cure="`sessionkit done` runs the contract. If the contract itself is wrong, go back to planning.",
)
def contract_red(facts: Facts) -> Iterator[Found]:
    streams = {stream.name: stream for stream in facts.streams}
    for result in facts.results:
        if result.command.stream is not None and not result.is_green:
            yield _red("The contract's check", result, streams.get(result.command.stream))
    for stream in facts.landing if facts.purpose == "merge" else ():
        at = position(stream)
        confirmed = {
            name for review in sound_reviews(facts, stream) or at.reviews for name in review.confirmed or ()
        }
        for check in manual_checks(stream) if at.reviews and not override_of(stream, at.claims) else ():
            if check.name not in confirmed | waived(stream):
                message = f"No validator confirmed the manual check {check.name}: {check.manual}"
                yield calling_for(facts, Step("confirm", "validation"), message, None, stream)


@rule(
    PENDING,
    when="The checkers and the contract have no result yet for a pull request's newest commit.",
    why="They run apart from the judge, and a stranger's may not run where they could reach a token.",
    cure="The message says what they wait for: their own job, an approval, or a conflict to be resolved.",
)
def commands_pending(facts: Facts) -> Iterator[Found]:
    if facts.commands_pending:
        yield Found(facts.commands_pending, JUDGE_AGAIN, judging(facts))


@rule(
    UNEARNED,
    when="The checks that were red before the work all pass on its tests, without the rest of the change.",
    why="Then something other than the work made them green: an empty test, or a skip.",
    cure="Write a test that fails without the change. The policy's `tests` says which files stay "
    "without it. An operator can run `sessionkit override --waive unearned-done`.",
)
def unearned_done(facts: Facts) -> Iterator[Found]:
    streams = {stream.name: stream for stream in facts.streams}
    for proof in facts.proofs:
        if proof.stream and not proof.is_earned and not proof.doubt:
            advice = (
                "Write a test that fails without it, and commit. A refactoring instead goes back to "
                "planning, for checks that were green before. To try again:"
            )
            yield Found(proof_words(proof), advice, Cure("sessionkit done"), None, streams.get(proof.stream))


@rule(
    WEAKENED,
    level="warning",
    when="The change removes a test, adds a skip, or edits what configures the tests.",
    why="Green means less afterwards, and the validator should know.",
    cure="Put it back, or say in the claims why it is right. Where the policy makes this an error, an "
    "operator can run `sessionkit override --waive weakened-tests`.",
)
def weakened_tests(facts: Facts) -> Iterator[Found]:
    excused = {path for each in facts.active if WEAKENED in waived(each) for path in claimed(each)}
    for each in facts.weakenings:
        if each.path not in excused:
            fix = Cure("sessionkit explain", WEAKENED)
            yield Found(
                str(each),
                "If that is meant, say why in the claims. About this rule:",
                fix,
                each.path,
                line=each.line,
            )


def _red(what: str, result: Result, stream: Stream | None) -> Found:
    command = result.command
    message = f"{what} {command.name} {result.ending}: {command.run}"
    return Found(
        message,
        "Make it pass, and commit. To run it again:",
        verbatim(command.run),
        None,
        stream,
        output=result.output,
    )
