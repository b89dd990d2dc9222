"""A week on `develop`, released to `main` in one pull request."""

import pytest

from tests.histories import (
    built,
    feature,
    land,
    move,
    on,
    refusals,
    refusals_of_landing,
    validate,
)
from tests.runner import pull_request
from tests.team import APP, PLAN, POLICY

GITFLOW = POLICY + "protect: [main, develop]\nroutine: [{by: [bot@example.com], paths: [deps.lock]}]\n"
pytestmark = pytest.mark.slow


def a_week(team):
    builder = team.found(GITFLOW, {"deps.lock": APP})
    builder.push("origin", "main:develop")
    builder.branch("planned").plan(PLAN)
    builder.edit("line 10", "retry")
    validate(builder)
    builder.branch("small", "main").edit("line 20", "backoff")
    builder.edit("line 20", "a backoff library", "deps.lock")
    validate(builder)
    land(builder, "planned", into="develop")
    move(builder.acting_as("bot"), "line 5", "a newer version", "develop", "deps.lock")
    land(builder, "small", "squash", into="develop")
    feature(builder, "hotfix", "line 30", "guard")
    land(builder, "hotfix")


@pytest.fixture
def builder(team):
    return built(team, a_week)


def release(clone):
    return clone.gate("--base", "origin/main", "--head", "origin/develop")


def test_the_week_passes_and_lands(builder):
    outcome = release(builder)
    assert (len(outcome.json["streams"]), outcome.json["problems"]) == (2, [])
    land(builder, "origin/develop")
    assert refusals_of_landing(builder) == set()


@pytest.mark.parametrize("path", ["src/app.txt", "deps.lock"])
def test_what_bypassed_the_gate_on_develop_does_not_pass_into_main(builder, path):
    move(builder, "line 35", "unseen", "develop", path)
    assert release(builder).errors == {"stale-validation"}


def test_the_bots_update_counts_in_a_persons_pull_request_once_it_is_on_develop(team, builder):
    builder.branch("release", "origin/develop").git("merge", "-q", "--no-edit", "origin/main")
    builder.push()
    assert pull_request(team, "release", author="maintainer").run().errors == set()
    builder.acting_as("bot").edit("line 35", "typed in the bot's name", "deps.lock")
    builder.push()
    assert pull_request(team, "release", author="maintainer").run().errors == {"stale-validation"}


@pytest.mark.parametrize("commits", [["-m1", "origin/develop~2"], ["planned~2"]], ids=["merge", "code alone"])
def test_a_stream_that_was_reverted_on_develop_is_not_missed(builder, commits):
    builder.branch("revert", "origin/develop").git("revert", "--no-edit", *commits)
    outcome = builder.gate()
    assert (outcome.json["target"], outcome.errors) == ("develop", set())
    land(builder, "revert", into="develop")
    assert release(builder).errors == set()  # Nor is its contract, which is red now, run.


def test_work_that_is_taken_out_before_it_lands_anywhere_is_missed(builder):
    feature(builder, "undone", "line 35", "logged", "origin/develop")
    builder.git("revert", "--no-edit", "HEAD~2")
    assert refusals(builder) == {"stale-validation"}


def test_a_revert_of_released_work_passes_beside_a_plan_that_merged_alone(builder):
    land(builder, "origin/develop")
    builder.branch("later", "origin/develop").plan(PLAN, "Resume uploads")
    land(builder, "later", into="develop")
    on(builder, "develop", lambda: builder.git("revert", "--no-edit", "planned~2"))
    outcome = release(builder)
    assert (outcome.errors, outcome.warnings) == (set(), {"reverted-stream"})


@pytest.mark.parametrize("command", ["merge --no-edit origin/main", "cherry-pick -m1 origin/main"])
def test_a_hotfix_that_both_branches_have_is_nothing_new(builder, command):
    on(builder, "develop", lambda: builder.git(*command.split()))
    assert refusals_of_landing(builder, "develop") == set()
    assert release(builder).json["problems"] == []


def test_a_second_release_passes_after_each_branch_has_merged_the_other(builder):
    before = builder.git("rev-parse", "origin/main")
    land(builder, "origin/develop")
    land(builder, before, into="develop")
    feature(builder, "next", "line 35", "logged", "origin/develop")
    land(builder, "next", into="develop")
    assert len(builder.git("merge-base", "--all", "origin/main", "origin/develop").split()) == 2
    assert release(builder).json["problems"] == []
