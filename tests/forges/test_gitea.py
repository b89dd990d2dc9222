"""What only Gitea does."""

import pytest

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.addresses import pull_request_at
from tests.forges.sites import APP, PERSON, ci, fix, judged, on_gitea, said

pytestmark = pytest.mark.slow


def test_in_an_organisation_a_team_that_only_reads_may_not_write(gitea, monkeypatch):
    gitea.do("lead", "POST", "/orgs", username="acme")
    gitea.do("lead", "POST", "/orgs/acme/repos", name="app", auto_init=True, private=True)
    gitea.do("lead", "PUT", "/repos/acme/app/collaborators/builder", permission="write")

    def add_team(login, code):
        units = {"repo.code": code, "repo.pulls": "write"}
        team = gitea.do("lead", "POST", "/orgs/acme/teams", name=f"of-{login}", units_map=units)["id"]
        for what in (f"members/{login}", "repos/acme/app"):
            gitea.do("lead", "PUT", f"/teams/{team}/{what}")

    def writers(asked_by):
        monkeypatch.setenv("SESSIONKIT_TOKEN", gitea.tokens[asked_by])
        forge, _ = pull_request_at(f"{gitea.url}/acme/app/pulls/1")
        return list(filter(forge.may_write, ["builder", "reviewer", "second", "outsider"]))

    add_team("reviewer", "write")
    assert writers(asked_by="builder") == ["builder", "reviewer"]
    add_team("second", "read")
    assert writers(asked_by="lead") == ["builder", "reviewer"]
    with pytest.raises(SessionkitError, match="one of the organisation's owners"):
        writers(asked_by="builder")


@on_gitea
def test_a_pusher_who_hides_their_activity_is_still_the_pusher(found):
    site = found(PERSON)
    pull = fix(site)
    job = ci(site).acting_as(SESSIONKIT_TOKEN=site.server.tokens["second"])
    site.server.do("reviewer", "PATCH", "/user/settings", hide_activity=True)
    try:
        site.builder.edit("line 20", "hidden")
        pull.push(site.builder.acting_as("reviewer"))
        pull.approve()
        assert "they pushed a part" in said(job.gate("--pull-request", pull.url))
    finally:
        site.server.do("reviewer", "PATCH", "/user/settings", hide_activity=False)


@on_gitea
def test_a_review_that_began_as_a_draft_counts_from_when_it_was_submitted(found):
    site = found(PERSON)
    site.builder.push("origin", "main:side")
    pull = fix(site, base="side")
    comments = [{"path": APP, "new_position": 7, "body": "Fine."}]
    draft = site.server.do(
        "reviewer", "POST", f"{site.path}/pulls/1/reviews", event="PENDING", body="Draft", comments=comments
    )
    assert judged(pull).status == 1
    site.let_a_second_pass()
    pull.edit(base="main")
    site.server.do(
        "reviewer", "POST", f"{site.path}/pulls/1/reviews/{draft['id']}", event="APPROVED", body="Yes."
    )
    assert judged(pull).status == 0


@on_gitea
def test_a_push_is_found_behind_pages_of_other_activity(found):
    site = found(PERSON)
    site.builder.branch("fix").edit("line 7", "retry")
    site.push_branch(site.builder.acting_as("reviewer"))
    pull = site.open(site.builder)
    for number in range(60):
        site.server.do("outsider", "POST", f"{site.path}/issues/1/comments", body=f"Any news? {number}")
    pull.approve()
    assert "they pushed a part" in said(judged(pull))
