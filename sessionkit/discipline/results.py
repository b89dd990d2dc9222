"""A command that the gate wants run, and how that went."""

from typing import Literal

from sessionkit.discipline.frozen import frozen


@frozen
class Command:
    """A checker, or with `stream`, a check of that stream's contract."""

    name: str
    run: str
    timeout: int = 600
    stream: str | None = None


@frozen
class Result:
    command: Command
    outcome: Literal["passed", "failed", "timed-out", "could-not-start"]
    status: int | None = None
    seconds: float = 0.0
    output: str = ""  # Only its end.
    remembered: bool = False  # It passed on the same files earlier, and was not run again.

    @property
    def is_green(self) -> bool:
        return self.outcome == "passed"

    @property
    def ending(self) -> str:
        """How it ended, to follow the command's name in a sentence."""
        return {
            "passed": "passed",
            "failed": f"failed with exit status {self.status}",
            "timed-out": f"timed out after {self.command.timeout} s",
            "could-not-start": "could not start",
        }[self.outcome]
