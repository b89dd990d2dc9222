"""This module defines the policy, and answers what it says about a path, a branch or a mode.

The fields are the keys of `policy.yaml`, and its schema describes each. Only `owners` comes from another
file.
"""

import re
from collections.abc import Iterable
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from sessionkit.discipline.durations import seconds_in
from sessionkit.discipline.handoffs import Lens, is_listed
from sessionkit.discipline.layout import HOME, POLICY_FILES, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.owners import OWNERS_FILES, Owners
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.steering import (
    is_run_as_a_test,
    is_script_of,
    is_workflow,
    names_the_file,
    names_the_workflow,
    steers,
)

Texts = tuple[str, ...]
Purpose = Literal["push", "merge"]

_DEFAULT_TESTS = (
    *("test/", "tests/", "__tests__/", "spec/", "e2e/", "testdata/", "__snapshots__/", "__mocks__/"),
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.rb", "test.*", "tests.*"),
    *("*Test.*", "*Tests.*", "*.feature", "conftest.py", "pytest.ini", "jest.config.*", "vitest.config.*"),
)
# No test notices a change to prose or to tools' settings. Nor does it notice one to a list of dependencies,
# since a temporary checkout borrows those as they are installed now.
_BEYOND_TESTS = (
    r"\.(md|rst|adoc|lock)$"
    r"|(^|/)(\.(git|prettier|eslint|editor|pre-commit)|[A-Z]+(\.txt)?$|[\w-]*requirements.*\.(txt|in)$)"
    r"|(^|/)(eslint|prettier|stylelint|commitlint)\.config\.\w+$"
    r"|(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|tox\.ini|Cargo\.toml"
    r"|go\.(mod|sum)|pom\.xml)$"
)
_RUNS_TESTS = r"^\S*(test|spec)|\b(py|vi|c|unit)test\b|\b(jest|mocha|rspec|tox|nox|phpunit)\b|\w test\b(?! -)"


class Checker(Struct, frozen=True):
    """A checker is a command that must pass on every change to its `paths`."""

    name: str
    run: str
    timeout: int = 600
    when: tuple[Purpose, ...] = ("push", "merge")
    paths: Texts = ("**",)
    pins: Texts = ()
    tests: bool = False


class FreshContext(Struct, frozen=True):
    """This says whether a validation needs only a fresh session, or another person."""

    validator: Literal["session", "person"] = "session"
    rest: str | None = None

    @property
    def rest_needed(self) -> timedelta | None:
        """Return how long a builder must wait to count as another person, or None if no wait will do."""
        seconds = seconds_in(self.rest or "")
        return None if seconds is None else timedelta(seconds=seconds)


class Routine(Struct, frozen=True):
    """This lets certain authors, such as a bot, change certain paths with no validation."""

    by: Texts
    paths: Texts

    def covers(self, who: str, path: str) -> bool:
        """Return whether this entry is for that author and path. A broad pattern takes in no workflow."""
        if not is_listed(who, self.by) or not matches(self.paths, path):
            return False
        return not is_workflow(path) or names_the_workflow(self.paths, path)


class Signatures(Struct, frozen=True):
    """This says which records must be signed, and which file lists the keys."""

    allowed_signers: str = f"{HOME}/allowed_signers"
    require: Texts = ("findings", "overrides")

    @property
    def path(self) -> str:
        """Return the path of the allowed-signers file, as git names it."""
        return "/".join(part for part in self.allowed_signers.split("/") if part not in ("", "."))


class Lanes(Struct, frozen=True):
    """Lanes say which models a subagent may run on, and whether it may be a fork."""

    models: Texts = ()
    forks: Literal["allow", "forbid"] = "allow"


class ForgePolicy(Struct, frozen=True):
    """This says whether a pull request's reviews count as validations, and whose."""

    reviews: bool = False
    reviewers: Texts = ()


class OwnersLens(Lens, frozen=True, kw_only=True):
    """This is the lens of the paths whose owners, by `owners`, are just its `reviewers`."""

    owners: Owners

    def covers(self, path: str) -> bool:
        return self.owners.of(path) == self.reviewers


class Policy(Struct, frozen=True, kw_only=True):
    """A policy is a team's settings, with a default for each that it leaves out."""

    format: int = 1
    enforce: Literal["refuse", "warn"] = "refuse"
    protect: Texts = ("main",)
    wip: Texts = ()
    govern: Texts = ("**",)
    exempt: Texts = ()
    tests: Texts = _DEFAULT_TESTS
    checkers: tuple[Checker, ...] = ()
    setup: str | None = None
    borrow: Texts = ()
    may_skip: tuple[Mode, ...] = ("exploration",)
    small_change: int = 0
    poc_paths: Texts = ()
    fresh_context: FreshContext = FreshContext()
    approvals: int = 1
    lenses: tuple[Lens, ...] = ()
    codeowners: bool = False
    owners: Owners | None = None  # With `codeowners`, the CODEOWNERS file of the policy's own commit.
    forge: ForgePolicy = ForgePolicy()
    operators: Texts = ()
    routine: tuple[Routine, ...] = ()
    rules: tuple[tuple[str, str], ...] = ()
    mode_names: tuple[tuple[Mode, str], ...] = ()
    signatures: Signatures | None = None
    lanes: Lanes | None = None
    models: tuple[tuple[str, str], ...] = ()
    agents: tuple[tuple[str, str], ...] = ()
    commissions: Literal["text", "digest"] = "text"

    @property
    def only_warns(self) -> bool:
        """Return whether nothing blocks anyone, not even a gate that cannot judge."""
        return self.enforce == "warn"

    @property
    def protects_several(self) -> bool:
        """Return whether `protect` may match more than one branch."""
        return len(self.protect) > 1 or any("*" in pattern for pattern in self.protect)

    @property
    def everyone_named(self) -> set[str]:
        """Return the people and teams who are operators, listed reviewers or owners."""
        names = {*self.operators, *self.forge.reviewers, *(self.owners.everyone if self.owners else ())}
        return names.union(*(lens.reviewers for lens in self.lenses))

    @property
    def test_checkers(self) -> list[Checker]:
        """Return the checkers that say `tests: true`, or else those whose name or command says so."""
        by_their_words = [
            checker for checker in self.checkers if re.search(_RUNS_TESTS, f"{checker.name} {checker.run}")
        ]
        return [checker for checker in self.checkers if checker.tests] or by_their_words

    def governs(self, path: str) -> bool:
        """Return whether a change to this path needs a validation."""
        if is_record(path):
            return False
        if self.is_gate_file(path) or self._has_a_lens(path):
            return True
        if not matches(self.govern, path):
            return False
        if not matches(self.exempt, path):
            return True
        # A file that steers tests, builds or agents is exempt only if the policy spells out its name.
        return self._steers(path) and not names_the_file(self.exempt, path)

    def lists_as_ungoverned(self, path: str) -> bool:
        """Return whether `govern` or `exempt` leaves the path out, even if it is governed all the same."""
        return not self.is_own_file(path) and (not matches(self.govern, path) or matches(self.exempt, path))

    def is_test(self, path: str) -> bool:
        """Return whether the policy's `tests` lists the path."""
        return matches(self.tests, path)

    def is_under_test(self, path: str) -> bool:
        """Return whether a test could be expected to notice a change to this path."""
        return self.governs(path) and not self.is_test(path) and not re.search(_BEYOND_TESTS, path)

    def is_own_file(self, path: str) -> bool:
        """Return whether the gate takes its orders from this file."""
        if path == ".mailmap":  # An alias would make anyone an operator, or one person two.
            return bool(self.operators) or self.fresh_context.validator == "person"
        if self.owners and path in OWNERS_FILES[self.owners.dialect]:
            return True
        return path in POLICY_FILES or (self.signatures is not None and path == self.signatures.path)

    def is_gate_file(self, path: str) -> bool:
        """Return whether this file gives the gate its orders, or may be what runs the gate."""
        return self.is_own_file(path) or is_workflow(path)

    def protects(self, branch: str) -> bool:
        """Return whether the policy's `protect` lists the branch."""
        return any(fnmatchcase(branch, pattern) for pattern in self.protect)

    def takes_wip(self, branch: str) -> bool:
        """Return whether unclaimed or unfinished work may be pushed to the branch.

        Where a pull request stands for the claims, it must be: the push comes first.
        """
        if self.protects(branch):
            return False
        return self.forge.reviews or any(fnmatchcase(branch, pattern) for pattern in self.wip)

    def owners_of(self, paths: Iterable[str]) -> list[OwnersLens]:
        """Return a lens for each different list of owners that these paths have."""
        owners = self.owners
        if owners is None:
            return []
        return [
            OwnersLens(f"owner {' or '.join(names)}", paths=(), reviewers=names, owners=owners)
            for names in sorted(set(map(owners.of, paths)))
            if names
        ]

    def is_routine(self, who: str, path: str) -> bool:
        """Return whether this email, name or login may change the path with no validation."""
        if not any(routine.covers(who, path) for routine in self.routine):
            return False
        return not self.is_own_file(path) and not self._has_a_lens(path)

    def level_of(self, rule: str) -> str | None:
        """Return the level that the policy gives a rule, such as `off`, or None if it gives none."""
        return dict(self.rules).get(rule)

    def model_for(self, mode: Mode) -> str:
        """Return the model for the mode's role, or an empty string if the agent's own default is to do."""
        return dict(self.models).get(MODES[mode].role, "")

    def word_for(self, mode: Mode) -> str:
        """Return the team's own word for a mode, or else the mode's name."""
        return dict(self.mode_names).get(mode, mode)

    def words_for(self, span: str) -> str:
        """Return a span `FROM:TO` in the team's own words."""
        words: dict[str, str] = dict(self.mode_names)
        return ":".join(words.get(mode, mode) for mode in span.split(":"))

    def powers_of(self, override: Override) -> str:
        """Return what an override does, in words that follow its operator's name in a sentence."""
        powers = [f"collapses {self.words_for(span)}" for span in override.collapses]
        powers += [f"waives {name}" for name in override.waives]
        return ", ".join(powers)

    def mode_called(self, word: str) -> Mode | None:
        """Return the mode that has this name, ours or the team's, or None if none has."""
        modes = {name.casefold(): mode for mode, name in self.mode_names}
        modes |= {mode: mode for mode in MODES}
        return modes.get(word.casefold())

    def _has_a_lens(self, path: str) -> bool:
        """Return whether a lens or an owner asks for this path. A lens for every change asks for none."""
        if self.owners and self.owners.of(path):
            return True
        return any(not lens.is_for_every_change and lens.covers(path) for lens in self.lenses)

    def _steers(self, path: str) -> bool:
        """Return whether an exempt path could change what the checkers, a build or an agent does."""
        if steers(path) or any(matches(checker.pins, path) for checker in self.checkers):
            return True
        if is_run_as_a_test(path):  # A pattern such as `tests/**` is meant for tests, and `docs/**` is not.
            meant_for_tests = tuple(pattern for pattern in self.exempt if self.is_test(pattern))
            return not matches(meant_for_tests, path)
        return is_script_of([self.setup or "", *(checker.run for checker in self.checkers)], path)
