"""A branch on top of another that has not landed."""

import pytest

from tests.histories import (
    built,
    feature,
    land,
    move,
    refusals,
    refusals_of_landing,
    validate,
    validate_as_new_stream,
)

STALE = {"stale-validation"}


def stack(team):
    """Both edit one file. Since then main has edited it too."""
    builder = team.found()
    builder.branch("parent").edit("line 10", "retry")
    builder.edit("line 15", "timeout")
    validate(builder)
    builder.branch("child").edit("retry", "retry twice")
    builder.edit("line 20", "backoff")
    validate_as_new_stream(builder, "Backing off")
    move(builder, "line 1", "a new first line\nand another")


@pytest.fixture
def builder(team):
    return built(team, stack)


def passes_and_goes_stale(clone):
    assert clone.gate().json["problems"] == []
    clone.edit("line 30", "more")
    assert refusals(clone) == STALE


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("command", ["status", "rebase origin/main", "merge --no-edit origin/main"])
def test_the_whole_stack_merges(builder, command):
    builder.git(*command.split())
    assert len(builder.gate().json["streams"]) == 2
    passes_and_goes_stale(builder)


def test_the_child_merges_into_its_parent(builder):
    assert len(builder.gate("--base", "parent").json["streams"]) == 1
    assert refusals(builder, "--base", "parent") == set()


@pytest.mark.parametrize(("more", "expected"), [(False, set()), (True, STALE)])
def test_the_whole_stack_is_squashed_onto_a_base_that_has_moved(team, builder, more, expected):
    if more:
        builder.edit("retry twice", "retry for ever")
    land(builder, "child", "squash")
    assert refusals_of_landing(builder) == expected
    # This clone has none of the versions that the claims name, but the first.
    assert refusals(team.clone("ci"), "--base", "HEAD~1") == expected


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_the_child_passes_once_its_parent_has_landed_before_and_after_it_is_rebased(builder, how):
    land(builder, "parent", how)
    assert builder.gate().json["problems"] == []
    builder.git("rebase", "-q", "--onto", "origin/main", "parent")
    passes_and_goes_stale(builder)


@pytest.mark.slow
def test_work_claimed_on_top_of_a_squashed_parent_is_the_childs_alone(builder):
    land(builder, "parent", "squash")
    builder.edit("line 30", "jitter")
    assert refusals(builder) == STALE
    assert "6 lines" in builder.run("claim", "The backoff has jitter.").out
    builder.acting_as("reviewer").run("accept", "Read the jitter.")
    assert refusals(builder) == set()
    builder.git("rebase", "-q", "--onto", "origin/main", "parent")
    assert refusals(builder) == set()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rebase parent", "merge --no-edit parent"])
def test_an_amended_parent_needs_another_look_and_the_child_does_not(builder, command):
    builder.git("switch", "-q", "parent")
    builder.edit("line 25", "logged")
    builder.git("switch", "-q", "child")
    builder.git(*command.split())
    assert refusals(builder) == STALE
    builder.git("switch", "-q", "parent")
    validate(builder, "Each retry is logged.")
    builder.git("switch", "-q", "child")
    builder.git(*command.split())
    passes_and_goes_stale(builder)


def test_the_child_follows_a_rebased_parent(builder):
    before = builder.git("rev-parse", "parent")
    builder.git("rebase", "-q", "origin/main", "parent")
    builder.git("rebase", "-q", "--onto", "parent", before, "child")
    passes_and_goes_stale(builder)


@pytest.mark.slow
def test_a_validated_child_does_not_carry_an_unvalidated_parent(builder):
    builder.branch("base", "origin/main").edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.branch("top").edit("line 20", "backoff")
    validate_as_new_stream(builder, "Backing off")
    assert refusals(builder) == {"unfinished-stream"}
    assert refusals(builder, "--for", "push") == set()


@pytest.mark.slow
def test_a_stream_may_be_stacked_on_a_squash_of_several(builder):
    feature(builder, "second", "line 25", "jitter").git("merge", "-q", "--no-edit", "parent")
    builder.git("reset", "-q", "--soft", "origin/main")
    builder.git("commit", "-q", "-m", "Both in one")
    builder.edit("line 35", "logged")
    validate_as_new_stream(builder, "Logging")
    passes_and_goes_stale(builder)


@pytest.mark.slow
def test_small_streams_squashed_together_are_each_still_small(team):
    builder = team.found("format: 1\nsmall_change: 2\n")
    feature(builder, "work", "line 5", "five")
    for number in (10, 15):
        builder.edit(f"line {number}", f"number {number}")
        validate_as_new_stream(builder, f"Spelling out {number}")
    land(builder, "work", "squash")
    assert refusals_of_landing(builder) == set()
