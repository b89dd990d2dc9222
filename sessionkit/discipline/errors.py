"""This module defines the two expected ways for a command to fail. Any other exception is a bug."""

from __future__ import annotations

from sessionkit.discipline.cures import Cure

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sessionkit.discipline.problems import Problem


class SessionkitError(Exception):
    """The command could not run (exit status 2).

    Where a command puts that right, `cure` holds it as a value, and `fix` as text to paste.
    """

    def __init__(self, message: str, fix: Cure | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.cure = fix
        self.fix = str(fix) if fix else None


class GitError(SessionkitError):
    """Git failed where it was expected to work."""


class Refused(Exception):
    """The command would break a rule, or was given an invalid record (exit status 1). `problems` say how."""

    def __init__(self, problems: Iterable[Problem], headline: str = "Nothing was written.") -> None:
        super().__init__(headline)
        self.problems = tuple(problems)
        self.headline = headline
