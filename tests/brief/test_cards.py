"""Whose turn the brief says it is, and whom `accept` lets through, are one law."""

import pytest

from tests.team import POLICY, once


def is_their_turn(clone):
    [card] = clone.run("brief", "--all", "--format", "json").json["streams"]
    return card["is_your_turn"]


@once
def claimed_for_another(team, fresh_context):
    clone = team.found(f"{POLICY}fresh_context: {fresh_context}\n").branch("fix")
    clone.acting_as("author").edit("line 1", "retry")
    clone.acting_as("claimant").run("claim", "Uploads are retried on a timeout.")
    return clone


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    ("fresh_context", "role", "may_validate"),
    [
        ("{validator: person}", "author", False),
        ("{validator: person}", "claimant", False),
        ("{validator: person}", "reviewer", True),
        ("{validator: session}", "author", True),
        ("{validator: session}", "claimant", False),
    ],
)
def test_it_is_your_turn_just_where_accept_would_pass(team, fresh_context, role, may_validate):
    reader = claimed_for_another(team, fresh_context).acting_as(role)
    for branch in ("main", "fix"):
        reader.git("switch", "-q", branch)
        assert is_their_turn(reader) == may_validate, branch
    assert (reader.attempt("accept", "Read the diff, and ran an upload.").status == 0) == may_validate


@pytest.mark.slow
def test_it_is_not_the_turn_of_someone_who_took_the_commit_over_after_the_claim(team):
    reviewer = claimed_for_another(team, "{validator: person}").acting_as("reviewer")
    assert is_their_turn(reviewer)

    reviewer.git("rebase", "-q", "--exec", "git commit -q --amend --reset-author --no-edit", "main")
    assert not is_their_turn(reviewer)
    assert reviewer.refused("accept", "Read the diff, and ran an upload.").errors == {"session-not-fresh"}
