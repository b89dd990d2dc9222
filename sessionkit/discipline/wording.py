"""This module builds the small phrases that messages in every layer share."""

from collections.abc import Collection, Sequence


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 test" or "1,200 tests"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int) -> str:
    """Return at most that many names and the number of the others, such as "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def approvers_named(approvers: Sequence[str], authors: Collection[str]) -> str:
    """Return the approvers as a list in words, in which nobody's approval of their own work goes unmarked."""
    return ", ".join(f"{name} (an author)" if name in authors else name for name in approvers)
