"""`approvals` and `codeowners`, with git alone."""

import pytest

from tests.team import APP, POLICY

PERSON = POLICY + "fresh_context: {validator: person}\n"
PAY = "pay/charge.txt"


def accept(builder, role):
    return builder.acting_as(role).run("accept", f"Read the diff as the {role}, and ran it.")


def test_two_approvals_take_two_people_whatever_their_emails(team):
    mailmap = "<reviewer@example.com> <alias@example.com>\n"
    builder = team.found(PERSON + "approvals: 2\n", {".mailmap": mailmap}).branch("fix")
    builder.edit("line 7", "retry")
    builder.run("claim", "Retry a failed upload once.")
    assert "1 more approval" in accept(builder, "reviewer").out
    builder.acting_as("alias").attempt("accept", "Read it again under another name.")
    assert builder.gate().errors == {"unfinished-stream"}
    accept(builder, "second")
    assert builder.gate().status == 0


@pytest.mark.slow
def test_an_owners_validation_outlasts_an_edit_to_other_paths_only(team):
    files = {"CODEOWNERS": "pay/ owner@example.com\n", PAY: APP}
    builder = team.found(PERSON + "codeowners: true\n", files).branch("fix")
    builder.edit("line 7", "charge once", PAY)
    builder.run("claim", "Charge a card only once.")
    accept(builder, "reviewer")
    assert "owner@example.com" in builder.gate().text and builder.gate().status == 1
    accept(builder, "owner")
    assert builder.gate().status == 0
    for path, status in [("src/app.txt", 0), (PAY, 1)]:
        builder.edit("line 20", "later", path)
        builder.run("claim", f"It also changes {path} a little.")
        assert builder.gate().status == 1
        accept(builder, "reviewer")
        assert builder.gate().status == status


def test_codeowners_with_no_such_file_is_no_pass(team):
    builder = team.found(PERSON + "codeowners: true\n").branch("fix")
    builder.edit("line 7", "retry")
    assert "there is no such file" in builder.gate().text
