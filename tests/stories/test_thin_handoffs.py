"""Handoff quality, through the commands."""

import pytest

from tests.stories.starts import edited, planned, planned_and_claimed
from tests.team import PLAN, POLICY


@pytest.mark.slow
def test_a_warning_blocks_nothing_and_its_cure_clears_it(team):
    builder = edited(team)
    for thin in ("done", "Retry it, as discussed"):
        assert "thin-handoff" in builder.run("claim", thin).text
        [problem] = builder.gate("--for", "push").json["problems"]
        builder.paste(problem["fix"].replace("what you changed and why", "誤字を修正"))
        assert builder.gate("--for", "push").json["problems"] == []


def test_a_placeholder_is_refused_with_a_cure_that_works(team):
    builder = edited(team)
    builder.paste(builder.refused("claim", "TODO").fix)
    validator = builder.acting_as("validator")
    validator.paste(validator.refused("accept", "...").fix)
    assert builder.gate().errors == set()


@pytest.mark.slow
def test_the_policy_can_refuse_what_would_be_a_warning(team):
    planner = team.found(POLICY + "rules: {thin-handoff: error}\n").branch("work")
    planner.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known")
    planner.run("note", "A message queue", "--kind", "rejected", "--why", "We run no broker")
    assert planner.refused("handoff", "--file", "-", stdin=PLAN).errors == {"thin-handoff"}
    whole = PLAN + "rejected: [{what: A queue for messages, why: We run no broker}]\n"
    toothless = whole.replace("src/app.txt", "src/app.txt || true")
    assert "cannot fail" in planner.refused("handoff", "--file", "-", stdin=toothless).out
    planner.hand_off(whole)


@pytest.mark.slow
def test_the_template_passes_on_the_sessions_notes(team):
    builder = planned(team)
    builder.run("start")
    builder.run("note", "A message queue", "--kind", "rejected", "--why", "We run no broker")
    builder.run("note", "Clocks agree across regions", "--kind", "assumption")
    builder.edit("line 5", "retry")
    template = builder.run("handoff", "--template").out
    builder.hand_off(template.replace("TODO: what", "Retrying is what"))
    assert builder.gate("--for", "push").json["problems"] == []


@pytest.mark.slow
def test_a_plan_copied_from_a_landed_stream(team):
    builder = planned_and_claimed(team)
    builder.acting_as("validator").run("accept", "Read the diff")
    builder.push("origin", "HEAD:main")
    copied = PLAN.replace("-q retry", "-q backoff")
    assert "copies the plan of retry-uploads" in " ".join(builder.plan(copied, "Back off").text.split())
