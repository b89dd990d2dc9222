"""A step: what has to be done next, by whom, and on what.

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
    "mend",  # The work is validated, and a command is known to be red.
    "merge",  # Nothing is left to do but the gate.
]
Actor = Literal["author", "reviewer", "anyone"]
CLAIMING: tuple[StepKind, ...] = ("claim", "answer-findings", "claim-edit")
REVIEWING: tuple[StepKind, ...] = ("validate", "confirm")


class Step(Struct, frozen=True):
    """One thing to do. `mode` is the mode that the stream is in, and None where it is over or not begun."""

    kind: StepKind
    mode: Mode | None = None
    lenses: tuple[str, ...] = ()  # Those that a validation is still needed through.
    findings: tuple[str, ...] = ()  # Those to answer by name. A single fix is answered by the claim's text.
    paths: tuple[str, ...] = ()  # Those that changed after the claims.
    handoffs: int = 0  # How many a fan-in merges.
    rule: str = ""  # The one that a red command breaks.

    @property
    def actor(self) -> Actor:
        """Whose turn it is."""
        if self.kind in ("begin", "repair", "fan-in", "merge"):
            return "anyone"
        is_about_the_work = self.kind in (*CLAIMING, "mend")
        return "reviewer" if self.mode == "validation" and not is_about_the_work else "author"
