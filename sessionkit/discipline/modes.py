"""This module holds the table of the five modes, their order, and what a read-only mode may change."""

import re
from typing import Literal, NamedTuple

Mode = Literal["exploration", "planning", "execution", "validation", "resolution"]
Kind = Literal["synthesis", "plan", "claims", "findings", "remediation"]
_LIKE_A_TEST = r"(?i)test|spec|fixture|check|\.feature$|(^|/)(t|features)/|(?<![a-z0-9])e2e"


class ModeRow(NamedTuple):
    """A row says who works in a mode, which handoffs it may open on, and which it writes."""

    role: str
    opens_on: tuple[Kind, ...]
    hands_off: Kind
    read_only: bool
    # A handoff replaces those before it at its own stage or a later one. Remediation is newer claims.
    stage: int


MODES: dict[Mode, ModeRow] = {
    "exploration": ModeRow("explorer", (), "synthesis", True, 0),
    "planning": ModeRow("planner", ("synthesis", "findings"), "plan", True, 1),
    "execution": ModeRow("builder", ("plan",), "claims", False, 2),
    "validation": ModeRow("validator", ("claims", "remediation"), "findings", True, 3),
    "resolution": ModeRow("resolver", ("findings",), "remediation", False, 2),
}
ORDER: tuple[Mode, ...] = tuple(MODES)
MODE_OF: dict[Kind, Mode] = {row.hands_off: mode for mode, row in MODES.items()}


def is_before(mode: Mode, other: Mode) -> bool:
    """Return whether `mode` comes earlier than `other` in the table."""
    return ORDER.index(mode) < ORDER.index(other)


def modes_between(first: Mode, last: Mode) -> tuple[Mode, ...]:
    """Return the modes from `first` up to, and not including, `last`."""
    return ORDER[ORDER.index(first) : ORDER.index(last)]


def boundaries_of(span: str) -> tuple[str, ...]:
    """Return the single boundaries in a span `FROM:TO`, or nothing if work never crosses that way.

    For `planning:validation` they are `planning:execution` and `execution:validation`.
    """
    if span == "resolution:validation":  # This is the one boundary that is crossed against ORDER.
        return (span,)
    first, _, last = span.partition(":")
    if first not in MODES or last not in MODES:
        return ()
    return tuple(f"{mode}:{ORDER[ORDER.index(mode) + 1]}" for mode in modes_between(first, last))


def may_change(mode: Mode, path: str) -> bool:
    """Return whether a session in this read-only mode may change a governed path.

    Only a planner may, and only what looks like a test. No contract exists yet, so they have the benefit of
    the doubt. Sealing the plan checks the pins.
    """
    return mode == "planning" and re.search(_LIKE_A_TEST, path) is not None


def what_may_change_words(mode: Mode) -> str:
    """Return what a read-only mode may change, in words that follow "may change" in a sentence."""
    return "only the tests that the contract pins" if mode == "planning" else "no governed file"
