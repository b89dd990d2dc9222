"""The emergency at 3 a.m."""

import pytest

from tests.team import POLICY, once

WHY = ("--reason", "Checkout fails for every card", "--risk", "Nobody else has read it")
FINDING = ("finding", "It never stops", "--evidence", "40 attempts in the log")
OVERRIDE = ("override", "--collapse", "planning:validation", *WHY)


@once
def broken(team, policy=POLICY, subject="Accept cards again"):
    operator = team.found(policy).acting_as("operator")
    operator.commit({"src/cards.txt": "fixed\n" * 300}, subject)
    return operator


@once
def overridden(team):
    operator = broken(team)
    operator.run(*OVERRIDE)
    return operator


def test_an_override_stays_listed_after_it_lands_until_another_person_reviews_it(team):
    operator = overridden(team)
    assert "Checkout fails for every card" in operator.run("gate").text
    operator.push()

    colleague = team.clone("colleague")
    for command in ("brief", "audit"):
        assert "Checkout fails for every card" in colleague.attempt(command).out
    refusal = operator.refused("override", "--review")
    assert refusal.errors == {"invalid-override"}
    colleague.paste(refusal.fix)
    assert colleague.gate().errors == set()
    colleague.push()
    assert "Checkout fails for every card" not in colleague.run("brief").out
    assert colleague.attempt("override", "--review").status == 2


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["...", "TODO: tidy up", "fix"])
def test_no_commit_message_holds_up_an_override(team, subject):
    operator = broken(team, POLICY + "rules: {thin-handoff: error}\n", subject)
    operator.run(*OVERRIDE)
    assert operator.gate().json["problems"] == []


def test_who_may_override_and_how(team):
    operator = broken(team)
    builder, before = operator.acting_as("builder"), operator.git("rev-parse", "HEAD")
    assert builder.refused(*OVERRIDE).errors == {"invalid-override"}
    assert operator.acting_as(SESSIONKIT_CONTEXT="agent").refused(*OVERRIDE).errors == {"invalid-override"}
    assert operator.refused(*OVERRIDE[:3], "--reason", "TODO", *WHY[2:]).errors == {"invalid-override"}
    assert operator.attempt(*OVERRIDE[:-2]).status in (1, 2)
    assert (operator.git("rev-parse", "HEAD"), operator.git("status", "--porcelain")) == (before, "")
    builder.commit({".sessionkit/policy.yaml": POLICY.replace("operator@", "builder@")})
    assert builder.refused(*OVERRIDE).errors == {"invalid-override"}


def test_too_narrow_an_override_is_told_what_else_to_collapse(team):
    operator = broken(team)
    refusal = operator.refused("override", "--collapse", "execution:validation", *WHY)
    operator.paste(refusal.fix)
    assert operator.gate().errors == set()


def test_a_waiver_sets_aside_one_checker(team):
    checkers = "checkers: [{name: flaky, run: exit 1}, {name: lint, run: test ! -e src/bad.txt}]\n"
    operator = broken(team, POLICY + checkers)
    assert operator.attempt(*OVERRIDE, "--waive", "flakey").status == 2
    operator.commit({"src/bad.txt": "bad\n"})
    operator.run(*OVERRIDE, "--waive", "flaky")
    assert [problem["fix"] for problem in operator.gate().json["problems"]] == ["test ! -e src/bad.txt"]


@pytest.mark.slow
def test_an_override_goes_stale_and_ends(team):
    operator = overridden(team)
    operator.edit("line 5", "one more thing")
    refusal = operator.gate()
    assert refusal.errors == {"stale-validation"}
    operator.run(*OVERRIDE)
    assert operator.gate().errors == set()
    operator.run("override", "--end")
    assert "unfinished-stream" in operator.gate().errors


def test_a_follow_up_inherits_no_override(team):
    operator = overridden(team)
    operator.push()
    [folder] = {record.parents[1] for record in operator.records()}
    operator.edit("line 5", "tidy")
    operator.run("claim", "Tidy the hotfix", "--from", folder.name)
    assert operator.gate().errors == {"unfinished-stream"}


@once
def claimed_by_the_operator(team):
    operator = team.found().acting_as("operator")
    operator.plan()
    operator.edit("line 5", "retry")
    operator.run("claim", "Uploads are tried again")
    return operator


@pytest.mark.slow
@pytest.mark.parametrize(
    "hindrance",
    [
        [FINDING, ("refuse", "--question", "Which log?")],
        [("back", "planning", "--reason", "A PUT is billed twice")],
        [FINDING, ("back", "planning", "--reason", "A PUT is billed twice")],
        [FINDING, ("accept", "Timed it", "--lens", "performance")],
    ],
    ids=["refused", "sent-back", "sent-back-with-a-finding", "not-merged"],
)
def test_one_more_command_gets_past_a_stream_that_is_stuck(team, hindrance):
    operator = claimed_by_the_operator(team)
    for command in hindrance:
        operator.acting_as("validator").run(*command)
    operator.paste(operator.refused(*OVERRIDE).fix)
    assert operator.gate().errors == set()
