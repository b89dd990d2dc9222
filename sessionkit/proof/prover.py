"""This module holds the one engine behind `prove`, `unearned-done` and `weakened-tests`.

    it runs the tests on                       which must be    or else
    the change as it is                        green            nothing can be told
    its tests, without its code                red              it is not earned
    the change, with one break at a time       red once         it is not earned
    its code, with the base's tests            green            it changes behaviour that a test held

A break that does not load is no evidence either way. If none loads, the second row decides alone. Where the
tests live inside the source files they would go out with the code, so there the third decides.
"""

import shlex
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Literal, NamedTuple, Self

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.checks.search_paths import is_installed_as_copy
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import Basis, OldTests, Proof, Unnoticed
from sessionkit.git.repository import Repository
from sessionkit.proof.bench import Bench
from sessionkit.proof.breaks import Break, breaks_in, in_order_of_promise
from sessionkit.proof.failures import are_alike, cause_in
from sessionkit.proof.sorting import Edited, Sorted, files_to_run, old_tests_and_settings, sources_among

TESTS = "{tests}"  # In a command, this stands for the test files that the change adds or edits.
MOST_BREAKS = 7  # This many that load decide the verdict.
_MOST_THAT_DO_NOT_LOAD = 10
_MOST_TRIES_FOR_A_LINE = 3
_SPARE_SECONDS = 3  # A break has looped for ever once its run takes twice the usual time, and this much more.
_AS_IT_IS = "on the whole change"
_GARBAGE = ')]} "\n'  # No language loads a file that begins with this.
_INSTALLED_AS_A_COPY = (
    "The project is installed as a copy, which the tests may have used. Install it with -e."
)

_Outcome = Literal["noticed", "unnoticed", "no evidence"]


class Limits(NamedTuple):
    """How long a proof may take, in seconds from its start."""

    verdict: float = 600  # No break is begun after this.
    listing: float = 0  # Until this it goes on after the verdict, to list the unnoticed lines.
    is_strict: bool = False  # The first two runs are bound by `verdict` too, and not just by their timeouts.
    seconds_a_run: float = 0  # With this, the change is known to be green as it is, and that run is saved.


class _OutOfTime(Exception):
    """The time is up, or would be before the next run could end."""


class Prover:
    """Proves the change that makes these `edits` to the commit `start`. Use it in a `with` block."""

    def __init__(
        self,
        repo: Repository,
        policy: Policy,
        start: str,
        edits: Mapping[str, Fingerprint],
        progress: Progress | None,
    ) -> None:
        self.repo, self.policy, self.edits = repo, policy, edits
        self.bench = Bench(repo, policy, start, progress or (lambda *_: None))
        self.at_head = {path: edit.new for path, edit in edits.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.bench.close()

    def prove(self, commands: Sequence[Command], change: Sorted, limits: Limits, *, must_fail: bool) -> Proof:
        """Return whether the commands notice the change's code. `must_fail` excuses no refactoring."""
        return _Attempt(self, commands, change, limits).proof(must_fail)

    def old_tests(self, commands: Sequence[Command], tests: Collection[str]) -> OldTests:
        """Run the base's tests and settings on the new code, if they are among the change's `tests`."""
        paths = old_tests_and_settings(self.repo, self.edits, tests)
        if not paths or not commands:
            return OldTests()
        old_ones = [path for path in tests if self.edits[path].old != ABSENT]
        for command in commands:
            self.bench.show(self.at_head | {path: self.edits[path].old for path in paths})
            result = self.run(command, "with the base's test files", old_ones)
            if result.outcome == "timed-out":
                return OldTests()
            if not result.is_green:
                self.bench.show({})  # A command that was red before says nothing about the change.
                if self.run(command, "on the base", old_ones).is_green:
                    return OldTests("failed", paths[0], command.name, result.output)
        return OldTests("passed")

    def run(
        self, command: Command, variant: str, tests: Collection[str], seconds: float | None = None
    ) -> Result:
        """Run a command on the bench. `variant` says what is there, for whoever watches."""
        arguments = (f"./{path}" if path.startswith("-") else path for path in files_to_run(tests))
        script = command.run.replace(TESTS, shlex.join(arguments))
        timeout = command.timeout if seconds is None else min(command.timeout, max(1, round(seconds)))
        return self.bench.run(replace(command, name=f"{command.name} {variant}", run=script, timeout=timeout))


class _Attempt:
    """One proof, with what its runs have shown so far."""

    def __init__(self, prover: Prover, commands: Sequence[Command], change: Sorted, limits: Limits) -> None:
        self._prover, self._bench, self._limits = prover, prover.bench, limits
        self._commands, self._change = list(commands), change
        self._tests = [path for path in change.tests if prover.edits[path].new != ABSENT]
        self._began, self._runs_before = time.monotonic(), prover.bench.runs
        self._usual_seconds = limits.seconds_a_run
        self._a_test_failed_without = False  # Else the tests may only have failed to load.
        self._outcomes: dict[Break, _Outcome] = {}
        self._with_garbage: dict[tuple[str, str], Result] = {}
        self._proof = Proof(tuple(commands), "no-code")
        policy = replace(prover.policy, tests=())  # The tests have been sorted out already.
        self._under_test = set(filter(policy.is_under_test, change.code))

    def proof(self, must_fail: bool) -> Proof:
        edited = sources_among(self._prover.repo, self._change.code)
        if not self._changes_code(edited):
            return self._proof
        breaks = in_order_of_promise(breaks_in(*file) for file in edited if file.new.path in self._under_test)
        try:
            if red := self._first_red_as_it_is():
                output = f"{red.output.rstrip()}\n{self._bench.what_was_left_out}".strip()
                return self._concluded("red", output=output)
            has_tests_inside = any(file.changes_its_own_tests for file in edited)
            basis = self._with_tests_inside(breaks) if has_tests_inside else self._as_usual(breaks, must_fail)
        except _OutOfTime:
            return self._concluded("no-time")
        untried = self._list_unnoticed_lines(breaks) if self._limits.listing else None
        if basis in ("no-break-noticed", "no-break") and "noticed" in self._outcomes.values():
            basis = "break-noticed"
        may_be_a_copy = basis == "passes-without" and is_installed_as_copy(self._prover.repo)
        return self._concluded(basis, untried, _INSTALLED_AS_A_COPY if may_be_a_copy else "")

    def _changes_code(self, edited: list[Edited]) -> bool:
        only_comments = {file.new.path for file in edited if file.changes_only_comments}
        return bool(self._under_test - only_comments)

    def _as_usual(self, breaks: list[Break], must_fail: bool) -> Basis:
        if not self._is_red_without_the_code():
            is_a_refactoring = not must_fail and not self._change.tests
            if is_a_refactoring:
                return "refactoring" if self._try_breaks(breaks) == "noticed" else "untested"
            return "passes-without"
        outcome = self._try_breaks(breaks)
        if outcome == "noticed":
            return "break-noticed"
        if outcome == "unnoticed":
            return "no-break-noticed"
        if not self._has_time(self._limits.verdict):
            return "no-time-for-breaks"
        # One red run may be an accident, and no break has confirmed this one.
        return "no-break" if self._is_red_without_the_code() else "passes-without"

    def _with_tests_inside(self, breaks: list[Break]) -> Basis:
        outcome = self._try_breaks(breaks)
        if outcome == "no evidence":
            return self._as_usual([], must_fail=True)
        return "break-noticed" if outcome == "noticed" else "no-break-noticed"

    def _first_red_as_it_is(self) -> Result | None:
        self._bench.show(self._prover.at_head)  # If this makes the checkout, `setup` runs on the new code.
        if self._limits.seconds_a_run:
            return None
        results = (self._run_in_full(command, _AS_IT_IS) for command in self._commands)
        return next((result for result in results if not result.is_green), None)

    def _is_red_without_the_code(self) -> bool:
        prover, bench = self._prover, self._bench
        bench.show(prover.at_head | {path: edit.old for path, edit in self._change.code.items()})
        results = {command: self._run_in_full(command, "without the code") for command in self._commands}
        red = [command for command, result in results.items() if not result.is_green]
        self._a_test_failed_without = any(cause_in(results[command].output) == "test" for command in red)
        if not red and prover.policy.setup and not bench.sets_up_each_time:
            bench.sets_up_each_time = True  # The tests may have used what it built from the new code.
            bench.sets_up_each_time = self._is_red_without_the_code()
            return bench.sets_up_each_time
        self._proof = replace(self._proof, red_without=tuple(command.run for command in red))
        self._commands = red or self._commands  # The others are not about this change.
        return bool(red)

    def _run_in_full(self, command: Command, variant: str) -> Result:
        limit = self._seconds_left(self._limits.verdict) if self._limits.is_strict else None
        if self._usual_seconds and variant != _AS_IT_IS:  # The old code may loop for ever on a new test.
            limit = min(limit or command.timeout, 10 * self._patience)
        result = self._prover.run(command, variant, self._tests, limit)
        if result.outcome == "timed-out":
            if self._limits.is_strict and self._seconds_left(self._limits.verdict) < 1:
                raise _OutOfTime
        else:
            self._usual_seconds = max(self._usual_seconds, result.seconds)
        return result

    def _try_breaks(self, breaks: list[Break]) -> _Outcome:
        """Try breaks until one is noticed. Harmless ones do not outweigh a test that failed without it."""
        for found in breaks:
            outcomes = list(self._outcomes.values())
            has_tried_enough = outcomes.count("unnoticed") >= MOST_BREAKS
            if has_tried_enough or outcomes.count("no evidence") >= _MOST_THAT_DO_NOT_LOAD:
                break
            if not self._has_time(self._limits.verdict):
                return "no evidence"
            if found.parses() and self._outcome_of(found) == "noticed":
                return "noticed"
        missed = [found for found, outcome in self._outcomes.items() if outcome == "unnoticed"]
        if self._a_test_failed_without:
            missed = [found for found in missed if found.is_telling]
        return "unnoticed" if missed else "no evidence"

    def _list_unnoticed_lines(self, breaks: list[Break]) -> int:
        """Try each line's breaks until one is noticed. Return how many lines there was no time for."""
        by_line: dict[tuple[str, int], list[Break]] = {}
        for found in breaks:
            if found.is_telling:
                by_line.setdefault(found.place, []).append(found)
        unnoticed, untried = [], 0
        for (path, line), on_this_line in by_line.items():
            try:
                outcomes = dict(self._until_noticed(on_this_line[:_MOST_TRIES_FOR_A_LINE]))
            except _OutOfTime:
                untried += 1
                continue
            missed = [found for found in outcomes if outcomes[found] == "unnoticed"]
            if "noticed" in outcomes.values():
                self._proof = replace(self._proof, noticed_lines=self._proof.noticed_lines + 1)
            elif missed:
                unnoticed.append(Unnoticed(path, line, missed[0].words))
        self._proof = replace(self._proof, unnoticed=tuple(sorted(unnoticed)))
        return untried

    def _until_noticed(self, breaks: list[Break]) -> Iterator[tuple[Break, _Outcome]]:
        for found in sorted(breaks, key=lambda found: self._outcomes.get(found) != "noticed"):
            if found not in self._outcomes and not self._has_time(self._limits.listing):
                raise _OutOfTime
            outcome = self._outcome_of(found) if found.parses() else "no evidence"
            yield found, outcome
            if outcome == "noticed":
                return

    def _outcome_of(self, found: Break) -> _Outcome:
        if found not in self._outcomes:
            self._outcomes[found] = self._run_on(found)
        return self._outcomes[found]

    def _run_on(self, found: Break) -> _Outcome:
        path, line = found.place
        self._bench.show(self._prover.at_head, {path: found.text})
        for command in self._commands:
            result = self._prover.run(command, f"with a break in {path}:{line}", self._tests, self._patience)
            if result.outcome == "timed-out":
                return "noticed"
            if not result.is_green:
                return "noticed" if self._has_loaded(command, found, result) else "no evidence"
        return "unnoticed"

    def _has_loaded(self, command: Command, found: Break, red: Result) -> bool:
        """Return whether a test failed. An unknown runner's words are held against a ruined file's."""
        cause = "loading" if red.outcome == "could-not-start" else cause_in(red.output)
        if cause != "unknown":
            return cause == "test"
        key = path, _ = found.source.path, command.run
        if key not in self._with_garbage:
            self._bench.show(self._prover.at_head, {path: _GARBAGE + found.source.text})
            self._with_garbage[key] = self._prover.run(
                command, f"with {path} ruined", self._tests, self._patience
            )
        ruined = self._with_garbage[key]
        return ruined.status != red.status or not are_alike(red.output, ruined.output)

    @property
    def _patience(self) -> float:
        return 2 * self._usual_seconds + _SPARE_SECONDS

    def _seconds_left(self, limit: float) -> float:
        return limit - (time.monotonic() - self._began)

    def _has_time(self, limit: float) -> bool:
        return self._seconds_left(limit) > self._usual_seconds

    def _concluded(self, basis: Basis, untried: int | None = None, output: str = "") -> Proof:
        return replace(
            self._proof,
            basis=basis,
            output=output,
            untried_lines=untried,
            breaks_missed=list(self._outcomes.values()).count("unnoticed"),
            runs=self._bench.runs - self._runs_before,
            seconds_a_run=self._usual_seconds,
        )
