"""The workflows of `init --gitea`, as a real Gitea starts them."""

import shutil

import pytest

from tests.forges.gitea_runner import Runner
from tests.forges.sites import APP, PERSON, counting_checker, fix, forked, on_gitea

POLICY = PERSON.replace("operator@example.com", "'@second'")
WAKES_THE_JUDGE = ["judge", "witness"]


def with_the_workflows(site):
    """Land what `init --gitea` writes, and return a runner that has no job waiting."""
    site.builder.run("init", "--gitea", "--no-hooks", "--action", "vendored")
    site.builder.git("commit", "-q", "-m", "Add the workflows")
    site.builder.push()
    runner = Runner(site)
    assert runner.run_all(plays=False) == ["judge"]
    return runner


@on_gitea
def test_gitea_starts_the_judge_after_each_event_that_can_change_a_verdict(found):
    site = found(POLICY)
    runner = with_the_workflows(site)

    def started():
        return sorted(set(runner.run_all(plays=False)))

    stranger = forked(site)
    pull = site.open(stranger)
    assert started() == WAKES_THE_JUDGE  # A stranger's commands wait until a maintainer allows them.
    stranger.edit("line 9", "more")
    events = {
        "push": pull.push,
        "description": lambda: pull.edit(body="## Plan\nRetry once."),
        "request for changes": lambda: pull.request_changes((APP, 7, "Cap it.")),
        "approval": pull.approve,
        "comment": lambda: pull.say("second", "/sessionkit reviewed"),
        "edited comment": lambda: pull.reword(pull.issue_comments[0]["id"], "Never mind."),
        "deleted comment": lambda: pull.unsay(pull.issue_comments[0]["id"]),
        "closing": pull.close,
        "reopening": lambda: pull.edit(state="open"),
        "merge": pull.merge,
    }
    for name, event in events.items():
        event()
        assert started() == WAKES_THE_JUDGE, name
    site.builder.git("fetch", "-q")
    fix(site, 20)
    assert started() == ["commands", *WAKES_THE_JUDGE]


@on_gitea
@pytest.mark.skipif(not shutil.which("act"), reason="act is not on PATH")
@pytest.mark.usefixtures("one_installation")
def test_their_jobs_take_a_red_pull_request_through_a_waiver_to_its_record(found, team):
    checker, runs = counting_checker(team, "false")
    site = found(POLICY + checker)
    runner = with_the_workflows(site)
    site.require("sessionkit")

    pull = fix(site)
    assert "commands" in runner.run_all()
    assert pull.whole_status()["description"] == "The check tests failed. Fix that, and push."
    (comment,) = pull.issue_comments
    assert "/sessionkit waive tests REASON" in comment["body"] and "status checks" in pull.merge()

    pull.say("second", "/sessionkit waive tests The payment sandbox is down.")
    pull.approve()
    assert "commands" not in runner.run_all()
    assert (pull.status(), runs(), len(pull.issue_comments)) == ("success", 1, 2)

    assert pull.merge() is None
    runner.run_all()
    assert "The payment sandbox is down." in site.clone("reader").attempt("audit").out
