"""The exact inverse of a landed stream needs only green checkers."""

import pytest

from tests.histories import (
    built,
    feature,
    land,
    move,
    refusals,
    rules_of,
    validate,
    validate_as_new_stream,
    verdict_on_push,
)
from tests.team import POLICY, once

CHECKER = "checkers:\n  - {name: calm, run: test ! -e docs/alarm}\n"


def validated_work(team):
    builder = team.found(POLICY + CHECKER)
    builder.branch("work").edit("line 10", "retry")
    builder.commit({"src/new.txt": "new\n"})
    validate(builder)


@pytest.fixture
def builder(team):
    return built(team, validated_work)


def revert(clone, how):
    """Lands the work, lets main move on, and reverts it on a branch."""
    land(clone, "work", "squash" if how == "squash" else "merge")
    landing = clone.git("rev-parse", "origin/main")
    move(clone, "line 1", "a new first line\nand another")
    commits = {
        "merge": ["-m1", landing],
        "squash": [landing],
        "every commit": ["work~4..work"],
        "code alone": ["work~4..work~2"],
    }
    clone.branch("revert", "origin/main").git("revert", "--no-edit", *commits[how])


@once
def reverted(team, how):
    builder = built(team, validated_work)
    revert(builder, how)
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", ["merge", "squash", "every commit", "code alone"])
def test_a_revert_passes_with_a_warning_and_one_with_more_in_it_does_not(team, how):
    builder = reverted(team, how)
    outcome = builder.gate()
    assert (outcome.errors, outcome.warnings) == (set(), {"reverted-stream"})
    assert refusals(builder, "--for", "push") == set()
    builder.run("check")
    builder.edit("line 30", "more")
    assert "uncovered-change" in refusals(builder)


@pytest.mark.parametrize(
    ("how", "expected"),
    [("merge", {"uncovered-change", "rewritten-record"}), ("code alone", {"uncovered-change"})],
)
def test_half_a_revert_is_a_change_like_any_other(team, how, expected):
    builder = reverted(team, how)
    builder.commit({"src/new.txt": "new\n"})
    assert refusals(builder) == expected


def test_a_revert_needs_green_checkers(team):
    builder = reverted(team, "merge")
    builder.commit({"docs/alarm": ""})
    assert refusals(builder) == {"checker-red"}


def test_the_records_cannot_go_without_the_work(builder):
    land(builder, "work")
    builder.branch("tidy", "origin/main").git("rm", "-qr", ".sessionkit/streams")
    builder.git("commit", "-qm", "Tidy up")
    assert refusals(builder) == {"rewritten-record"}


@pytest.mark.slow
def test_a_revert_cannot_leave_a_torn_stream_behind(team):
    builder = reverted(team, "code alone")
    builder.commit({str(builder.records("*-claims-*")[0].relative_to(builder.path)): None})
    assert refusals(builder) == {"rewritten-record"}


@pytest.mark.slow
@pytest.mark.parametrize(("how", "expected"), [("merge", set()), ("code alone", {"uncovered-change"})])
def test_reverting_the_revert_passes_only_when_it_brings_the_records_back(team, how, expected):
    builder = reverted(team, how)
    land(builder, "revert", "squash")
    builder.branch("again", "origin/main").git("revert", "--no-edit", "HEAD")
    assert refusals(builder) == expected


@pytest.mark.slow
def test_the_work_may_be_done_again_on_top_of_the_revert(team):
    builder = reverted(team, "merge")
    builder.edit("line 10", "retry with care")
    validate(builder, "Uploads are retried with care.")
    outcome = builder.gate()
    assert (outcome.errors, outcome.warnings) == (set(), {"reverted-stream"})


@pytest.mark.slow
@pytest.mark.parametrize("line", ["retry", "line 20"], ids=["stacked", "side by side"])
def test_one_revert_may_undo_several_streams(builder, line):
    if line == "retry":
        builder.edit(line, "backoff")
        validate_as_new_stream(builder, "Backing off")
    else:
        feature(builder, "second", line, "backoff").git("switch", "-q", "work")
        builder.git("merge", "-q", "--no-edit", "second")
    revert(builder, "squash")
    assert [problem["rule"] for problem in builder.gate().json["problems"]] == ["reverted-stream"] * 2


@pytest.mark.slow
def test_a_dropped_stream_goes_with_the_revert_of_the_merge_that_brought_it(builder):
    builder.run("start", "planning", "--title", "A retry queue", "--reason", "The cause is known.")
    builder.run("drop", "--reason", "It needs a broker that we do not run.")
    revert(builder, "merge")
    assert refusals(builder) == set()
    builder.run("check")


def test_a_rewind_is_not_a_revert(builder):
    land(builder, "work")
    verdict = verdict_on_push(builder, "main", "origin/main", "origin/main~1")
    assert rules_of(verdict) == {"rewritten-record"}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "code alone"])
def test_undoing_a_change_to_the_policy_needs_a_validator(team, how):
    policy = ".sessionkit/policy.yaml"
    builder = team.found().branch("work")
    builder.commit({policy: POLICY + "lenses: [{name: legal, paths: [terms.txt]}]\n", "src/new.txt": "new\n"})
    validate(builder)
    land(builder, "work")
    undone = ["-m1", "origin/main"] if how == "merge" else ["work~2"]
    builder.branch("revert", "origin/main").git("revert", "--no-edit", *undone)
    problems = builder.gate().json["problems"]
    assert [(each["rule"], each["path"]) for each in problems if each["level"] == "error"] == [
        ("uncovered-change", policy)
    ]
    validate(builder, "The legal lens is no longer needed.")
    assert refusals(builder) == set()
