"""What a rule reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning"]


@dataclass(frozen=True)
class Problem:
    """`message` says what is wrong. `advice` leads in to `fix`, a command that works when pasted."""

    rule: str
    message: str
    fix: str
    advice: str = ""
    level: Level = "error"
    path: str | None = None
    line: int | None = None
    stream: str | None = None
    output: str = ""  # The end of a failed command's output.


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.level == "error"]
