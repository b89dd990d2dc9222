"""Whose turn the brief says it is, and whom `accept` lets through, are one law."""

import pytest

from tests.team import POLICY


def is_their_turn(clone):
    [card] = clone.run("brief", "--all", "--format", "json").json["streams"]
    return card["is_your_turn"]


@pytest.mark.parametrize("branch", ["fix", "main"])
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
def test_it_is_your_turn_just_where_accept_would_pass(team, branch, fresh_context, role, may_validate):
    clone = team.found(f"{POLICY}fresh_context: {fresh_context}\n").branch("fix")
    clone.acting_as("author").edit("line 1", "retry")
    clone.acting_as("claimant").run("claim", "Uploads are retried on a timeout.")
    reader = clone.acting_as(role)

    reader.git("switch", "-q", branch)
    assert is_their_turn(reader) == may_validate
    reader.git("switch", "-q", "fix")
    assert (reader.attempt("accept", "Read the diff, and ran an upload.").status == 0) == may_validate


def test_it_is_not_the_turn_of_someone_who_took_the_commit_over_after_the_claim(team):
    builder = team.found(POLICY + "fresh_context: {validator: person}\n").branch("fix")
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried on a timeout.")
    reviewer = builder.acting_as("reviewer")
    assert is_their_turn(reviewer)

    reviewer.git("rebase", "-q", "--exec", "git commit -q --amend --reset-author --no-edit", "main")
    assert not is_their_turn(reviewer)
    assert reviewer.refused("accept", "Read the diff, and ran an upload.").errors == {"session-not-fresh"}
