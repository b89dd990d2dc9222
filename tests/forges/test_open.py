"""`gate --open`, which judges whichever pull requests may have changed."""

import shutil

import pytest

from tests.forges.sites import LARGE, PERSON, advance_main, ci, counting_checker, fix, on_both

WITH_AN_OPERATOR = PERSON.replace("operator@example.com", "'@second'")


def swept(site):
    """Run it in a new clone, as a scheduled job does. Return the state of each that it judged, by number."""
    shutil.rmtree(site.team.root / "ci", ignore_errors=True)
    rows = ci(site).run("gate", "--open", site.url, "--post-status", "--format", "json").json["pull_requests"]
    return {int(row["url"].rpartition("/")[2]): row["state"] for row in rows}


@pytest.mark.slow
@on_both
def test_it_judges_all_at_first_and_then_only_what_has_changed(found, team):
    checker, runs = counting_checker(team)
    site = found(PERSON + checker)
    first, second = fix(site, 3), fix(site, 11)
    site.builder.branch("large", "origin/main").commit({"src/large.txt": LARGE["src/large.txt"]})
    site.open(site.builder)
    assert swept(site) == {1: "pending", 2: "pending", 3: "failure"}
    assert swept(site) == {}
    review = first.approve()
    assert swept(site) == {1: "success"} and (first.status(), second.status()) == ("success", "pending")
    first.dismiss(review)
    assert (swept(site), runs()) == ({1: "pending"}, 3)


def test_with_nothing_changed_it_asks_little_and_posts_nothing(found):
    site = found(PERSON)
    fix(site, 3).approve()
    swept(site)
    posted = len(site.statuses)
    site.requests.clear()
    assert (swept(site), len(site.statuses)) == ({}, posted) and len(site.requests) <= 10


@pytest.mark.slow
@on_both
def test_it_notices_what_leaves_no_sign_on_the_pull_request(found):
    site = found(WITH_AN_OPERATOR)
    approved, overridden = fix(site, 3), fix(site, 11)
    approved.approve()
    site.let_a_second_pass()
    override = overridden.say("second", "/sessionkit override Checkout has been down since 03:00.")
    assert swept(site) == {1: "success", 2: "success"}
    overridden.unsay(override)
    assert swept(site) == {2: "pending"}
    site.set_access("reviewer", False)
    assert swept(site) == {1: "pending", 2: "pending"}


@pytest.mark.slow
def test_a_move_of_main_has_only_those_judged_that_it_bears_on(found):
    site = found(PERSON)
    fix(site, 3).approve()
    site.builder.branch("other", "origin/main").commit({"src/other.txt": "other\n"})
    site.open(site.builder).approve()
    swept(site)
    advance_main(site)
    assert swept(site) == {1: "success"}
    lead = site.clone("lead")
    lead.commit({".sessionkit/policy.yaml": PERSON + "approvals: 2\n"})
    lead.push()
    assert swept(site) == {1: "pending", 2: "pending"}


@pytest.mark.slow
def test_it_takes_back_the_green_of_one_that_was_closed(found):
    site = found(PERSON)
    pull = fix(site)
    pull.approve()
    swept(site)
    pull.close()
    assert (swept(site), pull.status()) == ({}, "pending")


@pytest.mark.slow
def test_one_that_cannot_be_judged_holds_up_no_other_and_is_tried_again(found):
    site = found(PERSON)
    broken, fine = fix(site, 3), fix(site, 11)
    fine.approve()
    site.interfere = lambda path: "/pulls/1/reviews" in path and (403, {"message": "Not accessible"}, {})
    outcome = ci(site).attempt("gate", "--open", site.url, "--post-status")
    assert (outcome.status, broken.status(), fine.status()) == (2, "error", "success")
    assert f"error    {broken.url}" in outcome.out
    site.interfere = lambda path: None
    assert swept(site) == {1: "pending"}


def test_without_post_status_it_lists_them_all_and_writes_nothing(found):
    site = found(PERSON)
    pull = fix(site)
    pull.request_changes()
    listed = ci(site).run("gate", "--open", site.url).out
    assert listed == f"failure  {pull.url}  @reviewer requested changes.\nJudged 1 pull request.\n"
    assert site.statuses == pull.issue_comments == []
