"""`command: gate`, the whole verdict in one job, where the forge has to be asked."""

import pytest

from tests.forges.sites import POLICY, advance_main, fix, forked, landed, typing
from tests.runner import Job, merged, pull_request, push
from tests.team import POLICY as WITH_GIT_ALONE


def run(job, site):
    return job.run(token=site.token, **site.job_environment)


def gate(pull):
    head = f"refs/pull/{pull.number}/head"
    job = pull_request(pull.site.team, head, number=pull.number, author=pull.author, owner=pull.owner)
    return run(job, pull.site)


@pytest.mark.slow
def test_the_summary_is_the_reviewers_page(found):
    site = found()
    site.builder.branch("fix").plan()
    site.builder.edit("line 7", "retry")
    pull = site.open(site.builder, body="It retries <b>once</b>.")
    waiting = gate(pull)
    assert waiting.status == 1 and "Waiting for an approval" in waiting.headline
    for words in ("Ask a reviewer to approve", "Resuming a partial upload", "grep -q retry", "It retries"):
        assert words in waiting.summary
    assert "<b>" not in waiting.summary
    pull.approve()
    assert "@reviewer" in gate(pull).headline.replace("`", "")
    advance_main(site)
    site.builder.git("rebase", "-q", "origin/main")
    site.builder.edit("line 20", "unseen")
    pull.push()
    stale = gate(pull)
    assert stale.errors == {"stale-validation"}
    assert "+unseen" in stale.summary and "+retry" not in stale.summary and "moved" not in stale.summary


def test_the_step_that_runs_commands_asks_nothing_and_holds_no_token(found):
    site = found(
        POLICY + "checkers: [{name: blind, run: '! (env; cat $RUNNER_TEMP/*.json) | grep placeholder'}]\n"
    )
    pull = fix(site)
    pull.approve()
    ran = gate(pull)
    assert ran.status == 0 and site.token not in ran.log + ran.summary
    assert len(set(site.requests)) == len(site.requests)


@pytest.mark.slow
def test_a_forge_that_cannot_be_asked_fails_the_job(found):
    pull = fix(site := found())
    pull.approve()
    site.interfere = lambda path: "/reviews" in path and (403, {"message": "Resource not accessible"}, {})
    ran = gate(pull)
    assert (ran.status, ran.outputs["verdict"]) == (2, "error") and "pull-requests: read" in ran.summary


@pytest.mark.slow
def test_a_run_for_a_head_that_has_moved_gives_no_verdict(found):
    pull = fix(site := found())
    job = pull_request(site.team, "fix-7")
    site.builder.edit("line 9", "later")
    pull.push()
    pull.approve()
    assert run(job, site).status == 2


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("is_first_approved", [True, False])
def test_a_merge_group_needs_every_pull_request_in_it(found, is_first_approved):
    site = found()
    pulls = [fix(site, line) for line in (3, 11)]
    tip = site.git("rev-parse", "main")
    for pull in pulls:
        if is_first_approved or pull is pulls[1]:
            pull.approve()
        base, tip = tip, merged(site.team, tip, pull.head)
        site.git("update-ref", queue := f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}", tip)
    group = {"base_ref": "refs/heads/main", "base_sha": base, "head_ref": queue, "head_sha": tip}
    job = Job(
        site.team, "merge_group", {"merge_group": group}, tip, into=queue.replace("heads", "remotes/origin")
    )
    assert run(job, site).status == (0 if is_first_approved else 1)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_the_push_of_a_merge_passes_and_a_direct_one_does_not(found, how):
    site = found()
    before = site.git("rev-parse", "main")
    landed(site, 7, how)
    after = site.git("rev-parse", "main")
    payload = {"ref": "refs/heads/main", "before": before, "after": after}
    assert run(Job(site.team, "push", payload, after, into="refs/remotes/origin/main"), site).status == 0
    direct = site.clone("lead")
    direct.edit("line 20", "direct")
    assert run(push(site.team, direct, "refs/heads/main"), site).status == 1


@pytest.mark.slow
def test_without_forge_reviews_it_is_asked_about_a_fork_and_about_a_bot(found):
    site = found(WITH_GIT_ALONE + "routine: [{by: [bot], paths: [deps.lock]}]\n")
    stranger = forked(site)
    stranger.run("claim", "Retry a failed upload once.")
    typing(stranger, "reviewer").run("accept", "Read it all.")
    assert gate(site.open(stranger)).errors == {"unfinished-stream"}
    bot = site.builder.acting_as("bot").branch("update")
    bot.commit({"deps.lock": "2\n"})
    update = site.open(bot)
    assert gate(update).headline.endswith("a routine change")
    bot.commit({"deps.lock": "3\n"})
    update.push(site.builder)
    assert gate(update).errors == {"uncovered-change"}
