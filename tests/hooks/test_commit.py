import sys

import pytest

from tests.hooks.steps import assert_refused, hooked
from tests.team import POLICY

POLICY_FILE = ".sessionkit/policy.yaml"


def commit(clone, *args):
    return clone.shell(["git", "commit", "-q", "-m", "Change", *args])


@pytest.mark.usefixtures("warm_hooks")
def test_the_index_is_judged_and_not_the_work_tree(team):
    builder = hooked(team)
    builder.write({POLICY_FILE: POLICY + "protekt: [main]\n"})
    builder.git("add", POLICY_FILE)
    builder.write({POLICY_FILE: POLICY + "protect: [main]\n"})
    assert_refused(commit(builder), "invalid-record")
    builder.git("add", POLICY_FILE)
    builder.write({POLICY_FILE: "{"})
    assert commit(builder).status == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [("format: 3\n", "newer sessionkit"), ("<<<<<<< ours\nformat: 1\n=======\n>>>>>>> theirs\n", "conflict")],
)
@pytest.mark.usefixtures("warm_hooks")
def test_a_commit_that_stages_as_it_goes_is_judged_too(team, text, cause):
    builder = hooked(team)
    builder.write({POLICY_FILE: text})
    assert_refused(commit(builder, "-a"), cause)
    assert_refused(commit(builder, POLICY_FILE), cause)


@pytest.mark.usefixtures("warm_hooks")
def test_a_read_only_role_may_commit_only_what_is_not_governed(team):
    builder = hooked(team).branch("work")
    builder.run("start", "exploration", "--title", "Why uploads fail")
    builder.commit({"docs/notes.md": "Exempt.\n"})
    builder.write({"src/app.txt": "changed\n"})
    assert_refused(commit(builder, "-a"), "read-only-mode")


def test_a_plain_commit_loads_nothing_heavy_and_says_nothing(team):
    builder = team.found()
    builder.write({"src/app.txt": "changed\n"})
    builder.git("add", "src")
    outcome = builder.shell([sys.executable, "-X", "importtime", "-m", "sessionkit", "hook", "pre-commit"])
    assert (outcome.status, outcome.out) == (0, "")
    assert all(line.startswith("import time:") for line in outcome.err.splitlines())
    loaded = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert "sessionkit.git.repository" in loaded
    assert not loaded & {
        "argparse",
        "dataclasses",
        "json",
        "jsonschema_rs",
        "pathspec",
        "pygit2",
        "ruamel.yaml",
    }


@pytest.mark.slow
@pytest.mark.usefixtures("warm_hooks")
def test_a_first_commit_and_one_in_mid_rebase_are_judged_like_any_other(team):
    builder = hooked(team)
    builder.commit({POLICY_FILE: POLICY + "poc_paths: [spikes/**]\n"})
    for go in ("git rebase --exec false HEAD~1", "git rebase --abort && git checkout -q --orphan new"):
        builder.shell(go)
        builder.write({POLICY_FILE: "{"})
        assert_refused(commit(builder, "-a"), "invalid-record")
        builder.commit({POLICY_FILE: POLICY})


def test_the_installed_hook_starts_python_only_when_there_is_something_to_judge(team):
    builder = hooked(team)
    runner = builder.path / ".git/sessionkit-hooks/run"
    runner.write_text(runner.read_text().replace("-m sessionkit", "-m started"))
    builder.edit("line 1", "retry")
    builder.write({POLICY_FILE: POLICY + "poc_paths: [spikes/**]\n"})
    assert "No module named started" in commit(builder, "-a").err
