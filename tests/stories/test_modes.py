"""One stream through the five modes, and the ways off the straight path."""

import pytest

from tests.stories.starts import claimed, planned, planning
from tests.team import PLAN, POLICY, once

SYNTHESIS = """\
summary: Uploads fail on one timeout, and nothing tries again.
possibilities: [Retry in the client, Queue the upload]
tensions: [A queue is safer and needs a broker.]
unknowns: [Whether a repeated PUT is billed]
frames: []
"""
CLAIMS = """\
summary: The client retries an upload that timed out.
does: [A timeout is retried three times.]
does_not: [Resume a partial upload.]
scope: The upload client.
"""
FINDINGS = """\
summary: It works, with two faults.
examined: [The diff, An upload against a slow server]
findings:
  - {what: A 503 is not retried., evidence: Only TimeoutError is caught., disposition: Fix}
  - {what: The delay is not capped., evidence: It reached an hour., disposition: fix, paths: [lib/**]}
  - {what: The log is noisy., evidence: Three lines for each attempt., disposition: accept}
"""
REMEDIATION = """\
summary: Both findings are answered.
items:
  - {finding: F1, changed: A 503 is retried too.}
  - {finding: f2, not_changed: The caller's deadline caps it.}
"""
PINNED = PLAN.replace("run: grep -q retry src/app.txt", "run: sh tests/retry.sh, pins: [tests/retry.sh]")


@pytest.fixture
def builder(team):
    return team.found().branch("work")


@once
def built(team):
    builder = planned(team)
    builder.edit("line 10", "retry")
    builder.hand_off(CLAIMS)
    return builder


def test_all_five_modes_each_open_on_the_handoff_before(builder):
    reviewer = builder.acting_as("reviewer")
    builder.run("start", "--title", "Retry uploads")
    builder.hand_off(SYNTHESIS)
    assert "Queue the upload" in builder.run("start").out
    builder.hand_off(PLAN)
    assert "grep -q retry src/app.txt" in builder.run("start").out
    builder.run("note", "I am unsure about line 10.")
    builder.edit("line 10", "retry")
    builder.hand_off(CLAIMS)
    brief = reviewer.run("start").out
    assert "A timeout is retried three times." in brief
    assert "unsure" not in brief
    reviewer.hand_off(FINDINGS)
    assert builder.gate().errors == {"unanswered-finding", "unfinished-stream"}
    assert "The delay is not capped." in builder.run("start").out
    builder.commit({"lib/limits.txt": "cap\n"})
    builder.hand_off(REMEDIATION)
    assert builder.gate().errors == {"unfinished-stream"}
    reviewer.run("accept", "Read both answers, and ran the upload again.")

    assert builder.gate().json["problems"] == []
    kinds = [path.name.split("-")[1] for path in builder.records() if path.parent.name == "handoffs"]
    assert kinds == ["synthesis", "plan", "claims", "findings", "remediation", "findings"]


@pytest.mark.slow
def test_a_remediation_answers_every_fix(team):
    builder = built(team)
    builder.acting_as("reviewer").hand_off(FINDINGS)
    one_only = REMEDIATION.rpartition("  - ")[0]

    assert builder.refused("handoff", "--file", "-", stdin=one_only).errors == {"unanswered-finding"}
    assert "F9" in builder.refused("handoff", "--file", "-", stdin=REMEDIATION.replace("f2", "F9")).out
    builder.paste(builder.refused("claim", "Fixed them all.").fix)
    assert builder.gate().errors == {"unfinished-stream"}


@pytest.mark.slow
def test_a_pivot_goes_back_to_planning(team):
    builder = built(team)
    reviewer = builder.acting_as("reviewer")
    reviewer.run(
        "finding", "A repeated PUT is billed.", "--evidence", "See the price list.", "--disposition", "pivot"
    )

    assert builder.refused("claim", "It is fine as it is.").errors == {"missing-handoff"}
    assert "A repeated PUT is billed." in builder.run("start").out
    assert "grep -q retry" in builder.run("handoff", "--template").out
    builder.hand_off(PLAN.replace("with a capped backoff", "once, after asking for the object's size"))
    builder.run("claim", "One retry, only when the object is missing.")
    reviewer.run("accept", "Checked the bill of a test account.")
    assert builder.gate().json["problems"] == []


@pytest.mark.slow
def test_a_second_finding_adds_to_the_first(team):
    builder = built(team)
    reviewer = builder.acting_as("reviewer")
    reviewer.run("finding", "A 503 is not retried.", "--evidence", "Only TimeoutError is caught.")
    reviewer.run("finding", "The delay is not capped.", "--evidence", "It doubled to an hour.")

    builder.run("claim", "Both are fixed.", "--answer", "F1=It is now.", "--answer", "F2=Capped at a minute.")
    reviewer.run("accept", "Ran both cases again.")
    assert builder.gate().status == 0


def test_a_skip_needs_a_reason_that_the_policy_allows(team):
    builder = team.found("format: 1\n").branch("work")

    refusal = builder.refused("start", "planning", "--title", "Retry uploads")
    assert refusal.errors == {"undeclared-skip"}
    assert builder.records() == []
    assert builder.refused("start", "execution", "--title", "Retry", "--reason", "It is easy.").errors == {
        "undeclared-skip"
    }
    builder.paste(refusal.fix)
    assert "skips: [exploration]" in builder.records("ledger/*")[0].read_text()


def test_validation_is_skipped_only_where_the_policy_says(team):
    builder = team.found(POLICY + "may_skip: [exploration, validation]\n").branch("work")
    builder.edit("line 3", "three")

    assert builder.refused("claim", "Spelled it out.", "--skip", "validation").errors == {"undeclared-skip"}
    builder.run("claim", "Spelled it out.", "--skip", "validation", "--reason", "It is only wording.")
    assert builder.gate().status == 0


@pytest.mark.slow
def test_work_after_landing_is_a_follow_up(team):
    builder = built(team)
    reviewer = builder.acting_as("reviewer")
    name = reviewer.run("accept", "Read the diff.", "--format", "json").json["stream"]
    builder.push("origin", "HEAD:main")
    builder.edit("line 20", "more")

    refusal = builder.refused("claim", "More of the same.", "--stream", name)
    assert refusal.errors == {"illegal-transition"}
    follow_up = builder.run("claim", "More of the same.", "--from", name, "--format", "json").json["stream"]
    assert follow_up != name
    reviewer.run("accept", "Read line 20.")
    assert builder.gate().json["streams"] == [follow_up]


def test_a_change_outside_the_plan_is_widened_in_the_open(team):
    builder = planned(team)
    builder.edit("line 10", "retry")
    builder.commit({"lib/limits.txt": "cap\n"})

    assert builder.gate("--for", "push").errors == {"out-of-scope"}
    builder.paste(builder.refused("claim", "Uploads are retried.").fix)
    assert builder.gate("--for", "push").status == 0
    builder.run("claim", "Uploads are retried.")
    assert "lib/limits.txt" in builder.acting_as("reviewer").run("start").out


def test_a_pinned_test_cannot_be_altered(team):
    builder = planning(team)
    builder.commit({"tests/retry.sh": "grep -q retry src/app.txt\n"})
    builder.hand_off(PINNED)
    builder.edit("line 10", "retry")
    assert builder.gate("--for", "push").json["problems"] == []

    builder.commit({"tests/retry.sh": "true\n"})
    assert builder.gate("--for", "push").errors == {"contract-changed"}
    assert builder.refused("claim", "Uploads are retried.").errors == {"contract-changed"}


@pytest.mark.slow
def test_a_pin_may_be_uncommitted_when_sealed_but_must_exist(team):
    builder = planning(team)
    assert "no such file" in builder.refused("handoff", "--file", "-", stdin=PINNED).out

    builder.write({"tests/retry.sh": "grep -q retry src/app.txt\n"})
    builder.hand_off(PINNED)
    assert builder.git("status", "--porcelain") == "?? tests/"
    builder.edit("line 10", "retry")
    builder.paste(builder.refused("claim", "Uploads are retried.").fix)
    builder.run("claim", "Uploads are retried.")


@pytest.mark.slow
def test_sealing_a_plan_records_what_was_red_and_warns_when_nothing_was(builder):
    assert "warning" not in builder.plan().out
    assert "red_before:\n      - retries" in builder.records("*-plan-*")[0].read_text()

    builder.branch("other", "main")
    assert "green already" in builder.plan(PLAN.replace("-q retry", "-q line")).out


def test_done_runs_the_contract_on_the_work_tree(team):
    builder = planned(team)
    assert builder.refused("done").errors == {"contract-red"}
    builder.write({"src/app.txt": "retry\n"})
    assert "Done" in builder.run("done").out


@pytest.mark.slow
def test_a_contract_that_was_green_at_validation_is_run_again_at_merge(builder):
    builder.commit({"docs/switch": "on\n"})
    builder.plan(
        PLAN.replace("grep -q retry src/app.txt", "grep -q retry src/app.txt && test -f docs/switch")
    )
    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.acting_as("reviewer").run("accept", "Read the diff.")
    assert builder.gate().status == 0

    builder.commit({"docs/switch": None})
    assert builder.gate().errors == {"contract-red"}
    assert builder.gate("--for", "push").status == 0


@pytest.mark.slow
def test_a_small_fix_can_have_a_contract_without_a_plan(builder):
    builder.run(
        "start", "--title", "Spell it", "--reason", "One line.", "--done-when", "grep -q three src/app.txt"
    )
    builder.edit("line 3", "tree")
    builder.run("claim", "The third line is spelled out.")
    builder.acting_as("reviewer").run("accept", "Read the line.")

    assert builder.gate().errors == {"contract-red"}


@pytest.mark.slow
def test_a_manual_check_is_the_validators_to_confirm(builder):
    builder.plan(PLAN + "  - {name: readable, manual: The log line names the file.}\n")
    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    reviewer = builder.acting_as("reviewer")

    assert (
        "readable" in reviewer.hand_off("summary: It works.\nexamined: [The whole diff]\nfindings: []\n").out
    )
    reviewer.paste(builder.gate().fix)
    assert builder.gate().status == 0


@pytest.mark.slow
def test_a_read_only_session_answers_only_for_what_changed_while_it_was_open(builder):
    builder.edit("line 10", "retry")
    builder.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    builder.edit("line 12", "sneaked in")

    refusal = builder.refused("handoff", "--file", "-", stdin=PLAN)
    assert refusal.errors == {"read-only-mode"}
    builder.git("reset", "-q", "--hard", "HEAD~")
    assert builder.hand_off(PLAN, "--format", "json").warnings == {"late-plan"}


@pytest.mark.slow
def test_findings_cannot_be_sealed_on_a_change_that_differs_from_the_claims(team):
    builder = built(team)
    reviewer = builder.acting_as("reviewer")
    builder.edit("line 12", "unclaimed")

    assert reviewer.refused("accept", "Read the diff.").errors == {"stale-validation"}
    builder.run("claim", "Line 12 changed too.")
    reviewer.run("accept", "Read the diff.")


def test_end_commits_the_notes_and_start_resumes_the_mode(team):
    builder = planned(team)
    builder.run("start")
    builder.run("note", "The backoff works.")
    assert builder.git("status", "--porcelain") == ""
    builder.run("end", "--next", "Cap the delay.")

    assert "The backoff works." in builder.records("ledger/*")[-1].read_text()
    resumed = builder.run("start", "--format", "json").json
    assert resumed["mode"] == "execution"
    assert "Cap the delay." in str(resumed["brief"])


@pytest.mark.slow
def test_a_session_that_someone_left_open_never_wedges_the_stream(builder):
    builder.run("start", "--title", "Retry uploads")
    planner = builder.acting_as("planner")

    refusal = planner.refused("start", "planning", "--reason", "The cause is known.")
    assert refusal.errors == {"mode-overlap"}
    planner.paste(refusal.fix)
    planner.run("start", "planning", "--reason", "The cause is known.")


@pytest.mark.slow
def test_dropping_a_stream_does_not_drop_its_findings(team):
    builder = claimed(team)
    reviewer = builder.acting_as("reviewer")
    reviewer.run("finding", "It has no cap.", "--evidence", "The style guide says so.")
    builder.run("drop", "--reason", "Starting over.")

    assert builder.gate().errors == {"uncovered-change", "unanswered-finding"}
    builder.paste(builder.refused("claim", "Retry an upload").fix)
    reviewer.run("accept", "Read the answer.")
    assert builder.gate().status == 0


def test_records_are_committed_alone_and_staged_work_stays_staged(builder):
    builder.edit("line 3", "three")
    builder.write({"src/next.txt": "next\n"})
    builder.git("add", "src/next.txt")
    builder.run("claim", "The third line is spelled out.")

    assert builder.git("status", "--porcelain") == "A  src/next.txt"
    assert all(
        path.startswith(".sessionkit/") for path in builder.git("show", "--name-only", "--format=").split()
    )


def test_no_commit_only_stages_and_later_commands_see_it(builder):
    builder.edit("line 3", "three")
    head = builder.git("rev-parse", "HEAD")
    builder.run("claim", "The third line is spelled out.", "--no-commit")
    builder.acting_as("reviewer").run("accept", "Read the line.", "--no-commit")

    assert builder.git("rev-parse", "HEAD") == head
    builder.git("commit", "-qm", "Records")
    assert builder.gate().status == 0


@pytest.mark.slow
def test_waiting_lines_are_in_no_ones_way_and_follow_their_stream(team):
    builder = planned(team)
    builder.run("start")
    builder.run("note", "Kept across branches.")
    builder.branch("other", "main").edit("line 3", "three")
    builder.run("claim", "Something else entirely.")
    assert not any("Kept across" in path.read_text() for path in builder.records())

    builder.git("switch", "-q", "work")
    builder.run("end")
    assert any("Kept across" in path.read_text() for path in builder.records())
