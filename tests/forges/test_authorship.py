"""An edit is written by whoever first pushed it, and someone else has to approve it."""

import pytest

from tests.forges.sites import (
    APP,
    PERSON,
    advance_main,
    fix,
    forked,
    judged,
    judged_anew,
    on_both,
    said,
    typing,
)

OWN_PUSH = "they pushed a part of the change"
ROUTINE = PERSON + "routine: [{by: [bot, bot@example.com], paths: [package.json, deps.lock]}]\n"
PACKAGE = '{\n"name": "app",\n"scripts": {},\n"private": true,\n"left-pad": "1.0"\n}\n'


@pytest.fixture
def site(found):
    return found(PERSON)


def reviewer_of(site):
    return site.builder.acting_as("reviewer")


@on_both
def test_a_reviewers_fix_needs_a_second_writer_whatever_its_commit_says(site):
    pull = fix(site)
    typing(site.builder, "unknown").commit({"src/new.txt": "fix\n"}, "Apply suggestions from code review")
    pull.push(reviewer_of(site))
    pull.approve()
    assert OWN_PUSH in said(judged(pull))
    site.builder.git("reset", "-q", "--soft", "origin/main")
    site.builder.git("commit", "-q", "-m", "Squashed by the author")
    pull.push()
    assert OWN_PUSH in said(judged_anew(pull))
    pull.approve("second")
    assert judged(pull).status == 0


@on_both
def test_so_does_what_they_pushed_before_someone_else_opened_the_pull_request(site):
    site.builder.branch("fix").edit("line 7", "retry")
    site.push_branch(reviewer_of(site))
    pull = site.open(site.builder)
    pull.approve()
    assert OWN_PUSH in said(judged(pull))


@pytest.mark.slow
@on_both
def test_and_a_maintainers_fix_to_a_fork(site):
    stranger = forked(site)
    pull = site.open(stranger)
    stranger.edit("line 20", "a fix")
    pull.push(stranger.acting_as("reviewer"))
    pull.approve()
    assert OWN_PUSH in said(judged(pull))
    pull.approve("second")
    assert judged(pull).status == 0


@pytest.mark.slow
@on_both
def test_update_branch_and_a_rebase_edit_nothing(site):
    pull = fix(site)
    advance_main(site)
    pull.update_branch(by="reviewer")
    pull.approve()
    assert judged(pull).status == 0
    advance_main(site, 20)
    reviewer_of(site).git("rebase", "-q", "origin/main")
    pull.push(reviewer_of(site))
    assert judged(pull).status == 0


@on_both
def test_two_people_who_pair_need_no_third(site):
    site.builder.branch("pair")
    typing(site.builder, "reviewer").edit("line 7", "retry")
    site.builder.commit({"src/new.txt": "new\n"}, "Add\n\nCo-authored-by: reviewer <reviewer@example.com>")
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_two_reviewers_approve_each_others_edits(site):
    pull = fix(site)
    site.builder.edit("line 20", "by second")
    pull.push(site.builder.acting_as("second"))
    pull.approve()
    site.builder.edit("line 30", "by reviewer")
    pull.push(reviewer_of(site))
    pull.approve("second")
    assert judged(pull).status == 0


def _rewrite(site):
    site.builder.edit("by reviewer", "by the author")


def _leave_the_deletion(site):
    assert site.builder.shell(f"sed -i '/by reviewer/d' {APP} && git commit -qam Tidy").status == 0


def _add_beside(site):
    site.builder.edit("line 21", "by the author")


def _rename_on_main(site):
    lead = site.clone("lead")
    lead.git("mv", APP, "src/moved.txt")
    lead.git("commit", "-q", "-m", "Rename")
    lead.push()
    site.builder.git("pull", "-q", "--rebase", "origin", "main")


def _drop(site):
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    site.builder.edit("line 30", "by the author")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "status"),
    [(_rewrite, 0), (_drop, 0), (_leave_the_deletion, 1), (_add_beside, 1), (_rename_on_main, 1)],
)
def test_an_edit_stays_its_pushers_while_any_of_it_is_left(site, then, status):
    pull = fix(site)
    site.builder.edit("line 20", "by reviewer")
    pull.push(reviewer_of(site))
    then(site)
    pull.push()
    pull.approve()
    assert judged(pull).status == status


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        "git rm -q src/check.txt",
        "sed -i /allowed/d src/check.txt",
        "sort -r -o src/check.txt src/check.txt",
        "chmod +x src/check.txt",
    ],
    ids=["a file", "a line", "the order", "a mode"],
)
def test_taking_something_out_or_moving_it_is_an_edit(site, edit):
    site.builder.branch("fix").commit({APP: "retry\n", "src/check.txt": "allowed?\ndo it\n"})
    site.builder.git("checkout", "-q", "origin/main", "--", APP)
    site.builder.edit("line 7", "retry")
    pull = site.open(site.builder)
    assert site.builder.shell(f"{edit} && git commit -qam Tidy").status == 0
    pull.push(reviewer_of(site))
    pull.approve()
    assert OWN_PUSH in said(judged(pull))


@pytest.mark.slow
def test_nobody_gives_a_lens_to_their_own_edit(found):
    site = found(PERSON + "lenses: [{name: security, paths: [src/auth.txt], reviewers: [reviewer, lead]}]\n")
    pull = fix(site)
    site.builder.commit({"src/auth.txt": "open\n"})
    pull.push(reviewer_of(site))
    pull.approve()
    pull.approve("second")
    assert "security lens" in said(judged(pull))
    pull.approve("lead")
    assert judged(pull).status == 0


def add_empty_commits(clone, count):
    branch = clone.git("symbolic-ref", "HEAD")
    commit = f"commit {branch}\ncommitter {clone.role} <{clone.email}> now\ndata 5\nEmpty\n"
    commits = f"{commit}from {branch}^0\n" + commit * (count - 1)
    assert clone.shell(["git", "fast-import", "--quiet", "--date-format=now"], commits).status == 0


@pytest.mark.slow
@pytest.mark.parametrize(("email", "status"), [("reviewer", 1), ("outsider", 0)])
def test_where_the_forge_cannot_tell_the_pusher_the_commits_author_is_taken(site, email, status):
    site.shows_a_forks_activity = False
    stranger = forked(site)
    typing(stranger, email).edit("line 20", "more")
    if email == "reviewer":
        add_empty_commits(stranger, 260)  # GitHub lists only 250 commits of a pull request.
    pull = site.open(stranger)
    pull.approve()
    assert judged(pull).status == status


@pytest.mark.slow
def test_and_so_is_whoever_started_its_run(site):
    site.shows_a_forks_activity = False
    stranger = forked(site)
    pull = site.open(stranger)
    stranger.edit("line 20", "more")
    pull.push(stranger.acting_as("reviewer"))
    pull.approve()
    assert OWN_PUSH in said(judged(pull))


@pytest.mark.slow
def test_whoever_asked_a_coding_agent_for_a_change_does_not_approve_it(site):
    agent = site.builder.acting_as("helper[bot]").branch("agent")
    agent.commit({"src/new.txt": "new\n"}, "Add\n\nCo-authored-by: R <7+reviewer@users.noreply.github.com>")
    pull = site.open(agent)
    pull.approve()
    assert OWN_PUSH in said(judged(pull))
    pull.approve("second")
    assert judged(pull).status == 0


def updated_by_the_bot(found):
    site = found(ROUTINE, {"package.json": PACKAGE})
    bot = site.builder.acting_as("bot").branch("update")
    bot.commit({"package.json": PACKAGE.replace("1.0", "1.1"), "deps.lock": "left-pad 1.1\n" * 40})
    return site, bot


@pytest.mark.slow
@on_both
def test_routine_covers_what_the_bot_pushed_and_its_rebase(found):
    site, bot = updated_by_the_bot(found)
    pull = site.open(bot)
    assert judged(pull).status == 0
    advance_main(site)
    bot.git("rebase", "-q", "origin/main")
    pull.push()
    assert judged(pull).status == 0

    bot.edit('"scripts": {},', '"scripts": {"postinstall": "sh"},', "package.json")
    pull.push(site.builder)
    assert judged(pull).errors == {"unfinished-stream"}
    advance_main(site, 20)
    bot.git("rebase", "-q", "origin/main")
    pull.push()
    assert judged(pull).errors == {"unfinished-stream"}
    pull.approve()
    assert judged(pull).status == 0


def test_a_person_may_update_the_bots_branch(found):
    site, bot = updated_by_the_bot(found)
    pull = site.open(bot)
    advance_main(site)
    pull.update_branch(by="reviewer")
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("how", ["someone else opens it", "the pusher is unknown", "it had another target"])
def test_what_is_not_routine_although_the_bot_made_the_commits(found, how):
    site, bot = updated_by_the_bot(found)
    site.builder.push("origin", "main:side")
    site.push_branch(bot)
    pull = site.open(site.builder if "opens" in how else bot, base="side" if "target" in how else "main")
    if "unknown" in how:
        site.activity[-1][1]["actor"] = None
    if "target" in how:
        pull.edit(base="main")
    assert "unfinished-stream" in judged(pull).errors
