"""Decides the two steps that `next_step` cannot: the first for a request, and one that follows the gate.

`run` asks for these. It begins before there is any change, and it runs the gate before it starts a validator.
"""

from collections.abc import Sequence

from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import UNEARNED, WEAKENED
from sessionkit.discipline.steps import Step

_RULES_THAT_A_BUILDER_CAN_MEET = (
    "contract-red",
    "checker-red",
    UNEARNED,
    WEAKENED,
    "stale-validation",
    "out-of-scope",
    "contract-changed",
)


def step_for_a_request(policy: Policy) -> Step:
    """Return the step that begins the work on a request. It is planned even where it need not be."""
    return Step("open", "planning" if "exploration" in policy.may_skip else "exploration")


def depends_on_the_gate(step: Step) -> bool:
    """Return whether the builder's part is over by the records, so that the gate has a say in the step."""
    return step.actor == "reviewer" or step.kind in ("merge", "repair")


def step_after_the_gate(step: Step, errors: Sequence[Problem]) -> tuple[Step, list[Problem]]:
    """Return the step that is due once the gate has found these errors, with those that call for it.

    What a builder can cure comes first, so that no validator looks at what the gate would refuse anyway. If
    no error calls for another step, the given one stands. If that is the merge, any errors take a person.
    """
    unconfirmed = [error for error in errors if error.calls_for("confirm")]
    for_the_builder = [
        error for error in errors if error.rule in _RULES_THAT_A_BUILDER_CAN_MEET and error not in unconfirmed
    ]
    if for_the_builder:
        return Step("mend", step.mode, rule=for_the_builder[0].rule), for_the_builder
    if unconfirmed and step.actor != "reviewer":
        return Step("confirm", "validation"), unconfirmed
    return step, []
