"""This module defines a step: what has to be done next, by whom, and on what.

A step holds no words. `next_steps` decides which one is due, and each host words it for its reader: `advice`
as a command for a terminal, `pull_requests` as something to do in a browser, and `run` as a role to start.
"""

from typing import Literal

from msgspec import Struct

from sessionkit.discipline.modes import Mode

StepKind = Literal[
    "begin",  # No work is under way, so begin a stream.
    "repair",  # The stream's records are damaged.
    "plan-late",  # Work is committed that has no stream, and that is too large to go without a plan.
    "open",  # Open a session in the step's mode.
    "hand-off",  # Write the synthesis or the plan of the session that is open.
    "fan-in",  # Merge parallel handoffs.
    "answer-questions",  # Write a refused handoff again.
    "claim",  # Commit the work, and say what it does.
    "answer-findings",  # Commit the fixes, and answer the findings.
    "claim-edit",  # Describe an edit that came after the claims.
    "validate",  # Review the claimed change.
    "confirm",  # Confirm a manual check of the contract.
    "pull-request",  # Open one. It stands in for the claims, the plan and their validation.
    "mend",  # The work is validated, and a command is known to be red.
    "merge",  # Nothing is left to do but the gate.
]
Actor = Literal["author", "reviewer", "anyone"]
CLAIMING: tuple[StepKind, ...] = ("claim", "answer-findings", "claim-edit")
REVIEWING: tuple[StepKind, ...] = ("validate", "confirm")


class Step(Struct, frozen=True):
    """A step is one thing to do. `mode` is the one to do it in, and None if the stream is over or broken."""

    kind: StepKind
    mode: Mode | None = None
    lenses: tuple[str, ...] = ()  # The lenses through which a validation is still needed.
    approvals: int = 0  # How many more people must validate it, where some have already.
    findings: tuple[str, ...] = ()  # The fixes to answer by name. The claim's text answers a single one.
    paths: tuple[str, ...] = ()  # The paths that changed after the claims.
    handoffs: int = 0  # How many handoffs a fan-in merges.
    rule: str = ""  # The rule that a red command breaks.

    @property
    def actor(self) -> Actor:
        """Return whose turn it is."""
        if self.kind in ("begin", "repair", "fan-in", "merge"):
            return "anyone"
        # These fall to the author even while a review is awaited.
        if self.kind in (
            *CLAIMING,
            "pull-request",
            "mend",
        ):
            return "author"
        return "reviewer" if self.mode == "validation" else "author"
