"""A forge that misbehaves gives the right verdict, or exit status 2 with the cause."""

import time
from types import SimpleNamespace

import pytest

from sessionkit.forges.addresses import pull_request_at
from tests.forges.sites import APP, POLICY, ci, fix, judged


def failure(pull, *options, **env):
    job = ci(pull.site)
    outcome = job.acting_as(**job.env | env).attempt("gate", "--pull-request", pull.url, *options)
    assert outcome.status == 2 and pull.site.token not in outcome.text, outcome.text
    return outcome.err


@pytest.fixture
def approved(found):
    pull = fix(found())
    pull.approve()
    return pull


def test_an_ordinary_pull_request_takes_at_most_15_requests(found):
    site = found()
    pull = fix(site)
    pull.request_changes((APP, 7, "Cap the retries."))
    site.builder.edit("retry 7", "retry twice")
    pull.push()
    pull.approve()
    site.builder.git("commit", "-q", "--amend", "-m", "Reword")
    pull.push()
    assert judged(pull, "--post-status").status == 0
    assert len(site.requests) <= 15, site.requests


@pytest.mark.slow
def test_the_last_of_250_reviews_is_read(approved):
    for _ in range(248):
        approved.comment(by="outsider", text="Any news?")
    assert judged(approved).status == 0
    approved.request_changes()
    assert judged(approved).status == 1


BAD_ANSWERS = [
    (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32}, "rate limit is used up"),
    (429, {"retry-after": 120}, "Try again in 120 s"),
    (403, {}, "`pull-requests: read`"),
    (502, {}, "answered 502"),
    (200, {}, "Check the address"),
    (200, {"Content-Type": "text/html"}, "Check the address"),
]


def answering(path, *answer):
    """Return a function for `interfere` that gives this answer to each request with `path` in it."""
    return lambda asked: answer if path in asked else None


@pytest.mark.parametrize("path", ["/reviews", "/permission", "/activity", "/graphql"])
@pytest.mark.slow_after(1)
def test_a_bad_answer_is_never_a_verdict(approved, path, monkeypatch):
    monkeypatch.setattr("sessionkit.forges.connection._RETRIES.backoff_factor", 0)
    site = approved.site
    for status, headers, words in BAD_ANSWERS:
        site.statuses.clear()
        site.interfere = answering(path, status, {"message": f"No, {site.token}"}, headers)
        cause = failure(approved, "--post-status")
        assert words in cause or "would not give the history" in cause
        assert approved.status() == "error"


def test_nor_is_one_in_a_shape_that_is_not_known(approved):
    for path, body in [
        ("/reviews", [{"id": 2, "state": "VETOED", "user": None, "commit_id": None}]),
        ("/permission", {"permission": "custom"}),
        ("/status?", {"state": "success"}),
        ("/activity", [{"activity_type": "push"}]),
    ]:
        approved.site.interfere = answering(path, 200, body, {})
        assert "as its kind of forge does" in failure(approved, "--post-status")


def test_a_gateways_error_is_tried_again(approved):
    errors = [(502, {}, {})]
    approved.site.interfere = lambda path: "/reviews" in path and errors and errors.pop()
    assert judged(approved).status == 0 and not errors


@pytest.mark.slow
def test_a_log_of_pushes_that_stays_behind_gives_no_verdict(approved, monkeypatch):
    monkeypatch.setattr("sessionkit.forges.forge._LOG_LAG_SECONDS", 1)
    monkeypatch.setattr("sessionkit.forges.forge.time", SimpleNamespace(time=time.time, sleep=lambda _: None))
    site = approved.site
    site.builder.edit("line 9", "later")
    approved.push()
    late = site.activity.pop()
    assert "has not logged who pushed" in failure(approved)
    site.requests.clear()
    site.interfere = lambda path: site.requests.count(path) == 2 and site.activity.append(late)
    assert judged(approved).errors == {"stale-validation"}


@pytest.mark.slow
def test_the_first_of_150_pushes_is_read(found):
    site = found()
    site.builder.acting_as("reviewer").branch("fix").edit("line 7", "retry")
    site.builder.push()
    first = site.builder.git("rev-parse", "HEAD")
    site.builder.edit("line 20", "more")
    heads = [first, site.builder.git("rev-parse", "HEAD")]
    for number in range(150):
        site.log_push("lead/app", "fix", heads[number % 2], "builder" if number else "reviewer")
    pull = site.open(site.builder)
    pull.approve()
    assert "they pushed a part" in judged(pull).text


def test_a_short_rate_limit_is_waited_out(approved):
    limits = [(429, {}, {"retry-after": 0})]
    approved.site.interfere = lambda _: limits and limits.pop()
    assert judged(approved).status == 0 and not limits


def test_a_forge_that_does_not_answer(approved, monkeypatch):
    monkeypatch.setattr("sessionkit.forges.api._TIMEOUT_SECONDS", 0.05)
    approved.site.interfere = lambda _: time.sleep(0.3)
    assert "did not answer within" in failure(approved)


def test_a_token_that_will_not_do(approved):
    for token, words in [("", "Set SESSIONKIT_TOKEN"), ("old", "is valid"), ("é", "character")]:
        assert words in failure(approved, SESSIONKIT_TOKEN=token)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("event", ["push", "dismissal", "comment"])
def test_a_pull_request_that_changes_during_the_run_is_judged_again(approved, event):
    site = approved.site
    site.builder.edit("line 9", "later")
    events = {
        "push": approved.push,
        "dismissal": lambda: approved.dismiss(1),
        "comment": lambda: approved.comment(by="builder", text="Thanks."),
    }

    def meanwhile(path):
        if path.endswith("/pulls/1") and site.requests.count(path) == 2:
            events[event]()

    site.interfere = meanwhile
    assert judged(approved, "--post-status").status == (event != "comment")
    assert [status["state"] for status in site.statuses] == ["success" if event == "comment" else "pending"]


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com/a/b/pull/12/files#diff", "https://api.github.com"),
        ("https://team.ghe.com/a/b/pull/12", "https://api.team.ghe.com"),
        ("https://git.example.com/a/b.js/pull/12", "https://git.example.com/api/v3"),
        ("https://example.com:3000/git/a/b/pulls/12", "https://example.com:3000/git/api/v1"),
    ],
)
def test_the_address_says_which_forge_it_is(url, api):
    forge, number = pull_request_at(url)
    assert (forge.api.url, number) == (api, 12)


@pytest.mark.parametrize("url", ["12", "https://me:secret@example.com/a/b/pull/1", "https://example.com/a/b"])
def test_any_other_address_is_refused_and_not_repeated(team, url):
    outcome = team.found(POLICY).attempt("gate", "--pull-request", url)
    assert outcome.status == 2 and "not the address of a pull request" in outcome.err
    assert "secret" not in outcome.text
