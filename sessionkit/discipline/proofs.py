"""This module defines what a proof finds: whether a change's tests notice it. See the package `proof`."""

from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.discipline.commands import Command
from sessionkit.discipline.wording import count

Basis = Literal[
    "break-noticed",  # The tests fail without the code, and on a break in it.
    "no-break",  # They fail without the code, twice. No break loads, or only harmless ones do.
    "no-time-for-breaks",  # They fail without the code.
    "passes-without",  # They pass without the code.
    "no-break-noticed",  # They fail without the code, but on no break in it.
    "untested",  # No test changed, and the old ones notice no break.
    "unearned-elsewhere",  # Another job has found one of those three, or a red run.
    "refactoring",  # No test changed, and the old ones notice a break.
    "no-code",
    "red",  # They fail on the change as it is.
    "no-time",
]
_EARNED: tuple[Basis, ...] = ("break-noticed", "no-break", "no-time-for-breaks")
_NOT_EARNED: tuple[Basis, ...] = ("passes-without", "no-break-noticed", "untested", "unearned-elsewhere")
# `{it}` is the command's name, as in "the check last-page".
_SENTENCES: dict[Basis, str] = {
    "break-noticed": "{it} fails without the change, and on a small break in it.",
    "no-break": "{it} fails without the change. No break could show more, so that alone decides.",
    "no-time-for-breaks": "{it} fails without the change. With no time for breaks, that alone decides.",
    "passes-without": "{it} passes on the new tests even without the change.",
    "no-break-noticed": "{it} passes with {breaks} in the changed lines, so no test checks what they do.",
    "untested": "no test changed, and nothing shows that {it} notices the changed lines.",
    "unearned-elsewhere": "{it} has not shown that it notices the change. The log of its run says why.",
    "refactoring": "no test changed, and {it} notices a break in the changed lines, as in a refactoring.",
    "no-code": "no code changed, so there is nothing for {it} to notice.",
    "red": "{it} fails in a temporary checkout of the change as it is, so no other run could show anything.",
    "no-time": "{it} did not end in time.",
}


class Unnoticed(NamedTuple):
    """No test noticed any break on this line. `change` says what one of them did, as in "deleted `x()`"."""

    path: str
    line: int
    change: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.change}"


class OldTests(Struct, frozen=True):
    """This says how the base's tests fared on the new code. The other fields are for a failure."""

    outcome: Literal["passed", "failed", "not-run"] = "not-run"
    path: str | None = None  # One of the tests or settings that the change edits.
    command: str = ""  # Its name.
    output: str = ""

    @property
    def words(self) -> str:
        """A sentence on a failure."""
        return f"With the tests as they were, {self.command} fails: the change alters what a test held."


class Proof(Struct, frozen=True):
    """A proof says whether some commands, which are one contract's checks or else tests, notice a change."""

    commands: tuple[Command, ...]
    basis: Basis
    # The `run` of each command that failed without the code, if that was tried.
    red_without: tuple[str, ...] | None = None
    unnoticed: tuple[Unnoticed, ...] = ()
    noticed_lines: int = 0
    untried_lines: int | None = None  # For lack of time. It is None if the proof stopped at its verdict.
    breaks_missed: int = 0
    runs: int = 0
    seconds_a_run: float = 0
    output: str = ""  # What may explain the verdict, such as the end of a red run.

    @property
    def stream(self) -> str | None:
        """The name of the stream whose checks were run, or None if they were no contract's."""
        return self.commands[0].stream

    @property
    def earned(self) -> bool | None:
        """Whether the tests notice the change. It is None where there is nothing to earn, or no telling."""
        return self.basis in _EARNED if self.basis in (*_EARNED, *_NOT_EARNED) else None

    @property
    def cannot_tell(self) -> bool:
        return self.basis in ("red", "no-time")

    def sentence(self, subject: str | None = None) -> str:
        """Return what it shows, about `subject` or else about its commands by their names."""
        names = " and ".join(command.name for command in self.commands)
        breaks = "a break" if self.breaks_missed == 1 else "each break"
        if self.breaks_missed > 1:
            breaks = f"each of {count(self.breaks_missed, 'break')}"
        subject = subject or f"the {'check' if self.stream else 'checker'} {names}"
        text = _SENTENCES[self.basis].format(it=subject, breaks=breaks)
        return text[0].upper() + text[1:]
