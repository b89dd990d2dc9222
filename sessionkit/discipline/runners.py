"""This module says what each test runner's tests, skips and settings look like.

To know another runner, add a row to `RUNNERS`.
"""

import re
from typing import NamedTuple


class Runner(NamedTuple):
    """A runner is described by regular expressions. `files` and `settings` match paths, and the rest text."""

    files: str  # The files in which it finds tests.
    test: str  # The start of a test. The group is its name.
    skip: str  # A line that always keeps a test from counting.
    conditional_skip: str  # A line that may do so. A new test can have one from the start.
    settings: str  # The files that configure it.
    setting: str  # A line of those files that decides which tests run, or whether they count.


_QUOTED = r"""(?:"[^"\n]*"|'[^\n]*?(?<!\\)'|`[^`]*`)"""

RUNNERS = {
    "pytest and unittest": Runner(
        files=r"^(?!(.*/)?\.)(.*/)?(test[^/]*|[^/]*_test)\.py$",
        test=r"^[ \t]*(?:async )?def (test\w*)\(",
        skip=r"\bmark\.(skip|xfail)\b|@(unittest\.)?(skip|expectedFailure)\b|__test__ = False"
        r"|^    pytest\.skip\(",
        conditional_skip=r"\bmark\.skipif\b|\bpytest\.(skip|xfail|importorskip)\("
        r"|\bskip(If|Unless|Test)\(|SkipTest|^    return$",
        settings=r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|\.coveragerc)$",
        setting=r"^(testpaths|norecursedirs|python_(files|classes|functions)|fail_under)\s*=|--cov-fail-under"
        r"|^addopts.*\W(-[kmp]|--(co|lf|ignore|last-failed|setup-only|setup-plan))\b"
        r"|--(deselect|ignore-glob|collect-only)\b|--ignore[= ]\S*test|pytest .*-[km] .*\bnot\b"
        r"|collect_ignore|mark\.(skip|xfail)|pytest\.(skip|xfail|exit)\(|exitstatus = |def pytest_"
        r"(collection_modifyitems|ignore_collect|pyfunc_call|runtest_(makereport|protocol|call)|runtestloop)",
    ),
    "jest, vitest and node:test": Runner(
        files=r"(?i)((^|/)(tests?|__tests__|spec|e2e)/.*|[._-](test|spec)|(^|/)test(-[^/]*)?)\.[cm]?[jt]sx?$",
        test=rf"(?:^[ \t]*(?:await )?(?:t\.)?[xf]?(?:it|test)\w*(?:\.\w+)*"
        rf"|^[ \t]*[\])`]+|\.each\(.*\))\(\s*({_QUOTED})\s*,",
        skip=r"^\s*((it|test|describe|suite)(\.\w+)*\.(skip|only|failing|fails)\b|[xf](it|test|describe)\()"
        r"|\{\s*(skip|todo|only):\s*(true|['\"])",
        conditional_skip=r"\.(skipIf|runIf)\(|\b(t|this|ctx|context|it|test|describe)\.(skip|todo)\b"
        r"|\{\s*skip:",
        settings=r"(^|/)(package\.json|(jest|vitest)\.(config|workspace)\.\w+|\.mocharc\.\w+)$",
        setting=r'^\s*"test"\s*:\s*"|test(PathIgnorePatterns|Match|Regex|NamePattern)|passWithNoTests'
        r"|--test-(skip-pattern|name-pattern|only)|^\s*(exclude|include|roots):",
    ),
    "Go": Runner(
        files=r"_test\.go$",
        test=r"^func (?:\([^)]*\) )?((?:Test|Example|Fuzz)\w*)\(",
        skip=r"^\t\w+\.Skip(f|Now)?\(|^//go:build ignore",
        conditional_skip=r"\b\w+\.Skip(f|Now)?\(|^//go:build ",
        settings=r"(^|/)Makefile$",
        setting=r"go test .*-(skip|run|short)\b",
    ),
    "Rust": Runner(
        files=r"\.rs$",
        test=r"^[ \t]*#\[(?:\w+::)*(?:rs)?test\b.*\s(?:\s*#\[.*\s)*\s*(?:pub )?(?:async )?fn (\w+)",
        skip=r"#\[ignore\b|#\[cfg\((any\(\)|false)\)",
        conditional_skip=r"#\[cfg_attr\(.*\bignore\b",
        settings=r"(^|/)Cargo\.toml$",
        setting=r"^(test|doctest|autotests)\s*=\s*false",
    ),
    "JUnit": Runner(
        files=r"((^|/)\w*[tT]ests?/.*|(Tests?|IT))\.(java|kt)$",
        test=r"^[ \t]*(?:@(?:Parameterized|Repeated)?Test\b(?:.*\n){0,8}?.*?\b(?:void|fun) "
        r"|public void (?=test))(\w+|`[^`]+`)\(",
        skip=r"@(Disabled|Ignore)\b",
        conditional_skip=r"@(Disabled|Enabled)\w+|\bassume(True|False|That)\(",
        settings=r"(^|/)(pom\.xml|build\.gradle(\.kts)?)$",
        setting=r"<(skipTests|maven\.test\.skip|testFailureIgnore)>\s*true|<excludedGroups>|<exclude>(?!src/).*Test"
        r"|ignoreFailures|excludeT(estsMatching|ags)|test\.enabled\s*=\s*false",
    ),
}


def runner_of(path: str) -> Runner | None:
    """Return the runner that looks for tests in this file, or None if none does."""
    return next((runner for runner in RUNNERS.values() if re.search(runner.files, path)), None)


def settings_in(path: str) -> str | None:
    """Return the regular expression for this file's lines that configure tests, or None if none can."""
    return next((runner.setting for runner in RUNNERS.values() if re.search(runner.settings, path)), None)
