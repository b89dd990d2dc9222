"""On a pull request, a committed record counts only if something shows who wrote it."""

import shutil
import subprocess

import pytest

from tests.forges.sites import (
    PERSON,
    POLICY,
    counting_checker,
    fix,
    forked,
    judged,
    judged_anew,
    on_both,
    said,
    typing,
)
from tests.team import POLICY as WITH_GIT_ALONE

OVERRIDE = ("override", "--reason", "Checkout has been down since 03:00.", "--risk", "Nobody has read it.")
SIGNED = PERSON + "signatures: {}\n"


def validated_as(clone, name, *flags):
    clone.run("claim", "Retry a failed upload once.")
    typing(clone, name).run("accept", "Read it all.", *flags)
    return clone


@pytest.mark.slow_after(1)
@on_both
@pytest.mark.parametrize(
    ("policy", "name", "flags"),
    [
        (PERSON, "reviewer", ()),
        (POLICY, "outsider", ("--self", "I work alone.")),
        (WITH_GIT_ALONE, "reviewer", ()),
    ],
    ids=["a reviewer's email", "their own", "no forge.reviews"],
)
def test_a_strangers_validation_waits_for_a_writers_approve(found, policy, name, flags):
    site = found(policy)
    pull = site.open(validated_as(forked(site), name, *flags))
    assert judged(pull).errors == {"unfinished-stream"}
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("policy", [PERSON, WITH_GIT_ALONE], ids=["forge.reviews", "git alone"])
def test_a_writers_counts_only_where_the_forges_reviews_do_not(found, policy):
    site = found(policy)
    pull = fix(site)
    validated_as(site.builder, "reviewer")
    pull.push()
    outcome = judged(pull)
    assert outcome.status == (policy == PERSON)
    assert ("in the name of reviewer@example.com does not count" in said(outcome)) == (policy == PERSON)


@on_both
def test_one_person_alone_validates_their_own_work_until_someone_else_pushes_an_edit(found):
    site = found()
    site.builder.branch("fix").edit("line 7", "retry")
    pull = site.open(validated_as(site.builder, "builder", "--self", "I work alone."))
    assert judged(pull).status == 0
    site.builder.edit("line 20", "pushed by another")
    pull.push(site.builder.acting_as("second"))
    validated_as(site.builder, "builder", "--self", "I work alone.")
    pull.push()
    assert judged(pull).errors == {"unfinished-stream"}


@pytest.mark.slow
def test_nor_does_that_hold_where_the_forge_cannot_tell_who_pushed(found):
    site = found()
    site.builder.branch("fix").edit("line 7", "retry")
    pull = site.open(validated_as(site.builder, "builder", "--self", "I work alone."))
    site.activity[-1][1]["actor"] = None
    assert judged(pull).errors == {"unfinished-stream"}


@pytest.mark.slow
def test_a_typed_lens_is_no_lens_even_for_someone_who_works_alone(found):
    site = found(POLICY + "lenses: [{name: security, reviewers: [second, second@example.com]}]\n")
    site.builder.branch("fix").edit("line 7", "retry")
    pull = site.open(validated_as(site.builder, "second", "--lens", "security"))
    pull.approve()
    assert "security lens" in said(judged(pull))
    pull.approve("second")
    assert judged(pull).status == 0


def test_a_typed_override_neither_validates_nor_waives(found, team):
    checker, _ = counting_checker(team, "! grep -q retry src/app.txt")
    site = found(POLICY + checker)
    pull = fix(site)
    typing(site.builder, "operator").run(*OVERRIDE, "--collapse", "execution:validation", "--waive", "tests")
    pull.push()
    refusal = judged(pull)
    assert refusal.errors == {"unfinished-stream", "checker-red"} and "it must be signed" in said(refusal)
    pull.approve()
    assert judged(pull).errors == {"checker-red"}


@pytest.mark.slow
@pytest.mark.parametrize(("by", "status"), [("outsider", 1), ("builder", 0)])
def test_a_stranger_may_not_skip_validation_where_the_policy_lets_the_team(found, by, status):
    site = found(POLICY + "may_skip: [exploration, planning, validation]\n")
    author = forked(site) if by == "outsider" else site.builder.branch("fix")
    author.edit("line 9", "retry")
    author.run("claim", "Retry once.", "--skip", "validation", "--reason", "It is one line.")
    assert judged(site.open(author)).status == status


@pytest.mark.slow
def test_records_alone_need_an_approval_of_those_very_records(found):
    site = found()
    stranger = site.clone("outsider").branch("plan")
    stranger.plan()
    pull = site.open(stranger)
    assert "Nobody who may write to the repository has approved" in said(judged(pull))
    pull.approve()
    assert judged(pull).status == 0
    stranger.run("start")
    stranger.run("note", "Agents should also upload the environment.")
    stranger.run("end")
    pull.push()
    assert judged(pull).errors == {"unfinished-stream"}


@pytest.mark.slow
@pytest.mark.parametrize(("by", "status"), [("outsider", 1), ("builder", 0)])
def test_a_stranger_cannot_bring_the_first_policy(found, by, status):
    site = found(None)
    author = site.clone("outsider") if by == "outsider" else site.builder
    author.branch("adopt").commit({".sessionkit/policy.yaml": POLICY + "enforce: warn\n"})
    pull = site.open(author)
    assert judged(pull).status == status
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
@on_both
def test_a_finding_blocks_after_a_force_push_has_dropped_it(found):
    site = found(PERSON)
    pull, reviewer = fix(site), site.builder.acting_as("reviewer")
    site.builder.run("claim", "Retry a failed upload once.")
    reviewer.run("finding", "It retries for ever.", "--evidence", "There is no cap.")
    pull.push(reviewer)
    with_finding = site.builder.git("rev-parse", "HEAD")
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    pull.push()
    site.builder.git("commit", "-q", "--amend", "-m", "Once more")
    pull.push()
    pull.approve("second")
    refusal = judged_anew(pull)
    assert refusal.errors == {"rewritten-record"} and with_finding[:12] in refusal.fix
    site.builder.paste(refusal.fix)
    site.builder.edit("retry 7", "retry twice")
    site.builder.run("claim", "Capped at two.")
    pull.push()
    pull.approve("second")
    assert judged(pull).status == 0


@pytest.fixture
def signing(found, tmp_path_factory):
    """A team whose reviewer and operator have keys, and a function that lets a clone act as one of them."""
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not on PATH")
    keys, signers = tmp_path_factory.mktemp("keys"), ""
    for name in ("reviewer", "operator"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
        signers += f"{name}@example.com {(keys / f'{name}.pub').read_text()}"

    def signed_by(clone, name):
        setting = {"GIT_CONFIG_KEY_0": "user.signingKey", "GIT_CONFIG_VALUE_0": str(keys / name)}
        return clone.acting_as(name, GIT_CONFIG_COUNT="1", **setting)

    return found(SIGNED, {".sessionkit/allowed_signers": signers}), signed_by


@pytest.mark.slow
def test_a_signed_validation_counts_once_and_not_after_a_revert(signing):
    site, signed_by = signing
    stranger = forked(site)
    stranger.run("claim", "Retry a failed upload once.")
    signed_by(stranger, "reviewer").run("accept", "Read it all.")
    pull = site.open(stranger)
    assert judged(pull).status == 0
    pull.merge("squash")
    site.builder.pull()
    site.builder.git("revert", "--no-edit", "HEAD")
    site.builder.push()
    stranger.git("fetch", "-q")
    stranger.branch("again", "origin/main").git("revert", "--no-edit", "HEAD")
    assert judged(site.open(stranger)).errors == {"unfinished-stream"}


@pytest.mark.slow
def test_a_signer_cannot_validate_what_they_pushed_under_another_name(signing):
    site, signed_by = signing
    reviewer = site.builder.acting_as("reviewer").branch("fix")
    typing(reviewer, "nobody").edit("line 7", "retry")
    typing(reviewer, "nobody").run("claim", "Retry a failed upload once.")
    signed_by(reviewer, "reviewer").run("accept", "Read it all.")
    assert judged(site.open(reviewer)).errors == {"unfinished-stream"}


def test_a_signed_override_counts(signing):
    site, signed_by = signing
    pull = fix(site)
    signed_by(site.builder, "operator").run(*OVERRIDE, "--collapse", "execution:validation")
    pull.push()
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize(("reviewers", "status"), [("[second]", 1), ("[builder]", 0)])
def test_someone_alone_reverts_without_an_approval_unless_a_lens_is_anothers(found, reviewers, status):
    site = found(POLICY + f"lenses: [{{name: security, paths: [src/**], reviewers: {reviewers}}}]\n")
    site.builder.branch("fix").edit("line 7", "a security fix")
    site.open(validated_as(site.builder, "second", "--lens", "security")).merge("squash")
    site.builder.git("fetch", "-q")
    site.builder.branch("revert", "origin/main").git("revert", "--no-edit", "HEAD")
    assert judged(site.open(site.builder)).status == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reviewers", "giving"),
    [("[]", ("reviewer", "lens: security")), ("[second, second@example.com]", ("second",))],
)
def test_on_a_fork_without_forge_reviews_a_committed_lens_needs_an_approve_that_gives_it(
    found, reviewers, giving
):
    site = found(WITH_GIT_ALONE + f"lenses: [{{name: security, reviewers: {reviewers}}}]\n")
    pull = site.open(validated_as(forked(site), "second", "--lens", "security"))
    pull.approve()
    assert judged(pull).status == 1
    pull.approve(*giving)
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("is_the_same_pull_request", [True, False])
def test_a_finding_stays_with_its_pull_request_and_not_with_a_branch_that_is_used_again(
    found, is_the_same_pull_request
):
    site = found(PERSON)
    pull = fix(site)
    site.builder.run("claim", "Retry a failed upload once.")
    site.builder.acting_as("reviewer").run(
        "finding", "It retries for ever.", "--evidence", "There is no cap."
    )
    pull.push()
    site.builder.git("reset", "-q", "--hard", "origin/main")
    site.builder.commit({"src/elsewhere.txt": "retry\n"})
    if is_the_same_pull_request:
        pull.push()
    else:
        pull.close()
        pull = site.open(site.builder)
    pull.approve("second")
    assert judged(pull).status == is_the_same_pull_request
