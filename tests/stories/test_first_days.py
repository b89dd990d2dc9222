"""What a team meets just after it has adopted sessionkit."""

import pytest

from tests.team import PLAN, POLICY


@pytest.mark.slow
def test_a_late_plan_is_credited_with_the_checks_that_fail_without_its_work(team):
    builder = team.found(POLICY)
    for name, check, is_earned in (("good", "grep -q retry", True), ("idle", "grep -q line", False)):
        builder.branch(name, "main").edit("line 7", "retry")
        words = ("--title", f"Retry {name}", "--reason", "The cause is known.", "--file", "-")
        said = builder.run("handoff", "planning", *words, stdin=PLAN.replace("grep -q retry", check)).text
        assert ("green already" not in said) == is_earned
        assert ("only that nothing broke" not in builder.run("done").text) == is_earned


@pytest.mark.slow
def test_the_repair_of_a_checker_that_cannot_start_is_given_a_way_in(team):
    policy = POLICY + "checkers: [{name: tests, run: no-such-program}]\n"
    builder = team.found(policy).branch("repair")
    builder.edit("line 7", "retry")
    assert "--waive" not in str(builder.gate().json["problems"])
    builder.commit({".sessionkit/policy.yaml": policy.replace("no-such-program", "test -e src")})
    builder.run("claim", "The checker is one that exists.")
    builder.acting_as("reviewer").run("accept", "Read it and ran it")

    [cure] = [each["fix"] for each in builder.gate().json["problems"] if each["rule"] == "checker-red"]
    builder.acting_as("operator").paste(cure)

    assert builder.gate().status == 0


def test_why_says_where_a_clone_may_lack_the_records_of_pull_requests(team):
    builder = team.found(POLICY)
    assert "sessionkit/records" not in builder.run("why", "src/app.txt").out
    builder.commit({".sessionkit/policy.yaml": POLICY + "forge: {reviews: true}\n"})
    builder.push("origin", "main", "main:sessionkit/records")
    builder.git("branch", "-rd", "origin/sessionkit/records")

    builder.paste(builder.run("why", "src/app.txt").out.split("`")[1])

    assert "sessionkit/records" not in builder.run("why", "src/app.txt").out
