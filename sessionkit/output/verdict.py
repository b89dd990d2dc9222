"""A verdict as text and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TextIO

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Result
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.output.terminal import one_line, paint, visible

_MOST_PATHS = 10
_MOST_OUTPUT_LINES = 30


def verdict_text(verdict: Verdict, action: str, stream: TextIO) -> str:
    """`action` is what was judged, such as "Push to main". A refusal ends with the command that cures it."""
    if not verdict.passes:
        headline = paint(f"{one_line(action)} refused.", "red", stream)
    elif verdict.would_refuse:
        headline = paint(
            f"{one_line(action)} passes, but only because the policy says `enforce: warn`.", "yellow", stream
        )
    else:
        headline = paint(f"{one_line(action)} passes.", "green", stream)
    points = [_notice(notice, stream) for notice in verdict.notices]
    points += [_result(result) for result in verdict.facts.results if result.is_green]
    return "\n\n".join(
        filter(None, ("\n".join([headline, *points]), problems_text(verdict.problems, stream)))
    )


def problems_text(problems: Iterable[Problem], stream: TextIO) -> str:
    """Warnings first. Problems that share a cure are listed together, above it."""
    cures: dict[tuple[bool, Cure], list[Problem]] = {}
    for problem in problems:
        cures.setdefault((problem.level == "error", problem.fix), []).append(problem)
    blocks = []
    for _, group in sorted(cures.items(), key=lambda item: item[0][0]):
        lines = [line for _, alike in groupby(group, _likeness) for line in _described(list(alike), stream)]
        lines += [_indented(group[-1].advice, 4)] if group[-1].advice else []
        blocks.append("\n".join([*lines, paint(_indented(str(group[-1].fix), 6), "bold", stream)]))
    return "\n\n".join(blocks)


def verdict_data(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": "pass" if verdict.passes else "refuse",
        "problems": [problem_data(problem) for problem in verdict.problems],
        "target": verdict.target or None,
        "streams": [stream.name for stream in verdict.facts.active],
        "notices": [notice._asdict() for notice in verdict.notices],
        "results": [
            {
                "name": each.command.name,
                "run": each.command.run,
                "stream": each.command.stream,
                "outcome": each.outcome,
            }
            for each in verdict.facts.results
        ],
    }


def problem_data(problem: Problem) -> dict[str, Any]:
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


def _notice(notice: Notice, stream: TextIO) -> str:
    if notice.kind == "override":
        return paint(_indented(f"OVERRIDE on {notice.stream}: {notice.text}", 2), "yellow", stream)
    return _indented(notice.text, 2)


def _result(result: Result) -> str:
    kind = "Contract" if result.command.stream else "Checker"
    when = " earlier, on the same files" if result.remembered else ""
    return f"  {kind} {one_line(result.command.name)} passed{when}."


def _likeness(problem: Problem) -> tuple[str, str, str]:
    return problem.rule, _about_this_file(problem), problem.output


def _about_this_file(problem: Problem) -> str:
    path = problem.path
    return (
        f"This file {problem.message[len(path) + 1 :]}"
        if path and problem.message.startswith(f"{path} ")
        else problem.message
    )


def _described(alike: list[Problem], stream: TextIO) -> Iterator[str]:
    first = alike[0]
    label = first.rule if first.level == "error" else f"warning: {first.rule}"
    places = [one_line(each.place) for each in alike if each.path]
    if len(places) > _MOST_PATHS:
        places[_MOST_PATHS:] = [f"and {len(places) - _MOST_PATHS:,} more"]
    heading = paint(label, "red" if first.level == "error" else "yellow", stream)
    yield f"  {heading}  {places[0]}" if places else f"  {heading}"
    yield from (" " * (len(label) + 4) + place for place in places[1:])
    message = _about_this_file(first)
    yield _indented(message.replace("This file", "Each of these", 1) if len(places) > 1 else message, 4)
    output = visible(first.output.strip("\n").rstrip()).splitlines()
    if len(output) > _MOST_OUTPUT_LINES:
        output[:-_MOST_OUTPUT_LINES] = ["..."]
    yield from (f"    | {line}".rstrip() for line in output)


def _indented(text: str, depth: int) -> str:
    return "\n".join(" " * depth + line for line in visible(text).split("\n"))
