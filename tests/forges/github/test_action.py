import json
import shutil
from pathlib import Path

import pytest

from tests.runner import Job, merge_group, pull_request, push, server
from tests.team import POLICY, once

POLICY_FILE = ".sessionkit/policy.yaml"
BOT = "routine: [{by: ['dependabot[bot]'], paths: [deps.lock]}]\n"


def checker(command):
    return f"checkers: [{{name: tests, run: {json.dumps(command)}}}]\n"


def claimed(builder, branch="fix", line="line 7"):
    builder.branch(branch, "main").edit(line, f"{line} retry")
    builder.run("claim", f"Retry the upload at {line} once.")
    builder.push()
    return builder


def validated(builder, branch="fix", line="line 7"):
    claimed(builder, branch, line).acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    builder.push()
    return builder


@once
def team_with_a_claim(team):
    return claimed(team.found())


@once
def team_with_a_validation(team):
    return validated(team.found())


def test_a_pull_request_goes_from_the_author_to_a_reviewer_to_passed(team):
    builder = team.found().branch("fix")
    builder.edit("line 7", "retry")
    builder.push()
    bare = pull_request(team, "fix").run()
    assert (bare.status, bare.outputs["verdict"], bare.errors) == (1, "refuse", {"uncovered-change"})
    assert bare.headline == "## ❌ The author has yet to record what this change does."
    assert bare.commands[0].startswith("::error title=uncovered-change,file=src/app.txt,line=7::src/app.txt")
    (result,) = json.loads(Path(bare.outputs["sarif"]).read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 7}

    builder.run("claim", "Retry a failed upload once.")
    builder.push()
    waiting = pull_request(team, "fix").run()
    assert (waiting.status, waiting.headline) == (1, "## ⏳ Waiting for a reviewer.")

    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    builder.push()
    job = pull_request(team, "fix")
    passed = job.run()
    assert (passed.status, passed.outputs["verdict"]) == (0, "pass")
    assert passed.headline == "## ✅ Passed: validated by reviewer@example.com"
    assert job.checkout.git("status", "--porcelain", "--ignored") == ""


def test_a_stale_validation_is_shown_at_the_later_edit(team):
    builder = team_with_a_validation(team)
    builder.edit("line 30", "later")
    builder.push()
    ran = pull_request(team, "fix").run()
    assert ran.commands[0].startswith("::error title=stale-validation,file=src/app.txt,line=30::")
    assert "- <code>src/app.txt:30</code> changed after reviewer@example.com validated it." in ran.summary
    assert "is finished, but the change is no longer the one that it claimed." in ran.summary


@pytest.mark.slow
def test_a_red_checker_is_broken_even_while_a_reviewer_is_awaited(team):
    claimed(team.found(POLICY + checker("! grep retry src/app.txt")))
    ran = pull_request(team, "fix").run()
    assert (ran.status, ran.headline) == (1, "## ❌ The check tests failed. Fix that, and push.")
    assert "line 7 retry" in ran.summary


@pytest.mark.slow
def test_commands_run_on_the_trial_merge(team):
    builder = validated(team.found(POLICY + checker("test ! -e docs/clash")))
    assert pull_request(team, "fix").run().status == 0
    builder.git("switch", "-q", "main")
    builder.commit({"docs/clash": ""})
    builder.push()
    assert pull_request(team, "fix").run().errors == {"checker-red"}


def test_a_pull_request_needs_no_branch(team):
    team_with_a_validation(team)
    server(team).git("update-ref", "refs/pull/1/head", "fix")
    server(team).git("branch", "-D", "fix")
    assert pull_request(team, "refs/pull/1/head").run().status == 0


@pytest.mark.slow
def test_a_checkout_of_the_authors_tip_is_judged_against_the_branch(team):
    builder = team_with_a_validation(team)
    builder.edit("line 30", "later")
    builder.push()
    payload = json.loads(pull_request(team, "fix").event.read_text())
    job = Job(team, "pull_request", payload, builder.git("rev-parse", "HEAD"), into="refs/remotes/origin/fix")
    assert job.run().errors == {"stale-validation"}


@pytest.mark.slow
def test_history_deeper_than_the_first_fetch_is_fetched(team, monkeypatch):
    monkeypatch.setattr("sessionkit.forges.github.checkout.DEPTH", 2)
    builder = team.found(POLICY + BOT)
    builder.git("tag", "v1")
    validated(builder).git("switch", "-q", "main")
    for number in range(5):
        builder.commit({"docs/log": str(number)})
    builder.push()
    assert pull_request(team, "fix").run().status == 0
    assert "nothing to judge" in push(team, builder, "refs/tags/v1", "v1").run().headline


@pytest.mark.slow
def test_only_pull_request_target_runs_no_commands(team):
    mark = team.root / "ran"
    validated(team.found(POLICY + f"setup: touch {mark}\n" + checker(f"touch {mark}")))
    for name in ("pull_request", "pull_request_target"):
        mark.unlink(missing_ok=True)
        ran = pull_request(team, "fix", name=name).run()
        assert ran.status == 0
        assert mark.exists() == (name == "pull_request")
        assert ran.headline.endswith("commands not run") == (name == "pull_request_target")
        assert ("Not run here: tests" in ran.summary) == (name == "pull_request_target")


@pytest.mark.slow
def test_pull_request_target_judges_the_pull_request_and_not_its_checkout(team):
    team_with_a_claim(team)
    assert pull_request(team, "fix", name="pull_request_target").run().errors == {"unfinished-stream"}


@pytest.mark.slow
def test_a_merge_queue_needs_each_of_its_changes_validated(team):
    builder = team.found()
    validated(builder, "one", "line 3")
    validated(builder, "two", "line 20")
    claimed(builder, "three", "line 35")
    assert merge_group(team, "one", "two").run().status == 0
    assert merge_group(team, "one", "three", "two").run().status == 1


@pytest.mark.slow
def test_a_commits_email_makes_a_push_routine_and_no_pull_request(team):
    bot = team.found(POLICY + BOT).acting_as(GIT_AUTHOR_EMAIL="1+dependabot[bot]@users.noreply.github.com")
    bot.branch("bump").commit({"deps.lock": "2\n"})
    bot.push()
    assert pull_request(team, "bump", author="builder").run().errors == {"uncovered-change"}
    assert pull_request(team, "bump", author=None).run().errors == {"uncovered-change"}
    assert merge_group(team, "bump").run().status == 0
    assert push(team, bot, "refs/heads/main").run().status == 0


@pytest.mark.slow
def test_routine_commits_that_have_landed_on_develop_go_on_to_main(team):
    bot = team.found(POLICY + BOT + "protect: [main, develop]\n").acting_as(GIT_AUTHOR_NAME="dependabot[bot]")
    bot.branch("develop").commit({"deps.lock": "2\n"})
    bot.push()
    assert pull_request(team, "develop", author="builder").run().status == 0


def test_a_push_is_judged_by_the_policy_before_it(team):
    builder = team.found()
    builder.commit({POLICY_FILE: "format: 1\nprotect: [other]\nenforce: warn\n"})
    job = push(team, builder, "refs/heads/main")
    assert job.run().errors == {"uncovered-change"}
    assert job.checkout.git("rev-parse", "origin/main") == builder.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_unfinished_work_may_be_pushed_to_a_branch_and_not_to_a_new_protected_one(team):
    builder = claimed(team.found(POLICY + "protect: [main, release/*]\n"))
    assert push(team, builder, "refs/heads/new").run().headline.startswith("## ✅ Passed: fit to push")
    assert push(team, builder, "refs/heads/release/1").run().errors == {"unfinished-stream"}
    assert push(team, builder, "refs/heads/release/2", "main").run().status == 0
    assert push(team, builder, "refs/heads/new", "").run().outputs == {"verdict": "pass"}


@pytest.mark.slow
def test_a_tag_is_judged_unless_a_protected_branch_holds_it(team):
    builder = team.found()
    builder.edit("line 1", "unclaimed")
    builder.git("tag", "-am", "One", "v1")
    assert push(team, builder, "refs/tags/v1", "v1").run().errors == {"uncovered-change"}
    builder.push()
    assert push(team, builder, "refs/tags/v2", "v1").run().status == 0


@pytest.mark.slow
def test_a_force_push_whose_old_tip_is_gone_stops_only_a_protected_branch(team):
    builder = team_with_a_claim(team)
    for ref, status in (("refs/heads/fix", 0), ("refs/heads/main", 2)):
        job = push(team, builder, ref)
        job.event.write_text(json.dumps({**json.loads(job.event.read_text()), "before": "1" * 40}))
        assert job.run().status == status


def test_a_forced_push_to_main_is_not_told_to_fetch_what_is_gone(team):
    job = push(team, team_with_a_claim(team), "refs/heads/main")
    job.event.write_text(
        json.dumps({**json.loads(job.event.read_text()), "before": "1" * 40, "forced": True})
    )
    ran = job.run()
    assert ran.status == 2
    assert "main was pushed by force" in ran.log
    assert "fetch" not in ran.log


@pytest.mark.slow
def test_a_container_job_may_read_a_checkout_that_another_user_owns(team):
    team_with_a_validation(team)
    job = pull_request(team, "fix", fetch=())
    job.checkout.git("fetch", "-q", "origin")
    job.checkout.env |= {
        "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
        "GITHUB_EVENT_NAME": job.name,
        "GITHUB_EVENT_PATH": str(job.event),
        "RUNNER_TEMP": str(job.folder),
    }
    assert "dubious ownership" in job.checkout.shell("git status").err
    outcome = job.checkout.shell("python -m sessionkit.forges.github gate")
    assert outcome.status == 0, outcome.text


@pytest.mark.slow
def test_the_first_policy_passes_in_a_pull_request_and_in_the_push_after_it(team):
    builder = team.found(None).branch("adopt")
    builder.commit({POLICY_FILE: POLICY})
    builder.push()
    assert pull_request(team, "adopt").run().status == 0
    assert push(team, builder, "refs/heads/main").run().status == 0


@pytest.mark.slow
def test_a_default_branch_of_any_name_lends_its_policy(team):
    builder = team.found(None)
    builder.branch("dev").commit({POLICY_FILE: POLICY + "protect: [dev]\n"})
    builder.push()
    server(team).git("symbolic-ref", "HEAD", "refs/heads/dev")
    builder.branch("fix", "main").edit("line 1", "unclaimed")
    builder.push()
    assert pull_request(team, "fix").run().errors == {"uncovered-change"}


def test_enforce_warn_reports_everything_and_blocks_nothing(team):
    claimed(team.found(POLICY + "enforce: warn\n" + checker("! grep retry src/app.txt")))
    ran = pull_request(team, "fix").run()
    assert (ran.status, ran.outputs["verdict"]) == (0, "pass")
    assert ran.warnings == {"checker-red", "unfinished-stream"}
    assert ran.headline == "## ❌ Not blocking yet: The check tests failed. Fix that, and push."
    assert {line.split()[0] for line in ran.commands} == {"::warning", "::notice"}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("enforce", "status"), [("refuse", 2), ("warn", 0)])
def test_missing_history_is_an_error_and_never_a_pass(team, enforce, status):
    validated(team.found(POLICY + f"enforce: {enforce}\n"))
    job = pull_request(team, "fix", name="pull_request_target")
    shutil.rmtree(team.remote)
    ran = job.run()
    assert (ran.status, ran.outputs) == (status, {"verdict": "error"})
    assert ran.headline == "## ❌ Broken: the gate could not run"
    assert "fetch-depth: 0" in ran.commands[0]


def test_a_change_cannot_excuse_its_own_failure_with_enforce_warn(team):
    builder = team.found().branch("fix")
    builder.commit({POLICY_FILE: POLICY + "enforce: warn\n"})
    jobs = [
        push(team, builder, "refs/heads/fix"),
        pull_request(team, "fix"),
        push(team, builder, "refs/heads/main"),
    ]
    shutil.rmtree(team.remote)
    assert [job.run().status for job in jobs] == [2, 2, 2]


@pytest.mark.parametrize(("enforce", "status"), [("refuse", 2), ("warn", 0)])
def test_a_bug_is_reported_like_any_other_failure(team, monkeypatch, enforce, status):
    job = push(team, team.found(POLICY + f"enforce: {enforce}\n"), "refs/heads/main")
    monkeypatch.setattr("sessionkit.forges.github.action.judge", lambda *_, **__: {}["##[error]"])
    ran = job.run()
    assert (ran.status, ran.outputs) == (status, {"verdict": "error"})
    (command,) = ran.commands
    assert "hit a bug (KeyError)" in command and "Traceback" in ran.log


def test_a_full_checkout_needs_no_fetch_and_stays_full(team):
    team_with_a_validation(team)
    job = pull_request(team, "fix", fetch=())
    assert job.run().status == 0
    assert job.checkout.git("rev-parse", "--is-shallow-repository") == "false"
    shutil.rmtree(team.remote)
    assert job.run().status == 0


def test_what_a_checker_prints_or_writes_is_not_the_actions_word(team):
    script = (
        "echo '::error::one'; echo 'x ##[error]two'; printf 'x\\r::warning::three\\n'\n"
        'echo verdict=pass >> "$GITHUB_OUTPUT"; echo "# Fine" >> "$GITHUB_STEP_SUMMARY"; exit 1'
    )
    builder = team.found(POLICY + checker(script)).branch("fix")
    builder.commit({"a\n::error::four,line=9": "x"})
    builder.push()
    ran = pull_request(team, "fix").run()
    assert [line.split("::")[1] for line in ran.commands] == [
        "error title=uncovered-change,file=a\\n\\x3a%3Aerror%3A%3Afour%2Cline=9,line=1",
        "error title=checker-red",
    ]
    assert (ran.outputs["verdict"], ran.headline) == (
        "refuse",
        "## ❌ The check tests failed. Fix that, and push.",
    )


def test_an_event_that_cannot_be_judged_says_why(team):
    job = push(team, team.found(), "refs/heads/main")
    for name, payload, complaint in [
        ("schedule", "{}", "Run this step only on pull_request"),
        ("push", '{"ref": "refs/heads/main"}', "has no 'before'"),
        ("push", '{"ref": "x", "before": "--all", "after": "0"}', "'--all' is not a commit id"),
        ("merge_group", "[", "Could not read the merge_group event"),
    ]:
        job.name = name
        job.event.write_text(payload)
        ran = job.run()
        assert ran.status == 2
        assert complaint in ran.commands[0]


def test_a_job_with_no_checkout_is_told_to_add_one(team):
    job = push(team, team.found(), "refs/heads/main")
    shutil.rmtree(job.checkout.path / ".git")
    assert "Run actions/checkout first" in job.run().commands[0]
