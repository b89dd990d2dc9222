"""Where commands run: on the commit being judged, whatever state the work tree is in."""

import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

import pytest

from sessionkit.checks.commands import last_results, remember_failures, run_commands
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.environment import users_environment
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import work_tree_of
from tests.team import Clone, once

IS_CLEAN = 'test -z "$(git status --porcelain)"'


def run(clone, script, commit="HEAD", **options):
    [result] = run_commands(Repository(str(clone.path)), [Command("check", script)], commit=commit, **options)
    return result


def green(clone, script, **options):
    result = run(clone, script, **options)
    assert result.is_green, result.output
    return result.output.strip()


def dirty(clone):
    clone.write({"notes.txt": "to do\n"})
    return clone


def test_a_clean_work_tree_is_used_in_place(team):
    builder = team.found(files={".gitignore": "*.log\n"})
    builder.write({"debug.log": ""})
    assert green(builder, "pwd") == str(builder.path)


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    "hide",
    [
        "true",
        "git add -A",
        "git update-index --assume-unchanged src/app.txt",
        "git update-index --skip-worktree src/app.txt",
    ],
)
def test_an_uncommitted_edit_counts_only_when_no_commit_is_named(team, hide):
    builder = team.found()
    builder.write({"src/app.txt": "retry\n"})
    builder.shell(hide)
    assert run(builder, "grep -q retry src/app.txt").outcome == "failed"
    green(builder, "grep -q 'line 7' src/app.txt")
    green(builder, "grep -q retry src/app.txt", commit=None)


def test_an_untracked_file_is_not_seen_even_if_status_hides_it(team):
    builder = dirty(team.found())
    builder.git("config", "status.showUntrackedFiles", "no")
    green(builder, "test ! -e notes.txt")


def test_an_uncommitted_ignore_rule_brings_in_no_file(team):
    builder = team.found(files={".gitignore": ".env\n"})
    builder.write({".gitignore": ".env\nhelper.txt\n", "helper.txt": "", ".env": ""})
    green(builder, "test ! -e helper.txt && test -e .env")


def test_a_sparse_checkout_is_judged_whole(team):
    builder = team.found(files={"far/away.txt": "here\n"})
    builder.git("sparse-checkout", "set", "--sparse-index", "src")
    green(builder, f"test -e far/away.txt && {IS_CLEAN}")
    assert not (builder.path / "far").exists()


@once
def with_a_tag_on_another_branch(team):
    builder = team.found().branch("other")
    builder.edit("line 1", "retry")
    builder.git("tag", "-a", "-m", "One", "v1")
    builder.push("origin", "other", "v1")
    builder.git("-C", str(team.remote), "config", "uploadpack.allowFilter", "true")
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("options", [("--depth=1",), (), ("--filter=blob:none",), ("--bare",)])
def test_git_works_in_the_temporary_checkout_of_any_clone(team, options):
    with_a_tag_on_another_branch(team)
    reviewer = team.clone("reviewer", "main", "--no-single-branch", *options)
    script = f"grep -q retry src/app.txt && {IS_CLEAN} && git log >/dev/null && git describe"
    assert green(reviewer, script, commit="v1") == "v1"


def test_sha256_repositories_and_linked_work_trees_are_checked_out(team, monkeypatch):
    builder = team.found(init=["--object-format=sha256"])
    builder.git("worktree", "add", "-q", "--detach", "../linked tree")
    linked = dirty(Clone(team.root / "linked tree", "builder"))
    monkeypatch.setenv("GIT_DIR", linked.git("rev-parse", "--absolute-git-dir"))
    assert green(linked, f"{IS_CLEAN} && git rev-parse HEAD") == builder.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_a_submodule_is_at_its_pinned_commit(team):
    builder = team.found()
    builder.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(team.remote), "inner")
    builder.git("commit", "-q", "-m", "Add a submodule")
    assert green(builder, "pwd") == str(builder.path)
    builder.write({"inner/src/app.txt": "edited\n"})
    green(builder, f"grep -q 'line 7' inner/src/app.txt && {IS_CLEAN} && git submodule status | grep '^ '")


def test_the_checkout_is_removed_and_the_repository_is_untouched(team):
    builder = dirty(team.found())
    fired = team.root / "fired"
    for event in ("post-checkout", "post-index-change", "reference-transaction"):
        builder.write({f".git/hooks/{event}": f"#!/bin/sh\ntouch '{fired}'\n"})
        (builder.path / ".git/hooks" / event).chmod(0o755)
    folder = green(builder, "git config left.behind yes && git tag v9 && mkdir -m 500 locked && pwd")
    assert not fired.exists()
    assert not Path(folder).parent.parent.exists()
    assert "behind" not in builder.git("config", "--list")
    assert builder.git("tag") == ""


def test_ignored_files_at_any_depth_are_lent_and_come_to_no_harm(team):
    builder = dirty(team.found(files={".gitignore": "node_modules/\n.env\ndata/\n", "web/index.js": ""}))
    lent = {"web/node_modules/left/index.js": "left\n", "web/.env": "key\n", "data/rows.csv": "1\n"}
    builder.write(lent)
    assert green(builder, f"{IS_CLEAN} && cat {' '.join(lent)}", borrow=("data/**",)) == "left\nkey\n1"
    green(builder, "rm -rf web/node_modules/* && echo lost | tee web/.env data/rows.csv", borrow=("data/**",))
    assert {path: (builder.path / path).read_text() for path in lent} == lent


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_workspace_link_leads_to_the_committed_package(team):
    files = {".gitignore": "node_modules/\n", "packages/core/index.js": "module.exports = 'committed'\n"}
    builder = team.found(files=files)
    builder.write({"packages/core/index.js": "module.exports = 'edited'\n", "node_modules/@app/.keep": ""})
    (builder.path / "node_modules/@app/core").symlink_to("../../packages/core")
    assert green(builder, "node -p \"require('@app/core')\"") == "committed"


FINDER = """\
import importlib.util, sys
MAPPING = {{"app": "{root}/src/app.py"}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
"""


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("place", ["builder/.venv", "elsewhere"])
@pytest.mark.parametrize("line", ["{root}/src", "import __editable___app_finder"])
def test_an_editable_install_leads_to_the_committed_code(team, monkeypatch, place, line):
    builder = team.found(files={".gitignore": ".venv/\n__pycache__/\n", "src/app.py": "print('committed')\n"})
    environment = team.root / place
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "app.pth").write_text(line.format(root=builder.path) + "\n")
    (packages / "__editable___app_finder.py").write_text(FINDER.format(root=builder.path))
    (packages / "dependency.py").write_text("")
    monkeypatch.setenv("PATH", f"{environment}/bin{os.pathsep}{os.environ['PATH']}")
    builder.write({"src/app.py": "print('edited')\n", "src/forgotten.py": ""})
    assert green(builder, "python -c 'import dependency, app'", commit=None) == "edited"
    assert green(builder, "python -c 'import dependency, app'") == "committed"
    assert not run(builder, "python -c 'import forgotten'").is_green


def test_borrowed_build_output_is_lent_unless_it_may_come_from_uncommitted_work(team):
    builder = dirty(team.found(files={".gitignore": "dist/\n"}))
    builder.write({"dist/app.js": "old\n", "src/helper.ts": "", "dist/helper.js": ""})
    assert green(builder, "ls dist", borrow=("dist/**",)) == "app.js"
    builder.write({"src/app.txt": "retry\n", "dist/app.js": "retry\n"})
    result = run(builder, "grep -q retry dist/app.js", borrow=("dist/**",))
    assert result.outcome == "failed"
    assert "without dist" in result.output


def test_setup_prepares_a_temporary_checkout_instead_of_links(team):
    builder = dirty(team.found(files={".gitignore": "deps/\n"}))
    builder.write({"deps/mine": ""})
    assert green(builder, "ls deps", setup="mkdir deps && touch deps/fresh") == "fresh"


def test_setup_runs_in_place_only_in_a_fresh_clone_or_in_ci(team, monkeypatch):
    builder = team.found(files={".gitignore": "deps/\n"})
    setup = "mkdir -p deps && echo ran >> deps/log"
    assert green(builder, "cat deps/log", setup=setup) == "ran"
    assert green(builder, "cat deps/log", setup=setup) == "ran"
    monkeypatch.setenv("CI", "true")
    assert green(builder, "cat deps/log", setup=setup) == "ran\nran"
    assert green(builder, "cat deps/log", setup=setup, commit=None) == "ran\nran"


def test_a_failing_setup_makes_the_command_red_and_says_so(team):
    result = run(team.found(), "true", setup="echo no registry; exit 3")
    assert result.outcome == "could-not-start"
    assert (
        result.output == "no registry\nThe policy's setup failed with exit status 3: echo no registry; exit 3"
    )


def test_a_pass_is_remembered_until_a_file_other_than_a_record_changes(team):
    builder = team.found()
    assert not run(builder, "true", remember="passes").is_from_earlier_run
    builder.commit({".sessionkit/streams/2026-01/a-k3x9/stream.yaml": "format: 1\n"})
    assert run(builder, "true", remember="passes").is_from_earlier_run
    assert not run(builder, "true").is_from_earlier_run
    for path in (".sessionkit/policy.yaml", "src/app.txt"):
        builder.commit({path: "format: 1\n"})
        assert not run(builder, "true", remember="passes").is_from_earlier_run


def test_a_red_run_forgets_the_pass_and_a_dirty_run_earns_none(team):
    builder = team.found()
    flag = team.root / "up"
    flag.touch()
    green(builder, f"test -e {flag}")
    flag.unlink()
    assert not run(builder, f"test -e {flag}").is_green
    assert not run(builder, f"test -e {flag}", remember="passes").is_green
    green(dirty(builder), "test -e notes.txt", commit=None, remember="passes")
    assert not run(builder, "test -e notes.txt", remember="passes").is_green


def test_a_run_that_was_only_nearly_on_the_commit_can_fail_it_and_cannot_pass_it(team):
    builder = team.found()
    repo, command = Repository(str(builder.path)), Command("check", "true")

    def remembered_after(outcome, status):
        remember_failures(repo, [Result(command, outcome, status)], "HEAD", None)
        return [result.outcome for result in last_results(repo, [command], "HEAD", None).values()]

    assert remembered_after("failed", 1) == ["failed"]
    assert remembered_after("passed", 0) == []


def test_the_same_text_runs_once_and_answers_for_each_command(team):
    builder, log = team.found(), team.root / "log"
    commands = [
        Command("a", f"echo x >> {log}"),
        Command("b", "false"),
        Command("c", f"echo x >> {log}", 9, "s"),
    ]
    results = run_commands(Repository(str(builder.path)), commands, commit=None)
    assert [(result.command, result.is_green) for result in results] == list(
        zip(commands, [True, False, True], strict=True)
    )
    assert log.read_text() == "x\n"


def test_hook_variables_do_not_reach_a_command(team, monkeypatch):
    builder = team.found()
    monkeypatch.setenv("GIT_DIR", str(builder.path / ".git"))
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "main")
    monkeypatch.setenv("PRE_COMMIT_HOME", "kept")
    monkeypatch.setenv("GIT_EXEC_PATH", builder.git("--exec-path"))
    monkeypatch.setenv("PATH", os.environ["GIT_EXEC_PATH"] + os.pathsep + os.environ["PATH"])
    seen = green(builder, "env")
    assert "PRE_COMMIT_HOME=kept" in seen
    assert not [word for word in ("GIT_DIR", "_TO_REF", os.environ["GIT_EXEC_PATH"]) if word in seen]


def test_every_variable_that_git_calls_local_is_dropped(monkeypatch):
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    for name in names:
        monkeypatch.setenv(name, "1")
    assert not set(names) & set(users_environment())


def test_an_unknown_commit_is_an_error(team):
    with pytest.raises(SessionkitError, match="nowhere is not a commit"):
        run(team.found(), "true", commit="nowhere")


def test_a_temporary_folder_inside_the_work_tree_is_no_obstacle(team, monkeypatch):
    builder = dirty(team.found(files={".gitignore": "tmp/\n"}))
    builder.write({"tmp/kept": ""})
    monkeypatch.setattr(tempfile, "tempdir", str(builder.path / "tmp"))
    green(builder, "test ! -e notes.txt")
    assert os.listdir(builder.path / "tmp") == ["kept"]


def test_a_red_result_in_a_temporary_checkout_says_why_it_ran_there(team):
    builder = team.found()
    assert run(builder, "false").output == ""
    assert run(dirty(builder), "false").output == (
        "This ran in a temporary checkout, because notes.txt is not committed. "
        "After `git stash -u` it runs in place."
    )
    builder.edit("line 1", "retry")
    assert run(builder, "false", commit="HEAD~1").output.endswith("is not checked out here.")


def test_node_packages_are_real_folders_in_a_temporary_checkout(team):
    builder = dirty(team.found(files={".gitignore": "node_modules/\n"}))
    builder.write({"node_modules/left/lib/index.js": "left\n", "node_modules/@app/right/index.js": "right\n"})
    assert green(builder, "find node_modules -type l; cat node_modules/*/*/index.js") == "right\nleft"


@pytest.mark.parametrize(
    ("edit", "is_exact"),
    [
        ({}, True),
        ({"ignored/file": "x"}, True),
        ({".sessionkit/streams/stray": "x"}, True),
        ({"src/app.txt": "x"}, False),
        ({"new.txt": "x"}, False),
        ({".gitignore": None}, False),
        ({".sessionkit/policy.yaml": "x"}, False),
    ],
)
def test_a_very_large_work_tree_is_looked_over_apart_from_its_records(team, monkeypatch, edit, is_exact):
    monkeypatch.setattr("sessionkit.git.work_tree._LARGE_INDEX_BYTES", 0)
    clone = team.found(files={".gitignore": "ignored/\n"})
    clone.write(edit)
    tree = work_tree_of(Repository(str(clone.path)))
    assert tree.is_exactly(clone.git("rev-parse", "HEAD")) == is_exact
    assert tree.ignored == (["ignored/"] if "ignored/file" in edit else [])
