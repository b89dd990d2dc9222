"""Stacks keep their approvals. Reverts, backports and releases need one approval, and no plan."""

import pytest

from tests.forges.github.stand_in import REPOSITORY
from tests.forges.sites import APP, LARGE, PERSON, advance_main, ci, fix, judged, landed, on_both, said
from tests.team import PLAN

TWO_BRANCHES = PERSON + "protect: [main, develop]\nrules: {reverted-stream: error}\n"
WAITING = {"unfinished-stream"}


def stack(site):
    lower = fix(site, 3)
    site.builder.branch("upper").edit("line 20", "upper")
    upper = site.open(site.builder, base=lower.branch)
    for pull in (lower, upper):
        pull.approve()
    return lower, upper


def landed_with_a_plan(site, how, base="main"):
    """A large change, in two commits after that of its plan."""
    builder = site.builder
    builder.branch("large", f"origin/{base}").plan(PLAN)
    builder.commit({"src/large.txt": LARGE["src/large.txt"]})
    builder.edit("line 7", "retry")
    pull = site.open(builder, base=base)
    pull.approve()
    assert pull.merge(how) is None
    builder.git("fetch", "-q")


def audit_after(pull, branch="main"):
    assert pull.merge() is None
    ci(pull.site).run("record", "--missed", pull.site.url)
    return pull.site.clone("reader").attempt("audit", branch).text


@pytest.mark.slow
@on_both
@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_stack_keeps_its_approvals_as_it_lands(found, how):
    site = found(PERSON)
    lower, upper = stack(site)
    assert lower.merge(how) is None

    upper.edit(base="main")
    assert judged(upper).status == 0
    site.builder.git("fetch", "-q")
    site.builder.git("rebase", "-q", "--onto", "origin/main", "HEAD^")
    upper.push(site.builder.acting_as("reviewer"))
    assert judged(upper).status == 0


@on_both
def test_but_not_before_the_lower_one_has_landed(found):
    site = found(PERSON)
    lower, upper = stack(site)
    # Nor does it help to make the old target look as if it had never held the lower one's work.
    site.builder.push("--force", "origin", f"origin/main:refs/heads/{lower.branch}")
    upper.edit(base="main")
    refusal = judged(upper)
    assert refusal.errors == {"stale-validation"} and f"it was of the change to {lower.branch}" in said(
        refusal
    )
    upper.approve()
    assert judged(upper).status == 0


@pytest.mark.slow
def test_the_upper_approval_survives_a_change_to_the_lower_one(found):
    site = found(PERSON)
    lower, upper = stack(site)
    site.builder.git("switch", "-q", lower.branch)
    site.builder.git("reset", "-q", "--hard", "origin/main")
    site.builder.edit("line 3", "another way")
    lower.push()
    site.builder.git("rebase", "-q", "--onto", lower.branch, "upper^", "upper")
    upper.push()
    assert judged(upper).status == 0


@pytest.mark.slow
def test_in_one_of_githubs_own_stacks_each_layer_earns_the_status_of_the_base_by_its_policy(found):
    site = found(PERSON)
    site.builder.branch("lower").commit({".sessionkit/policy.yaml": "format: 2\nexempt: ['**']\n"})
    lower = site.open(site.builder)
    site.builder.branch("upper").edit("line 20", "upper")
    upper = site.open(site.builder, base="lower")
    lower.stack = upper.stack = "main"
    assert judged(upper, "--post-status").status == 1 and upper.status() == "pending"
    upper.approve()
    assert judged(upper, "--post-status").status == 0 and upper.status() == "success"


@pytest.mark.slow
@on_both
def test_a_strangers_exact_revert_needs_an_approval_and_no_plan(found):
    site = found(TWO_BRANCHES)
    landed_with_a_plan(site, "merge")
    stranger = site.clone("outsider").branch("revert")
    stranger.git("revert", "--no-edit", "-m1", "HEAD")
    pull = site.open(stranger)
    assert judged(pull).errors == WAITING
    pull.approve()
    assert judged(pull).status == 0
    assert "No bypass" in audit_after(pull)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["in one commit", "commit by commit", "with a small fix"])
def test_so_does_the_revert_of_a_rebase_merge(found, how):
    site = found(TWO_BRANCHES)
    landed_with_a_plan(site, "rebase")
    landing = f"main..{site.builder.git('rev-parse', 'origin/main')}"
    advance_main(site)
    site.builder.branch("revert", "origin/main").git("revert", "--no-edit", landing)
    if how == "in one commit":
        site.builder.git("reset", "-q", "--soft", "origin/main")
        site.builder.git("commit", "-q", "-m", "Take it back")
    if how == "with a small fix":
        site.builder.edit("line 12", "a fix")
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_revert_of_work_that_was_validated_in_git_needs_one_too(found):
    site = found(TWO_BRANCHES)
    site.builder.edit("line 7", "retry")
    site.builder.git("switch", "-q", "-c", "work")
    site.builder.run("claim", "Retry a failed upload once.")
    site.builder.acting_as("reviewer").run("accept", "Read it all.")
    site.builder.push("origin", "HEAD:main")
    site.builder.branch("revert").git("revert", "--no-edit", "HEAD~3..HEAD")
    pull = site.open(site.builder)
    assert judged(pull).errors == WAITING
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("how", ["words", "with a large addition"])
def test_only_the_content_makes_a_revert(found, how):
    site = found(TWO_BRANCHES)
    landed_with_a_plan(site, "squash")
    landing = site.builder.branch("revert", "origin/main").git("rev-parse", "HEAD")
    path = "src/large.txt" if how == "words" else "src/other.txt"
    files = {"src/large.txt": None, path: "other\n" * 40}
    site.builder.commit(files, f"Revert\n\nThis reverts commit {landing}.")
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).errors == {"undeclared-skip"}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", ["squash", "merge"])
def test_a_backport_needs_an_approval_and_no_plan(found, how):
    site = found(TWO_BRANCHES)
    site.builder.push("origin", "main:develop")
    site.builder.branch("large").commit(LARGE | {APP: "retry\n" * 3})
    site.open(site.builder).merge(how)
    site.builder.git("fetch", "-q")
    site.builder.branch("backport", "origin/develop").git("cherry-pick", "-m1", "origin/main")
    pull = site.open(site.builder, base="develop")
    assert judged(pull).errors == WAITING
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
@on_both
def test_a_release_needs_one_approval_from_anyone_and_no_plan(found):
    site = found(TWO_BRANCHES)
    site.builder.push("origin", "main:develop")
    landed_with_a_plan(site, "squash", "develop")
    landed(site, 20, base="develop")
    release = site.open(site.builder.acting_as("reviewer").branch("develop", "origin/develop"), "Release")
    assert judged(release).errors == WAITING
    release.approve("builder")
    assert judged(release).status == 0
    assert "No bypass" in audit_after(release)


@pytest.mark.slow
def test_a_release_branch_answers_for_its_own_commits_and_nobody_asks_about_the_others(found):
    site = found(TWO_BRANCHES)
    site.builder.push("origin", "main:develop")
    landed_with_a_plan(site, "merge", "develop")
    site.builder.branch("release", "origin/develop").edit("line 1", "version 2")
    site.push_branch(site.builder.acting_as("second"))
    release = site.open(site.builder.acting_as("reviewer"), "Release")
    release.approve("second")
    assert judged(release).errors == WAITING
    release.approve("builder")
    assert judged(release).status == 0
    assert not [path for path in site.requests if "/pulls" in path and f"/pulls/{release.number}" not in path]
    site.builder.commit({"src/more.txt": "more\n" * 70})
    release.push()
    release.approve("builder")
    assert judged(release).errors == {"undeclared-skip"}


@pytest.mark.slow
def test_an_approval_of_the_upper_one_does_not_cover_a_fix_in_the_lower_one(found):
    site = found(PERSON)
    reviewer = site.builder.acting_as("reviewer")
    lower, upper = stack(site)
    site.builder.git("switch", "-q", lower.branch)
    reviewer.edit("line 12", "only the reviewer has seen this")
    lower.push(reviewer)
    upper.update_branch(by="reviewer")
    upper.approve("second")
    upper.edit(base="main")
    upper.approve("reviewer")
    assert judged(upper).status == 1
    upper.approve("second")
    assert judged(upper).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("has_landed", [False, True])
def test_moving_the_upper_one_onto_a_changed_lower_one_is_no_edit(found, has_landed):
    site = found(PERSON)
    lower, upper = stack(site)
    site.builder.git("switch", "-q", lower.branch)
    site.builder.git("reset", "-q", "--hard", "origin/main")
    site.builder.edit("line 3", "another way")
    lower.push()
    if has_landed:
        lower.merge("squash")
        upper.edit(base="main")
        site.builder.git("fetch", "-q")
    site.builder.git(
        "rebase", "-q", "--onto", "origin/main" if has_landed else lower.branch, "upper^", "upper"
    )
    upper.push(site.builder.acting_as("reviewer"))
    assert judged(upper).status == 0


@pytest.mark.slow
def test_a_pull_request_can_be_split_into_a_stack(found):
    site = found(PERSON)
    lower = fix(site, 3)
    site.builder.edit("line 20", "upper")
    lower.push()
    site.builder.git("branch", "upper")
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    lower.push()
    site.builder.git("switch", "-q", "upper")
    upper = site.open(site.builder, base=lower.branch)
    upper.approve()
    assert judged(upper).status == 0


@pytest.mark.slow
def test_a_backport_may_resolve_a_conflict(found):
    site = found(TWO_BRANCHES)
    builder = site.builder
    builder.branch("develop").edit("line 7", "old seven")
    builder.push("origin", "develop")
    landed_with_a_plan(site, "squash")
    builder.branch("backport", "origin/develop").git("cherry-pick", "-X", "theirs", "origin/main")
    pull = site.open(builder, base="develop")
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_revert_and_a_small_fix_may_be_one_commit(found):
    site = found(TWO_BRANCHES)
    landed_with_a_plan(site, "squash")
    site.builder.branch("revert", "origin/main").git("revert", "--no-commit", "HEAD")
    site.builder.edit("line 22", "a fix")
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_release_asks_nothing_about_the_past_of_its_branch(found):
    site = found(TWO_BRANCHES)
    for number in range(1, 300):
        site.log_push(REPOSITORY, "develop", f"{number:040x}", "lead")
    release = site.open(site.builder.branch("develop"), "Release")
    site.builder.edit("line 7", "retry")
    release.push()
    release.approve()
    assert judged(release).status == 0
    assert sum("/activity" in path for path in site.requests) == 1
