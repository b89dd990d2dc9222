"""Writes a verdict as workflow commands, which a GitHub Actions runner shows as annotations on the files."""

from collections.abc import Iterator, Sequence

from sessionkit.discipline.problems import Problem
from sessionkit.discipline.proofs import Unnoticed
from sessionkit.discipline.verdict import Verdict
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line, visible

_MOST_PER_LEVEL = 10  # A runner keeps this many annotations of each level for a step, and drops the rest.
_OUTPUT_CHARACTERS = 2000  # It cuts a message at 4,096.
_NOTICES_FIRST = ("override", "self-validation", "contract")


def annotations(verdict: Verdict) -> str:
    """Return the commands for the verdict's errors, warnings and notices, one to a line.

    The text has no final newline, and is empty when there is nothing to say.
    """
    lines: list[str] = []
    for level in ("error", "warning"):
        lines += _of_level(level, [problem for problem in verdict.problems if problem.level == level])
    warnings = sum(problem.level == "warning" for problem in verdict.problems)
    unnoticed = [line for proof in verdict.facts.proofs for line in proof.unnoticed]
    lines += unnoticed_annotations(unnoticed, room=max(0, _MOST_PER_LEVEL - warnings))
    notices = sorted(verdict.notices, key=lambda notice: notice.kind not in _NOTICES_FIRST)
    lines += [annotation("notice", notice.text, title=notice.kind) for notice in notices[:_MOST_PER_LEVEL]]
    return "\n".join(lines)


def unnoticed_annotations(lines: Sequence[Unnoticed], room: int = _MOST_PER_LEVEL) -> list[str]:
    """Return a warning on each line that no test notices, as far as there is room for them."""
    title = "No test notices this line"
    return [
        annotation("warning", f"The tests still passed after we {change}.", title=title, path=path, line=line)
        for path, line, change in lines[:room]
    ]


def annotation(
    level: str, message: str, *, title: str, path: str | None = None, line: int | None = None
) -> str:
    """Return one command, such as `::error title=T,file=F::message`. The texts may be anyone's."""
    properties = {"title": title, "file": path}
    if path and line:
        properties["line"] = str(line)
    listed = ",".join(f"{name}={_escaped_property(value)}" for name, value in properties.items() if value)
    return f"::{level} {listed}::{_escaped_message(message)}"


def explained(problem: Problem) -> str:
    """Return a problem as plain text that stands alone: what is wrong, and what to type."""
    output = problem.output.strip()
    if len(output) > _OUTPUT_CHARACTERS:
        output = f"...{output[-_OUTPUT_CHARACTERS:]}"
    cure = f"  {problem.fix}".rstrip()
    return "\n".join(part for part in (problem.message, output, problem.advice, cure) if part)


def _of_level(level: str, problems: Sequence[Problem]) -> Iterator[str]:
    """Yield an annotation for each problem. If they are too many, the last annotation lists the rest."""
    # Each rule's first problem comes first, so that fifty of one kind hide no other kind.
    first_of_rule = {problem.rule: problem for problem in reversed(problems)}
    ordered = sorted(problems, key=lambda problem: first_of_rule[problem.rule] is not problem)
    room = _MOST_PER_LEVEL if len(ordered) <= _MOST_PER_LEVEL else _MOST_PER_LEVEL - 1
    for problem in ordered[:room]:
        yield annotation(level, explained(problem), title=problem.rule, path=problem.path, line=problem.line)
    if rest := ordered[room:]:
        listed = "\n".join(f"{problem.rule}: {problem.message}" for problem in rest)
        yield annotation(level, listed, title=count(len(rest), f"more {level}"))


def _escaped_message(text: str) -> str:
    return visible(text).replace("%", "%25").replace("\n", "%0A")


def _escaped_property(text: str) -> str:
    return _escaped_message(one_line(text)).replace(":", "%3A").replace(",", "%2C")
