"""`run --pull-request` ends in a pull request, which is then judged like any other."""

import pytest

from tests.agents.warm_command import warm_command, warm_folder  # noqa: F401
from tests.driver.scripts import agent
from tests.forges.sites import PERSON, POLICY, on_gitea, posted


@on_gitea
@pytest.mark.parametrize("policy", [POLICY, PERSON], ids=["alone", "in a team"])
def test_it_opens_a_pull_request_that_passes_and_updates_only_its_own_words(found, policy, warm_folder):  # noqa: F811
    site = found(policy)
    token = site.server.tokens["builder"]
    builder = site.builder.acting_as(SESSIONKIT_TOKEN=token, WARM_FOLDER=str(warm_folder))
    words = ("run", "Retry uploads, as @reviewer asked in #7.", *agent(builder), "--pull-request")
    assert "SESSIONKIT_TOKEN" in site.builder.attempt(*words).err

    outcome = builder.attempt(*words, "--format", "json")

    assert outcome.json["stopped_for"] == (None if policy == POLICY else "person"), outcome.text
    pull = site.pull_request(1)
    assert outcome.json["pull_request"] == pull.url
    description = site.server.do("lead", "GET", f"{site.path}/pulls/1")["body"]
    for said in (
        "`@reviewer`",
        "capped backoff",
        "Uploads are retried.",
        "red on the new tests without the change",
    ):
        assert said in description
    edited = f"Please look soon.\n\n{description.replace('capped', 'outdated')}"
    site.server.do("builder", "PATCH", f"{site.path}/pulls/1", body=edited)
    builder.attempt(*words)
    assert (
        site.server.do("lead", "GET", f"{site.path}/pulls/1")["body"] == f"Please look soon.\n\n{description}"
    )
    if policy == PERSON:
        assert posted(pull)[0] == "pending"
        pull.approve()
    assert posted(pull)[0] == "success"
