"""In a team that works by pull request, a clone speaks of the pull request and asks for no claim."""

import pytest

from tests.forges.sites import LARGE, PERSON, ci, on_both
from tests.hooks.warm_start import hook_client, warm_hooks  # noqa: F401


def next_action(clone):
    brief = clone.run("brief").out
    assert "sessionkit claim" not in brief
    return brief


def test_the_brief_leads_to_a_pull_request_with_a_plan_where_one_is_needed(team):
    builder = team.found(PERSON)
    assert "works by pull request" in next_action(builder)
    builder.edit("line 7", "retry")
    assert "git switch -c my-change && git push -u origin HEAD" in next_action(builder)
    small = next_action(builder.branch("fix"))
    assert "open a pull request" in small and "## Plan" not in small and "git switch" not in small
    builder.commit(LARGE)
    assert "`## Plan` section" in next_action(builder)


@pytest.mark.usefixtures("warm_hooks")
def test_the_hook_lets_a_branch_out_and_its_cure_for_main_leads_to_one(team):
    builder = team.found(PERSON.replace("operator@example.com", "'@second'"))
    builder.run("install")
    builder.commit(LARGE)
    refusal = builder.shell("git push")
    assert refusal.status == 1 and "sessionkit claim" not in refusal.text
    assert "@second may write `/sessionkit override REASON`" in refusal.text
    (cure,) = [line.strip() for line in refusal.text.splitlines() if "git push -u" in line]
    assert "claim" not in builder.paste(cure).text
    assert builder.git("rev-parse", "origin/my-change") == builder.git("rev-parse", "HEAD")


def diagnoses(site, **variables):
    clone = ci(site)
    clone.git("remote", "set-url", "--push", "origin", "/nowhere")
    clone.git("remote", "set-url", "origin", site.url)
    checks = clone.acting_as(**clone.env | variables).attempt("doctor", "--format", "json").json["checks"]
    return [(check["name"], check["level"], check["message"]) for check in checks]


def about(name, site, **variables):
    return [(level, message) for part, level, message in diagnoses(site, **variables) if part == name]


@on_both
def test_doctor_reads_the_branchs_protection_and_says_what_to_change(found):
    site = found(PERSON)
    assert about("hooks", site)[0][0] == "ok"
    (unread,) = about("protection", site, SESSIONKIT_TOKEN="")
    assert unread[0] == "warning" and "was not read" in unread[1]
    status, approval = about("protection", site)
    assert status[0] == "error" and f"At {site.url}/settings/" in status[1] and "`sessionkit`" in status[1]
    assert approval[0] == "warning" and "needs no approval" in approval[1]
    site.require("sessionkit", approvals=1, dismisses=True)
    (stale,) = about("protection", site)
    assert "a rebase loses its approvals" in stale[1]
    site.require("sessionkit", approvals=1)
    assert about("protection", site) == [("ok", "main requires the status `sessionkit`.")]


def test_doctor_reads_githubs_classic_protection_as_far_as_the_token_may(found):
    site = found(PERSON)
    checks = {"contexts": ["sessionkit"], "checks": []}
    site.classic_protection = {"enabled": True, "required_status_checks": checks}
    ((level, message),) = about("protection", site)
    assert level == "ok" and "Only an administrator's token" in message


def test_doctor_names_an_unreadable_owner_a_hidden_team_and_operators_who_cannot_comment(found):
    site = found(PERSON + "codeowners: true\n", {"CODEOWNERS": "src/ @lead/hidden\ndocs/ nobody\n"})
    assert about("owners", site) == [
        ("error", "CODEOWNERS:2: nobody is no owner. Write @login, @org/team or an email.")
    ]
    assert "@lead/hidden" in about("team", site)[0][1]
    assert "all are emails" in about("operators", site)[0][1]
