"""The policy. Its schema describes each field."""

import re
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from sessionkit.discipline.handoffs import Lens, is_listed
from sessionkit.discipline.layout import HOME, POLICY_FILES, is_record
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.modes import MODES, Mode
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

_TESTS = (
    *("test/", "tests/", "__tests__/", "spec/", "e2e/", "testdata/", "__snapshots__/", "__mocks__/"),
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.rb", "test.*", "tests.*"),
    *("*Test.*", "*Tests.*", "*.feature", "conftest.py", "pytest.ini", "jest.config.*", "vitest.config.*"),
)
# Prose, tools' settings, and lists of dependencies, which a temporary checkout borrows as they are now.
_BEYOND_TESTS = (
    r"\.(md|rst|adoc|lock)$|(^|/)(\.(git|prettier|eslint|editor|pre-commit)|[A-Z]+(\.txt)?$|[\w-]*requirements.*\.(txt|in)$)"
    r"|(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|tox\.ini|Cargo\.toml|go\.(mod|sum)|pom\.xml)$"
)


class Checker(Struct, frozen=True):
    name: str
    run: str
    timeout: int = 600
    when: tuple[Purpose, ...] = ("push", "merge")
    paths: Texts = ("**",)
    pins: Texts = ()
    tests: bool = False


class FreshContext(Struct, frozen=True):
    validator: Literal["session", "person"] = "session"
    rest: str | None = None

    @property
    def rest_needed(self) -> timedelta | None:
        if self.rest is None:
            return None
        seconds = {"s": 1, "m": 60, "h": 3600, "d": 86400}[self.rest[-1]]
        return timedelta(seconds=int(self.rest[:-1]) * seconds)


class Routine(Struct, frozen=True):
    by: Texts
    paths: Texts


class Signatures(Struct, frozen=True):
    allowed_signers: str = f"{HOME}/allowed_signers"
    require: Texts = ("findings", "overrides")

    @property
    def path(self) -> str:
        """The allowed-signers file, as git names it."""
        return "/".join(part for part in self.allowed_signers.split("/") if part not in ("", "."))


class Lanes(Struct, frozen=True):
    models: Texts = ()
    forks: Literal["allow", "forbid"] = "allow"


class ForgePolicy(Struct, frozen=True):
    reviews: bool = False
    reviewers: Texts = ()


class Policy(Struct, frozen=True, kw_only=True):
    format: int = 1
    enforce: Literal["refuse", "warn"] = "refuse"
    protect: Texts = ("main",)
    wip: Texts = ()
    govern: Texts = ("**",)
    exempt: Texts = ()
    tests: Texts = _TESTS
    checkers: tuple[Checker, ...] = ()
    setup: str | None = None
    may_skip: tuple[Mode, ...] = ("exploration",)
    small_change: int = 0
    poc_paths: Texts = ()
    fresh_context: FreshContext = FreshContext()
    lenses: tuple[Lens, ...] = ()
    forge: ForgePolicy = ForgePolicy()
    operators: Texts = ()
    routine: tuple[Routine, ...] = ()
    rules: tuple[tuple[str, str], ...] = ()
    mode_names: tuple[tuple[Mode, str], ...] = ()
    signatures: Signatures | None = None
    lanes: Lanes | None = None
    models: tuple[tuple[str, str], ...] = ()
    commissions: Literal["text", "digest"] = "text"

    @property
    def only_warns(self) -> bool:
        """Then nothing blocks anyone, not even a gate that cannot judge."""
        return self.enforce == "warn"

    def governs(self, path: str) -> bool:
        """Return whether a change to this path needs a validation."""
        if is_record(path):
            return False
        if self.is_gate_file(path) or self._has_a_lens(path):
            return True
        if not matches(self.govern, path):
            return False
        return not matches(self.exempt, path) or (
            self._steers(path) and not names_the_file(self.exempt, path)
        )

    def lists_as_ungoverned(self, path: str) -> bool:
        """Return whether `govern` or `exempt` leaves the path out, even if it is governed all the same."""
        return not self.is_own_file(path) and (not matches(self.govern, path) or matches(self.exempt, path))

    def is_test(self, path: str) -> bool:
        return matches(self.tests, path)

    def is_under_test(self, path: str) -> bool:
        """Whether a test could be expected to notice a change to it."""
        return self.governs(path) and not self.is_test(path) and not re.search(_BEYOND_TESTS, path)

    def is_own_file(self, path: str) -> bool:
        """Whether the gate takes its orders from this file."""
        if path == ".mailmap":  # An alias would make anyone an operator, or one person two.
            return bool(self.operators) or self.fresh_context.validator == "person"
        return path in POLICY_FILES or (self.signatures is not None and path == self.signatures.path)

    def is_gate_file(self, path: str) -> bool:
        """Return whether this file gives the gate its orders, or may be what runs the gate."""
        return self.is_own_file(path) or is_workflow(path)

    def protects(self, branch: str) -> bool:
        return any(fnmatchcase(branch, pattern) for pattern in self.protect)

    def takes_wip(self, branch: str) -> bool:
        """Whether unclaimed or unfinished work may be pushed there."""
        return not self.protects(branch) and any(fnmatchcase(branch, pattern) for pattern in self.wip)

    def is_routine(self, who: str, path: str) -> bool:
        """Return whether this email, name or login may change the path with no validation."""
        return any(
            is_listed(who, routine.by)
            and matches(routine.paths, path)
            and (not is_workflow(path) or names_the_workflow(routine.paths, path))
            for routine in self.routine
        ) and not (self.is_own_file(path) or self._has_a_lens(path))

    def model_for(self, mode: Mode) -> str:
        """Empty where the agent's own default is to do."""
        return dict(self.models).get(MODES[mode].role, "")

    def word_for(self, mode: Mode) -> str:
        """The team's own word for a mode."""
        return dict(self.mode_names).get(mode, mode)

    def words_for(self, span: str) -> str:
        """The same for `FROM:TO`."""
        own: dict[str, str] = dict(self.mode_names)
        return ":".join(own.get(mode, mode) for mode in span.split(":"))

    def powers_of(self, override: Override) -> str:
        """What it does, to follow its operator in a sentence."""
        collapsed = (f"collapses {self.words_for(span)}" for span in override.collapses)
        return ", ".join((*collapsed, *(f"waives {name}" for name in override.waives)))

    def mode_called(self, word: str) -> Mode | None:
        words = {own.casefold(): mode for mode, own in self.mode_names} | {str(mode): mode for mode in MODES}
        return words.get(word.casefold())

    def _has_a_lens(self, path: str) -> bool:
        """Return whether a lens asks for this path. A lens for every change singles out no path."""
        return any(lens.paths != ("**",) and matches(lens.paths, path) for lens in self.lenses)

    def _steers(self, path: str) -> bool:
        """Return whether an exempt path could change what the checkers, a build or an agent does."""
        if steers(path) or any(matches(checker.pins, path) for checker in self.checkers):
            return True
        if is_run_as_a_test(path):  # A pattern such as `tests/**` is meant for tests, and `docs/**` is not.
            return not matches(tuple(filter(self.is_test, self.exempt)), path)
        return is_script_of([self.setup or "", *(checker.run for checker in self.checkers)], path)
