"""Laws 1, 3, 5 and 7."""

import pytest

from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.ledger import Ending
from tests.discipline.records import SMALL, Records, edit, errors, finding, policy, problems


def validated(*findings):
    records = Records()
    records.plan()
    records.claim()
    records.validate(*findings)
    return records


def test_the_whole_table_in_order():
    records = Records()
    steps = [
        (records.explore, "planning"),
        (records.plan, "execution"),
        (records.claim, "validation"),
        (lambda: records.validate(finding()), "resolution"),
        (records.resolve, "validation"),
        (lambda: records.validate(finding(), finding("pivot", "F2")), "planning"),
        (records.plan, "execution"),
        (lambda: records.claim(says={"items": records.answers()}), "validation"),
        (lambda: records.validate(finding("accept")), None),
    ]
    for step, following in steps:
        step()
        assert (records.at.next, problems(records, purpose=None)) == (following, [])
    assert problems(records, policy=policy(may_skip=(), small_change=0)) == []


def test_a_session_names_the_handoff_that_it_opens_on():
    records = Records()
    records.plan()
    records.claim(receives=())
    assert errors(records, purpose="push") == {"missing-handoff"}


@pytest.mark.parametrize("mode", ["validation", "resolution"])
def test_no_declaration_opens_a_mode_that_has_nothing_to_open_on(mode):
    records = Records()
    records.plan()
    records.open(mode, skips=("execution", "validation"), reason="There is no time.")
    assert "missing-handoff" in errors(records, purpose=None)


def test_governed_files_change_only_once_execution_is_reached():
    records = Records()
    records.explore()
    assert errors(records, purpose="push", loose=[edit()]) == {"missing-handoff"}
    records.plan()
    assert errors(records, purpose="push", loose=[edit()]) == set()


def test_an_approval_cannot_stand_in_for_a_remediation():
    records = validated(finding())
    records.writing().validate()
    [problem] = problems(records, purpose=None)
    assert (problem.rule, str(problem.fix).split()[1]) == ("missing-handoff", "claim")


def test_going_back_needs_a_reversion():
    records = validated()
    silent = records.fork()
    silent.plan()
    records.back("planning")
    records.plan()
    assert errors(silent, purpose=None) == {"illegal-transition"}
    assert errors(records, purpose=None) == set()


def test_a_reversion_cannot_go_forward_to_dodge_the_plan():
    records = Records()
    records.back("execution")
    records.claim(edit(lines=500))
    records.validate()
    assert errors(records) == {"illegal-transition"}


@pytest.mark.parametrize(
    ("mode", "expected"), [("resolution", {"illegal-transition"}), ("validation", set())]
)
def test_a_finished_stream_goes_back_only_to_a_mode_that_can_open(mode, expected):
    records = validated()
    records.back(mode)
    assert errors(records, purpose=None) == expected


def test_a_reversion_holds_the_merge_though_a_validator_did_not_see_it():
    records = Records()
    records.claim()
    validator = records.fork()
    validator.validate()
    records.back("planning")
    assert errors(validator) == set()
    assert errors(records.merge(validator)) == {"unfinished-stream"}


def test_newer_claims_reopen_a_finished_stream():
    records = validated()
    records.claim(edit(new="c"))
    assert errors(records) == {"unfinished-stream"}
    records.validate()
    assert errors(records) == set()


@pytest.mark.parametrize("declared", [{"reason": None}, {"skips": ()}, {"skips": ("planning",)}])
def test_a_skip_is_declared_with_a_reason(declared):
    records = Records()
    records.claim(**declared)
    records.validate()
    assert errors(records) == {"undeclared-skip"}


@pytest.mark.parametrize(("lines", "expected"), [(30, set()), (31, {"undeclared-skip"})])
def test_only_a_small_change_skips_planning_even_once_it_is_approved(lines, expected):
    records = Records()
    records.claim(edit(lines=lines))
    records.validate()
    assert errors(records) == expected
    assert errors(records, policy=policy(may_skip=("exploration", "planning"))) == set()
    assert errors(records, policy=policy(small_change=0)) == {"undeclared-skip"}


@pytest.mark.parametrize(("lines", "expected"), [(60, set()), (61, {"undeclared-skip"})])
def test_a_small_change_may_double_in_review(lines, expected):
    records = Records()
    records.claim(edit(lines=30))
    records.validate(finding())
    records.resolve(edit(new="c", lines=lines))
    records.validate()
    assert errors(records) == expected


def test_the_measured_size_counts_and_not_the_recorded_one():
    records = Records()
    records.claim(edit(lines=1))
    records.validate()
    assert errors(records, coverage=Coverage(lines={records.name: 500})) == {"undeclared-skip"}


def test_validation_is_skipped_only_where_the_policy_says_so():
    records = Records()
    records.claim(skips=(*SMALL["skips"], "validation"))
    assert errors(records) == {"undeclared-skip"}
    assert errors(records, policy=policy(may_skip=("validation",))) == set()


def test_two_modes_are_never_open_together():
    records = Records()
    records.claim()
    validating = records.open("validation")
    records.open("validation", lens="security", by="second")
    assert errors(records, purpose="push") == set()
    records.open("execution")
    assert errors(records, purpose="push") == {"mode-overlap"}
    for session in records.stream.sessions:
        if session.mode == validating.mode:
            records.log(Ending(), session.opening)
    assert errors(records, purpose="push") == set()
