"""Several approvals, teams, code owners and suggestions, on a forge."""

import pytest

from sessionkit.discipline.handoffs import Lens
from sessionkit.forges.lens_givers import share_out
from sessionkit.forges.suggestions import Replacement, is_made_of
from tests.forges.sites import (
    APP,
    PERSON,
    advance_main,
    ci,
    fix,
    judged,
    on_both,
    on_gitea,
    our_comment,
    posted,
    said,
)
from tests.team import APP as TEXT

OWNED = PERSON + "codeowners: true\n"
PAY = "pay/charge.txt"
SUGGESTION = "Cap it.\r\n```suggestion\r\nretry twice\r\n```"


def owners(request, text):
    """Return the files of a repository whose CODEOWNERS has this text, with `pay/` in the forge's dialect."""
    is_gitea = getattr(request.node, "callspec", None) and request.node.callspec.params.get("host") == "gitea"
    return {"CODEOWNERS": text.replace("pay/", "pay/.*") if is_gitea else text, PAY: TEXT}


def touching_both(site):
    site.builder.branch("both").edit("line 7", "charge once", PAY)
    site.builder.edit("line 7", "retry")
    return site.open(site.builder)


@on_both
def test_two_approvals_take_two_people_who_both_saw_this_content(found):
    site = found(PERSON + "approvals: 2\n")
    pull = fix(site)
    assert posted(pull) == ("pending", "Waiting for 2 approvals.")
    pull.approve()
    pull.approve()
    assert posted(pull) == ("pending", "Waiting for 1 more approval, of the 2 that it needs.")
    site.builder.edit("line 20", "later")
    pull.push()
    pull.approve("second")
    assert posted(pull)[0] == "pending"
    pull.approve()
    assert posted(pull) == ("success", "Approved by @second and @reviewer.")


@pytest.mark.slow
def test_each_edit_needs_that_many_who_did_not_push_it(found):
    site = found(PERSON + "approvals: 2\n")
    pull = fix(site)
    site.builder.edit("line 20", "tidier")
    pull.push(site.builder.acting_as("second"))
    pull.approve()
    pull.approve("second")
    assert judged(pull).status == 1
    pull.approve("lead")
    assert judged(pull).status == 0


@on_both
def test_an_owners_approval_goes_stale_only_with_their_own_paths(found, request):
    site = found(OWNED, owners(request, "pay/ @second\n"))
    pull = touching_both(site)
    pull.approve()
    assert posted(pull) == ("pending", f"Waiting for @second to approve, as an owner of {PAY}.")
    pull.approve("second")
    assert posted(pull)[0] == "success"
    site.builder.edit("line 20", "elsewhere")
    pull.push()
    assert posted(pull)[0] == "pending"
    pull.approve()
    assert posted(pull)[0] == "success"
    site.builder.edit("line 20", "charge twice", PAY)
    pull.push()
    pull.approve()
    assert posted(pull)[0] == "pending" and "+charge twice" in our_comment(pull)


@pytest.mark.slow
def test_so_does_a_lenses(found):
    site = found(PERSON + "lenses: [{name: money, paths: [pay/], reviewers: [second]}]\n", {PAY: TEXT})
    pull = touching_both(site)
    pull.approve("second")
    for path, passes in [(APP, True), (PAY, False)]:
        site.builder.edit("line 20", "later", path)
        pull.push()
        pull.approve()
        assert (judged(pull).status == 0) == passes


@pytest.mark.slow
def test_the_owners_are_the_bases_and_an_exempt_path_keeps_them(found):
    site = found(OWNED, {".github/CODEOWNERS": "docs/ @second\n"})
    site.builder.branch("mine").commit(
        {".github/CODEOWNERS": "docs/ @reviewer\n", "docs/terms.md": "None.\n"}
    )
    pull = site.open(site.builder)
    pull.approve()
    assert "@second" in posted(pull)[1]
    pull.approve("second")
    assert posted(pull)[0] == "success"


@pytest.mark.slow
def test_an_owner_cannot_approve_what_they_pushed_to_their_own_paths(found, request):
    site = found(OWNED, owners(request, "pay/ @second @lead\n"))
    pull = fix(site)
    site.builder.edit("line 7", "charge once", PAY)
    pull.push(site.builder.acting_as("second"))
    pull.approve()
    pull.approve("second")
    assert judged(pull).status == 1
    pull.approve("lead")
    assert judged(pull).status == 0


@pytest.mark.slow
def test_the_only_owner_confirms_their_own_pull_request_and_still_needs_a_reviewer(found, request):
    pull = touching_both(found(OWNED, owners(request, "pay/ @builder\n")))
    assert posted(pull)[0] == "pending" and "/sessionkit accept" in our_comment(pull)
    pull.say("builder", "/sessionkit accept I own these files.")
    assert posted(pull)[0] == "pending"
    pull.approve()
    assert posted(pull)[0] == "success"


@on_both
def test_a_line_that_cannot_be_read_is_named_and_is_no_pass_until_it_is_mended(found, request):
    site = found(OWNED, owners(request, "# Money.\n[pay/ @second\n"))
    pull = fix(site)
    pull.approve()
    assert posted(pull) == ("failure", "CODEOWNERS:2 cannot be read.")
    site.builder.branch("mend", "origin/main").commit({"CODEOWNERS": "pay @second\n"})
    mend = site.open(site.builder)
    mend.approve()
    assert judged(mend).status == 0 and mend.merge() is None
    assert posted(pull)[0] == "success"


@pytest.mark.slow
@on_both
def test_teams_are_asked_for_owners_reviewers_and_operators(found, request):
    site = found(None, in_an_organisation=True)
    team = f"@{site.organisation}/money"
    site.set_team("money", "second")
    policy = (
        f"format: 2\nsmall_change: 9\ncodeowners: true\noperators: ['{team}']\nforge: {{reviews: true}}\n"
    )
    site.builder.commit({".sessionkit/policy.yaml": policy, **owners(request, f"pay/ {team}\n")})
    site.builder.push()
    owned, urgent = touching_both(site), fix(site, 30)
    site.let_a_second_pass()
    for by, status in [("reviewer", 1), ("second", 0)]:
        owned.approve(by)
        urgent.say(by, "/sessionkit override Checkout has been down since 03:00.")
        assert (judged(owned).status, judged(urgent).status) == (status, status)
    site.set_team("money", "lead")
    assert (judged(owned).status, judged(urgent).status) == (1, 1)


@on_both
def test_a_team_that_cannot_be_asked_is_an_error_that_names_it(found):
    site = found(PERSON.replace("true}", "true, reviewers: ['@lead/hidden']}"))
    pull = fix(site)
    pull.approve()
    outcome = ci(site).attempt("gate", "--pull-request", pull.url, "--post-status")
    assert (outcome.status, pull.status()) == (2, "error")
    assert "@lead/hidden" in outcome.text and "organi" in outcome.text


@pytest.mark.slow
@pytest.mark.parametrize(("listed", "passes"), [("'@lead/all'", False), ("second", True)])
def test_one_approve_gives_one_lens_unless_the_policy_names_that_person_for_both(found, listed, passes):
    lenses = "".join(f"- {{name: {name}, reviewers: [{listed}]}}\n" for name in ("security", "data"))
    site = found(f"{PERSON}lenses:\n{lenses}")
    site.set_team("all", "second", "reviewer")
    pull = fix(site)
    pull.approve("second")
    assert (judged(pull).status == 0) == passes
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_lens_may_need_two(found):
    site = found(PERSON + "lenses: [{name: security, approvals: 2, reviewers: ['@lead/security']}]\n")
    site.set_team("security", "second", "lead")
    pull = fix(site)
    pull.approve()
    pull.approve("second")
    assert posted(pull) == ("pending", "Waiting for a security review, by @lead/security.")
    pull.approve("lead")
    assert posted(pull)[0] == "success"


def test_people_are_shared_out_so_that_the_most_lenses_are_given():
    security, data = Lens("security"), Lens("data")
    places = {security: 1, data: 1}
    assert share_out([[security, data], [security]], places) == [data, security]
    assert share_out([[security], [security]], places) == [security, None]


@pytest.mark.parametrize(
    ("new", "is_suggested"),
    [("aXc", True), ("abYZ", True), ("aXYZ", True), ("abc", True), ("aXcd", False), ("Xbc", False)],
)
def test_a_file_is_made_of_some_of_the_suggestions_and_nothing_else(new, is_suggested):
    def lines(letters):
        return [letter.encode() for letter in letters]

    suggested = [Replacement(1, 2, lines("X")), Replacement(2, 3, lines("YZ"))]
    assert is_made_of(lines("abc"), lines(new), suggested) == is_suggested


def with_a_suggestion_applied(site):
    """Return a pull request whose author has pushed what its approver suggested."""
    pull = fix(site)
    pull.comment((APP, 7, SUGGESTION), by="reviewer")
    pull.approve()
    site.builder.edit("retry 7", "retry twice")
    pull.push()
    return pull


def test_an_approval_holds_over_its_givers_own_suggestion_and_a_rebase_after_it(found):
    site = found(PERSON)
    pull = with_a_suggestion_applied(site)
    assert posted(pull) == ("success", "Approved by @reviewer.")
    advance_main(site)
    site.builder.git("rebase", "-q", "origin/main")
    pull.push()
    assert posted(pull)[0] == "success"


@pytest.mark.slow
@pytest.mark.parametrize("twist", ["other words", "one more edit", "another's", "edited", "their own push"])
def test_it_holds_over_nothing_else(found, twist):
    site = found(PERSON)
    pull = fix(site)
    pull.comment((APP, 7, SUGGESTION), by="second" if twist == "another's" else "reviewer")
    pull.approve()
    if twist == "edited":
        site.edited.add(pull.comments[0]["node_id"])
    site.builder.edit("retry 7", "retry for ever" if twist == "other words" else "retry twice")
    if twist == "one more edit":
        site.builder.edit("line 20", "unseen")
    pull.push(site.builder.acting_as("reviewer" if twist == "their own push" else "builder"))
    assert "changed after" in said(judged(pull))


@on_gitea
def test_nor_on_gitea_where_an_edit_of_the_suggestion_could_not_be_seen(found):
    pull = with_a_suggestion_applied(found(PERSON))
    assert posted(pull)[0] == "pending" and "+retry twice" in our_comment(pull)
