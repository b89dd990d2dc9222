"""Each kind of step: when it is due, whose turn it is, and how a terminal words it."""

from typing import get_args

import pytest

from sessionkit.discipline.advice import advice_for, advice_for_an_agent, state_before
from sessionkit.discipline.cures import NO_COMMAND
from sessionkit.discipline.handoffs import Check, Lens
from sessionkit.discipline.next_steps import (
    first_step,
    hand_over,
    next_step,
    step_that_ends,
    step_that_replaces,
)
from sessionkit.discipline.policy import FreshContext
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import Step, StepKind
from tests.discipline.records import POLICY, Records, finding, policy, problems

ACCEPT = 'sessionkit accept "what you examined"'
CLAIM = 'sessionkit claim "what you changed and why"'
TITLE = '--title "what the work is"'


def due(records, policy=POLICY, **known):
    """Return the step that is due, its actor, and the command that a terminal gives for it."""
    return worded(next_step(policy, records.stream, **known), policy)


def worded(step, policy=POLICY):
    return step, step.actor, str(advice_for(policy, step).command)


def state(records, policy=POLICY, **known):
    return state_before(policy, next_step(policy, records.stream, **known))


def claimed_work(**opening):
    records = Records()
    records.claim(**opening)
    return records


def finished_work():
    records = claimed_work()
    records.validate()
    return records


@pytest.mark.parametrize("kind", get_args(StepKind))
def test_every_kind_has_words(kind):
    step = Step(kind, "planning")
    assert all(advice_for(POLICY, step)) and state_before(POLICY, step)


def test_begin():
    records = claimed_work()
    records.drop()
    assert due(records) == (Step("begin"), "anyone", f"sessionkit start {TITLE}")
    assert state(records) == "was dropped"


def test_repair():
    records = claimed_work()
    records.handoffs.clear()
    assert due(records) == (Step("repair"), "anyone", "sessionkit check")
    assert state(records) == "has records that are damaged"


def test_plan_late():
    late = f'sessionkit start planning {TITLE} --reason "The work is already written."'
    assert worded(first_step(POLICY, 31)) == (Step("plan-late", "planning"), "author", late)
    with_exploration = first_step(policy(may_skip=()), 31)
    assert worded(with_exploration) == (
        Step("plan-late", "exploration"),
        "author",
        f"sessionkit start {TITLE}",
    )


def test_a_change_with_no_stream_needs_no_plan_if_it_is_small_or_the_policy_says_so():
    assert first_step(POLICY, None) == Step("merge")
    assert first_step(POLICY, 30) == Step("claim", "execution")
    assert first_step(policy(may_skip=("exploration", "planning")), 500) == Step("claim", "execution")
    assert first_step(policy(small_change=0), 0).kind == "plan-late"


def test_open():
    records = Records()
    records.explore()
    assert due(records) == (Step("open", "planning"), "author", "sessionkit start")
    assert state(records) == "is in planning, with no plan yet"


def test_hand_off():
    records = Records()
    records.open("exploration")
    assert due(records) == (Step("hand-off", "exploration"), "author", "sessionkit handoff")
    assert step_that_ends(records.stream, records.stream.sessions[0]) == Step("hand-off", "exploration")


def test_fan_in():
    records = Records()
    other = records.fork()
    records.explore()
    other.explore()
    records.merge(other)
    assert due(records) == (
        Step("fan-in", "exploration", handoffs=2),
        "anyone",
        "sessionkit handoff --fan-in",
    )
    assert state(records) == "has 2 parallel exploration handoffs"


def test_answer_questions_falls_to_whoever_wrote_the_refused_handoff():
    records = Records()
    records.refuse(records.plan())
    assert due(records) == (Step("answer-questions", "planning"), "author", "sessionkit start")
    assert state(records) == "was returned to planning with questions"

    records = claimed_work()
    records.refuse(records.validate(finding()))
    assert due(records) == (Step("answer-questions", "validation"), "reviewer", "sessionkit start")


def test_claim():
    records = Records()
    records.plan()
    assert due(records) == (Step("claim", "execution"), "author", CLAIM)
    assert state(records) == "is waiting for the builder's claims"


def test_answer_findings_names_them_only_if_there_are_several():
    one, two = claimed_work(), claimed_work()
    one.validate(finding())
    assert due(one) == (Step("answer-findings", "resolution"), "author", CLAIM)
    assert state(one) == "has findings to answer"

    two.validate(finding(), finding(id="F2"))
    answering = f"{CLAIM} --answer 'F1=how you dealt with it' --answer 'F2=how you dealt with it'"
    assert due(two) == (Step("answer-findings", "resolution", findings=("F1", "F2")), "author", answering)


def test_claim_edit_is_the_authors_even_while_a_review_is_awaited():
    stale = ("src/app.py",)
    assert due(claimed_work(), stale=stale) == (
        Step("claim-edit", "validation", paths=stale),
        "author",
        CLAIM,
    )
    assert due(finished_work(), stale=stale) == (Step("claim-edit", paths=stale), "author", CLAIM)


def test_validate():
    assert due(claimed_work()) == (Step("validate", "validation"), "reviewer", ACCEPT)
    assert state(claimed_work()) == "is waiting for a validator"
    assert state(claimed_work(), policy(mode_names=(("validation", "review"),))) == "is waiting for review"


def test_a_refused_review_is_written_again_before_any_lens_is_asked_for():
    records = claimed_work()
    records.refuse(records.validate())
    step, actor, _ = due(records, policy(lenses=(Lens("security"),)))
    assert (step, actor) == (Step("answer-questions", "validation"), "reviewer")


def test_validate_through_a_lens_that_is_still_missing():
    careful = policy(lenses=(Lens("security"),))
    step = Step("validate", "validation", lenses=("security",))
    assert due(finished_work(), careful) == (step, "reviewer", f"{ACCEPT} --lens security")
    assert state(finished_work(), careful) == "is waiting for validation with the security lens"


def test_confirm():
    records = Records()
    records.plan(checks=(Check("looks", manual="The spinner stops after the last try."),))
    records.claim()
    records.validate()
    [problem] = problems(records)
    assert worded(problem.step) == (Step("confirm", "validation"), "reviewer", ACCEPT)


def test_mend_is_due_only_once_nothing_else_is():
    red = [Problem("checker-red", "The checker tests failed.", NO_COMMAND)]
    assert due(finished_work(), failures=red) == (
        Step("mend", rule="checker-red"),
        "author",
        "sessionkit done",
    )
    assert next_step(POLICY, claimed_work().stream, failures=red).kind == "validate"


def test_merge():
    assert due(finished_work()) == (Step("merge"), "anyone", "sessionkit gate")
    assert state(finished_work()) == "is finished"


def test_claims_and_reviews_can_be_replaced_directly_and_a_plan_cannot():
    records = Records()
    records.plan()
    records.claim()
    records.validate(lens="security")
    assert [step_that_replaces(records.stream, session) for session in records.stream.sessions] == [
        None,
        Step("claim", "execution"),
        Step("validate", "validation", lenses=("security",)),
    ]


@pytest.mark.parametrize(
    ("builder", "asking", "validator", "expected", "command"),
    [
        ("one", "one", "session", "agent", "sessionkit run"),
        ("one", "one", "person", "person", ACCEPT),
        ("run:1", "run:1", "session", "stop", ""),
        ("one", "two", "session", None, None),
        ("one", None, "session", None, None),
    ],
)
def test_the_agent_that_built_the_work_hands_its_validation_over(
    builder, asking, validator, expected, command
):
    in_force = policy(fresh_context=FreshContext(validator))
    stream = claimed_work(context=builder).stream
    step = next_step(in_force, stream)
    assert hand_over(in_force, stream, step, asking) == expected
    if expected:
        assert str(advice_for_an_agent(in_force, step, expected).command) == command
