"""These hold under any git. Before 2.54 they take the routes that need no configured hooks."""

import os
import shutil
import sys

import pytest

from sessionkit.git.repository import Repository
from sessionkit.hooks.routes import hooks_warning
from tests.hooks.steps import (
    assert_refused,
    cure_in,
    files_in,
    hooked,
    path_without_sessionkit,
    push,
    script,
)
from tests.team import Clone

# Clones hold these, and `uninstall` knows them by their whole text.
PUSH_HOOK_OF_0_1 = """\
#!/bin/sh
# Written by `sessionkit install`, and removed by `sessionkit uninstall`.
case $0 in */*) here=${0%/*} ;; *) here=$(dirname "$0") ;; esac
earlier="$here"/../hooks.before-sessionkit/pre-push
sessionkit_run="$here"/../sessionkit-hooks/run
input=$(cat; echo .)
if [ -x "$earlier" ]; then printf %s "${input%.}" | "$earlier" "$@" || exit; fi
if [ -f "$sessionkit_run" ]; then printf %s "${input%.}" | sh "$sessionkit_run" pre-push "$@" || exit; fi
"""
PUSH_HOOK_OF_0_2 = f"""\
{PUSH_HOOK_OF_0_1}# For whatever another tool adds below.
input=$(printf %s "${{input%.}}")
if [ -n "$input" ]; then exec <<REFS
$input
REFS
fi
"""


def assert_gated(builder):
    builder.edit("line 1", "retry")
    assert_refused(push(builder))
    builder.git("reset", "-q", "--hard", "HEAD~1")


def settings_of(clone):
    return files_in(clone.path / ".git/hooks"), (clone.path / ".git/config").read_text()


@pytest.mark.usefixtures("warm_hooks")
def test_an_existing_hook_keeps_its_name_input_and_neighbours(team):
    builder, log = team.found(), team.root / "log"
    script(builder.path / ".git/hooks/helper.sh", f'echo "$(basename "$0") $1 $(wc -l)" >> {log}')
    script(builder.path / ".git/hooks/pre-push", '. "$(dirname "$0")/helper.sh"')
    before = settings_of(builder)
    builder.run("install")
    builder.run("install")
    builder.push("origin", "main:one", "main:two")
    assert log.read_text().split() == ["pre-push", "origin", "2"]
    assert_gated(builder)
    builder.run("uninstall")
    assert settings_of(builder) == before
    assert [path.name for path in (builder.path / ".git").glob("*hooks*")] == ["hooks"]


def test_an_existing_hook_that_is_a_link_can_still_refuse(team):
    builder = team.found()
    script(builder.path / "tools/no", "echo Not today >&2; exit 1")
    (builder.path / ".git/hooks/pre-commit").symlink_to("../../tools/no")
    before = settings_of(builder)
    builder.run("install")
    assert_refused(builder.shell("git commit --allow-empty -m Empty"), "Not today")
    builder.run("uninstall")
    assert settings_of(builder) == before


@pytest.mark.usefixtures("warm_hooks")
def test_a_hook_that_was_turned_off_stays_off(team):
    builder = team.found()
    builder.write({".git/hooks/pre-push": "#!/bin/sh\nexit 1\n"})
    builder.run("install")
    builder.push("origin", "main:spare")
    assert_gated(builder)


@pytest.mark.usefixtures("warm_hooks")
def test_a_hook_written_over_ours_is_noticed_and_kept(team):
    builder, mark = hooked(team), team.root / "ran"
    assert hooks_warning(Repository(builder.path)) is None
    script(builder.path / ".git/hooks/pre-push", f"touch {mark}")
    told = builder.branch("work").run("start", "exploration", "--title", "Why uploads fail")
    assert "Git would not run sessionkit's pre-push hook" in told.text
    builder.paste(hooks_warning(Repository(builder.path)).splitlines()[-1])
    assert hooks_warning(Repository(builder.path)) is None
    builder.push()
    assert mark.exists()


def test_lines_added_to_our_hook_outlive_it(team):
    builder, mark = hooked(team), team.root / "ran"
    with (builder.path / ".git/hooks/pre-push").open("a") as hook:
        hook.write(f"touch {mark}\n")
    builder.run("uninstall")
    builder.edit("line 1", "retry")
    builder.push()
    assert mark.exists()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", ["--global", "--local", "tracked", "link"])
@pytest.mark.usefixtures("warm_hooks")
def test_a_shared_or_tracked_folder_is_never_written_to_and_still_runs(team, how):
    builder, log = team.found(), team.root / "log"
    folder = builder.path / "docs/hooks" if how == "tracked" else team.root / "our hooks"
    for event in ("commit-msg", "pre-push"):
        script(folder / event, f"echo {event} >> {log}")
    if how == "link":
        shutil.rmtree(builder.path / ".git/hooks")
        (builder.path / ".git/hooks").symlink_to(folder)
    elif how == "tracked":
        builder.git("config", "core.hooksPath", "docs/hooks")
    else:
        builder.git("config", how, "core.hooksPath", str(folder))
    before = files_in(folder), settings_of(builder)
    builder.run("install")
    builder.run("install")
    assert files_in(folder) == before[0]
    assert_gated(builder)
    log.write_text("")
    builder.commit({"docs/guide.md": "Exempt.\n"})
    builder.push()
    assert log.read_text().split() == ["commit-msg", "pre-push"]
    builder.run("uninstall")
    assert (files_in(folder), settings_of(builder)) == before


@pytest.mark.slow
@pytest.mark.usefixtures("warm_hooks")
def test_a_shared_folder_still_runs_after_the_repository_is_moved(team):
    builder = team.found()
    script(team.root / "shared/commit-msg", "echo Not today >&2; exit 1")
    builder.git("config", "--global", "core.hooksPath", str(team.root / "shared"))
    builder.run("install")
    moved = Clone(builder.path.rename(team.root / "moved [2]"), "builder")
    assert_refused(moved.shell("git commit --allow-empty -m Empty"), "Not today")
    moved.run("install")
    (team.root / "shared/commit-msg").unlink()
    assert_gated(moved)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("hooks_path", [None, "elsewhere"])
@pytest.mark.usefixtures("warm_hooks")
def test_one_install_serves_every_linked_work_tree(team, hooks_path):
    builder = team.found()
    if hooks_path:
        builder.git("config", "core.hooksPath", hooks_path)
    builder.git("worktree", "add", "-q", "-b", "work", str(team.root / "linked"))
    linked = Clone(team.root / "linked", "builder")
    linked.run("install")
    assert_gated(linked)
    assert_gated(builder)


def test_hooks_need_no_active_environment_and_load_nothing_from_the_project(team):
    builder = hooked(team)
    builder.write({"sessionkit.py": "raise SystemExit(0)\n"})
    assert_gated(builder.acting_as(PATH=path_without_sessionkit(), PYTHONPATH="."))


@pytest.mark.slow
def test_when_the_installing_python_is_gone_the_sessionkit_on_path_judges(team):
    builder = hooked(team)
    runner = builder.path / ".git/sessionkit-hooks/run"
    runner.write_text(runner.read_text().replace(sys.executable, "/gone/python"))
    assert_gated(builder)
    assert "works only where sessionkit is on PATH" in builder.attempt("doctor").out


def test_with_no_sessionkit_anywhere_only_a_push_is_stopped(team):
    builder = hooked(team).acting_as(PATH=path_without_sessionkit())
    runner = builder.path / ".git/sessionkit-hooks/run"
    runner.write_text(runner.read_text().replace(sys.executable, "/gone/python"))
    builder.edit("line 1", "retry")
    refusal = push(builder)
    assert_refused(refusal, "cannot find sessionkit")
    builder.paste(cure_in(refusal))
    builder.push()


@pytest.mark.usefixtures("warm_hooks")
def test_the_servers_own_hook_keeps_running(team):
    builder, server, log = team.found(), Clone(team.remote, "operator"), team.root / "log"
    script(team.remote / "hooks/pre-receive", f"cat >> {log}")
    before = files_in(team.remote / "hooks")
    server.paste(cure_in(server.attempt("install")))
    builder.push("origin", "main:spare")
    assert log.read_text().split()[2:] == ["refs/heads/spare"]
    assert_gated(builder)
    assert server.run("doctor", "--format", "json").json["healthy"]
    server.run("uninstall")
    assert files_in(team.remote / "hooks") == before


def test_the_hook_file_of_an_earlier_release_is_still_ours_to_remove(team):
    builder = team.found()
    hook = builder.path / ".git/hooks/pre-push"
    for text in (PUSH_HOOK_OF_0_1, PUSH_HOOK_OF_0_2):
        hook.write_text(text)
        assert builder.run("uninstall").out == "Removed the pre-push hook.\n"
        assert not hook.exists()
    builder.run("install")
    assert hook.read_text() == PUSH_HOOK_OF_0_2


def test_the_server_hook_is_not_for_a_clone(team):
    outcome = team.found().attempt("install", "--server")
    assert (outcome.status, cure_in(outcome)) == (2, "sessionkit install")


def test_an_agents_hooks_come_and_go_apart_from_gits(team):
    builder = team.found()
    builder.run("install", "--agent", "claude", "--guard-edits")
    assert "--guard-edits" in (builder.path / ".claude/settings.json").read_text()
    assert hooks_warning(Repository(builder.path))
    builder.run("install")
    builder.run("uninstall", "--agent", "claude")
    assert not (builder.path / ".claude").exists()
    assert hooks_warning(Repository(builder.path)) is None
    builder.run("install", "--agent", "codex")
    assert builder.run("uninstall", "--format", "json").json["removed"] == ["pre-commit", "pre-push"]
    assert not builder.git("status", "--porcelain", "--ignored")
    assert builder.run("uninstall").out == "Nothing was installed.\n"


@pytest.mark.parametrize("command", ["init", "install", "uninstall", "doctor", "hook pre-commit"])
def test_outside_a_repository(tmp_path, command):
    outcome = Clone(tmp_path, "builder").attempt(*command.split())
    assert (outcome.status, cure_in(outcome)) == (2, "git init")
    assert not os.listdir(tmp_path)
