"""The two halves on GitHub: the commands' job leaves a result, and the judge sets the status."""

import pytest

from tests.forges.github.stand_in import finished_run
from tests.forges.sites import APP, PERSON, advance_main, counting_checker, fix, forked, landed, typing
from tests.runner import Job, merged, pull_request


@pytest.fixture
def site(found, team):
    checker, runs = counting_checker(team, "! grep -q alarm src/app.txt")
    founded = found(PERSON + checker)
    founded.runs_so_far = runs
    return founded


def report(site, commit, job):
    """Run the commands' job, which asks GitHub nothing, and keep its result as GitHub would."""
    asked = len(site.requests)
    ran = job.run("commands", token=site.token, **site.job_environment)
    assert len(site.requests) == asked
    site.report(commit, "failure" if ran.status else "success", *ran.notices)
    return ran


def run_commands(pull):
    head, base = f"refs/pull/{pull.number}/head", pull.fields["base"]
    return report(pull.site, pull.head, pull_request(pull.site.team, head, base, owner=pull.owner))


def on_main(site, event, payload, command="status"):
    job = Job(site.team, event, payload, site.git("rev-parse", "main"), into="refs/remotes/origin/main")
    return job.run(command, token=site.token, GITHUB_RUN_ID="7", **site.job_environment)


def woken(pull):
    """Return the status after the judge has run for the pull request."""
    ran = on_main(pull.site, "workflow_run", finished_run(pull))
    assert ran.status == 0, ran.log
    return pull.status()


def words(site):
    return site.statuses[-1]["description"]


@pytest.mark.slow
def test_an_approve_runs_no_command_and_a_dismissal_takes_the_green_back(site):
    pull = site.open(forked(site))
    assert run_commands(pull).headline == "## ✅ The commands passed"
    assert (woken(pull), words(site)) == ("pending", "Waiting for an approval.")
    review = pull.approve()
    advance_main(site)
    site.requests.clear()
    assert (woken(pull), site.runs_so_far()) == ("success", 1)
    assert len(site.requests) <= 15 and site.statuses[-1]["target_url"] == f"{site.url}/actions/runs/7"
    pull.dismiss(review)
    assert woken(pull) == "pending"


@pytest.mark.slow
def test_a_job_that_ran_no_commands_is_no_result(site):
    pull = fix(site)
    pull.approve()
    notices = run_commands(pull).notices
    for conclusion, reason in [
        ("skipped", "have not run"),
        ("action_required", "have not run"),
        (None, "are running"),
        ("success", "with no result"),
    ]:
        site.jobs.clear()
        site.report(pull.head, conclusion)
        assert woken(pull) == "pending" and reason in words(site)
        site.report(pull.head, "success", *notices)
        site.report(pull.head, "skipped")
        assert woken(pull) == "success"
    assert site.runs_so_far() == 1  # The judge ran none.


@pytest.mark.slow
def test_nor_is_another_apps_or_one_for_another_target(site):
    site.builder.push("origin", "main:side")
    pull = fix(site, base="side")
    run_commands(pull)
    pull.edit(base="main")
    pull.approve()
    assert woken(pull) == "pending"
    notices = run_commands(pull).notices
    site.jobs.pop()
    site.report(pull.head, "success", *notices, app="another")
    assert woken(pull) == "pending"


@pytest.mark.slow
def test_red_commands_fail_their_job_and_the_status_whatever_a_typed_override_waives(site):
    pull = fix(site)
    site.builder.edit("line 9", "alarm")
    why = ("--reason", "Checkout has been down since 03:00.", "--risk", "The tests are red.")
    typing(site.builder, "operator").run("override", "--waive", "tests", *why)
    pull.push()
    pull.approve()
    ran = run_commands(pull)
    assert (ran.status, ran.errors, ran.headline) == (1, {"checker-red"}, "## ❌ The commands failed")
    assert (woken(pull), words(site)) == ("failure", "The check tests failed. Fix that, and push.")


@pytest.mark.slow
def test_a_plans_contract_runs_before_anyone_has_claimed_or_approved(site):
    site.builder.branch("large").plan()
    site.builder.edit("line 7", "retry")
    pull = site.open(site.builder)
    assert "retries" in run_commands(pull).summary
    pull.request_changes((APP, 7, "Why?"))
    assert woken(pull) == "failure"
    pull.approve()
    assert woken(pull) == "success"


@pytest.mark.slow
def test_the_judges_summary_shows_what_changed_since_the_approval(site):
    pull = fix(site)
    pull.approve()
    site.builder.edit("line 20", "unseen")
    pull.push()
    ran = on_main(site, "issue_comment", {"issue": {"number": pull.number}})
    assert pull.status() == "pending" and "+unseen" in ran.summary and "+retry" not in ran.summary


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [("close", "pending"), ("merge", "success")])
def test_a_pull_request_that_is_closed_unmerged_leaves_no_green_behind(site, ending, status):
    pull = fix(site)
    run_commands(pull)
    pull.approve()
    assert woken(pull) == "success"
    pull.close() if ending == "close" else pull.merge("squash")
    assert woken(pull) == status


@pytest.mark.slow
def test_the_schedule_catches_what_sends_no_event_and_leaves_the_rest(site):
    green, missed, red = (fix(site, line) for line in (3, 11, 19))
    for pull in (green, missed):
        run_commands(pull)
        assert woken(pull) == "pending"
    green.approve()
    missed.approve("second")
    assert (woken(green), woken(red)) == ("success", "pending")
    site.set_access("reviewer", False)
    posted = len(site.statuses) + 1  # One is the mark of how far the schedule has judged.
    assert on_main(site, "schedule", {}).status == 0
    assert (green.status(), missed.status(), len(site.statuses)) == ("pending", "success", posted + 2)


@pytest.mark.slow
def test_a_forge_that_cannot_be_asked_turns_green_into_an_error(site):
    pull = fix(site)
    run_commands(pull)
    pull.approve()
    for refused in ("/check-runs", "/pulls?"):
        site.interfere = lambda path: None
        assert woken(pull) == "success"
        site.interfere = lambda path, refused=refused: (
            refused in path and (403, {"message": "Not accessible"}, {})
        )
        ran = on_main(site, "workflow_run", finished_run(pull))
        assert (ran.status, pull.status()) == (2, "error") and "checks: read" in ran.summary


def test_so_does_a_bug(site, monkeypatch):
    pull = fix(site)
    monkeypatch.setattr("sessionkit.forges.cases.judge", lambda *_, **__: {}["missing"])
    with pytest.raises(KeyError):
        woken(pull)
    assert (pull.status(), words(site)) == ("error", "This check could not run: a bug (KeyError).")


@pytest.mark.slow
@pytest.mark.parametrize("is_first_approved", [True, False])
@pytest.mark.parametrize("event", ["workflow_run", "schedule"])
def test_a_merge_queue_gets_the_status_on_its_own_commit(site, event, is_first_approved):
    pulls, tip = [fix(site, line) for line in (3, 11)], site.git("rev-parse", "main")
    for pull in pulls:
        if is_first_approved or pull is pulls[1]:
            pull.approve()
        base, tip = tip, merged(site.team, tip, pull.head)
        site.git(
            "update-ref", f"refs/heads/{(queue := f'gh-readonly-queue/main/pr-{pull.number}-{base}')}", tip
        )
    group = {
        "base_ref": "refs/heads/main",
        "base_sha": base,
        "head_ref": f"refs/heads/{queue}",
        "head_sha": tip,
    }
    job = Job(site.team, "merge_group", {"merge_group": group}, tip, into=f"refs/remotes/origin/{queue}")
    assert report(site, tip, job).status == 0
    run = {"event": "merge_group", "head_sha": tip, "head_branch": queue}
    assert on_main(site, event, {"workflow_run": run}).status == 0
    (status,) = [(row["context"], row["state"]) for row in site.statuses if row["commit"] == tip]
    assert status == ("sessionkit", "success" if is_first_approved else "pending")


@pytest.mark.parametrize(
    ("command", "event"), [("status", "pull_request"), ("commands", "pull_request_target")]
)
def test_neither_half_runs_on_an_event_that_would_mix_a_token_with_the_changes_code(site, command, event):
    pull = fix(site)
    ran = pull_request(site.team, pull.branch, name=event).run(
        command, token=site.token, **site.job_environment
    )
    assert (ran.status, site.runs_so_far(), site.statuses) == (2, 0, []) and "only on" in ran.summary


@pytest.mark.slow
def test_the_record_step_records_and_runs_nothing(site):
    pull = landed(site)
    assert on_main(site, "push", {}, "record").status == 0
    assert pull.url in site.clone("reader").run("why", f"{APP}:7").out and site.runs_so_far() == 0


@pytest.mark.slow
def test_the_schedule_lifts_the_objection_of_someone_who_has_lost_access(site):
    pull = fix(site)
    run_commands(pull)
    pull.approve()
    pull.request_changes(by="second")
    assert woken(pull) == "failure"
    site.set_access("second", False)
    on_main(site, "schedule", {})
    assert pull.status() == "success"
