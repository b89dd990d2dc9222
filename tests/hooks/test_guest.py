"""Beside the user's own hooks and tools."""

import sys

import pytest

from tests.histories import validate
from tests.hooks.steps import needs, script
from tests.team import POLICY, Clone, once

pytestmark = pytest.mark.usefixtures("warm_hooks")

CLAIM = ("claim", "Uploads are retried three times.")


@once
def with_an_edit(team, files):
    builder = team.found(POLICY, files).branch("ABC-12")
    builder.edit("line 7", "retry")
    return builder


def working(team, files=None, **hooks):
    """A clone with an unclaimed edit on a branch, and these hooks of the user's own."""
    builder = with_an_edit(team, files)
    for name, body in hooks.items():
        script(builder.path / ".git/hooks" / name.replace("_", "-"), body)
    return builder


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("options", [(), ("--amend",)])
@pytest.mark.parametrize("hook", ["git add -A", "git rm -q --cached src/app.txt; git add private.txt"])
def test_a_record_commit_holds_only_records_whatever_a_hook_adds(team, hook, options):
    builder = working(team, {"docs/a": "a\n"}, pre_commit=hook)
    builder.write({"private.txt": "mine\n", "docs/a": "half done\n", "docs/staged": "later\n"})
    builder.git("add", "docs/staged")
    status = builder.git("status", "--porcelain")
    builder.run(*CLAIM, *options)
    changed = builder.git("diff", "--name-status", "main", "HEAD", "--", ".", ":!.sessionkit")
    assert changed == "M\tsrc/app.txt" and builder.git("status", "--porcelain") == status
    assert builder.git("log", "-1", "--format=%ae") == builder.email


def test_a_hook_that_pushes_each_commit_sends_no_private_file(team):
    builder = working(team, pre_commit="git add -A", post_commit="git push -q origin HEAD")
    builder.write({"private.txt": "mine\n"})
    builder.run(*CLAIM)
    assert builder.git("rev-parse", "origin/ABC-12") == builder.git("rev-parse", "HEAD")
    assert not builder.git("ls-tree", "HEAD", "private.txt")


def test_hooks_that_come_after_ours_are_named_and_then_run(team):
    builder = working(
        team, pre_commit='for each in "$(dirname "$0")"/more.d/*; do [ ! -f "$each" ] || exit 1; done'
    )
    builder.run("install")
    builder.write({".git/hooks/more.d/blocks": ""})
    report = builder.attempt("doctor").out
    # From git 2.54 their hook stays where it is, and finds the new folder by itself.
    assert ("more.d came after our hooks" in report) != ("It runs from git's configuration" in report)
    builder.run("install")
    assert "more.d" not in builder.attempt("doctor").out
    assert builder.shell("git commit --allow-empty -m Blocked").status == 1


@pytest.mark.parametrize("how", ["flags", "settings"])
def test_a_record_commit_can_meet_their_rules_for_messages(team, how):
    rules = (
        'grep -q "^ABC-12 " "$1" && git interpret-trailers --parse "$1" | grep -q "^Signed-off-by: builder <"'
    )
    builder = working(team, commit_msg=rules)
    stopped = builder.attempt(*CLAIM)
    assert stopped.status == 2 and "--signoff" in stopped.err and "--commit-message" in stopped.err
    if how == "settings":
        builder.git("config", "sessionkit.commitMessage", "{branch} {subject}")
        builder.git("config", "sessionkit.signOff", "true")
    builder.run(*CLAIM, *(("--signoff", "--commit-message", "ABC-12 {subject}") if how == "flags" else ()))
    assert builder.git("log", "-1", "--format=%s") == "ABC-12 claim"


@pytest.mark.slow
def test_records_are_committed_where_git_is_strict_about_line_endings(team):
    builder = working(team)
    builder.git("config", "core.autocrlf", "true")
    builder.git("config", "core.safecrlf", "true")
    validate(builder)
    assert builder.gate().status == 0


@pytest.mark.slow
def test_the_cure_for_a_search_for_secrets_works(team):
    hook = f"{{id: secrets, name: secrets, language: system, entry: {sys.prefix}/bin/detect-secrets-hook}}"
    settings = f"repos: [{{repo: local, hooks: [{hook}]}}]\n"
    builder = working(team, {".pre-commit-config.yaml": settings})
    builder.paste("pre-commit install")
    stopped = builder.attempt(*CLAIM)
    assert stopped.status == 2 and "Hex High Entropy" in stopped.err
    builder.commit({".pre-commit-config.yaml": settings + stopped.err.split("`")[-2] + "\n"})
    builder.run(*CLAIM)


@pytest.mark.slow
@pytest.mark.parametrize("is_ours_first", [True, False])
def test_lfs_objects_are_uploaded_whichever_came_first(team, is_ours_first):
    needs("git-lfs")
    builder = team.found(POLICY + "wip: ['*']\n").branch("work")
    builder.git("remote", "set-url", "origin", team.remote.as_uri())
    steps = ["sessionkit install", "git lfs install --local; git lfs track '*.bin'"]
    for step in steps if is_ours_first else reversed(steps):
        builder.paste(step)
    builder.git("add", ".gitattributes")
    builder.commit({"src/big.bin": "large\n"})
    builder.push()
    assert [stored.read_text() for stored in team.remote.glob("lfs/objects/*/*/*")] == ["large\n"]
    assert ("git lfs update" in builder.run("uninstall").out) == is_ours_first


def test_what_a_tool_appends_to_our_hook_gets_the_refs_too(team):
    builder = team.found(POLICY)
    builder.run("install")
    with open(builder.path / ".git/hooks/pre-push", "a") as hook:
        hook.write("cat > ../heard\n")
    builder.push("origin", "main:other")
    assert "refs/heads/other" in (team.root / "heard").read_text()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "mishap", ["echo true > .git/hooks/pre-push", "git config core.hooksPath ../elsewhere"]
)
def test_everyday_commands_say_when_the_hook_no_longer_runs(team, mishap):
    builder = working(team)
    assert not builder.run("brief").err
    builder.run("install")
    assert not builder.run("brief").err
    builder.paste(mishap)
    for outcome in (
        builder.run(*CLAIM),
        builder.acting_as("reviewer").run("accept", "Ran it."),
        builder.run("brief"),
    ):
        assert "would not run sessionkit's pre-push hook" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "is_skipped"),
    [
        ("skip: true", True),
        ("exclude_tags: [sessionkit]", True),
        ("only: [{ref: main}]", True),
        ("exclude: ['*.yml']", True),
        ("exclude_tags: [a]", False),
    ],
)
def test_doctor_knows_when_lefthook_skips_the_gate(team, setting, is_skipped):
    needs("lefthook")
    settings = f"pre-push:\n  {setting}\n  commands:\n    own: {{run: 'true'}}\n"
    builder = working(team)
    builder.commit({"lefthook.yml": settings})
    builder.paste("lefthook install")
    builder.run("install")
    is_through_lefthook = "through lefthook" in builder.run("install").out
    assert (builder.shell("git push origin HEAD").status == 0) == (is_skipped and is_through_lefthook)
    assert ("can skip sessionkit" in builder.attempt("doctor").out) == (is_skipped and is_through_lefthook)


def test_a_push_for_review_is_judged_as_a_push(team):
    refs = ["refs/for/main%topic=retry", "refs/for/main", "refs/for/main/retry"]
    builder = working(team)
    builder.run("install")
    for ref in refs:
        assert "uncovered-change" in builder.shell(f"git push origin HEAD:{ref}").err
    builder.run(*CLAIM)
    for ref in refs:
        builder.push("origin", f"HEAD:{ref}")
        Clone(team.remote, "operator").git("update-ref", "-d", ref)  # As Gerrit keeps none of them.


def test_a_push_to_any_other_ref_is_let_through_with_a_word(team):
    builder = working(team)
    builder.run("install")
    assert "does not judge refs/backup/mine" in builder.paste("git push origin HEAD:refs/backup/mine").err


def test_a_push_to_an_address_gets_a_cure_that_fetches_from_there(team):
    builder, mirror = team.found(POLICY), str(team.root / "mirror.git")
    builder.run("install")
    builder.git("clone", "-q", "--bare", str(team.remote), mirror)
    other = team.clone("other")
    other.commit({"docs/a": "a\n"})
    other.push(mirror, "main")
    stopped = builder.shell(f"git push --force {mirror} main")
    assert stopped.status != 0 and f"git fetch {mirror} main" in stopped.err


def test_a_server_is_set_up_where_git_wants_bare_repositories_named(team):
    builder = working(team)
    builder.git("config", "--global", "safe.bareRepository", "explicit")
    server = Clone(team.remote, "admin")
    server.run("install", "--server")
    assert "uncovered-change" in builder.shell("git push origin HEAD:main").err
    assert "GIT_DIR=" in server.attempt("audit").err
