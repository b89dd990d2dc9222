"""A finding that wants a fix cannot be made to vanish while its work goes on."""

import pytest

from tests.histories import built, feature, refusals, rules_of, validate, verdict_on_push
from tests.team import Clone

LOST = {"rewritten-record"}


def found_wanting(team):
    """The reviewer has pushed a finding, and the builder has not fetched it."""
    builder = team.found().branch("work")
    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.push()
    reviewer = team.clone("reviewer", "work")
    reviewer.run("finding", "The loop never ends.", "--evidence", "A dead server hangs the upload.")
    reviewer.push()


@pytest.fixture
def builder(team):
    return built(team, found_wanting)


def force_push(team, builder):
    return verdict_on_push(builder, "work", Clone(team.remote, "builder").git("rev-parse", "work"), "HEAD")


def test_a_force_push_over_a_finding_that_was_never_fetched_is_refused_and_cured(team, builder):
    known = builder.git("rev-parse", "origin/work")
    builder.git("commit", "-q", "--amend", "-m", "Reworded")
    verdict = force_push(team, builder)
    assert rules_of(verdict) == LOST
    assert builder.git("rev-parse", "origin/work") == known  # --force-with-lease still protects the reviewer.
    builder.paste(str(verdict.problems[0].fix))
    assert rules_of(force_push(team, builder)) == set()


def test_a_force_push_that_keeps_the_finding_passes(team, builder):
    builder.pull()
    builder.git("rebase", "-q", "--force-rebase", "origin/main")
    assert rules_of(force_push(team, builder)) == set()


@pytest.mark.parametrize(("path", "expected"), [("src/app.txt", LOST), ("src/other.txt", set())])
@pytest.mark.slow
def test_a_fresh_stream_escapes_the_finding_only_with_other_work(team, builder, path, expected):
    builder.git("reset", "-q", "--hard", "origin/main")
    builder.commit({path: (builder.path / "src/app.txt").read_text()[:-8] if expected else "other\n"})
    validate(builder)
    assert rules_of(force_push(team, builder)) == expected


@pytest.mark.slow
def test_a_later_commit_cannot_take_the_finding_out(builder):
    builder.pull()
    builder.git("revert", "--no-edit", "HEAD")
    builder.acting_as("friend").run("accept", "Looked at the retry loop.")
    outcome = builder.gate()
    assert outcome.errors == LOST
    builder.paste(outcome.fix)
    assert "rewritten-record" not in refusals(builder)
    assert refusals(builder) != set()


@pytest.mark.slow
def test_a_validation_that_found_nothing_may_be_dropped(builder):
    feature(builder, "clean", "line 20", "backoff")
    assert rules_of(verdict_on_push(builder, "clean", "HEAD", "HEAD~1")) == set()
