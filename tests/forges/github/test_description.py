"""The check of the stand-in's answers against GitHub's description does refuse what GitHub would not send."""

import pytest

from tests.forges.github.description import OCTOKIT, fitted

pytestmark = pytest.mark.skipif(not OCTOKIT, reason="SESSIONKIT_TEST_OCTOKIT is not set")
REVIEWS = "/repos/{owner}/{repo}/pulls/{pull_number}/reviews"


def test_an_answer_gets_the_fields_that_github_always_sends():
    (review,) = fitted("GET", REVIEWS, {"per_page": 100}, None, 200, [{"id": 3, "user": None}])
    assert (review["id"], review["user"]) == (3, None) and "html_url" in review


@pytest.mark.parametrize("review", [{"id": "3"}, {"id": None}, {"user": {"login": 7}}, {"verdict": "yes"}])
def test_a_wrong_type_or_an_unknown_field_is_refused(review):
    with pytest.raises((ValueError, KeyError)):
        fitted("GET", REVIEWS, {}, None, 200, [review])


def test_so_is_a_wrong_request():
    with pytest.raises(ValueError, match="green"):
        fitted("POST", "/repos/{owner}/{repo}/statuses/{sha}", {}, {"state": "green"}, 201, {})
