"""`assess` says what covers each edit, and which claimed lines count against a stream."""

import pytest

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.rules import problems_in
from sessionkit.gate.assessment import assess
from sessionkit.gate.records import touched_by
from tests.gate.one_file import PATH, change_of, write
from tests.histories import built, feature
from tests.team import APP, PLAN

POLICY = """\
format: 2
small_change: 3
protect: [main, release]
routine: [{by: [bot@example.com], paths: [deps.txt]}]
"""
LOCK, OTHER = "deps.txt", "lib/other.txt"
# Each changed line counts twice, as removed and as added. So one is a small change, and two are not.
UPDATE = {1: "newer", 5: "newer too"}


def with_fix_on_main(team):
    """Main has a validated edit to the app, in the commit `fix`. Release does not."""
    builder = team.found(POLICY, {LOCK: APP, OTHER: APP})
    builder.push("origin", "main:release")
    feature(builder, "fixing", "line 10", "retry")
    builder.git("tag", "fix", "HEAD^{/Write retry}")
    builder.push("origin", "HEAD:main")


@pytest.fixture
def builder(team):
    return built(team, with_fix_on_main)


@pytest.fixture
def bot(builder):
    return builder.acting_as("bot")


def assessed(clone, target="main", purpose=None):
    """Assess the checked-out branch with its own streams. The other protected branch is at hand."""
    change = change_of(clone, f"origin/{target}")
    streams = touched_by(change.repo, change.base, change.start, change.record_edits).streams
    facts = Facts(policy=change.base_policy().policy, purpose=purpose, streams=streams)
    other = "origin/release" if target == "main" else "origin/main"
    return assess(change, facts, lambda: [change.repo.commit(other)])


def loose(assessment):
    return {edit.path: edit.lines for edit in assessment.coverage.loose}


def size_of_stream(clone, target="main"):
    facts = assessed(clone, target).facts_of_the_records
    [stream] = facts.active
    return facts.size_of(stream)


def out_of_scope(facts):
    return {problem.path for problem in problems_in(facts) if problem.rule == "out-of-scope"}


def test_claims_cover_their_edits_and_at_the_gate_only_once_validated(builder):
    builder.branch("work", "origin/main").edit("line 20", "backoff")
    assert loose(assessed(builder)) == {PATH: 2}
    builder.run("claim", "Retries back off.")
    assert loose(assessed(builder)) == {}
    assert loose(assessed(builder, purpose="merge")) == {PATH: 2}
    builder.acting_as("reviewer").run("accept", "Read the retry loop.")
    assert loose(assessed(builder, purpose="merge")) == {}


@pytest.mark.parametrize("commits", ["fix", "origin/release..origin/main"], ids=["code", "with records"])
def test_the_exact_revert_of_a_landed_stream_is_covered(builder, commits):
    builder.branch("work", "origin/main").git("revert", "--no-edit", commits)
    assessment = assessed(builder, purpose="merge")
    assert (loose(assessment), len(assessment.coverage.reverted)) == ({}, 1)
    builder.edit("line 20", "unseen")
    assert loose(assessed(builder, purpose="merge")) == {PATH: 2}


def test_a_routine_edit_is_covered_and_a_persons_is_not(builder, bot):
    write(bot.branch("work", "origin/main"), UPDATE, LOCK)
    assessment = assessed(bot, purpose="merge")
    assert (loose(assessment), assessment.coverage.routine) == ({}, (LOCK,))
    builder.edit("line 20", "by hand", LOCK)
    assert loose(assessed(builder, purpose="merge")) == {LOCK: 2}


def test_a_backport_is_covered_by_its_stream_on_main_unless_it_is_edited(builder):
    builder.branch("work", "origin/release").git("cherry-pick", "fix")
    assessment = assessed(builder, "release", "merge")
    [stream] = assessment.facts.streams
    assert (loose(assessment), assessment.facts.backports) == ({}, (stream.name,))
    builder.edit("line 20", "unseen")
    assessment = assessed(builder, "release", "merge")
    assert (loose(assessment), assessment.facts.backports) == ({PATH: 4}, ())


def test_only_a_persons_lines_count_toward_the_size_of_a_claim(builder, bot):
    write(bot.branch("work", "origin/main"), UPDATE, LOCK)
    builder.edit("line 20", "by hand", LOCK)
    builder.run("claim", "The update needs one pin by hand.")
    assert size_of_stream(builder) == 2
    builder.edit("line 30", "by hand too", LOCK)
    builder.edit("line 35", "and again", LOCK)
    builder.edit("line 38", "and once more", LOCK)
    assert "has 8 governed lines" in builder.refused("claim", "It needs more pins by hand.").text


def test_nor_do_a_bots_lines_count_when_they_come_after_a_persons(builder, bot):
    builder.branch("work", "origin/main").edit("line 20", "by hand", LOCK)
    for line in (2, 8, 14):
        bot.edit(f"line {line}", "newer", LOCK)
    builder.run("claim", "The update needs one pin by hand.")
    assert size_of_stream(builder) == 2


def test_a_backport_does_not_count_toward_the_size_of_a_claim(builder):
    builder.branch("work", "origin/release").git("cherry-pick", "fix")
    builder.edit("line 20", "adapted", OTHER)
    builder.run("claim", "The fix is adapted to the release.")
    assert size_of_stream(builder, "release") == 2


@pytest.mark.slow
def test_only_a_persons_lines_count_toward_the_scope_of_a_claim(builder, bot):
    builder.branch("work", "origin/release").git("branch", "--set-upstream-to", "origin/release")
    builder.plan(PLAN.replace("src/**", "lib/**").replace("retry src/app.txt", f"adapted {OTHER}"))
    builder.git("cherry-pick", "fix")
    write(bot, UPDATE, LOCK)
    builder.edit("line 20", "adapted", OTHER)
    builder.run("claim", "The fix is adapted to the release.")
    builder.acting_as("reviewer").run("accept", "Read the adapted line.")
    assert out_of_scope(assessed(builder, "release").facts_of_the_records) == set()
    assert out_of_scope(assessed(builder, "release", "merge").facts) == set()

    builder.edit("line 20", "by hand", LOCK)
    builder.edit("line 20", "by hand", PATH)
    assert out_of_scope(assessed(builder, "release", "merge").facts) == {PATH, LOCK}
    assert builder.refused("claim", "It also edits both by hand.").errors == {"out-of-scope"}
