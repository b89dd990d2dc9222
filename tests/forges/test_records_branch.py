"""Recording merged pull requests, and reading them afterwards with no forge."""

import os
import subprocess

import pytest

from tests.forges.sites import (
    APP,
    POLICY,
    advance_main,
    ci,
    fix,
    forked,
    judged,
    landed,
    on_both,
    on_gitea,
    typing,
)

RECORDS = "origin/sessionkit/records"
TWO_BRANCHES = POLICY + "protect: [main, develop]\n"


def record(site, *words):
    return ci(site).run("record", *words, "--format", "json").json["recorded"]


def offline(site, role="reader"):
    clone = site.clone(role)
    clone.git("remote", "set-url", "origin", "/nowhere")
    return clone


def outcomes(clone):
    """Return the audit's outcome for each landing after the one that brought the policy, oldest first."""
    *newest_first, _ = clone.attempt("audit", "--format", "json").json["landings"]
    return [landing["outcome"] for landing in reversed(newest_first)]


def stored(clone):
    """Return the text of the records branch, in which `check` finds no fault but where it came from."""
    clone.git("switch", "-q", "--detach", RECORDS)
    assert all(
        "from a forge" in problem["message"]
        for problem in clone.refused("check", *clone.records()).json["problems"]
    )
    return "".join(path.read_text() for path in clone.records())


@on_both
def test_a_fix_goes_from_an_opened_pull_request_to_a_recorded_merge(found):
    site = found()
    pull = fix(site)
    pull.request_changes((APP, 7, "Cap the retries."))
    assert judged(pull, "--post-status").status == 1 and pull.status() == "failure"
    site.builder.edit("retry 7", "retry twice")
    pull.push()
    pull.comment((APP, 7, "Capped at two."), by="builder")
    pull.approve(text="Ran it.")
    assert judged(pull, "--post-status").status == 0 and pull.status() == "success"
    assert pull.merge() is None
    assert record(site, "--pull-request", pull.url) == [pull.url]
    assert record(site, "--pull-request", pull.url) == []

    reader = offline(site)
    assert not reader.records() and reader.shell(f"git merge-base main {RECORDS}").status == 1
    why = reader.run("why", f"{APP}:7").out
    for words in (pull.url, "Retry a failed upload", "Cap the retries.", "Capped at two.", "@reviewer"):
        assert words in why
    assert "Retry a failed upload" in reader.run("log").out
    assert outcomes(reader) == ["gated"]
    assert "Ran it." in stored(reader) and "Accepted finding" not in why


@pytest.mark.slow
@on_both
def test_every_way_of_merging_is_caught_up_on_and_a_bypass_stays_one(found):
    site, pulls = found(), []
    for line in (3, 11, 19):
        pulls.append(pull := fix(site, line))
        site.builder.edit(f"line {line + 2}", f"again {line}")
        pull.push()
        pull.approve()
    for pull, how in zip(pulls, ("merge", "squash", "rebase"), strict=True):
        assert pull.merge(how) is None
    advance_main(site)
    assert outcomes(offline(site, "before"))[:2] == ["unrecorded"] * 2
    assert record(site, "--missed", site.url) == [pull.url for pull in pulls]
    assert record(site, "--missed", site.url) == []
    reader = offline(site)
    assert outcomes(reader) == ["gated"] * 3 + ["bypassed"]
    for pull, line in zip(pulls, (3, 11, 19), strict=True):
        assert pull.url in reader.run("why", f"{APP}:{line}").out


@pytest.mark.slow
def test_one_that_was_merged_without_an_approval_is_recorded_as_a_bypass(found):
    site = found()
    pull = fix(site)
    pull.merge()
    pull.approve()
    record(site, "--pull-request", pull.url)
    assert outcomes(offline(site)) == ["bypassed"]


@pytest.mark.slow
@on_both
def test_two_at_the_same_time_both_land(found):
    site = found()
    pulls = [landed(site, line) for line in (3, 11)]
    commands = [
        subprocess.Popen(
            ["sessionkit", "record", "--pull-request", pull.url],
            cwd=site.clone(f"job-{pull.number}").path,
            env=os.environ | ci(site).env,
        )
        for pull in pulls
    ]
    assert [command.wait() for command in commands] == [0, 0]
    assert outcomes(offline(site)) == ["gated"] * 2


@pytest.mark.slow
def test_one_that_was_merged_on_a_typed_validation_is_recorded_as_a_bypass(found):
    site = found()
    stranger = forked(site)
    stranger.run("claim", "Retry a failed upload once.")
    typing(stranger, "reviewer").run("accept", "Read it all.")
    pull = site.open(stranger)
    pull.merge()
    record(site, "--pull-request", pull.url)
    assert outcomes(offline(site)) == ["bypassed"]


def test_an_open_pull_request_is_not_recorded(found):
    pull = fix(site := found())
    outcome = ci(site).attempt("record", "--pull-request", pull.url)
    assert outcome.status == 2 and "has not been merged" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_shallow_clone_records_too(found, how, monkeypatch):
    monkeypatch.setattr("sessionkit.forges.remote.DEPTH", 2)
    site = found()
    pulls = [landed(site, line, how) for line in (3, 11, 19)]
    site.clone("ci", "--depth=1")
    assert record(site, "--pull-request", pulls[2].url) == [pulls[2].url]
    assert record(site, "--missed", site.url) == [pull.url for pull in pulls[:2]]
    assert outcomes(offline(site)) == ["gated"] * 3


@pytest.mark.slow
def test_a_release_does_not_hide_the_pull_requests_in_it(found):
    site = found(TWO_BRANCHES)
    site.builder.push("origin", "main:develop")
    first = landed(site, base="develop")
    release = site.open(site.builder.branch("release", "origin/develop"), "Release")
    release.approve()
    release.merge()
    assert record(site, "--missed", site.url) == [first.url, release.url]
    reader = offline(site)
    assert (
        first.url in reader.run("why", f"{APP}:7").out and "No bypass" in reader.run("audit", "develop").out
    )


@pytest.mark.slow
def test_peoples_text_is_screened_and_cut_before_it_is_committed(found):
    site, key = found(), "ghp_" + "aB3dE5gH7j" * 4
    pull = fix(
        site, title="!!python/object: \x1b[31m", body=f"<!-- hidden -->{key} {site.token}" + "x" * 70_000
    )
    pull.request_changes(*((APP, 1 + number % 40, f"{key} " + "y" * 9_000) for number in range(250)))
    pull.approve(text="::error::\u202eno")
    pull.merge()
    record(site, "--pull-request", pull.url)
    text = stored(offline(site))
    assert "F250" in text and "!!python/object" in text
    assert not any(part in text for part in (key, site.token, "hidden", "\x1b", "\u202e"))


@pytest.mark.slow
def test_a_plan_that_was_committed_is_told_with_its_approval(found):
    site = found()
    site.builder.branch("large").plan()
    site.builder.edit("line 7", "retry")
    pull = site.open(site.builder)
    pull.approve()
    pull.merge("squash")
    record(site, "--pull-request", pull.url)
    reader = offline(site)
    why = reader.run("why", f"{APP}:7").out
    assert "repeated PUT" in why and pull.url in why and outcomes(reader) == ["gated"]
    assert "waiting" not in reader.run("brief").out
    site.builder.git("fetch", "-q")
    site.builder.branch("next", "origin/main").edit("line 20", "next")
    later = site.open(site.builder)
    later.approve()
    assert judged(later).status == 0


@pytest.mark.slow
def test_records_copied_from_that_branch_pass_nothing(found):
    site = found()
    site.builder.push("origin", "main:side")
    pull = landed(site, base="side")
    record(site, "--pull-request", pull.url)
    site.builder.git("fetch", "-q")
    site.builder.git("checkout", RECORDS, "--", ".sessionkit/streams")
    site.builder.git("commit", "-q", "-m", "Copy")
    assert site.builder.gate().status == 1
    assert judged(site.open(site.builder)).status == 1


@on_gitea
def test_a_token_that_only_reads_cannot_post_or_record(found):
    site = found(is_private=True)
    pull = fix(site)
    pull.approve()
    job = ci(site).acting_as(SESSIONKIT_TOKEN=site.server.token("lead", "read:repository", "read:issue"))
    job.git("remote", "set-url", "origin", f"{site.url}.git")
    assert job.gate("--pull-request", pull.url).status == 0
    posting = job.attempt("gate", "--pull-request", pull.url, "--post-status")
    assert posting.status == 2 and "write:repository" in posting.err
    pull.merge()
    recording = job.attempt("record", "--pull-request", pull.url)
    assert recording.status == 2 and "write access" in recording.err
    assert job.env["SESSIONKIT_TOKEN"] not in posting.text + recording.text


def test_a_branch_called_sessionkit_is_named_with_the_way_out(found):
    site = found()
    pull = landed(site)
    site.builder.push("origin", "HEAD:refs/heads/sessionkit")
    refusal = ci(site).attempt("record", "--pull-request", pull.url)
    assert refusal.status == 2 and "leaves git no room" in refusal.err
    ci(site).paste(refusal.err.splitlines()[-1])
    assert record(site, "--pull-request", pull.url) == [pull.url]
