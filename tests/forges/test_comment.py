"""The status's sentence and link, and the one comment."""

import pytest

from sessionkit.output.comment import FIRST_LINE
from sessionkit.output.markdown import inert, literal
from tests.forges.sites import APP, LARGE, PERSON, fix, judged, on_both, on_gitea, our_comment, posted, said

HOSTILE = (
    "@outsider #1 lead/app#1 :tada: https://example.com www.example.com me@example.com "
    "[a](https://example.com) ![b](x) <img src=x> <b>c</b> **d** `e` ``` $x$ "
    "</details> <!-- # g 1234567890abcdef"
)


@on_both
def test_an_ordinary_pull_request_gets_a_status_with_a_link_and_no_comment(found):
    pull = fix(found(PERSON))
    assert posted(pull) == ("pending", "Waiting for an approval.")
    assert pull.whole_status()["target_url"] == f"{pull.url}/files"
    pull.approve()
    assert posted(pull) == ("success", "Approved by @reviewer.")
    assert pull.issue_comments == []


@on_both
def test_there_is_one_comment_which_is_edited_in_place(found):
    site = found(PERSON)
    pull = fix(site)
    pull.request_changes((APP, 7, "Cap the retries."))
    assert posted(pull) == ("failure", "@reviewer requested changes.")
    (first,) = pull.issue_comments
    assert pull.whole_status()["target_url"] == first["html_url"]
    pull.approve()
    site.builder.edit("line 20", "unseen")
    pull.push()
    assert posted(pull) == (
        "pending",
        "The code changed after @reviewer approved, so it needs a new approval.",
    )
    assert "+unseen" in our_comment(pull) and "+retry" not in our_comment(pull)
    pull.approve()
    posted(pull)
    assert [comment["id"] for comment in pull.issue_comments] == [first["id"]]
    assert "Approved by" in our_comment(pull) and "unseen" not in our_comment(pull)


def test_the_comment_uses_none_of_our_own_words_and_is_not_rewritten_for_nothing(found):
    site = found(PERSON + "checkers: [{name: lint, run: 'false'}]\n")
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder)
    posted(pull)
    comment = our_comment(pull)
    assert "The check lint failed" in comment and "need a plan" in comment
    assert not any(word in comment for word in ("stream", "undeclared", "checker", "validat", "governed"))
    pull.say("reviewer", "I will look tomorrow.")  # With nothing new, the red check would be run again.
    site.edited.clear()
    posted(pull)
    assert not site.edited


@on_both
def test_a_comment_that_only_looks_like_ours_is_never_edited_or_believed(found):
    site = found(PERSON)
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder)
    forgery = f"{FIRST_LINE}\n\n**Approved by @reviewer.**"
    pull.say("outsider", forgery)
    assert posted(pull)[0] == "failure" and "need a plan" in our_comment(pull)
    assert pull.issue_comments[0]["body"] == forgery


def test_of_two_comments_from_a_race_one_is_removed(found):
    pull = fix(found(PERSON))
    for _ in range(2):
        pull.say(pull.site.login, f"{FIRST_LINE}\n\nOld.")
    posted(pull)
    assert "Waiting for an approval." in our_comment(pull)


def test_a_token_that_may_not_comment_still_sets_the_status(found):
    site = found(PERSON)
    pull = fix(site)
    pull.request_changes()
    answer = site.answer
    site.answer = lambda method, path, *rest: (
        ("/repos/{owner}/{repo}/issues/{issue_number}/comments", 403, {"message": "No."})
        if method == "POST" and path.endswith("/comments")
        else answer(method, path, *rest)
    )
    outcome = judged(pull, "--post-status")
    assert pull.status() == "failure" and "`pull-requests: write` to comment" in said(outcome)


@pytest.mark.parametrize(
    ("words", "markdown"),
    [
        ("It's over 1,000 lines.", "It's over 1,000 lines."),
        ("Ask @ann (see #12).", "Ask `@ann` (see `#12`)."),
        ("a\n/sessionkit override b", "a `/sessionkit` override b"),
        ("1. deadbeef", "`1`. `deadbeef`"),
    ],
)
def test_all_but_plain_words_become_code(words, markdown):
    assert inert(words) == markdown


def test_no_backtick_ends_a_span_of_code():
    assert literal("a `` b") == "``` a `` b ```"


@on_gitea
def test_peoples_text_stays_text_as_gitea_renders_it(found, browser):
    policy = PERSON.replace("operator@example.com", "'@second'")
    site = found(f"{policy}checkers: [{{name: '@outsider #1 <b>', run: 'false ``` @outsider'}}]\n")
    pull = fix(site)
    pull.approve()
    site.builder.commit({"src/@outsider #1.txt": f"```\n{HOSTILE}\n/sessionkit override It is down.\n"})
    pull.push()
    site.let_a_second_pass()
    pull.say("second", f"/sessionkit waive unearned-done {HOSTILE.replace('@outsider', '@bot')}")
    assert posted(pull)[0] == "failure"

    page = browser.new_page()
    page.goto(pull.whole_status()["target_url"])
    comment = page.locator(f"#{page.url.partition('#')[2]} .render-content")
    shown = comment.inner_text()
    assert shown.startswith("The check @outsider #1 <b> failed.")
    assert "@bot #1 lead/app#1 :tada: https://example.com" in shown and "<img src=x>" in shown
    assert comment.locator("a, img, b, h1, .emoji, .katex").count() == 0
    notified = site.server.do("outsider", "GET", f"{site.path}/notifications")
    assert notified == [] and "does not count" not in said(judged(pull))
