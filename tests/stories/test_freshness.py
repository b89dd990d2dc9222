"""Who counts as a fresh pair of eyes."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.stories.starts import claimed, edited
from tests.team import POLICY

PERSON = POLICY + "fresh_context: {validator: person}\n"
ACCEPT = ("accept", "Read the diff")
NOT_FRESH = {"session-not-fresh"}


def test_one_context_never_sits_on_both_sides_and_a_fresh_one_is_named(team):
    agent = edited(team).acting_as(SESSIONKIT_CONTEXT="one")
    agent.run("claim", "Retry an upload")
    assert agent.refused(*ACCEPT, "--self", "Nobody else is here").errors == NOT_FRESH
    agent.acting_as(SESSIONKIT_CONTEXT="two").run(*ACCEPT)
    assert "validated their own work, in a fresh agent context" in " ".join(agent.run("gate").text.split())


def test_a_builder_who_validates_has_to_say_so(team):
    builder = claimed(team)
    refusal = builder.refused(*ACCEPT)
    assert refusal.errors == NOT_FRESH
    builder.paste(refusal.fix)
    assert "builder@example.com validated their own work" in " ".join(builder.run("gate").text.split())


@pytest.mark.slow
def test_an_alias_in_the_bases_mailmap_is_the_same_person_whatever_the_change_says(team):
    builder = edited(team, PERSON, {".mailmap": "Builder <builder@example.com> <Home@example.com>\n"})
    builder.commit({".mailmap": None})
    builder.run("claim", "Retry an upload")
    assert builder.acting_as("home").refused(*ACCEPT, "--self", "It is another address").errors == NOT_FRESH
    builder.acting_as("validator").run(*ACCEPT)
    assert builder.gate().errors == set()


def test_authors_and_participants_are_builders(team):
    builder = edited(team, PERSON)
    builder.acting_as("helper").edit("line 20", "log it")
    builder.run("claim", "Retry an upload", "--with", "pair@example.com")
    for role in ("helper", "pair"):
        assert builder.acting_as(role).refused(*ACCEPT).errors == NOT_FRESH
    assert builder.acting_as("validator").refused(*ACCEPT, "--with", "pair@example.com").errors == NOT_FRESH


@pytest.mark.slow
def test_a_clean_merge_and_an_accepted_suggestion_make_nobody_a_builder(team):
    builder = edited(team, PERSON)
    validator = builder.acting_as("validator")
    other = team.clone("other")
    other.edit("line 35", "elsewhere")
    other.push()
    validator.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    text = (builder.path / "src/app.txt").read_text()
    validator.commit(
        {"src/app.txt": text.replace("retry", "retry twice")}, "Apply suggestions from code review"
    )
    builder.run("claim", "Retry an upload")
    validator.run(*ACCEPT)
    assert builder.gate().errors == set()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("hours", "status"), [(11, 1), (13, 0)])
def test_one_person_may_validate_after_a_rest(team, monkeypatch, hours, status):
    builder = edited(team, POLICY + "fresh_context: {validator: person, rest: 12h}\n")
    earlier = (datetime.now(UTC) - timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")
    with monkeypatch.context() as clock:
        clock.setattr("sessionkit.work.workspace.now", lambda: earlier)
        builder.run("claim", "Retry an upload")
    assert builder.attempt(*ACCEPT).status == status
    assert builder.gate().status == status


@pytest.mark.slow
def test_the_gate_refuses_what_a_clone_with_an_older_policy_wrote(team):
    builder = claimed(team)
    builder.run(*ACCEPT, "--self", "Nobody else is here")
    maintainer = team.clone("maintainer")
    maintainer.commit({".sessionkit/policy.yaml": PERSON})
    maintainer.push()
    builder.git("fetch", "-q")
    refusal = builder.gate()
    assert refusal.errors == NOT_FRESH
    builder.acting_as("validator").paste(refusal.fix)
    assert builder.gate().errors == set()
