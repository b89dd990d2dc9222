"""This module finds the tests in a file's text, and reduces each to sets of words that can be compared.

    def test_caps_retries():          name    test_caps_retries
        assert tries(cap=3) == 3      title   caps, retries
                                      words   assert, tries, cap
                                      values  3

It parses no language. `runners` says where a test begins, and indentation says where it ends.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.runners import runner_of

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
# These comments and docstrings have their lines to themselves. `//go:` and `#[` are code.
_COMMENT = r"""(?ms)^[ \t]*(?:(?://(?!go:)|#(?![\[!]))[^\n]*|/\*.*?\*/|\"\"\"(?:[^"]|"(?!""))*\"\"\"(?=\n))"""
# The group takes a whole string, so that a `#` inside one is not taken for a comment.
_COMMENT_AFTER_CODE = rf"({_STRING})|\s(?:#|(?<=[;{{}}]\s)//)\s.*"
_TOKEN = rf"{_STRING}|\w+"
_WORD_OF_A_NAME = r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+"
_PARAMETER_IN_A_NAME = r"%\w|\$\{.*?\}"
_DECORATOR = r"\s*(@|#\[|(it|test)\.each)"
_DECLARING_WORDS = {"def", "func", "fn", "test", "it", "Test", "public", "void"}
_START_OF_A_VALUE = "\"'0123456789"
_LONGEST_LINE = 500  # The rest of a longer one is data.
_MOST_LINES_OF_DECORATORS = 200


class OutlinedTest(NamedTuple):
    """This is one test, reduced to what tells it from others."""

    path: str
    name: str
    title: frozenset[str]  # The words of its name, in lower case.
    lines: range  # The indexes of its lines, from 0, with its decorators.
    words: frozenset[str]  # The identifiers and keywords of its body.
    values: frozenset[str]  # The strings and numbers of its body.


class Outline(NamedTuple):
    """An outline is a file's lines, with the comments blanked out, and the tests among them."""

    lines: list[str]
    tests: list[OutlinedTest]


def outline_of(path: str, text: str) -> Outline:
    """Return the outline of a file. It has no tests if no runner looks for any at that path."""
    code = re.sub(_COMMENT, _line_breaks_of, text.removeprefix("\ufeff"))
    lines = [re.sub(_COMMENT_AFTER_CODE, r"\1", line[:_LONGEST_LINE]).rstrip() for line in code.split("\n")]
    return Outline(lines, list(_tests_in(path, lines)))


def _line_breaks_of(comment: re.Match[str]) -> str:
    return "\n" * comment[0].count("\n")


def _tests_in(path: str, lines: list[str]) -> Iterator[OutlinedTest]:
    runner = runner_of(path)
    if runner is None:
        return
    code = "\n".join(lines)
    name_line = counted_up_to = 0
    for match in re.finditer(runner.test, code, re.M):
        # Counting on from the test before keeps a large file linear.
        name_line += code.count("\n", counted_up_to, match.start(1))
        counted_up_to = match.start(1)
        if path.endswith(".py") and _is_in_a_helper_class(lines, name_line):
            continue
        first_line = name_line - code.count("\n", match.start(), match.start(1))
        extent = range(_first_decorator(lines, first_line), _end_of_body(lines, first_line, name_line))
        yield _outlined(path, match[1], lines, extent)


def _outlined(path: str, written_name: str, lines: list[str], extent: range) -> OutlinedTest:
    body = "\n".join(lines[extent.start : extent.stop]).replace(written_name, "", 1)
    tokens = set(re.findall(_TOKEN, body)) - _DECLARING_WORDS
    title_words = re.findall(_WORD_OF_A_NAME, re.sub(_PARAMETER_IN_A_NAME, "", written_name))
    return OutlinedTest(
        path=path,
        name=written_name.strip("\"'`"),
        title=frozenset(word.lower() for word in title_words) - {"test"},
        lines=extent,
        words=frozenset(token for token in tokens if token[0] not in _START_OF_A_VALUE),
        values=frozenset(token.strip("\"'") for token in tokens if token[0] in _START_OF_A_VALUE),
    )


def _is_in_a_helper_class(lines: Sequence[str], index: int) -> bool:
    """Return whether the line is in a class that runners ignore: it has no base, and no telling name."""
    for above in range(index, -1, -1):
        line = lines[above]
        if line and _indentation(line) == 0:
            return re.fullmatch(r"class (?!\w*(Test|Mixin|Base))\w+:", line) is not None
    return False


def _first_decorator(lines: Sequence[str], first_line: int) -> int:
    """Return the index of the first line that leads in to a test with no blank line between."""
    depth = _indentation(lines[first_line])
    start = first_line
    for above in range(first_line - 1, max(first_line - _MOST_LINES_OF_DECORATORS, -1), -1):
        line = lines[above]
        if not line or _indentation(line) < depth or line.lstrip().startswith(("}", "def ")):
            break
        if _indentation(line) == depth and re.match(_DECORATOR, line):
            start = above
    return start


def _end_of_body(lines: Sequence[str], first_line: int, name_line: int) -> int:
    """Return the index of the first line after a test's name that is not indented below the test."""
    depth = _indentation(lines[first_line])
    for below in range(name_line + 1, len(lines)):
        line = lines[below]
        continues_the_signature = line.lstrip().startswith((")", "{"))
        if line and _indentation(line) <= depth and not continues_the_signature:
            return below
    return len(lines)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
