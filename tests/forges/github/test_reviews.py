"""The Action, where reviews count."""

import contextlib
import json
import os
import shutil
import subprocess
from unittest.mock import patch

import pytest
from ruamel.yaml import YAML

from sessionkit.forges.github.action import record_step, status_step
from tests.forges.sites import APP, POLICY, advance_main, ci, fix, landed
from tests.runner import Job, merged, pull_request, push


def run(job, site):
    return job.run(token=site.token, **site.job_environment)


def gate(pull):
    return run(pull_request(pull.site.team, f"refs/pull/{pull.number}/head", number=pull.number), pull.site)


def step(site, function, event=None):
    job = ci(site)
    job.write({"event.json": json.dumps(event)})
    env = site.job_environment | job.env | {"GITHUB_EVENT_PATH": "event.json"}
    with contextlib.chdir(job.path), patch.dict(os.environ, env):
        return function()


def test_the_summary_is_the_reviewers_page(found):
    site = found()
    site.builder.branch("fix").plan()
    site.builder.edit("line 7", "retry")
    pull = site.open(site.builder, body="It retries <b>once</b>.")
    waiting = gate(pull)
    assert waiting.status == 1 and "Waiting for a reviewer" in waiting.headline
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


def test_a_forge_that_cannot_be_asked_fails_the_job(found):
    pull = fix(site := found())
    pull.approve()
    site.interfere = lambda path: "/reviews" in path and (403, {"message": "Resource not accessible"}, {})
    ran = gate(pull)
    assert (ran.status, ran.outputs["verdict"]) == (2, "error") and "pull-requests: read" in ran.summary


def test_a_run_for_a_head_that_has_moved_gives_no_verdict(found):
    pull = fix(site := found())
    job = pull_request(site.team, "fix-7")
    site.builder.edit("line 9", "later")
    pull.push()
    pull.approve()
    assert run(job, site).status == 2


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


def test_the_record_step_records_and_runs_nothing(found, tmp_path):
    site = found(POLICY + f"checkers: [{{name: mark, run: touch {tmp_path}/ran}}]\n")
    pull = landed(site)
    assert step(site, record_step) == 0
    assert pull.url in site.clone("reader").run("why", f"{APP}:7").out and not (tmp_path / "ran").exists()


def test_the_status_step_judges_a_fork_and_runs_nothing(found, tmp_path):
    site = found(POLICY + f"checkers: [{{name: mark, run: touch {tmp_path}/ran}}]\n")
    stranger = site.clone("outsider").branch("fix")
    stranger.edit("line 7", "retry")
    pull = site.open(stranger)
    finished = {
        "head_repository": {"owner": {"login": "outsider"}},
        "head_branch": "fix",
        "head_sha": pull.head,
    }
    assert step(site, status_step, {"workflow_run": finished}) == 0
    assert pull.status("sessionkit records") == "failure"
    pull.approve()
    step(site, status_step, {"workflow_run": finished})
    assert pull.status("sessionkit records") == "success" and not (tmp_path / "ran").exists()


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="it needs jq and curl")
def test_a_review_runs_the_gates_own_run_again(found):
    site = found(None)
    site.builder.run("init", "--github")
    workflow = YAML(typ="safe").load(site.builder.path / ".github/workflows/sessionkit-again.yml")
    site.builder.git("reset", "-q", "--hard")
    pull = fix(site)
    pull.edit(title="Retry")
    pull.approve()
    env = os.environ | site.job_environment | {"TOKEN": site.token, "COMMIT": pull.head}
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", workflow["jobs"]["again"]["steps"][0]["run"]], env=env, check=True
    )
    assert [each["status"] for each in site.runs] == ["completed", "queued", "completed"]
