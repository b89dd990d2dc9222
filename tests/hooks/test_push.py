"""One real push for each shape that a push can have."""

import pytest

from tests.hooks.steps import assert_refused, cure_in, hooked, push, validated
from tests.team import POLICY, Clone

pytestmark = pytest.mark.usefixtures("warm_hooks")

CHECKED = POLICY + "checkers:\n  - {name: tidy, run: '! grep -r broken src'}\n"


@pytest.fixture(params=["clone", pytest.param("server", marks=pytest.mark.slow)])
def builder(request, team):
    """The same push is judged by the clone's hook, or by the server's."""
    builder = team.found()
    if request.param == "clone":
        builder.run("install")
    else:
        Clone(team.remote, "operator").run("install", "--server")
    return builder


def test_a_new_branch_is_refused_until_the_cure_is_pasted(builder):
    builder.branch("work").edit("line 1", "retry")
    refusal = push(builder)
    assert_refused(refusal)
    assert "Push to work refused." in refusal.err
    builder.paste(refusal.err[refusal.err.index("sessionkit claim") :].split("\n")[0].strip())
    builder.push()


@pytest.mark.slow
def test_unfinished_work_may_reach_its_branch_and_only_finished_work_main(builder):
    builder.branch("work").edit("line 1", "retry")
    builder.run("claim", "Retries a failed upload once.")
    builder.push()
    assert_refused(push(builder, "origin", "HEAD:main"), "unfinished-stream")
    builder.acting_as("reviewer").run("accept", "Read the change and tried a failed upload.")
    builder.push("origin", "HEAD:main")


@pytest.mark.slow
def test_a_force_push_may_reword_validated_work_but_not_add_to_main(builder):
    builder.branch("work").edit("line 1", "retry")
    validated(builder)
    builder.push()
    builder.git("commit", "-q", "--amend", "-m", "Reworded")
    builder.push("--force")
    builder.edit("line 30", "more")
    assert_refused(push(builder, "--force", "origin", "HEAD:main"), "stale-validation")


@pytest.mark.slow
def test_rewinding_main_is_a_change_too(builder):
    builder.branch("work").edit("line 1", "retry")
    validated(builder)
    builder.push("origin", "HEAD:main")
    assert_refused(push(builder, "--force", "origin", "HEAD~1:main"), "rewritten-record")


def test_a_branch_may_be_deleted_and_main_may_not(team, builder):
    Clone(team.remote, "operator").git("config", "receive.denyDeleteCurrent", "ignore")
    builder.push("origin", "main:spare")
    builder.push("origin", ":spare")
    assert_refused(push(builder, "origin", ":main"), "Deletion of main refused.")


def test_a_tag_passes_on_landed_work_and_not_on_loose_work(builder):
    builder.git("tag", "-a", "-m", "One", "v1")
    builder.push("origin", "v1")
    builder.edit("line 1", "retry")
    builder.git("tag", "-a", "-m", "Two", "v2")
    builder.git("tag", "also-v1", "v1")
    assert_refused(push(builder, "origin", "also-v1", "v2"), "Push of tag v2 refused.")
    builder.push("origin", ":v1")


@pytest.mark.slow
def test_a_tag_stands_or_falls_with_the_branch_that_lands_it(builder):
    builder.edit("line 1", "retry")
    builder.git("tag", "-a", "-m", "One", "v1")
    assert_refused(push(builder, "--follow-tags"))
    assert not builder.git("ls-remote", "--tags")
    validated(builder)
    builder.push("--follow-tags")
    assert builder.git("ls-remote", "--tags")


def test_every_ref_of_a_push_is_judged(builder):
    builder.branch("aaa").commit({"docs/guide.md": "Exempt.\n"})
    builder.branch("zzz", "main").edit("line 1", "retry")
    assert_refused(push(builder, "origin", "aaa", "zzz"), "Push to zzz refused.")
    builder.push("origin", "aaa")


def test_notes_and_tags_on_files_are_not_judged(builder):
    builder.git("notes", "add", "-m", "A note")
    builder.git("tag", "a-file", "HEAD:src/app.txt")
    builder.push("origin", "refs/notes/commits", "a-file", "main:spare")


@pytest.mark.parametrize(("policy", "passes"), [(POLICY, True), ("format: 1\nprotekt: [main]\n", False)])
def test_a_first_push_needs_only_a_valid_policy(team, policy, passes):
    builder = team.found(policy)
    builder.git("init", "-q", "--bare", str(team.root / "empty.git"))
    builder.git("remote", "remove", "origin")
    builder.git("remote", "add", "work", str(team.root / "empty.git"))
    builder.run("install")
    outcome = push(builder, "work", "main")
    assert (outcome.status == 0, "invalid-record" in outcome.err) == (passes, not passes)


def test_with_no_policy_the_hook_is_silent(team):
    builder = hooked(team, None)
    builder.edit("line 1", "retry")
    outcome = push(builder, "-q")
    assert (outcome.status, outcome.text) == (0, "")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("source", ["HEAD", "HEAD@{0 seconds ago}"])
def test_a_push_by_address_from_a_detached_head_is_judged(team, source):
    builder = hooked(team)
    builder.git("switch", "-q", "--detach")
    builder.edit("line 1", "retry")
    assert_refused(push(builder, str(team.remote), f"{source}:refs/heads/main"))


def test_the_cure_for_another_branch_goes_there_first(team):
    builder = hooked(team)
    builder.branch("work").edit("line 1", "retry")
    builder.git("switch", "-q", "main")
    cure = cure_in(push(builder, "origin", "work"))
    assert cure.startswith("git switch work && sessionkit claim ")
    builder.paste(cure)
    builder.push("origin", "work")


@pytest.mark.parametrize(("enforce", "passes"), [("refuse", False), ("warn", True)])
def test_forcing_main_over_unseen_commits_cannot_be_judged(team, enforce, passes):
    builder, other = hooked(team, f"{POLICY}enforce: {enforce}\n"), team.clone("other")
    other.commit({"docs/guide.md": "Exempt.\n"})
    other.push()
    outcome = push(builder, "--force")
    assert (outcome.status == 0) == passes
    assert cure_in(outcome) == "git fetch origin main"


def test_a_checker_sees_the_pushed_commit_and_not_the_work_tree(team):
    builder = hooked(team, CHECKED)
    builder.branch("work").edit("line 1", "broken")
    builder.run("claim", "Retries a failed upload once.")
    builder.write({"src/app.txt": "mended, but not committed\n"})
    assert_refused(push(builder), "checker-red")
    builder.git("restore", "src")
    builder.edit("broken", "retry")
    builder.write({"src/scratch.txt": "broken\n"})
    builder.push()


@pytest.mark.slow
def test_no_checker_runs_for_a_push_that_is_refused_anyway(team):
    mark = team.root / "ran"
    builder = hooked(team, f"{POLICY}checkers:\n  - {{name: slow, run: touch {mark}}}\n")
    builder.edit("line 1", "retry")
    assert_refused(push(builder))
    assert not mark.exists()
    validated(builder)
    builder.push()
    assert mark.exists()


def test_the_server_runs_no_command_and_cannot_be_skipped(team):
    mark = team.root / "ran"
    builder = team.found(f"{POLICY}checkers:\n  - {{name: slow, run: touch {mark}}}\n")
    Clone(team.remote, "operator").run("install", "--server")
    builder.edit("line 1", "retry")
    assert_refused(push(builder, "--no-verify"))
    validated(builder)
    mark.unlink(missing_ok=True)
    builder.push()
    assert not mark.exists()


def test_warn_reports_in_both_hooks_and_blocks_nothing(team):
    builder = hooked(team, f"{POLICY}enforce: warn\n")
    Clone(team.remote, "operator").run("install", "--server")
    builder.edit("line 1", "retry")
    outcome = push(builder)
    assert outcome.status == 0
    reports = [line.startswith("remote:") for line in outcome.err.splitlines() if "uncovered-change" in line]
    assert reports == [False, True]


@pytest.mark.parametrize("args", [("pre-push", "origin"), ("pre-receive",), ("pre-psuh",)])
def test_what_git_would_never_send_is_an_error_and_not_a_pass(team, args):
    outcome = team.found().attempt("hook", *args, stdin="not a ref line\n")
    assert outcome.status == 2
    assert cure_in(outcome) in ("sessionkit gate", "sessionkit install")


@pytest.mark.slow
def test_setup_still_runs_where_the_only_ignored_folder_is_our_own(team):
    builder = hooked(team, POLICY + "setup: touch ../prepared\ncheckers: [{name: a, run: ls ../prepared}]\n")
    assert builder.git("status", "--porcelain", "--ignored") == "!! .sessionkit/schemas/"
    builder.edit("line 1", "retry")
    validated(builder)
    builder.push()
