"""This module asks for the proofs of a change, and remembers them by content. The package `proof` runs them.

On a branch with several streams, only one stream's work is taken out at a time:

    file                  start    head    without the code
    src/retry.py          A        B       A                  the work is taken out
    tests/test_retry.py   absent   T       T                  the test stays, and should now fail
    src/other.py          C        D       D                  another stream's work stays
"""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec import DecodeError, json
from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.contracts import contract_in_force
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import OldTests, Proof
from sessionkit.discipline.rules.commands import WEAKENED
from sessionkit.discipline.runners import runner_of, settings_in
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.weakenings import Weakening, weakenings_in
from sessionkit.gate.change import Change
from sessionkit.git.repository import Repository
from sessionkit.git.trees import SUBMODULE_MODE, versions_at
from sessionkit.git.work_tree import paths_outside_records, uncommitted_paths, versions_as_committed
from sessionkit.local.passes import PastResults
from sessionkit.version import __version__

if TYPE_CHECKING:
    from sessionkit.proof.prover import Prover
    from sessionkit.proof.sorting import Sorted

T = TypeVar("T", Proof, OldTests)
_MOST_BYTES = 2**20  # A larger file is data.
_SECONDS_FOR_BREAKS = 600


class Proofs(contextlib.ExitStack):
    """The proofs of one change, which share a checkout. Use it in a `with` block.

    `uncommitted` edits count as a part of the change. Unless it `runs`, only what is remembered is known.
    `seen` are results on these same files in a temporary checkout, which need not be had again.
    """

    def __init__(
        self,
        change: Change,
        policy: Policy,
        *,
        uncommitted: Mapping[str, Fingerprint] = {},
        progress: Progress | None = None,
        runs: bool = True,
        seen: Sequence[Result] = (),
    ) -> None:
        super().__init__()
        self._seconds_of = {
            result.command.run: result.seconds
            for result in seen
            if result.is_green and not result.is_from_earlier_run
        }
        self._change, self._policy, self._progress, self._runs = change, policy, progress, runs
        self._edits = {
            path: edit for path, edit in {**change.edits, **uncommitted}.items() if edit.old != edit.new
        }

    def of(
        self,
        commands: Sequence[Command],
        facts: Facts | None = None,
        stream: Stream | None = None,
        *,
        listing_seconds: float = 0,
        budget: float | None = None,
    ) -> Proof | None:
        """Return whether the commands notice the stream's work or, with no stream, the whole change.

        It goes on after its verdict, to list unnoticed lines, until `listing_seconds` have passed. A `budget`
        bounds all its runs. The result is None if there is nothing to run, or if the stream's work cannot be
        separated from another's.
        """
        edits = self._edits_of(facts, stream) if facts and stream else self._edits
        if not commands or not self._change.start or edits is None:
            return None
        contract = contract_in_force(stream) if stream else None
        pinned = sorted(pin.path for pin in contract.pinned) if contract else []
        key = ascii((_versions(edits), pinned, [command.run for command in commands], bool(stream)))
        known = self._recalled(key, Proof)
        if known and (known.untried_lines == 0 or not (budget or _is_worth_listing(known, listing_seconds))):
            return replace(known, commands=tuple(commands), runs=0)
        if not self._runs:
            return None
        from sessionkit.proof.prover import Limits  # noqa: PLC0415

        limits = Limits(budget or _SECONDS_FOR_BREAKS, listing_seconds, is_strict=budget is not None)
        if known and not budget:
            limits = limits._replace(seconds_a_run=known.seconds_a_run)
        elif all(command.run in self._seconds_of for command in commands):
            limits = limits._replace(seconds_a_run=max(self._seconds_of[command.run] for command in commands))
        proof = self._prover.prove(
            commands, self._sorted(edits, commands, pinned), limits, must_fail=bool(stream)
        )
        if proof.basis not in ("red", "no-time", "no-time-for-breaks"):
            self._past.keep_note(key, json.encode(proof))
        return proof

    def old_tests(self, commands: Sequence[Command]) -> OldTests:
        """Return how the base's tests fare on the new code. They run if the change edits them and code."""
        policy = self._policy
        edited = [path for path, edit in self._edits.items() if edit.old != ABSENT]
        edits_tests = any(policy.is_test(path) or settings_in(path) for path in edited)
        if not commands or not self._change.start or not edits_tests or policy.level_of(WEAKENED) == "off":
            return OldTests()
        key = ascii(("old tests", [(command.name, command.run) for command in commands]))
        known = self._recalled(key, OldTests)
        if known or not self._runs:
            return known or OldTests()
        code, tests = self._sorted(self._edits, commands, ())
        if not any(map(replace(policy, tests=()).is_under_test, code)):
            return OldTests()
        old_tests = self._prover.old_tests(commands, tests)
        if old_tests.outcome != "not-run":
            self._past.keep_note(key, json.encode(old_tests))
        return old_tests

    def _edits_of(self, facts: Facts, stream: Stream) -> dict[str, Fingerprint] | None:
        """Return the edits without other streams' code, or None if a squash has mixed the two in one file."""
        others = {path for other in facts.active if other.name != stream.name for path in claimed(other)}
        its_own = {edit.path: edit for edit in facts.loose_of(stream)} | claimed(stream)
        edits = {}
        for path, edit in self._edits.items():
            if path not in others or self._policy.is_test(path):
                edits[path] = edit
            elif path in its_own:
                if not self._change.has_versions_of(its_own[path]):
                    return None
                edits[path] = Fingerprint(path, its_own[path].old, edit.new)
        return edits

    def _sorted(
        self, edits: Mapping[str, Fingerprint], commands: Sequence[Command], pinned: Collection[str]
    ) -> "Sorted":
        from sessionkit.proof.sorting import sort_edits  # noqa: PLC0415

        return sort_edits(self._change.repo, self._policy, str(self._change.start), edits, commands, pinned)

    def _recalled(self, key: str, shape: type[T]) -> T | None:
        with contextlib.suppress(DecodeError):
            return json.decode(self._past.note(key), type=shape)
        return None

    @cached_property
    def _past(self) -> PastResults:
        policy = self._policy
        conditions = ascii(
            (__version__, self._change.start, policy.borrow, policy.tests, policy.exempt, policy.govern)
        )
        return PastResults(self._change.repo, {"": conditions, **_versions(self._edits)}, policy.setup)

    @cached_property
    def _prover(self) -> "Prover":
        from sessionkit.proof.prover import Prover  # noqa: PLC0415

        change = self._change
        return self.enter_context(
            Prover(change.repo, self._policy, str(change.start), self._edits, self._progress)
        )


def uncommitted_edits(change: Change) -> dict[str, Fingerprint]:
    """Return, by path, each uncommitted file's edit from the start of the change to the work tree.

    A large untracked file is left out, since git would have to store it.
    """
    repo = change.repo
    differing = uncommitted_paths(repo, "all", paths_outside_records(repo))
    at_head = versions_at(repo, change.head, [path for path in differing if not is_record(path)])
    at_start = versions_at(repo, change.start or change.head, list(at_head))
    present = [path for path in at_head if os.path.isfile(repo.file(path)) or os.path.islink(repo.file(path))]
    to_read = [
        path
        for path in present
        if at_head[path] != ABSENT or os.lstat(repo.file(path)).st_size <= _MOST_BYTES
    ]
    now = versions_as_committed(repo, to_read) if to_read else {}
    now |= {path: version for path, version in at_head.items() if version.startswith(SUBMODULE_MODE)}
    return {path: Fingerprint(path, at_start[path], now.get(path, ABSENT)) for path in at_head}


def _is_worth_listing(known: Proof, seconds: float) -> bool:
    """Return whether a proof that stopped at its verdict would get any further in that time."""
    return known.untried_lines is None and seconds > (known.runs + 1) * known.seconds_a_run


def _versions(edits: Mapping[str, Fingerprint]) -> dict[str, str]:
    return {path: f"{edits[path].old} {edits[path].new}" for path in sorted(edits)}


def weakenings_of(repo: Repository, policy: Policy, edits: Iterable[Fingerprint]) -> tuple[Weakening, ...]:
    """Return the ways in which the edits remove, skip or hollow out tests, or none if that rule is off."""
    if dict(policy.rules).get(WEAKENED) == "off":
        return ()
    all_edits = list(edits)
    texts = _old_and_new_texts(repo, [edit for edit in all_edits if _bears_on_tests(edit.path)])
    if not texts:
        return ()
    changes_code = any(policy.is_under_test(edit.path) for edit in all_edits)
    return tuple(weakenings_in(texts, is_tests_alone=not changes_code))


def _bears_on_tests(path: str) -> bool:
    """Return whether a file may hold tests of a known runner, or that runner's settings."""
    return bool(runner_of(path) or settings_in(path))


def _old_and_new_texts(repo: Repository, edits: Sequence[Fingerprint]) -> dict[str, tuple[str, str]]:
    """Return each file's text before and after its edit. An absent file is empty, and a huge one left out."""
    versions = {version for edit in edits for version in (edit.old, edit.new)}
    blobs = {object_id(version) for version in versions if is_regular_file(version)}
    contents = {blob: git_object.content for blob, git_object in repo.reader.read(blobs, _MOST_BYTES)}
    texts = {}
    for edit in edits:
        old, new = contents.get(object_id(edit.old), b""), contents.get(object_id(edit.new), b"")
        if old is not None and new is not None:
            texts[edit.path] = old.decode(errors="replace"), new.decode(errors="replace")
    return texts
