"""Renders the gate's verdict, and any list of problems, as text for a terminal and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TextIO

from sessionkit.discipline.commands import Result
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.output.terminal import one_line, paint, visible

_MOST_PATHS = 10
_MOST_OUTPUT_LINES = 30


def verdict_text(verdict: Verdict, action: str, stream: TextIO) -> str:
    """Return the verdict as text: a headline, the notices and the commands that passed, and the problems.

    `action` is what was judged, such as "Push to main". `stream` is where the text will be printed, which
    decides whether it has colour. A refusal ends with the command that cures it.
    """
    lines = [_headline(verdict, one_line(action), stream)]
    lines += [_notice_text(notice, stream) for notice in verdict.notices]
    lines += [_passed_text(result) for result in verdict.facts.results if result.is_green]
    if verdict.problems:
        lines += ["", problems_text(verdict.problems, stream)]
    return "\n".join(lines)


def problems_text(problems: Iterable[Problem], stream: TextIO) -> str:
    """Return the problems as text, warnings first. Those that share a cure are listed together, above it."""
    warnings: dict[Cure, list[Problem]] = {}
    errors: dict[Cure, list[Problem]] = {}
    for problem in problems:
        by_cure = errors if problem.level == "error" else warnings
        by_cure.setdefault(problem.fix, []).append(problem)
    return "\n\n".join(_with_their_cure(group, stream) for group in (*warnings.values(), *errors.values()))


def verdict_data(verdict: Verdict) -> dict[str, Any]:
    """Return the verdict as `--format json` prints it."""
    return {
        "verdict": "pass" if verdict.passes else "refuse",
        "problems": [problem_data(problem) for problem in verdict.problems],
        "target": verdict.target or None,
        "streams": [stream.name for stream in verdict.facts.active],
        "notices": [notice._asdict() for notice in verdict.notices],
        "results": [_result_data(result) for result in verdict.facts.results],
    }


def problem_data(problem: Problem) -> dict[str, Any]:
    """Return a problem as `--format json` prints it. A failed command's output is part of the message."""
    return {
        "rule": problem.rule,
        "level": problem.level,
        "path": problem.path,
        "line": problem.line,
        "message": f"{problem.message}\n{problem.output}".rstrip(),
        "advice": problem.advice,
        "fix": str(problem.fix),
        "stream": problem.stream,
    }


def _result_data(result: Result) -> dict[str, Any]:
    command = result.command
    return {"name": command.name, "run": command.run, "stream": command.stream, "outcome": result.outcome}


def _headline(verdict: Verdict, action: str, stream: TextIO) -> str:
    if not verdict.passes:
        return paint(f"{action} refused.", "red", stream)
    if verdict.would_refuse:
        return paint(f"{action} passes, but only because the policy says `enforce: warn`.", "yellow", stream)
    return paint(f"{action} passes.", "green", stream)


def _notice_text(notice: Notice, stream: TextIO) -> str:
    if notice.kind == "override":
        return paint(_indented(f"OVERRIDE on {notice.stream}: {notice.text}", 2), "yellow", stream)
    return _indented(notice.text, 2)


def _passed_text(result: Result) -> str:
    kind = "Contract" if result.command.stream else "Checker"
    when = " earlier, on the same files" if result.is_from_earlier_run else ""
    return f"  {kind} {one_line(result.command.name)} passed{when}."


def _with_their_cure(problems: list[Problem], stream: TextIO) -> str:
    lines: list[str] = []
    for _, alike in groupby(problems, _all_but_the_place):
        lines += _described(list(alike), stream)
    last = problems[-1]
    if last.advice:
        lines.append(_indented(last.advice, 4))
    lines.append(paint(_indented(str(last.fix), 6), "bold", stream))
    return "\n".join(lines)


def _all_but_the_place(problem: Problem) -> tuple[str, str, str]:
    return problem.rule, _message_without_the_path(problem), problem.output


def _message_without_the_path(problem: Problem) -> str:
    if problem.path and problem.message.startswith(f"{problem.path} "):
        return f"This file{problem.message.removeprefix(problem.path)}"
    return problem.message


def _described(alike: list[Problem], stream: TextIO) -> Iterator[str]:
    """Yield the lines for problems that differ only in their places: the rule, the places and the message."""
    first = alike[0]
    label, colour = (first.rule, "red") if first.level == "error" else (f"warning: {first.rule}", "yellow")
    places = [one_line(problem.place) for problem in alike if problem.path]
    if len(places) > _MOST_PATHS:
        places = [*places[:_MOST_PATHS], f"and {len(places) - _MOST_PATHS:,} more"]

    heading = f"  {paint(label, colour, stream)}"
    yield f"{heading}  {places[0]}" if places else heading
    margin = " " * len(f"  {label}  ")
    yield from (margin + place for place in places[1:])

    message = _message_without_the_path(first)
    if len(places) > 1:
        message = message.replace("This file", "Each of these", 1)
    yield _indented(message, 4)
    yield from _end_of_output(first.output)


def _end_of_output(output: str) -> list[str]:
    lines = visible(output.strip("\n").rstrip()).splitlines()
    if len(lines) > _MOST_OUTPUT_LINES:
        lines = ["...", *lines[-_MOST_OUTPUT_LINES:]]
    return [f"    | {line}".rstrip() for line in lines]


def _indented(text: str, depth: int) -> str:
    return "\n".join(" " * depth + line for line in visible(text).split("\n"))
