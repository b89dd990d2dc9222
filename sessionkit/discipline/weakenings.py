"""This module finds where a change weakens the tests, by comparing each file before and after.

Say that a file had `def test_cap(): assert tries(cap=3) == 3`. Then:

    the change leaves                                    which is
    nothing, or the test commented out                   a weakening: it loses a test
    `def test_cap(): tries(cap=3)`                       a weakening: it asserts nothing
    `@pytest.mark.skip` above the test                   a weakening: it gains a skip
    `addopts = -k "not cap"` in pytest.ini               a weakening: it changes which tests run
    `def test_limit(): assert tries(cap=3) == 3`         a rename
    `def test_cap(): assert tries(cap=5) == 5`           an edit
    the same test in another file                        a move

Tests are compared by the words and values that `outlines` finds in them, so this is a guess. It errs toward
silence, and what it finds is by default only a warning.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.outlines import Outline, OutlinedTest, outline_of
from sessionkit.discipline.runners import runner_of, settings_in
from sessionkit.discipline.wording import count, some_of

_ASSERTS = r"(?i)assert|expect|raises|require|verify|check|fail|fatal|errorf?$"
_DOES_NOTHING = {"pass", "return", "assert", "True", "true", "self", "t", "testing", "T", "function", "async"}
_INNER_MANIFEST = r"/(package\.json|Cargo\.toml|pom\.xml|pyproject\.toml|build\.gradle(\.kts)?)$"
_MOST_COMPARISONS = 200_000  # Past this many pairs of tests, only an exact copy counts as a rename.
_MOST_NAMES_SHOWN = 5
_MOST_CHARACTERS_SHOWN = 100


class Weakening(Struct, frozen=True):
    """A weakening is one way in which a file tests less. `what` follows the path in a sentence."""

    path: str
    what: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


class _Skip(NamedTuple):
    path: str
    line: int
    text: str
    test: str  # The name of the test that holds it, or else of the next. It is empty if there is none.
    is_unconditional: bool


def weakenings_in(texts: Mapping[str, tuple[str, str]], *, is_tests_alone: bool) -> list[Weakening]:
    """Return the lost tests, the tests that assert nothing, the new skips and the new settings of a change.

    `texts` has each changed file's old and new content, which is empty where there is no file.
    `is_tests_alone` says that the change touches none of the code that the tests are about.
    """
    old = {path: outline_of(path, old_text) for path, (old_text, _) in texts.items()}
    new = {path: outline_of(path, new_text) for path, (_, new_text) in texts.items()}
    before = [test for outline in old.values() for test in outline.tests]
    after = [test for outline in new.values() for test in outline.tests]
    return [
        *_lost_tests(before, after, is_tests_alone),
        *_tests_that_assert_nothing(before, after),
        *_new_skips(old, new),
        *_new_settings(old, new),
    ]


def _lost_tests(
    before: list[OutlinedTest], after: list[OutlinedTest], is_tests_alone: bool
) -> Iterator[Weakening]:
    """Yield a weakening for each file with tests that live on nowhere, by their name or by their content."""
    old_tests, new_tests = set(map(_identity, before)), set(map(_identity, after))
    written = [test for test in after if _identity(test) not in old_tests]
    # A test that was emptied does not keep its name alive.
    names_left = Counter(test.name for test in after if _does_something(test) or _identity(test) in old_tests)
    names_lost = Counter(test.name for test in before) - names_left
    gone = [test for test in before if test.name in names_lost and _identity(test) not in new_tests]

    written_contents = {(test.words, test.values) for test in written}
    candidates = written if len(gone) * len(written) <= _MOST_COMPARISONS else []
    # If only tests changed, nothing can have broken the old one, so a looser likeness will do.
    lives_on_as = _is_roughly_like if is_tests_alone else _is_closely_like
    lost_by_path: dict[str, list[str]] = {}
    for test in gone:
        is_copied = (test.words, test.values) in written_contents
        if not is_copied and not any(lives_on_as(test, candidate) for candidate in candidates):
            lost_by_path.setdefault(test.path, []).append(test.name)
    for path, names in lost_by_path.items():
        yield Weakening(path, f"loses {count(len(names), 'test')}: {some_of(names, _MOST_NAMES_SHOWN)}.")


def _identity(test: OutlinedTest) -> tuple[object, ...]:
    """Return what stays the same when a test is only moved or reformatted."""
    return test.name, test.words, test.values


def _is_closely_like(old: OutlinedTest, new: OutlinedTest) -> bool:
    """Return whether `new` is the old test, renamed or edited.

    The tests of one file share most of their words, so the values or the name must agree as well.
    """
    if _does_something(old) and not _does_something(new):
        return False
    title, words, values = (
        _kept(old.title, new.title),
        _kept(old.words, new.words),
        _kept(old.values, new.values),
    )
    is_renamed = values >= 0.75 and words >= (0.5 if old.values else 0.8)
    has_the_same_title = old.title == new.title or (len(old.title) > 1 and title > 0.7)
    is_edited = has_the_same_title and words >= 0.3
    is_large = len(old.title) > 2 and len(old.words) >= 12
    is_renamed_and_edited = is_large and title >= 0.5 and title + words + values >= 1.65
    # A table whose name had `%s` for a case has become a loop.
    is_unrolled = "%" in old.name and old.path == new.path and "${" in new.name
    return is_renamed or is_edited or is_renamed_and_edited or is_unrolled


def _is_roughly_like(old: OutlinedTest, new: OutlinedTest) -> bool:
    is_alike = _kept(old.title, new.title) >= 0.3 or _kept(old.words, new.words) >= 0.5
    return is_alike and _does_something(new)


def _kept(old: frozenset[str], new: frozenset[str]) -> float:
    """Return the share of `old` that is also in `new`, from 0 to 1. Of nothing, all is kept."""
    return len(old & new) / len(old) if old else 1


def _does_something(test: OutlinedTest) -> bool:
    return bool(test.values or test.words - _DOES_NOTHING)


def _tests_that_assert_nothing(before: list[OutlinedTest], after: list[OutlinedTest]) -> Iterator[Weakening]:
    """Yield a weakening for each file with new tests that do nothing, or old ones that no longer assert."""
    old_by_name = {test.name: test for test in before}
    unchanged = {(test.name, test.words) for test in before}
    by_path: dict[str, list[OutlinedTest]] = {}
    for test in after:
        if (test.name, test.words) in unchanged:
            continue
        old = old_by_name.get(test.name)
        asserts_nothing = _only_lost_its_assertions(old, test) if old else not _does_something(test)
        if asserts_nothing:
            by_path.setdefault(test.path, []).append(test)
    for path, tests in by_path.items():
        names = some_of([test.name for test in tests], _MOST_NAMES_SHOWN)
        yield Weakening(path, f"asserts nothing in {names}.", tests[0].lines.start + 1)


def _only_lost_its_assertions(old: OutlinedTest, new: OutlinedTest) -> bool:
    # A test that does nothing at all any more is reported as lost.
    return _does_something(new) and new.words < old.words and _asserts(old) and not _asserts(new)


def _asserts(test: OutlinedTest) -> bool:
    return any(re.search(_ASSERTS, word) for word in test.words)


def _new_skips(old: Mapping[str, Outline], new: Mapping[str, Outline]) -> Iterator[Weakening]:
    """Yield the first new skip of each file. One that was only moved or reworded is not new."""
    before = [skip for path, outline in old.items() for skip in _skips_in(path, outline)]
    after = [skip for path, outline in new.items() for skip in _skips_in(path, outline)]
    gained_texts = Counter(skip.text for skip in after) - Counter(skip.text for skip in before)
    gained_tests = Counter(skip.test for skip in after) - Counter(skip.test for skip in before)
    old_names = {test.name for outline in old.values() for test in outline.tests}
    first_by_path: dict[str, _Skip] = {}
    for skip in after:
        if skip.path in first_by_path or skip.text not in gained_texts or skip.test not in gained_tests:
            continue
        # A new test may have a conditional skip from the start.
        if skip.test in old_names or (skip.is_unconditional and not _was_switched_off(skip, old[skip.path])):
            first_by_path[skip.path] = skip
    for skip in first_by_path.values():
        yield Weakening(skip.path, f"gains a skip: {skip.text[:_MOST_CHARACTERS_SHOWN]}", skip.line)


def _skips_in(path: str, outline: Outline) -> Iterator[_Skip]:
    runner = runner_of(path)
    if runner is None:
        return
    any_skip = re.compile(f"(?P<unconditional>{runner.skip})|{runner.conditional_skip}")
    test_ends = [test.lines.stop for test in outline.tests]
    for index, line in enumerate(outline.lines):
        if match := any_skip.search(line):
            tests_ended = bisect(test_ends, index)
            test = outline.tests[tests_ended].name if tests_ended < len(outline.tests) else ""
            yield _Skip(path, index + 1, line.strip(), test, bool(match["unconditional"]))


def _was_switched_off(skip: _Skip, old: Outline) -> bool:
    """Return whether the test was there before under a name that no runner finds, as `disabled_testRetry`."""
    if not skip.test:
        return False
    without_its_first_letter = skip.test[1:]  # That letter may have had the other case.
    return any(f"{without_its_first_letter}(" in line for line in old.lines)


def _new_settings(old: Mapping[str, Outline], new: Mapping[str, Outline]) -> Iterator[Weakening]:
    """Yield each file's first line that configures the tests in a way that no changed file did before."""
    settings = {path: setting for path in new if (setting := settings_in(path))}
    old_settings = "".join(_bare(line) for path in settings for line in old[path].lines)
    for path, setting in settings.items():
        if re.search(_INNER_MANIFEST, path) and not any(old[path].lines):
            continue  # A new package has no tests to weaken.
        for number, line in enumerate(new[path].lines, 1):
            if re.search(setting, line) and _bare(_deciding_part(line)) not in old_settings:
                shown = line.strip()[:_MOST_CHARACTERS_SHOWN]
                yield Weakening(path, f"changes which tests run, or how they count: {shown}", number)
                break


def _deciding_part(line: str) -> str:
    """Return the line without what runs after the tests have passed, since that cannot weaken them."""
    return line if "||" in line else line.partition("&&")[0]


def _bare(line: str) -> str:
    """Return the line without the spaces and punctuation that reformatting changes."""
    return re.sub(r"""[\s,"'\[\]]""", "", line)
