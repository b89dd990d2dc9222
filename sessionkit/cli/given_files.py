"""Reading a file that a person names, and pointing at a problem in it."""

import re
import sys
from dataclasses import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.problems import Problem
from sessionkit.store.work_files import read_start
from sessionkit.store.yaml_limits import MAX_BYTES


def given_file(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        return read_start(name)
    except OSError as error:
        raise SessionkitError(
            f"{name} cannot be read: {error.strerror}. For a template to fill in:",
            "sessionkit handoff --template",
        ) from error


def located(problem: Problem, content: bytes, path: str, retry: str) -> Problem:
    """A problem of the draft, with its place in the file and the command that tries again."""
    if problem.rule == "invalid-record" and problem.path == path:
        return replace(problem, advice="Correct it, then:", fix=retry)
    if problem.path or problem.rule not in ("invalid-record", "thin-handoff"):
        return problem
    field, _, quoted = problem.message.partition(": ")
    lines = content.decode("utf-8", "replace").splitlines()
    clues = (quoted.strip('"').removesuffix("...")[:30], f"{re.split('[ .]', field)[0]}:")
    numbers = (
        number
        for clue in clues
        for number, line in enumerate(lines, 1)
        if clue and clue in line and not line.startswith("#")
    )
    return replace(problem, path=path, line=next(numbers, None))
