"""The policy is the base's, and no team is ever locked out."""

import pytest

from tests.histories import land, on, refusals, rules_of, validate, verdict_on_push
from tests.team import PLAN, POLICY

FILE = ".sessionkit/policy.yaml"
UNCOVERED = {"uncovered-change"}
WEAKENINGS = {
    "deleted": {FILE: None},
    "exempt": {FILE: 'format: 1\nexempt: ["**"]\n'},
    "govern": {FILE: "format: 1\ngovern: [nothing]\n"},
    "enforce": {FILE: "format: 1\nenforce: warn\n"},
    "rules": {FILE: "format: 1\nrules: {uncovered-change: warning}\n"},
    "protect": {FILE: "format: 1\nprotect: [work]\n"},
    "routine": {FILE: 'format: 1\nroutine: [{by: [builder@example.com], paths: ["**"]}]\n'},
    "renamed": {FILE: None, ".sessionkit/policy.yml": 'format: 1\nexempt: ["**"]\n'},
}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WEAKENINGS)
def test_weakening_the_policy_does_nothing_for_the_change_itself(team, how):
    builder = team.found().branch("work")
    builder.commit({**WEAKENINGS[how], "src/app.txt": "unseen\n"})
    outcome = builder.gate()
    assert (outcome.errors, outcome.warnings) == (UNCOVERED, {"gate-changed"})
    assert {FILE, "src/app.txt"} <= {problem["path"] for problem in outcome.json["problems"]}
    assert rules_of(verdict_on_push(builder, "main", "origin/main", "HEAD")) == UNCOVERED
    builder.push()
    assert refusals(team.clone("ci", "work", "--single-branch")) == UNCOVERED


def test_a_push_by_address_is_judged_by_what_the_remote_had(team):
    builder = team.found()
    builder.git("remote", "remove", "origin")
    builder.commit(WEAKENINGS["protect"])
    verdict = verdict_on_push(builder, "main", "HEAD~1", "HEAD", remote=None)
    assert (verdict.facts.purpose, rules_of(verdict)) == ("merge", UNCOVERED)


def test_a_validated_policy_applies_from_the_next_change(team):
    builder = team.found().branch("work")
    builder.commit({FILE: POLICY.replace("docs/**", "src/**")})
    validate(builder)
    assert refusals(builder) == set()
    builder.branch("next", "main").edit("line 1", "free")
    assert refusals(builder) == UNCOVERED
    land(builder, "work")
    assert refusals(builder) == set()


def test_a_change_answers_for_the_policy_that_it_leaves(team):
    builder = team.found().branch("work")
    builder.commit({FILE: "format: 1\nprotekt: [main]\n"})
    assert "invalid-record" in refusals(builder)


@pytest.mark.parametrize(("policy", "expected"), [(POLICY, set()), ("protekt: main\n", {"invalid-record"})])
def test_the_first_policy_passes_if_it_is_valid(team, policy, expected):
    builder = team.found(None).branch("adopt")
    builder.commit({FILE: policy, "src/app.txt": "and whatever came with it\n"})
    assert refusals(builder) == expected
    assert rules_of(verdict_on_push(builder, "main", "origin/main", "HEAD")) == expected


def test_with_no_policy_anywhere_a_push_is_not_judged_and_the_gate_says_what_to_do(team):
    builder = team.found(None)
    builder.edit("line 1", "retry")
    assert verdict_on_push(builder, "main", "origin/main", "HEAD") is None
    outcome = builder.attempt("gate")
    assert outcome.status == 2
    assert "sessionkit init" in outcome.err


def test_a_branch_from_before_the_policy_is_judged_by_it(team):
    builder = team.found(None).branch("old")
    builder.commit({FILE: 'format: 1\nexempt: ["**"]\n', "src/app.txt": "unseen\n"})
    on(builder, "main", lambda: builder.commit({FILE: POLICY}))
    assert refusals(builder) == UNCOVERED


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("release", ["release/1", "release/main"])
def test_a_target_with_no_policy_uses_the_default_branchs(team, release):
    builder = team.found(None)
    builder.push("origin", f"main:refs/heads/{release}")
    on(builder, "main", lambda: builder.commit({FILE: POLICY + "protect: [main, release/*]\n"}))
    builder.branch("fix", f"origin/{release}").commit({FILE: POLICY, "src/app.txt": "unseen\n"})
    assert refusals(builder, "--base", f"origin/{release}") == UNCOVERED
    assert rules_of(verdict_on_push(builder, release, f"origin/{release}", "HEAD")) == UNCOVERED


@pytest.mark.slow
def test_an_invalid_policy_stops_other_work_and_is_repaired_under_the_defaults(team):
    builder = team.found("format: 1\nexempt: [docs/**]\nprotekt: [main]\n")
    builder.branch("other").commit({"docs/guide.md": "Words.\n"})
    assert "invalid-record" in refusals(builder)
    builder.branch("repair", "main").commit({FILE: POLICY})
    assert refusals(builder) == UNCOVERED
    builder.plan(PLAN.replace("src/**", ".sessionkit/**").replace("grep -q retry src/app.txt", "'true'"))
    validate(builder, "The policy is valid again.")
    assert refusals(builder) == set()
    assert rules_of(verdict_on_push(builder, "main", "origin/main", "HEAD")) == set()


@pytest.mark.slow
def test_a_stricter_policy_does_not_condemn_landed_records(team):
    builder = team.found().branch("work")
    builder.edit("line 1", "retry")
    validate(builder)
    land(builder, "work", "squash")
    on(builder, "main", lambda: builder.commit({FILE: "format: 1\nmay_skip: []\n"}))
    assert refusals(builder) == set()
