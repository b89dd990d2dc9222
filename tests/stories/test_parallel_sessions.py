"""Several people in one mode at once."""

import pytest

from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at
from tests.team import APP, PLAN, POLICY, once

SYNTHESIS = "summary: {0}\npossibilities: [{0}]\ntensions: []\nunknowns: []\nframes: []\n"
FINDING = ("finding", "The retry has no cap", "--evidence", "It ran 40 times against a dead host")


@once
def claimed(team, policy=POLICY, path="src/app.txt"):
    builder = team.found(policy).branch("work")
    builder.commit({path: APP.replace("line 5\n", "retry\n")} if path == "src/app.txt" else {path: "retry\n"})
    builder.run("claim", "Retry a failed upload")
    builder.push()
    return builder


def push_after(clone):
    """Lose the race to push, and catch up."""
    assert clone.shell("git push").status != 0
    clone.pull()
    clone.push()


@pytest.mark.slow
def test_two_validators_disagree_and_push_at_the_same_time(team):
    builder = claimed(team)
    security, speed = team.clone("security", "work"), team.clone("speed", "work")
    security.run(*FINDING, "--lens", "security")
    speed.run("accept", "Timed it against a slow host", "--lens", "performance")
    security.push()
    push_after(speed)

    builder.pull()
    assert builder.gate().errors == {"missing-fan-in", "unanswered-finding", "unfinished-stream"}
    builder.edit("retry", "retry three times")
    refusal = builder.refused("claim", "Cap the retries")
    assert refusal.errors == {"missing-fan-in"}
    builder.paste(refusal.fix)
    merge = max(builder.records("*-findings-*"), key=lambda path: path.name).read_text()
    for kept in ("The retry has no cap", security.email, "security", speed.email, "Timed it"):
        assert kept in merge
    [stream] = streams_at(Repository(str(builder.path)), "HEAD")
    [fan_in] = [handoff for handoff in stream.handoffs if handoff.sealed.merges]
    assert [finding.disposition for finding in fan_in.findings] == ["fix"]

    builder.run("claim", "Cap the retries")
    builder.push()
    security.pull()
    security.run("accept", "Ran it against a dead host", "--lens", "security")
    assert security.gate().json["problems"] == []


def test_an_edited_fan_in_cannot_soften_a_finding(team):
    builder = claimed(team)
    builder.acting_as("security").run(*FINDING, "--lens", "security")
    builder.acting_as("speed").run("accept", "Timed it", "--lens", "performance")
    draft = builder.run("handoff", "--fan-in", "--template").out
    softened = draft.replace('"fix"', '"accept"').replace(": fix", ": accept")
    assert softened != draft
    refusal = builder.refused("handoff", "--fan-in", "--file", "-", stdin=softened)
    assert refusal.errors == {"missing-fan-in"}
    builder.paste(refusal.fix)
    assert "unanswered-finding" in builder.gate().errors


@pytest.mark.slow
def test_the_builder_replaces_the_claims_while_a_validator_answers_the_old_ones(team):
    builder = claimed(team)
    objector, approver = team.clone("objector", "work"), team.clone("approver", "work")
    builder.edit("line 20", "log each retry")
    builder.run("claim", "Log each retry")
    builder.push()

    approver.run("accept", "Read the diff")
    push_after(approver)
    assert approver.gate().errors == {"unfinished-stream"}
    objector.run(*FINDING)
    push_after(objector)
    assert objector.gate("--for", "push").errors == set()

    builder.pull()
    refusal = builder.gate()
    assert refusal.errors == {"unanswered-finding", "unfinished-stream"}
    builder.edit("retry", "retry three times")
    builder.paste(refusal.fix)
    builder.acting_as("approver").run("accept", "Read the new diff")
    assert builder.gate().errors == set()


@pytest.mark.slow
def test_a_validator_adds_a_second_finding_with_no_fan_in(team):
    builder = claimed(team)
    validator = builder.acting_as("validator")
    validator.run(*FINDING)
    validator.run("finding", "Nothing is logged", "--evidence", "upload.log is empty after a 503")
    assert validator.refused("accept", "On second thoughts").errors == {"missing-handoff"}
    refusal = builder.refused("claim", "Both are intended")
    assert refusal.errors == {"unanswered-finding"}
    builder.paste(refusal.fix)
    validator.run("accept", "Read the answers")
    assert builder.gate().errors == set()


@pytest.mark.slow
def test_a_required_lens_holds_the_merge_for_a_validator_who_has_not_pushed(team):
    builder = claimed(team, POLICY + "lenses: [{name: security, paths: src/auth/**}]\n", "src/auth/login.txt")
    security = team.clone("security", "work")
    builder.acting_as("validator").run("accept", "Read the diff")
    builder.push()
    refusal = builder.gate()
    assert refusal.errors == {"unfinished-stream"}
    security.paste(refusal.fix)
    push_after(security)
    assert security.gate().errors == set()


@pytest.mark.slow
def test_explorers_then_planners_then_builders_side_by_side(team):
    first = team.found().branch("work")
    first.run("start", "--title", "Retry uploads", "--lens", "client")
    first.push()
    second = team.clone("second", "work")

    def meet():
        first.push()
        push_after(second)
        second.run("handoff", "--fan-in")
        second.push()
        first.pull()

    first.hand_off(SYNTHESIS.format("Retry in the client"))
    second.hand_off(SYNTHESIS.format("Queue on the server"), "--lens", "server")
    meet()
    received = first.run("start", "--lens", "code").out
    assert ("Retry in the client" in received, "Queue on the server" in received) == (True, True)

    first.hand_off(PLAN)
    second.hand_off(PLAN.replace("src/**", "lib/**").replace("src/app", "lib/queue"), "--lens", "queue")
    meet()

    first.edit("line 5", "retry")
    first.run("claim", "The client retries")
    second.commit({"lib/queue.txt": "retry\n"})
    second.run("claim", "The queue retries")
    meet()
    first.acting_as("validator").run("accept", "Read both halves")
    assert first.gate().errors == set()

    first.commit({"lib/queue.txt": "give up\n"})
    assert first.gate().errors == {"stale-validation", "contract-red"}


@pytest.mark.slow
def test_validators_in_two_work_trees_of_one_clone(team, tmp_path):
    builder = claimed(team)
    builder.git("worktree", "add", "-q", "-b", "review", str(tmp_path / "review"))
    here, there = builder.acting_as("security"), type(builder)(tmp_path / "review", "speed")
    here.run("start", "--lens", "security")
    there.run("start", "--lens", "performance")
    there.run("accept", "Timed it")
    here.run("accept", "Read the diff")
    here.git("merge", "-q", "--no-edit", "review")
    assert builder.gate().errors == set()
