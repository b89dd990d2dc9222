"""The steps that only `run` asks for, as pure functions."""

import pytest

from sessionkit.discipline.cures import NO_COMMAND
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.run_steps import depends_on_the_gate, step_after_the_gate, step_for_a_request
from sessionkit.discipline.steps import Step

VALIDATE, CONFIRM, MERGE = Step("validate", "validation"), Step("confirm", "validation"), Step("merge")
RED = Problem("contract-red", "The check fails.", NO_COMMAND)
UNCONFIRMED = Problem("contract-red", "Nobody confirmed the manual check.", NO_COMMAND, step=CONFIRM)
FOR_A_PERSON = Problem("secret-in-record", "A record holds a token.", NO_COMMAND)


def test_a_request_is_planned_and_explored_first_only_where_that_is_demanded():
    assert step_for_a_request(Policy(may_skip=("exploration", "planning"))).mode == "planning"
    assert step_for_a_request(Policy(may_skip=())).mode == "exploration"


def test_the_gate_has_a_say_only_once_the_work_is_claimed():
    assert depends_on_the_gate(VALIDATE) and depends_on_the_gate(MERGE)
    assert not depends_on_the_gate(Step("claim", "execution"))
    assert not depends_on_the_gate(Step("answer-findings", "resolution"))


@pytest.mark.parametrize(
    ("step", "errors", "kind", "because_of"),
    [
        (VALIDATE, [], "validate", []),
        (VALIDATE, [FOR_A_PERSON, RED], "mend", [RED]),
        (VALIDATE, [UNCONFIRMED], "validate", []),
        (MERGE, [], "merge", []),
        (MERGE, [UNCONFIRMED, RED], "mend", [RED]),
        (MERGE, [UNCONFIRMED], "confirm", [UNCONFIRMED]),
        (MERGE, [FOR_A_PERSON], "merge", []),
    ],
)
def test_the_builder_cures_what_it_can_before_a_validator_is_asked(step, errors, kind, because_of):
    due, problems = step_after_the_gate(step, errors)
    assert (due.kind, problems) == (kind, because_of)
