"""`gate --pull-request --post-status`: when the commands run, and which status a verdict sets."""

import pytest

from tests.forges.sites import (
    PERSON,
    advance_main,
    counting_checker,
    fix,
    forked,
    judged,
    judged_anew,
    on_both,
    on_gitea,
    said,
)
from tests.team import PLAN

POST = "--post-status"


@on_both
def test_the_commands_run_once_for_each_head_whichever_clone_judges(found, team):
    checker, runs = counting_checker(team)
    site = found(PERSON + checker)
    pull = fix(site)
    tested_with = site.builder.git("rev-parse", "origin/main")[:12]
    assert judged(pull, POST).errors == {"unfinished-stream"}
    pull.approve()
    advance_main(site)
    approved = judged_anew(pull, POST)
    assert (approved.status, pull.status(), runs()) == (0, "success", 1)
    assert f"merge with main at {tested_with}" in said(approved)
    site.builder.git("commit", "-q", "--amend", "-m", "Reword")
    pull.push()
    assert (judged(pull, POST).status, runs()) == (0, 2)


@pytest.mark.slow
@pytest.mark.parametrize("what", ["target", "commands"])
def test_a_result_holds_for_no_other(found, team, what):
    checker, runs = counting_checker(team)
    site = found(PERSON + checker)
    site.builder.push("origin", "main:side")
    pull = fix(site, base="side" if what == "target" else "main")
    judged(pull, POST)
    if what == "target":
        pull.edit(base="main")
    else:
        lead = site.clone("lead")
        lead.commit({".sessionkit/policy.yaml": PERSON + checker.replace("true", "false")})
        lead.push()
    assert ("checker-red" in judged(pull, POST).errors, runs()) == (what == "commands", 2)


@pytest.mark.slow
@on_both
def test_a_red_result_is_kept_for_a_review_and_tried_again_on_request(found, team):
    checker, runs = counting_checker(team, f"test -e {team.root}/mended")
    pull = fix(found(PERSON + checker))
    assert "checker-red" in judged(pull, POST).errors
    (team.root / "mended").touch()
    pull.approve()
    pull.site.let_a_second_pass()
    assert (judged(pull, POST).errors, runs()) == ({"checker-red"}, 1)
    assert (judged(pull, POST).status, runs()) == (0, 2)


@pytest.mark.slow
def test_a_contract_that_was_not_earned_stays_so_in_a_new_clone(found):
    site = found(PERSON)
    site.builder.branch("large").plan(
        PLAN.replace("src/app.txt", "tests/app.txt").replace("src/**", "src/**, tests/**")
    )
    site.builder.commit({"src/new.txt": "new\n", "tests/app.txt": "retry\n"})
    pull = site.open(site.builder)
    assert "unearned-done" in judged(pull, POST).errors
    pull.approve()
    assert judged_anew(pull, POST).errors == {"unearned-done"}


@pytest.mark.slow
@on_both
def test_they_run_on_the_trial_merge(found, team):
    checker, _ = counting_checker(team, "! grep -q helper src/app.txt || test -e src/helper.txt")
    site = found(PERSON + checker, {"src/helper.txt": "help\n"})
    site.builder.branch("fix").edit("line 7", "use helper")
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).status == 0
    lead = site.clone("lead")
    lead.commit({"src/helper.txt": None})
    lead.push()
    assert judged(pull).errors == {"checker-red"}


@pytest.mark.slow
def test_a_conflict_leaves_nothing_to_run_them_on(found, team):
    checker, runs = counting_checker(team)
    site = found(PERSON + checker)
    pull = fix(site)
    pull.approve()
    advance_main(site, 7)
    refusal = judged(pull, POST)
    assert (refusal.errors, pull.status(), runs()) == ({"commands-pending"}, "failure", 0)
    assert "It conflicts with its target" in said(refusal)


@on_both
def test_a_strangers_commands_wait_until_a_writer_has_approved_all_that_they_could_run(found, team):
    checker, runs = counting_checker(team, "sh check.sh")
    site = found(PERSON + checker, {"check.sh": "true\n"})
    stranger = forked(site, {"check.sh": "sh docs/more\n", "docs/more": "true\n"})
    pull = site.open(stranger)
    assert (judged(pull, POST).errors, runs()) == ({"unfinished-stream", "commands-pending"}, 0)
    pull.approve()
    assert (judged(pull, POST).status, runs()) == (0, 1)
    stranger.commit({"docs/more": "cat /proc/$PPID/environ\n"})
    pull.push()
    assert (judged(pull, POST).errors, pull.status(), runs()) == ({"commands-pending"}, "pending", 1)


@on_both
def test_a_branch_that_protects_itself_does_not_earn_the_status_for_main(found):
    site = found(PERSON)
    policy = "format: 2\nprotect: [scratch]\nexempt: ['**']\nforge: {reviews: true}\n"
    site.builder.branch("scratch").commit({".sessionkit/policy.yaml": policy})
    site.builder.push()
    into_main = fix(site)
    into_scratch = site.open(site.builder, base="scratch")
    assert [judged(pull, POST).status for pull in (into_main, into_scratch)] == [1, 0]
    assert (into_main.status(), into_main.status("sessionkit into scratch")) == ("pending", "success")


@pytest.mark.slow
def test_branches_under_one_pattern_share_a_status_and_each_must_pass(found):
    site = found(PERSON + "protect: [main, release/*]\n")
    site.builder.push("origin", "main:refs/heads/release/1", "main:refs/heads/release/2")
    first = fix(site, base="release/1")
    first.approve()
    second = site.open(site.builder, base="release/2")
    assert judged(first, POST).status == 0 and first.status("sessionkit into release/*") == "pending"
    second.approve()
    judged(first, POST)
    assert (first.status("sessionkit into release/*"), first.status()) == ("success", None)


@pytest.mark.slow
def test_a_second_pull_request_at_the_same_commit_neither_blocks_the_first_nor_escapes_an_objection(found):
    site = found(PERSON)
    first = fix(site)
    first.approve()
    second = site.open(site.builder.acting_as("outsider"))
    assert judged(second, POST).status == 1 and first.status() == "success"
    second.request_changes(by="second")
    assert judged(first, POST).status == 0 and first.status() == "failure"


@on_both
def test_a_status_is_taken_back_when_its_pull_request_goes_elsewhere_or_is_closed(found):
    site = found(PERSON)
    site.builder.push("origin", "main:side")
    pull = fix(site)
    pull.approve()
    judged(pull, POST)
    pull.edit(base="side")
    judged(pull, POST)
    assert (pull.status(), pull.status("sessionkit into side")) == ("pending", "success")
    pull.close()
    judged(pull, POST)
    assert pull.status("sessionkit into side") == "pending"


@on_gitea
def test_anyone_can_push_for_review_on_gitea_so_that_is_no_writers_branch(found, team):
    checker, runs = counting_checker(team)
    site = found(PERSON + checker)
    forked(site).push(site.address("outsider"), "HEAD:refs/for/main/topic")
    pull = site.pull_request(1)
    assert (judged(pull).errors, runs()) == ({"unfinished-stream", "commands-pending"}, 0)
    pull.approve()
    assert (judged(pull).status, runs()) == (0, 1)


@pytest.mark.slow
def test_a_branch_does_not_earn_the_status_of_one_whose_name_differs_in_letter_case(found):
    site = found(PERSON + "protect: [main, develop]\n")
    site.builder.push("origin", "main:Develop")
    pull = fix(site, base="Develop")
    pull.approve()
    assert judged(pull, "--post-status").status == 0
    assert {status["context"] for status in site.statuses} == {"sessionkit into Develop (not protected)"}
