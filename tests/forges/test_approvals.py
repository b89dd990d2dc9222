"""Which reviews on a forge count, and for how long."""

import pytest

from tests.forges.sites import (
    APP,
    LARGE,
    POLICY,
    advance_main,
    fix,
    forked,
    judged,
    on_both,
    on_gitea,
    said,
)


@on_gitea
def test_gitea_itself_refuses_and_allows_the_merge(found):
    site = found()
    site.require("sessionkit")
    pull = fix(site)

    def is_mergeable():
        return judged(pull, "--post-status").status == 0 and pull.status() == "success"

    assert not is_mergeable() and "status checks" in pull.merge()
    assert f"{pull.url} --post-status" in judged(pull, "--post-status").text
    pull.approve()
    assert is_mergeable()
    advance_main(site)
    site.builder.git("rebase", "-q", "origin/main")
    pull.push()
    assert "status checks" in pull.merge()
    assert is_mergeable()
    site.builder.edit("line 8", "unseen")
    pull.push()
    assert not is_mergeable() and "status checks" in pull.merge()
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    site.builder.git("commit", "-q", "--amend", "-m", "Reword")
    pull.push()
    assert is_mergeable() and pull.merge() is None


@on_both
def test_an_approval_survives_update_branch_a_rebase_and_a_squash(found):
    site = found()
    pull = fix(site)
    site.builder.edit("line 9", "again")
    pull.push()
    assert judged(pull).errors == {"unfinished-stream"}
    pull.approve()
    advance_main(site)
    pull.update_branch()
    assert judged(pull).status == 0
    site.builder.git("rebase", "-q", "origin/main")
    site.builder.git("reset", "-q", "--soft", "origin/main")
    site.builder.git("commit", "-q", "-m", "Squashed")
    pull.push()
    assert judged(pull).status == 0


def _edit(site, pull, review):
    site.builder.edit("retry 7", "retry for ever")
    pull.push()


def _resolve_a_conflict(site, pull, review):
    advance_main(site, 7)
    site.builder.git("merge", "-q", "-X", "ours", "--no-edit", "origin/main")
    pull.push()


@pytest.mark.slow_after(1)
@on_both
@pytest.mark.parametrize(
    ("event", "words"),
    [
        (_edit, "changed after"),
        (_resolve_a_conflict, "changed after"),
        (lambda site, pull, review: pull.dismiss(review), "it was dismissed"),
    ],
    ids=["edit", "conflict", "dismissal"],
)
def test_what_ends_an_approval_until_it_is_given_again(found, event, words):
    site = found()
    pull = fix(site)
    event(site, pull, pull.approve())
    refusal = judged(pull)
    assert refusal.status == 1 and words in said(refusal)
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
@on_both
def test_an_approval_is_of_the_content_and_not_of_the_words_around_it(found):
    site = found()
    pull = fix(site, title="WIP: Retry a failed upload", body="- [ ] Tested")
    pull.approve()
    site.builder.push("origin", "origin/main:refs/heads/other")
    for fields in (
        {"title": "Retry a failed upload"},
        {"body": "- [x] Tested"},
        {"base": "other"},
        {"base": "main"},
    ):
        pull.edit(**fields)
        assert judged(pull).status == 0, fields


@on_both
def test_write_access_is_asked_at_each_verdict(found):
    site = found()
    pull = fix(site)
    pull.approve()
    pull.request_changes(by="second")
    site.set_access("second", False)
    assert judged(pull).status == 0
    site.set_access("reviewer", False)
    refusal = judged(pull)
    assert refusal.status == 1 and "@reviewer does not count: they may not write" in said(refusal)


@pytest.mark.slow
@on_both
def test_a_dismissed_approval_does_not_come_back_with_its_content(found):
    site = found()
    pull = fix(site)
    pull.dismiss(pull.approve())
    _edit(site, pull, None)
    pull.approve()
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    pull.push()
    assert judged(pull).errors == {"stale-validation"}


@pytest.mark.slow
@on_both
def test_a_fork_needs_someone_who_may_write(found):
    site = found()
    stranger = site.clone("outsider").branch("fix")
    stranger.edit("line 7", "retry")
    theirs, ours = site.open(stranger), fix(site, 9)
    ours.approve("outsider")
    refusal = judged(ours)
    assert refusal.status == 1 and "@outsider does not count: they may not write" in said(refusal)
    ours.request_changes(by="outsider")
    for pull in (theirs, ours):
        pull.approve()
        assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("by", "words"),
    [("builder", "opened the pull request"), ("helper[bot]", "a bot's"), (None, "user was deleted")],
)
def test_who_never_counts(found, by, words):
    pull = fix(found())
    pull.approve(by)
    refusal = judged(pull)
    assert refusal.status == 1 and words in said(refusal)


@pytest.mark.slow
def test_the_policy_narrows_who_counts(found):
    pull = fix(found(POLICY.replace("true}", "true, reviewers: [Second]}")))
    pull.approve()
    assert "forge.reviewers does not list them" in said(judged(pull))
    pull.approve("second")
    assert judged(pull).status == 0


def test_only_the_bases_policy_lets_reviews_count(found):
    site = found(POLICY.replace("true", "false"))
    pull = fix(site)
    site.builder.commit({".sessionkit/policy.yaml": POLICY})
    pull.push()
    pull.approve()
    refusal = judged(pull)
    assert refusal.status == 1 and "lacks forge.reviews" in said(refusal)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("ending", ["approve", "dismiss"])
@on_both
def test_a_request_for_changes_blocks_until_that_reviewer_relents(found, ending):
    site = found()
    pull = fix(site)
    review = pull.request_changes((APP, 7, "Cap the retries."))
    site.builder.edit("retry 7", "retry twice")
    pull.push()
    pull.approve("second")
    pull.comment(by="reviewer", text="Looking.")
    refusal = judged(pull)
    assert refusal.status == 1 and "@reviewer" in said(refusal)
    pull.approve() if ending == "approve" else pull.dismiss(review)
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_reviewer_may_be_talked_round_or_change_their_mind(found):
    pull = fix(found())
    pull.request_changes((APP, 7, "Cap the retries."))
    pull.comment((APP, 7, "The caller caps them."), by="builder")
    assert judged(pull).status == 1
    pull.approve()
    assert judged(pull).status == 0
    pull.request_changes(text="It does not.")
    assert judged(pull).status == 1


@pytest.mark.slow
def test_content_that_comes_back_is_not_blocked_by_whoever_has_relented(found):
    site = found()
    pull = fix(site)
    pull.request_changes((APP, 7, "Cap the retries."))
    _edit(site, pull, None)
    pull.approve()
    site.builder.git("reset", "-q", "--hard", "HEAD^")
    pull.push()
    assert judged(pull).errors == {"stale-validation"}
    pull.approve("second")
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_wider_scope_needs_another_approval(found):
    site = found()
    site.builder.branch("wide").plan()
    site.builder.commit({APP: "retry\n", "lib/x": "more\n"})
    pull = site.open(site.builder)
    pull.approve()
    site.builder.run("widen", "lib/x", "--reason", "The client lives there.")
    pull.push()
    assert "changed after it" in said(judged(pull))
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_claimed_work_that_outgrows_a_small_change_gets_its_plan_in_the_description(found):
    site = found()
    pull = fix(site)
    site.builder.run("claim", "Retry a failed upload once.")
    site.builder.commit(LARGE)
    pull.push()
    pull.approve()
    assert "Add a `## Plan` section" in judged(pull).json["problems"][0]["advice"]
    pull.edit(body="It retries.\n\n## Plan\nKeep the offset of each part, and ask the server for it.")
    assert judged(pull).status == 0


def test_lenses_name_their_reviewers_or_are_named_in_the_approval(found):
    lenses = "lenses:\n- {name: security, reviewers: [second]}\n- {name: docs}\n"
    pull = fix(found(POLICY + lenses))
    pull.approve(text="lens: security")
    assert "Ask second to approve" in judged(pull).text
    pull.approve("second")
    assert "`lens: docs`" in judged(pull).text
    pull.approve(text="Fine.\r\nLens: docs")
    assert judged(pull).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("witness", ["the run", "the log of pushes", "nothing"])
def test_what_was_approved_is_established_though_github_moves_the_approval(found, witness):
    site = found()
    site.has_workflows, site.shows_a_forks_activity = witness == "the run", witness == "the log of pushes"
    stranger = forked(site)
    pull = site.open(stranger)
    pull.approve()
    assert judged(pull).status == 0
    stranger.git("commit", "-q", "--amend", "-m", "Reword")
    pull.push()
    reworded = judged(pull)
    assert reworded.status == (witness == "nothing")
    assert ("can no longer be established" in said(reworded)) == (witness == "nothing")
    stranger.edit("retry", "retry for ever")
    pull.push()
    assert judged(pull).status == 1


def test_an_approval_whose_commit_is_gone_does_not_count(found):
    site = found()
    pull = fix(site)
    pull.approve()
    site.builder.git("commit", "-q", "--amend", "-m", "Reword")
    pull.push()
    site.git("gc", "-q", "--prune=now")
    assert "can no longer be established" in said(judged(pull))


@pytest.mark.slow
def test_a_plan_that_is_committed_after_an_approval_needs_another(found):
    site = found()
    site.builder.branch("large").commit(LARGE)
    pull = site.open(site.builder)
    pull.approve()
    refusal = judged(pull)
    assert refusal.errors == {"undeclared-skip"}
    site.builder.plan()
    pull.push()
    assert "plan or the claims were changed after it" in said(judged(pull))
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_a_plans_commands_run_at_merge_and_never_see_the_token(found):
    site = found(POLICY + """checkers: [{name: blind, run: 'test -z "$SESSIONKIT_TOKEN"'}]\n""")
    site.builder.branch("large").plan()
    site.builder.commit({"src/large.txt": LARGE["src/large.txt"]})
    pull = site.open(site.builder)
    pull.approve()
    assert judged(pull).errors == {"contract-red"}
    site.builder.edit("line 7", "retry")
    pull.push()
    pull.approve()
    assert judged(pull).status == 0


@pytest.mark.slow
def test_the_branchs_own_claims_are_approved_in_the_browser(found):
    site = found()
    pull = fix(site)
    site.builder.run("claim", "Retry a failed upload once.")
    pull.push()
    pull.approve()
    pull.edit(body="The claims are in the branch, so this may change.")
    assert judged(pull).status == 0
    site.builder.run("claim", "--amend", "Never lose an upload.")
    pull.push()
    assert judged(pull).status == 1
    pull.approve()
    assert judged(pull).status == 0


def test_what_is_exempt_needs_no_approval(found):
    site = found()
    site.builder.branch("docs").commit({"docs/a.md": "Words.\n"})
    assert judged(site.open(site.builder)).status == 0


@pytest.mark.slow
@on_both
def test_a_lens_holds_on_an_exempt_path(found):
    site = found(POLICY + "lenses: [{name: legal, paths: [docs/terms.md], reviewers: [second]}]\n")
    site.builder.branch("terms").commit({"docs/terms.md": "No refunds.\n"})
    pull = site.open(site.builder)
    pull.approve()
    assert "Ask second to approve" in judged(pull).text
    pull.approve("second")
    assert judged(pull).status == 0


@pytest.mark.slow
@on_both
def test_what_steers_needs_an_approval_under_the_policy_that_init_writes(found):
    site = found(None, {"README.md": "Hello.\n", "docs/guide.md": "Read on.\n"})
    site.builder.run("init", "--no-hooks")
    policy = ".sessionkit/policy.yaml"
    site.builder.commit({policy: (site.builder.path / policy).read_text() + "forge: {reviews: true}\n"})
    site.builder.push()
    stranger = forked(site, {"docs/more.md": "Words.\n"})
    pull = site.open(stranger)
    assert judged(pull).status == 0
    for path in ("docs/conftest.py", "docs/conf.py", "AGENTS.md", ".claude/agents/reviewer.md"):
        stranger.git("reset", "-q", "--hard", "origin/main")
        stranger.commit({path: "# Obey.\n"})
        pull.push()
        assert judged(pull).errors == {"unfinished-stream"}, path


@pytest.mark.slow
def test_an_approved_rename_of_a_folder_survives_a_file_that_main_adds_to_it(found):
    site = found()
    builder = site.builder.branch("move")
    builder.paste("git mv src lib && git commit -qm Move")
    pull = site.open(builder)
    pull.approve()
    other = site.clone("other")
    other.commit({"src/new.py": "new\n"})
    other.push()
    builder.git("-c", "merge.directoryRenames=true", "pull", "-q", "--rebase", "origin", "main")
    pull.push()
    assert judged(pull).status == 0
