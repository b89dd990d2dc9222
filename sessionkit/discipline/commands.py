"""This module defines a command that must pass, and how a run of it ended."""

from typing import Literal

from msgspec import Struct


class Command(Struct, frozen=True):
    """A command is one of the policy's checkers or, with `stream`, a check of that stream's contract."""

    name: str
    run: str
    timeout: int = 600  # In seconds.
    stream: str | None = None


class Result(Struct, frozen=True):
    """A result says how one command ended."""

    command: Command
    outcome: Literal["passed", "failed", "timed-out", "could-not-start"]
    status: int | None = None  # The exit status.
    seconds: float = 0.0
    output: str = ""  # The end of what it printed.
    is_from_earlier_run: bool = False  # The outcome is that of an earlier run on the same files.
    note: str = ""  # What the user must hear, whatever the outcome.

    @property
    def is_green(self) -> bool:
        return self.outcome == "passed"

    @property
    def ending(self) -> str:
        """Return how the command ended, in words that follow its name in a sentence."""
        match self.outcome:
            case "passed":
                return "passed"
            case "timed-out":
                return f"timed out after {self.command.timeout} s"
            case "could-not-start":
                return "could not start"
        return (
            "was red when it last ran"
            if self.is_from_earlier_run
            else f"failed with exit status {self.status}"
        )
