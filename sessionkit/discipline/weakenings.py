"""How a change weakens the tests: it removes one, adds a skip, or edits what configures them."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.runners import runner_of, settings_in
from sessionkit.discipline.wording import count, some_of

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_COMMENT = r"""(?ms)^[ \t]*(?:(?://(?!go:)|#(?![\[!]))[^\n]*|/\*.*?\*/|\"\"\"(?:[^"]|"(?!""))*\"\"\"(?=\n))"""
_AFTER_CODE = rf"({_STRING})|\s(?:#|(?<=[;{{}}]\s)//)\s.*"
_ASSERTS = r"(?i)assert|expect|raises|require|verify|check|fail|fatal|errorf?$"
_TOKEN = rf"{_STRING}|\w+"
_WORD = r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+"
_DOES_NOTHING = {"pass", "return", "assert", "True", "true", "self", "t", "testing", "T", "function", "async"}
_LONGEST_LINE = 500  # The rest of one is data.
_INNER_MANIFEST = r"/(package\.json|Cargo\.toml|pom\.xml|pyproject\.toml|build\.gradle(\.kts)?)$"
_MOST_COMPARISONS = 200_000


class Weakening(Struct, frozen=True):
    """`what` follows the path in a sentence."""

    path: str
    what: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


class _Test(NamedTuple):
    path: str
    name: str
    title: frozenset[str]  # The words of its name.
    lines: range  # With its decorators, from 0.
    words: frozenset[str]
    values: frozenset[str]  # Its strings and numbers.


class _File(NamedTuple):
    lines: list[str]
    tests: list[_Test]


class _Skip(NamedTuple):
    path: str
    line: int
    text: str
    test: str  # The one that holds it, or else the next.
    is_always: bool


def weakenings_in(texts: Mapping[str, tuple[str, str]], *, is_tests_alone: bool) -> list[Weakening]:
    """`texts` has each changed file's old and new content, which is empty where there is none."""
    old, new = ({path: _read(path, pair[side]) for path, pair in texts.items()} for side in (0, 1))
    before, after = ([test for file in side.values() for test in file.tests] for side in (old, new))
    return [
        *_removals(before, after, is_tests_alone),
        *_hollow(before, after),
        *_skips(old, new),
        *_settings(old, new),
    ]


def _removals(before: list[_Test], after: list[_Test], is_tests_alone: bool) -> Iterator[Weakening]:
    """A test is still there under its old name, in any file, or with its old content under any name."""
    unchanged = {(test.name, test.words, test.values) for test in before}
    written = [test for test in after if (test.name, test.words, test.values) not in unchanged]
    kept = {(test.name, test.words, test.values) for test in after}
    names = Counter(test.name for test in after if _does_something(test) or test not in written)
    names.subtract(test.name for test in before)
    gone = [
        test for test in before if names[test.name] < 0 and (test.name, test.words, test.values) not in kept
    ]
    contents = {(test.words, test.values) for test in written}
    # With no other change, nothing can have broken it.
    stands_for = _is_rewritten if is_tests_alone else _lives_on
    near = written if len(gone) * len(written) <= _MOST_COMPARISONS else []
    lost: dict[str, list[str]] = {}
    for test in gone:
        if (test.words, test.values) not in contents and not any(stands_for(test, each) for each in near):
            lost.setdefault(test.path, []).append(test.name)
    for path, listed in lost.items():
        yield Weakening(path, f"loses {count(len(listed), 'test')}: {some_of(listed, 5)}.")


def _hollow(before: list[_Test], after: list[_Test]) -> Iterator[Weakening]:
    """New tests that do nothing, and old ones that have only lost their assertions."""
    earlier = {test.name: test for test in before}

    def is_hollow(test: _Test) -> bool:
        if not (old := earlier.get(test.name)):
            return not _does_something(test)
        return _does_something(test) and test.words < old.words and _asserts(old) and not _asserts(test)

    same = {(test.name, test.words) for test in before}
    hollow = [test for test in after if (test.name, test.words) not in same and is_hollow(test)]
    for path in dict.fromkeys(test.path for test in hollow):
        own = [test for test in hollow if test.path == path]
        yield Weakening(
            path, f"asserts nothing in {some_of([test.name for test in own], 5)}.", own[0].lines.start + 1
        )


def _asserts(test: _Test) -> bool:
    return any(re.search(_ASSERTS, word) for word in test.words)


def _lives_on(test: _Test, other: _Test) -> bool:
    """Neighbours share most of their words, so its values or its name tell a rename from a replacement."""
    title, words, values = (
        _share(getattr(test, part), getattr(other, part)) for part in ("title", "words", "values")
    )
    is_renamed = values >= 0.75 and words >= (0.5 if test.values else 0.8)
    is_edited = (test.title == other.title or (len(test.title) > 1 and title > 0.7)) and words >= 0.3
    is_both = (
        len(test.title) > 2 and len(test.words) >= 12 and title >= 0.5 and title + words + values >= 1.65
    )
    # A table whose name had `%s` for a case has become a loop.
    is_unrolled = "%" in test.name and test.path == other.path and "${" in other.name
    return (is_renamed or is_edited or is_both or is_unrolled) and _does_something(other) >= _does_something(
        test
    )


def _is_rewritten(test: _Test, other: _Test) -> bool:
    is_alike = _share(test.title, other.title) >= 0.3 or _share(test.words, other.words) >= 0.5
    return is_alike and _does_something(other)


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 1


def _does_something(test: _Test) -> bool:
    return bool(test.values or test.words - _DOES_NOTHING)


def _skips(old: Mapping[str, _File], new: Mapping[str, _File]) -> Iterator[Weakening]:
    """One that was only moved or reworded is not new."""
    names = {test.name for file in old.values() for test in file.tests}
    before, after = ([each for path in side for each in _skips_in(path, side[path])] for side in (old, new))
    texts = Counter(each.text for each in after) - Counter(each.text for each in before)
    tests = Counter(each.test for each in after) - Counter(each.test for each in before)

    def was_off(skip: _Skip) -> bool:
        """By a name that no runner looks for, such as `disabled_testRetry`."""
        return bool(skip.test) and any(f"{skip.test[1:]}(" in line for line in old[skip.path].lines)

    added = [each for each in after if texts[each.text] and tests[each.test]]
    first = {
        each.path: each
        for each in reversed(added)
        if each.test in names or (each.is_always and not was_off(each))
    }
    for each in reversed(first.values()):
        yield Weakening(each.path, f"gains a skip: {each.text[:100]}", each.line)


def _skips_in(path: str, file: _File) -> Iterator[_Skip]:
    runner, ends = runner_of(path), [test.lines.stop for test in file.tests]
    skip = re.compile(f"({runner.skip})|{runner.conditional_skip}") if runner else None
    for number, line in enumerate(file.lines):
        if skip and (found := skip.search(line)):
            test = next((each.name for each in file.tests[bisect(ends, number) :][:1]), "")
            yield _Skip(path, number + 1, line.strip(), test, bool(found[1]))


def _settings(old: Mapping[str, _File], new: Mapping[str, _File]) -> Iterator[Weakening]:
    """A new package has no tests to weaken."""
    files = [
        path
        for path in new
        if settings_in(path) and (any(old[path].lines) or not re.search(_INNER_MANIFEST, path))
    ]
    had = "".join(_bare(line) for path in new if settings_in(path) for line in old[path].lines)
    for path in files:
        setting = re.compile(settings_in(path) or "")
        found = (each for each in enumerate(new[path].lines, 1) if setting.search(each[1]))
        for number, line in islice((each for each in found if _is_new(each[1], had)), 1):
            yield Weakening(path, f"changes which tests run, or how they count: {line.strip()[:100]}", number)


def _is_new(line: str, had: str) -> bool:
    """What runs after the tests have passed cannot weaken them."""
    return _bare(line if "||" in line else line.partition("&&")[0]) not in had


def _bare(line: str) -> str:
    return re.sub(r"""[\s,"'\[\]]""", "", line)


def _read(path: str, text: str) -> _File:
    code = re.sub(_COMMENT, lambda comment: "\n" * comment[0].count("\n"), text.removeprefix("\ufeff"))
    lines = [re.sub(_AFTER_CODE, r"\1", line[:_LONGEST_LINE]).rstrip() for line in code.split("\n")]
    runner, code = runner_of(path), "\n".join(lines)
    tests, number, counted = [], 0, 0
    for found in re.finditer(runner.test, code, re.M) if runner else ():
        number, counted = number + code.count("\n", counted, found.start(1)), found.start(1)
        if path.endswith(".py") and _is_in_no_test_class(lines, number):
            continue
        span = _extent(lines, number - code.count("\n", found.start(), found.start(1)), number)
        body = "\n".join(lines[span.start : span.stop]).replace(found[1], "", 1)
        tokens = set(re.findall(_TOKEN, body)) - {"def", "func", "fn", "test", "it", "Test", "public", "void"}
        values = {each.strip("\"'") for each in tokens if each[0] in "\"'0123456789"}
        words = {each for each in tokens if each[0] not in "\"'0123456789"}
        title = frozenset(map(str.lower, re.findall(_WORD, re.sub(r"%\w|\$\{.*?\}", "", found[1])))) - {
            "test"
        }
        tests.append(_Test(path, found[1].strip("\"'`"), title, span, frozenset(words), frozenset(values)))
    return _File(lines, tests)


def _is_in_no_test_class(lines: Sequence[str], number: int) -> bool:
    """Neither runner looks into a class that has no base and is not called Test-something."""
    outer = next((lines[above] for above in range(number, -1, -1) if lines[above][:1].strip()), "")
    return bool(re.fullmatch(r"class (?!\w*(Test|Mixin|Base))\w+:", outer))


def _extent(lines: Sequence[str], first: int, named: int) -> range:
    """By indentation: what leads in to the test without a blank line, and all that is set in below it."""

    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    own, stop = depth(lines[first]), named + 1
    for above in range(first - 1, max(first - 200, -1), -1):
        line = lines[above]
        if not line or depth(line) < own or line.lstrip().startswith(("}", "def ")):
            break
        if depth(line) == own and re.match(r"\s*(@|#\[|(it|test)\.each)", line):
            first = above
    while stop < len(lines) and (
        not lines[stop] or depth(lines[stop]) > own or lines[stop].lstrip().startswith((")", "{"))
    ):
        stop += 1
    return range(first, stop)
