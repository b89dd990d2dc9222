"""This module defines a problem, which is what a rule reports."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.steps import Step, StepKind

Level = Literal["error", "warning"]


class Problem(Struct, frozen=True):
    """A problem is one breach of a rule.

    `message` says what is wrong. `advice` leads in to `fix`, a command that works when pasted.
    """

    rule: str
    message: str
    fix: Cure
    advice: str = ""
    level: Level = "error"
    path: str | None = None
    line: int | None = None
    stream: str | None = None
    output: str = ""  # The end of a failed command's output.
    step: Step | None = None  # What `fix` does, where that is a step of the stream.

    def calls_for(self, *kinds: StepKind) -> bool:
        """Return whether its cure is a step of one of these kinds."""
        return self.step is not None and self.step.kind in kinds

    @property
    def identity(self) -> tuple[str, str | None, str]:
        """Return what stays the same when a problem is found again, at any level and with any cure."""
        return self.rule, self.path, self.message

    @property
    def place(self) -> str:
        """Return PATH:LINE, or as much of that as is known."""
        if not self.path:
            return ""
        return f"{self.path}:{self.line}" if self.line else self.path


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    """Return the problems that are errors, without the warnings."""
    return [problem for problem in problems if problem.level == "error"]
