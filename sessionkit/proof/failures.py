"""This module tells from a red run's output whether a test failed, or the code did not even load.

Only the first is evidence. A test that does nothing but import the code also goes red when a break does not
compile, or crashes the import. Neither exit statuses nor times tell the two apart, and so the runners' own
words must.
"""

import re
from typing import Literal

Cause = Literal["test", "loading", "unknown"]

_DID_NOT_LOAD = (
    # Python
    r"ERROR collecting|errors? during collection|ImportError while|Failed to import test module",
    r'^(Syntax|Indentation|Import|ModuleNotFound)Error: |^ +(from \S+ )?import .*\n +File ".*in <module>',
    # JavaScript and TypeScript
    r"Test suite failed to run|Failed Suites|Exception during run|Transform failed|error TS\d+",
    r"^[# ]*SyntaxError: |Cannot find module|ERR_MODULE_NOT_FOUND|at (Module\.)?require \(",
    # Go, Rust, and C and its like
    r"\[(build|setup) failed\]|\.init(\.\d+|\.func\d+)?\(\)|could not compile|^error: aborting due to",
    r"^\S+:\d+(:\d+)?: (fatal )?error: (?!.*(XCT|[Ff]ail))|undefined reference to",
    # Java, .NET, Ruby and PHP
    r"COMPILATION ERROR|Compilation failed|ExceptionInInitializerError|error [CF]S\d+",
    r"\((Syntax|Load)Error\)|error occurred while loading|in [`']require(_relative)?'|Parse error: ",
)
_A_TEST_FAILED = (
    r"\b[1-9]\d* (failed|failing|failures?)\b|^FAILED\b|^\s*(--- )?FAIL\b|^\s*not ok\b|^\W*fail +[1-9]",
    r"Assertion(Failed)?Error|[Aa]ssertion.*failed|panicked at",
    r"(Failures|Errors): [1-9]|assertions, .* [1-9]\d* errors",
)
# A test command often runs these too. They object to a break whether or not any test does.
_ANOTHER_CHECK_FAILED = (
    r"\d+ problems? \(\d+ errors?|^Found \d+ errors?|[Cc]overage.*(threshold|not reached|less than|below)",
)
_ALIKE = 0.8  # The share of words that two outputs have in common, from which they tell of the same fault.


def cause_in(output: str) -> Cause:
    """Return why a run was red, as far as its output says."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", output)

    def has(phrases: tuple[str, ...]) -> bool:
        return re.search("|".join(phrases), plain, re.MULTILINE) is not None

    if has(_DID_NOT_LOAD):
        return "loading"
    if has(_A_TEST_FAILED):
        return "test"
    return "loading" if has(_ANOTHER_CHECK_FAILED) else "unknown"


def are_alike(output: str, other: str) -> bool:
    """Return whether two outputs have much the same words. Two that have none are alike."""
    words, other_words = (set(re.findall(r"[^\W\d]{2,}", text)) for text in (output, other))
    return len(words & other_words) >= _ALIKE * len(words | other_words)
