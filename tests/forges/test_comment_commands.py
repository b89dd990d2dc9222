"""The four commands that people give in a pull request's comments."""

import pytest

from sessionkit.forges.markup import plain_lines_starting
from tests.forges.sites import (
    APP,
    LARGE,
    advance_main,
    ci,
    counting_checker,
    fix,
    forked,
    judged,
    on_both,
    our_comment,
    posted,
    said,
)

ALONE = "format: 2\nsmall_change: 30\nforge: {reviews: true}\noperators: ['@second']\n"
PERSON = ALONE + "fresh_context: {validator: person}\n"
OVERRIDE = "/sessionkit override Checkout has been down since 03:00."
WAIVE = "/sessionkit waive tests The payment sandbox is down."
ACCEPT = "/sessionkit accept I have read their edit."


@pytest.mark.parametrize(
    ("text", "is_a_command"),
    [
        (OVERRIDE, True),
        (f"Sorry.\r\n  {OVERRIDE}\r\nMore later.", True),
        (OVERRIDE.replace("/sessionkit", "/SessionKit"), True),
        (f"> Why?\n\n{OVERRIDE}", True),
        (f"Try {OVERRIDE}", False),
        (f"> {OVERRIDE}", False),
        (f"> Someone wrote:\n{OVERRIDE}", False),
        (f"```\n{OVERRIDE}\n```", False),
        (f"~~~\n{OVERRIDE}", False),
        (f"    {OVERRIDE}", False),
        (f"`\n{OVERRIDE}\n`", False),
        (f"<!--\n{OVERRIDE}\n-->", False),
        (f"<pre>\n{OVERRIDE}\n</pre>", False),
        (f"<blockquote>\n\n{OVERRIDE}\n\n</blockquote>", False),
    ],
)
def test_a_command_stands_on_its_own_line_outside_quotes_and_code(text, is_a_command):
    assert bool(plain_lines_starting(text, "/sessionkit")) == is_a_command


@on_both
def test_an_override_lets_this_content_merge_with_no_plan_or_review(found):
    site = found(PERSON)
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder)
    assert posted(pull)[0] == "failure" and "/sessionkit override REASON" in our_comment(pull)
    site.let_a_second_pass()
    pull.say("second", OVERRIDE)
    assert posted(pull) == ("success", "@second has let it merge without a review.")
    assert "/sessionkit reviewed" in our_comment(pull)
    site.builder.git("commit", "-q", "--amend", "-m", "Reword")
    site.let_a_second_pass()
    pull.push()
    assert posted(pull)[0] == "success"
    site.builder.edit("retry", "unseen")
    pull.push()
    assert posted(pull)[0] == "failure" and "the change was edited after it" in our_comment(pull)


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("by", "text", "reason"),
    [
        ("reviewer", OVERRIDE, "among its operators"),
        ("outsider", OVERRIDE, "they may not write"),
        ("helper[bot]", OVERRIDE, "a bot's"),
        ("second", "/sessionkit override", "gives no reason"),
        ("second", "/sessionkit override REASON", "gives no reason"),
        ("second", "/sessionkit overide It is down.", "the commands are override, waive"),
        ("second", "/sessionkit waive lint It is down.", "the name of a check"),
        ("second", ACCEPT, "for whoever opened"),
        ("reviewer", "/sessionkit reviewed", "nobody else has given an override"),
    ],
)
def test_a_command_that_does_not_count_gets_its_reason_in_the_comment(found, by, text, reason):
    pull = fix(found(PERSON))
    pull.say(by, text)
    assert posted(pull)[0] == "pending" and reason in our_comment(pull)
    pull.say("second", OVERRIDE)
    assert posted(pull)[0] == "success"


@pytest.mark.slow
@pytest.mark.parametrize(("operators", "passes"), [("'*'", True), ("reviewer@example.com", False)])
def test_a_star_is_any_writer_and_an_email_is_nobody(found, operators, passes):
    pull = fix(found(PERSON.replace("'@second'", operators)))
    pull.say("outsider", OVERRIDE)
    assert judged(pull).status == 1
    pull.say("reviewer", OVERRIDE)
    assert (judged(pull).status == 0) == passes


@pytest.mark.slow
@on_both
def test_a_comment_that_was_edited_or_deleted_counts_for_nothing(found):
    pull = fix(found(PERSON))
    pull.site.let_a_second_pass()
    pull.reword(pull.say("second", "Looking."), OVERRIDE)
    assert "its comment was edited" in said(judged(pull))
    given = pull.say("second", OVERRIDE)
    assert judged(pull).status == 0
    pull.unsay(given)
    assert judged(pull).status == 1


@pytest.mark.slow
@on_both
def test_checkers_hold_under_an_override_until_they_are_waived_and_no_comment_runs_them(found, team):
    checker, runs = counting_checker(team, "false")
    pull = fix(found(PERSON + checker))
    assert posted(pull)[0] == "failure" and "/sessionkit waive tests REASON" in our_comment(pull)
    pull.site.let_a_second_pass()
    pull.say("second", OVERRIDE)
    assert posted(pull) == ("failure", "The check tests failed. Fix that, and push.")
    pull.say("second", WAIVE)
    state, sentence = posted(pull)
    assert (state, runs()) == ("success", 1) and sentence.endswith("Set aside: the check tests.")


@pytest.mark.slow
def test_a_waiver_is_no_approval_and_is_of_one_check_and_one_content(found):
    site = found(
        PERSON + "checkers: [{name: tests, run: 'false'}, {name: lint, run: '! grep -q TAB src/*'}]\n"
    )
    pull = fix(site)
    pull.say("second", WAIVE)
    assert judged(pull).errors == {"unfinished-stream"}
    pull.approve()
    assert judged(pull).status == 0
    site.builder.edit("line 20", "TAB")
    pull.push()
    pull.approve()
    assert len(judged(pull).json["problems"]) == 2
    pull.say("second", WAIVE)
    assert "lint" in said(judged(pull)) and judged(pull).errors == {"checker-red"}


@pytest.mark.slow
def test_an_override_passes_over_an_earlier_objection_and_not_a_later_one(found):
    pull = fix(found(PERSON))
    pull.request_changes((APP, 7, "Cap the retries."))
    pull.say("second", OVERRIDE)
    assert judged(pull).status == 0
    pull.request_changes(text="This makes it worse.")
    assert judged(pull).status == 1


@pytest.mark.slow
def test_an_override_is_of_the_change_to_its_target_at_the_time(found):
    site = found(PERSON)
    site.builder.branch("lower").edit("line 20", "unseen")
    site.push_branch(site.builder)
    pull = fix(site, base="lower")
    pull.say("second", OVERRIDE)
    assert judged(pull).status == 0
    pull.edit(base="main")
    assert judged(pull).status == 1


@on_both
def test_the_opener_accepts_an_edit_that_the_approver_pushed(found):
    site = found(PERSON)
    pull = fix(site)
    reviewer = site.builder.acting_as("reviewer")
    reviewer.edit("line 20", "tidier")
    pull.push(reviewer)
    pull.approve()
    assert posted(pull)[0] == "pending" and "/sessionkit accept" in our_comment(pull)
    pull.say("builder", ACCEPT)
    assert posted(pull)[0] == "success"


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "passes"), [(ALONE, True), (PERSON, False)], ids=["session", "person"])
def test_an_accept_covers_the_openers_own_edits_only_under_validator_session(found, policy, passes):
    site = found(policy)
    ours, theirs = fix(site), site.open(forked(site))
    ours.say("builder", ACCEPT)
    theirs.say("outsider", ACCEPT)
    assert (judged(ours).status == 0, judged(theirs).status) == (passes, 1)
    advance_main(site)
    site.builder.edit("line 9", "later")
    ours.push()
    assert judged(ours).status == 1


@pytest.mark.slow
@on_both
def test_an_override_is_recorded_and_listed_until_another_writer_has_reviewed_it(found):
    site = found(PERSON)
    pull = fix(site)
    site.let_a_second_pass()
    pull.say("second", OVERRIDE)
    assert posted(pull)[0] == "success" and pull.merge() is None
    reader = site.clone("reader")

    def awaiting_review():
        ci(site).run("record", "--missed", site.url)
        reader.git("fetch", "-q")
        audit = reader.run("audit", "--format", "json").json
        assert audit["landings"][0]["outcome"] == "overridden"
        assert ("awaits review" in reader.run("brief").out) == bool(audit["awaiting_review"])
        return [(override["by"], override["reason"]) for override in audit["awaiting_review"]]

    assert awaiting_review() == [("@second", "Checkout has been down since 03:00.")]
    assert f"On {pull.url}, someone else writes: /sessionkit reviewed" in reader.run("audit").out
    for by in ("second", "outsider"):
        pull.say(by, "/sessionkit reviewed")
    assert awaiting_review()
    pull.say("reviewer", "/sessionkit reviewed It was needed.")
    assert awaiting_review() == []
    judged(pull, "--post-status")
    assert "/sessionkit reviewed" not in our_comment(pull) and pull.status() == "success"


@pytest.mark.slow
def test_an_override_after_the_merge_excuses_nothing(found):
    site = found(PERSON)
    pull = fix(site)
    pull.merge()
    pull.say("second", OVERRIDE)
    ci(site).run("record", "--pull-request", pull.url)
    assert site.clone("reader").attempt("audit", "--format", "json").json["counts"]["bypassed"] == 1
