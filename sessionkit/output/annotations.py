"""Workflow commands for a GitHub Actions runner."""

from collections.abc import Iterator, Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line, visible

_SHOWN = 10  # A runner keeps this many annotations of each level for a step, and drops the rest.
_OUTPUT_CHARACTERS = 2000  # It cuts a message at 4,096.
_NOTICES_FIRST = ("override", "self-validation", "contract")


def annotations(verdict: Verdict) -> str:
    """One command a line, with no final newline. Empty when there is nothing to say."""
    lines = [
        line
        for level in ("error", "warning")
        for line in _of_level(level, [each for each in verdict.problems if each.level == level])
    ]
    notices = sorted(verdict.notices, key=lambda notice: notice.kind not in _NOTICES_FIRST)
    lines += [annotation("notice", notice.text, title=notice.kind) for notice in notices[:_SHOWN]]
    return "\n".join(lines)


def annotation(
    level: str, message: str, *, title: str, path: str | None = None, line: int | None = None
) -> str:
    properties = {"title": title, "file": path, "line": str(line) if path and line else None}
    listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
    return f"::{level} {listed}::{_data(message)}"


def explained(problem: Problem) -> str:
    """A problem as plain text that stands alone: what is wrong, and what to type."""
    output = problem.output.strip()
    if len(output) > _OUTPUT_CHARACTERS:
        output = f"...{output[-_OUTPUT_CHARACTERS:]}"
    return "\n".join(filter(None, (problem.message, output, problem.advice, f"  {problem.fix}".rstrip())))


def _of_level(level: str, problems: Sequence[Problem]) -> Iterator[str]:
    # Each rule's first problem comes first, so that fifty of one kind hide no other kind.
    firsts = {problem.rule: problem for problem in reversed(problems)}
    ordered = sorted(problems, key=lambda problem: firsts[problem.rule] is not problem)
    room = _SHOWN if len(ordered) <= _SHOWN else _SHOWN - 1
    for problem in ordered[:room]:
        yield annotation(level, explained(problem), title=problem.rule, path=problem.path, line=problem.line)
    if rest := ordered[room:]:
        listed = "\n".join(f"{problem.rule}: {problem.message}" for problem in rest)
        yield annotation(level, listed, title=count(len(rest), f"more {level}"))


def _data(text: str) -> str:
    return visible(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(one_line(text)).replace(":", "%3A").replace(",", "%2C")
