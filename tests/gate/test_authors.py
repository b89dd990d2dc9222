"""`claim --from-commits`, and whose work a change is."""

import pytest

from tests.histories import built, move, refusals
from tests.team import POLICY


def contributed(team):
    builder = team.found(POLICY + "fresh_context: {validator: person}\n").branch("contribution")
    builder.acting_as("contributor").edit("line 10", "retry")
    builder.acting_as("friend").edit("line 20", "backoff")
    move(builder, "line 1", "first")


def claimed_and_accepted(team):
    maintainer = built(team, contributed).acting_as("maintainer")
    maintainer.run("claim", "--from-commits")
    assert accepts(maintainer)


@pytest.fixture
def maintainer(team):
    return built(team, contributed).acting_as("maintainer")


def accepts(clone):
    clone.run("accept", "Read the retry loop and its test.")
    return refusals(clone) == set()


def is_refused_as_author(clone):
    return clone.refused("accept", "Read the retry loop and its test.").errors == {"session-not-fresh"}


def test_a_maintainer_records_the_commits_in_their_authors_names_and_validates(maintainer):
    maintainer.paste(maintainer.refused("accept", "Read the retry loop.").fix)
    claims = maintainer.records("*-claims-*")[0].read_text()
    for words in ("Write retry", "Write backoff", "by: contributor@example.com", "friend@example.com"):
        assert words in claims
    assert is_refused_as_author(maintainer.acting_as("friend"))
    assert accepts(maintainer)


@pytest.mark.slow
def test_an_edit_in_the_browser_after_validation_is_claimed_the_same_way(team):
    maintainer = built(team, claimed_and_accepted).acting_as("maintainer")
    maintainer.acting_as("contributor").edit("line 30", "jitter")
    assert refusals(maintainer) == {"stale-validation"}
    maintainer.run("claim", "--from-commits")
    assert accepts(maintainer)


def test_updating_the_branch_or_suggesting_does_not_make_an_author(maintainer):
    maintainer.git("merge", "-q", "--no-edit", "origin/main")
    maintainer.edit("retry", "retry twice")
    maintainer.git("commit", "-q", "--amend", "-m", "Apply 1 suggestion(s) to 1 file(s)")
    maintainer.run("claim", "--from-commits")
    assert accepts(maintainer)


@pytest.mark.parametrize(
    "edit",
    [
        "echo more >> src/app.txt",
        "git merge --no-commit origin/main; echo more >> src/app.txt",
        "git merge --no-commit origin/main; chmod +x src/app.txt",
        "git merge --no-commit origin/main; touch src/empty.txt",
    ],
)
@pytest.mark.slow_after(1)
def test_an_edit_of_their_own_does(maintainer, edit):
    maintainer.shell(f"{edit}; git add .; git commit -m 'Touch up'")
    maintainer.run("claim", "--from-commits")
    assert is_refused_as_author(maintainer)


@pytest.mark.slow
def test_whoever_squashes_validated_work_is_not_its_author(team):
    maintainer = built(team, claimed_and_accepted).acting_as("maintainer")
    maintainer.branch("squashed", "origin/main").git("merge", "-q", "--squash", "contribution")
    maintainer.git("commit", "-q", "-m", "Retry uploads")
    assert refusals(maintainer) == set()
