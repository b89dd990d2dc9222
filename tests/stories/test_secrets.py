"""A credential is pasted into a record."""

import pytest

from tests.team import PLAN, POLICY

TOKEN = "ghp_" + "aB3x" * 9
BEGIN = ("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")


def is_in_history(clone):
    return TOKEN in clone.git("log", "-p", "--all")


def switch_on(team, clone, rules=""):
    keeper = team.clone("keeper")
    keeper.commit({".sessionkit/policy.yaml": POLICY + rules})
    keeper.push()
    clone.git("fetch", "-q")


def test_it_is_refused_before_it_is_recorded(team):
    builder = team.found().branch("retry")
    assert builder.refused(*BEGIN[:3], f"Rotate {TOKEN}", *BEGIN[4:]).errors == {"secret-in-record"}
    builder.run(*BEGIN)

    refusal = builder.refused("note", f"The bot uses {TOKEN} now.")
    assert refusal.errors == {"secret-in-record"} and TOKEN not in refusal.text
    builder.paste(refusal.fix)
    leaky = PLAN.replace("grep -q", f"GH={TOKEN} grep -q")
    assert builder.refused("handoff", "--file", "-", stdin=leaky).errors == {"secret-in-record"}

    builder.hand_off(PLAN)
    assert "The bot uses [redacted] now." in builder.run("log").out
    assert not is_in_history(builder)


def test_one_that_already_waits_is_not_committed_and_can_be_discarded(team):
    builder = team.found(POLICY + "rules: {secret-in-record: 'off'}\n").branch("retry")
    builder.run(*BEGIN)
    builder.run("note", f"The bot uses {TOKEN} now.")
    switch_on(team, builder)

    refusal = builder.refused("end")
    assert refusal.errors == {"secret-in-record"}
    assert builder.shell(refusal.fix).status == 0
    builder.run("end")
    assert not is_in_history(builder)


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["", "rules: {secret-in-record: error}\n"])
def test_one_that_is_committed_stops_the_push_until_someone_answers_for_it(team, rules):
    builder = team.found(POLICY + "rules: {secret-in-record: 'off'}\n").branch("retry")
    builder.plan(PLAN.replace("Retrying on timeouts", TOKEN))
    switch_on(team, builder, rules)

    refusal = builder.gate("--for", "push")
    assert refusal.errors == {"secret-in-record"} and TOKEN not in refusal.text
    builder.paste(
        refusal.fix.replace("how it was revoked, or why it is not a credential", "Revoked on GitHub.")
    )

    after = builder.gate("--for", "push")
    assert (after.errors, "secret-in-record" in after.warnings) == (set(), not rules)
    assert is_in_history(builder)
