"""Refusal, reversion, proofs of concept and a team's own words for the modes."""

import pytest

from tests.stories.starts import claimed, validated
from tests.team import PLAN, POLICY, once

QUESTIONS = ("Which errors are retried?", "How many attempts are allowed?")


def kinds(outcome):
    return {notice["kind"] for notice in outcome.json["notices"]}


@pytest.mark.slow
def test_a_refused_plan_goes_back_with_its_questions(team):
    planner = team.found().branch("work").acting_as("planner")
    planner.plan()
    planner.push()
    builder = team.clone("receiver", "work")
    builder.run("refuse", "--question", QUESTIONS[0], "--question", QUESTIONS[1])
    builder.push()
    refusal = builder.refused("start", "execution")
    assert refusal.errors == {"refused-handoff"}

    planner.pull()
    assert QUESTIONS[1] in planner.paste(refusal.fix).out
    template = planner.run("handoff", "--template").out
    assert all(question in template for question in QUESTIONS)
    assert planner.refused("handoff", "--file", "-", stdin=template).errors == {"thin-handoff"}
    assert planner.refused("handoff", "--file", "-", stdin=PLAN).errors == {"refused-handoff"}
    planner.hand_off(template.replace("TODO: your answer", "Timeouts, three times"))
    planner.push()

    builder.pull()
    assert "Timeouts, three times" in builder.run("start").out
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are tried three times")
    builder.acting_as("validator").run("accept", "Read the diff")
    assert builder.gate().errors == set()


@pytest.mark.slow
def test_a_consultation_never_replaces_the_handoff(team):
    builder = claimed(team)
    validator = builder.acting_as("validator")
    validator.run("refuse", "--question", QUESTIONS[0])
    validator.run("note", "Asked in person: only timeouts", "--kind", "consultation")
    assert validator.refused("accept", "Read the diff").errors == {"refused-handoff"}
    builder.run("claim", "Only timeouts are retried")
    validator.run("accept", "Read the diff")
    assert builder.gate().errors == set()
    assert "Asked in person" in builder.run("log").out


def test_refusing_the_findings_does_not_get_rid_of_them(team):
    builder = claimed(team)
    builder.acting_as("validator").run("finding", "It never stops", "--evidence", "40 attempts in the log")
    builder.run("refuse", "--question", "Which log?")
    builder.acting_as("friend").run("accept", "I saw no such log")
    assert "unanswered-finding" in builder.gate().errors


def test_there_is_nothing_to_refuse_before_a_handoff(team):
    builder = team.found().branch("work")
    builder.run("start", "--title", "Retry uploads")
    outcome = builder.attempt("refuse", "--question", QUESTIONS[0])
    assert (outcome.status, "handoff to refuse" in outcome.err) == (2, True)


@pytest.mark.slow
def test_a_new_plan_supersedes_the_old_and_shows_what_it_gave_up(team):
    builder = team.found().branch("work")
    planner = builder.acting_as("planner")
    planner.plan(PLAN + "  - {name: billed-once, run: grep -q once src/app.txt}\n")
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are tried again")
    builder.acting_as("validator").run("accept", "Read the diff")
    assert builder.gate().errors == {"contract-red"}

    refusal = planner.refused("start", "planning")
    assert refusal.errors == {"illegal-transition"}
    planner.paste(refusal.fix)
    assert builder.gate().errors == {"unfinished-stream"}
    planner.hand_off(PLAN)
    builder.run("claim", "Uploads are tried again, and billed twice")
    validator = builder.acting_as("validator")
    assert "billed-once" in validator.run("start").out
    validator.run("accept", "Read the diff and the new contract")
    verdict = builder.gate()
    assert (verdict.json["problems"], "contract" in kinds(verdict)) == ([], True)


@pytest.mark.slow
def test_a_small_change_that_grew_goes_back_for_a_plan(team):
    builder = claimed(team)
    assert builder.refused("back", "resolution", "--reason", "It is not there yet").errors == {
        "illegal-transition"
    }
    builder.commit({"src/more.txt": "more\n" * 40})
    refusal = builder.refused("claim", "Add a good deal more")
    assert refusal.errors == {"undeclared-skip"}
    builder.paste(refusal.fix)
    builder.hand_off(PLAN)
    builder.run("claim", "Add a good deal more")
    builder.acting_as("validator").run("accept", "Read the diff")
    assert builder.gate().errors == set()


def test_a_dropped_stream_covers_nothing_and_keeps_the_commits(team):
    builder = validated(team)
    builder.run("drop", "--reason", "The server retries now")
    assert builder.gate().errors == {"uncovered-change"}


@once
def trying_a_queue(team, policy):
    builder = team.found(policy).branch("work")
    builder.run("start", "execution", "--poc", "--title", "Try a queue", "--reason", "It is only to learn")
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("path", "expected"), [("lab/try.txt", set()), ("src/try.txt", {"poc-in-production"})]
)
def test_a_proof_of_concept_merges_only_in_its_paths(team, path, expected):
    builder = trying_a_queue(team, POLICY + "poc_paths: [lab/**]\n")
    builder.commit({path: "retry\n" * 200})
    assert builder.gate("--for", "push").errors == set()
    builder.run("claim", "A queue works", "--skip", "validation", "--reason", "Nobody will run it")
    verdict = builder.gate()
    assert (verdict.errors, "poc" in kinds(verdict)) == (expected, True)


@pytest.mark.slow
def test_a_proof_of_concept_is_promoted_through_the_modes_that_it_skipped(team):
    builder = trying_a_queue(team, POLICY)
    builder.edit("line 5", "retry")
    builder.run("claim", "A retry works")
    builder.acting_as("validator").run("accept", "Ran the sketch")
    promotion = builder.gate().fix
    shortcut = builder.refused("claim", "It is ready now", "--from", promotion.split()[-1])
    assert shortcut.errors == {"poc-in-production"}
    builder.paste(shortcut.fix)
    builder.hand_off(PLAN)
    builder.run("claim", "Uploads are tried again")
    assert builder.gate().errors == {"unfinished-stream"}
    builder.acting_as("validator").run("accept", "Read the diff")
    verdict = builder.gate()
    assert (verdict.errors, "poc" in kinds(verdict)) == (set(), False)


def test_the_brief_says_when_a_proof_of_concept_has_grown_large(team):
    builder = trying_a_queue(team, POLICY)
    builder.commit({"src/try.txt": "retry\n"})
    assert "Promote it" not in builder.run("brief").out
    builder.commit({"src/try.txt": "retry\n" * 2000})
    assert "Promote it" in builder.run("brief").out


@pytest.mark.slow
def test_a_teams_own_words_work_in_commands_and_output_and_stay_out_of_records(team):
    builder = team.found(POLICY + "mode_names: {planning: design, validation: peer-review}\n").branch("work")
    opened = builder.run("start", "Design", "--title", "Retry uploads", "--reason", "The cause is known")
    assert "design" in opened.text.lower()
    builder.hand_off(PLAN)
    builder.paste(builder.refused("start", "design").fix)
    builder.hand_off(PLAN)
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are tried again")
    assert "peer-review" in builder.run("brief").out
    reason = ("--reason", "Uploads fail for every customer", "--risk", "Nobody has read it")
    builder.acting_as("operator").run("override", "--collapse", "execution:peer-review", *reason)
    verdict = builder.gate()
    assert (verdict.errors, "execution:peer-review" in verdict.out) == (set(), True)
    written = "".join(path.name + path.read_text() for path in builder.records())
    assert ("design" in written, "peer-review" in written, "planning" in written) == (False, False, True)
