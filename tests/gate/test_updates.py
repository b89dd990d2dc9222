"""What each kind of push asks of the gate."""

import pytest

from sessionkit.discipline.errors import SessionkitError
from tests.histories import built, feature, land, move, refusals, rules_of, validate, verdict_on_push
from tests.team import POLICY, Clone

UNCOVERED = {"uncovered-change"}


def founded(team):
    builder = team.found(POLICY + "protect: [main, release/*]\n")
    builder.branch("loose").edit("line 30", "unseen")
    builder.branch("claimed", "main").edit("line 20", "backoff")
    builder.run("claim", "Retries back off.")
    feature(builder, "work", "line 10", "retry")


@pytest.fixture
def builder(team):
    return built(team, founded)


@pytest.mark.parametrize(
    ("ref", "old", "new", "expected"),
    [
        ("topic", None, "claimed", set()),
        ("topic", None, "loose", UNCOVERED),
        ("main", "main", "work", set()),
        ("main", "main", "claimed", {"unfinished-stream"}),
        ("main", "main", "loose", UNCOVERED),
        ("main", "loose", "main", UNCOVERED),
        ("main", "work", "main", {"rewritten-record"}),
        ("main", "main", None, UNCOVERED),
        ("release/1", None, "main", set()),
        ("release/1", None, "work", set()),
        ("release/1", None, "claimed", {"unfinished-stream"}),
        ("release/1", "work", None, UNCOVERED),
        ("refs/tags/v1", None, "claimed", set()),
        ("refs/tags/v1", "main", "loose", UNCOVERED),
    ],
)
@pytest.mark.slow_after(5)
def test_the_verdict_on_a_push(builder, ref, old, new, expected):
    assert rules_of(verdict_on_push(builder, ref, old, new)) == expected


@pytest.mark.parametrize(
    ("ref", "old", "new"),
    [
        ("topic", "loose", None),
        ("release/1", "main", None),
        ("refs/tags/v1", None, "main"),
        ("refs/tags/v1", "loose", None),
        ("refs/tags/key", None, "loose:src/app.txt"),
        ("refs/notes/commits", None, "loose"),
    ],
)
@pytest.mark.slow_after(3)
def test_nothing_to_judge(builder, ref, old, new):
    assert verdict_on_push(builder, ref, old, new) is None


@pytest.mark.parametrize(
    ("ref", "target"), [("refs/for/main", "main"), ("refs/for/release/1/topic%wip", "release/1")]
)
def test_a_push_for_review_is_judged_against_the_branch_that_it_names(builder, ref, target):
    builder.git("update-ref", "refs/remotes/origin/release/1", "main")
    verdict = verdict_on_push(builder, ref, None, "loose")
    assert (verdict.target, rules_of(verdict)) == (target, UNCOVERED)


def test_an_annotated_tag_is_judged_by_its_commit(builder):
    builder.git("tag", "-am", "One", "v1", "loose")
    assert rules_of(verdict_on_push(builder, "refs/tags/v1", None, "v1")) == UNCOVERED
    land(builder, "loose")
    assert verdict_on_push(builder, "refs/tags/v1", None, "v1") is None


def test_a_protected_branch_that_only_this_clone_has_vouches_for_nothing(builder):
    builder.git("branch", "release/1", "loose")
    assert rules_of(verdict_on_push(builder, "release/2", None, "loose")) == UNCOVERED
    assert rules_of(verdict_on_push(builder, "refs/tags/v1", None, "loose")) == UNCOVERED


@pytest.mark.slow
def test_rewording_what_has_landed_changes_nothing(builder):
    land(builder, "work")
    builder.branch("reworded", "origin/main").git("commit", "-q", "--amend", "-m", "Reworded")
    assert rules_of(verdict_on_push(builder, "main", "origin/main", "HEAD")) == set()


@pytest.mark.slow
def test_a_push_over_commits_that_the_clone_lacks_cannot_be_judged(team, builder):
    move(team.clone("other"), "line 1", "first")
    unseen = Clone(team.remote, "other").git("rev-parse", "main")
    with pytest.raises(SessionkitError, match="has commits that this clone lacks"):
        verdict_on_push(builder, "main", unseen, "work")


def test_an_unrelated_branch_may_be_pushed_and_not_merged(builder):
    builder.git("switch", "-q", "--orphan", "pages")
    builder.commit({"index.html": "Welcome.\n"})
    assert rules_of(verdict_on_push(builder, "pages", None, "HEAD")) == set()
    assert refusals(builder) == UNCOVERED


def test_a_push_of_records_or_exempt_files_runs_nothing(team):
    builder = team.found(POLICY + "checkers: [{name: red, run: 'false'}]\n").branch("work")
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.commit({"docs/guide.md": "Words.\n"})
    assert rules_of(verdict_on_push(builder, "work", "HEAD~2", "HEAD")) == set()
    assert rules_of(verdict_on_push(builder, "work", "HEAD~3", "HEAD")) == {"checker-red"}


def test_with_no_remote_an_edit_since_the_policy_is_the_change(team):
    solo = team.found()
    solo.git("remote", "remove", "origin")
    solo.edit("line 10", "retry")
    assert refusals(solo) == UNCOVERED


@pytest.mark.slow
def test_with_no_remote_the_change_starts_where_the_stream_began(team):
    solo = team.found()
    solo.git("remote", "remove", "origin")
    assert refusals(solo) == set()
    solo.edit("line 10", "retry")
    assert refusals(solo) == UNCOVERED
    solo.run("claim", "Uploads are retried.")
    assert refusals(solo) == {"unfinished-stream"}
    solo.acting_as("reviewer").run("accept", "Read the retry loop.")
    assert refusals(solo) == set()
    solo.edit("line 20", "backoff")
    assert refusals(solo) == {"stale-validation"}
    validate(solo, "Retries back off.")
    assert refusals(solo) == set()
    assert len(list(solo.path.glob(".sessionkit/streams/*/*"))) == 2

    solo.branch("work").edit("line 30", "jitter")
    validate(solo, "The backoff has jitter.")
    solo.git("switch", "-q", "main")
    solo.git("merge", "-q", "--no-ff", "--no-edit", "work")
    assert refusals(solo) == set()
    solo.git("revert", "--no-edit", "-m1", "HEAD")
    assert solo.gate().warnings == {"reverted-stream"}
    solo.git("rm", "-qr", ".sessionkit/streams")
    solo.git("commit", "-qm", "Tidy up")
    assert refusals(solo) == {"rewritten-record"}
