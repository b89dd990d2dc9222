"""A green result means that the commit is green, whatever else goes on in the work tree."""

import json
import os
import shutil
import signal
import venv
from pathlib import Path

import pytest

from sessionkit.checks.commands import run_commands
from sessionkit.checks.process import shell
from sessionkit.discipline.commands import Command
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from tests.histories import move, validate
from tests.team import POLICY, Clone, once

NO_DEBUG = "! grep -rq DEBUG src"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not on PATH")


def run(clone, *scripts, **options):
    commands = [Command(f"check-{number}", script) for number, script in enumerate(scripts, 1)]
    return run_commands(Repository(str(clone.path)), commands, commit="HEAD", **options)


def greens(*arguments, **options):
    return [result.is_green for result in run(*arguments, **options)]


def reviewed(team, script):
    """Return a clone with a validated change, whose policy's one checker is the script."""
    builder = with_a_validated_change(team)
    (team.root / "lint").write_text(script)
    return builder.acting_as(LINT=str(team.root / "lint"))


@once
def with_a_validated_change(team):
    builder = team.found(POLICY + """checkers: [{name: lint, run: 'sh "$LINT"'}]\n""").branch("fix")
    builder.edit("line 7", "retry")
    validate(builder)
    return builder


@once
def with_debug_code(team):
    builder = team.found()
    builder.commit({"src/a": "DEBUG\n"})
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("before", "check", "after"),
    [
        ("echo clean > src/a", NO_DEBUG, "true"),
        ("cp -p src/a ../a; echo clean > src/a", NO_DEBUG, "cp -p ../a src/a"),
        ("rm src/a", NO_DEBUG, "true"),
        ("git switch -q --detach HEAD^", NO_DEBUG, "git switch -q -"),
        ("touch src/forgotten", "test -e src/forgotten", "true"),
        ("mkdir -p new/deep; touch new/deep/x", "test -e new/deep/x", "true"),
    ],
)
def test_what_the_user_does_meanwhile_earns_no_pass_and_is_not_remembered(team, before, check, after):
    builder = with_debug_code(team)
    # The user acts on their own work tree, wherever the command runs, and only once.
    user = f"(cd {builder.path}; test -e ../once || {{ %s; }})"
    script = f"{user % before}; {check}; status=$?; {user % f'{after}; touch ../once'}; exit $status"
    assert greens(builder, script, remember="passes") == [False]
    assert greens(builder, script, remember="passes") == [False]


@pytest.mark.slow_after(4)
@pytest.mark.parametrize("ci", ["", "true"])
@pytest.mark.parametrize("is_dirty", [False, True])
@pytest.mark.parametrize(
    "first",
    ["sed -i /DEBUG/d src/a", "git rm -q src/a", "echo x > src/a; git add -A", "touch src/made"],
)
def test_one_command_does_not_prepare_the_next(team, monkeypatch, first, is_dirty, ci):
    builder = with_debug_code(team)
    for name, value in {"CI": ci, **builder.env}.items():
        monkeypatch.setenv(name, value)
    builder.write({"notes.txt": ""} if is_dirty else {})
    assert greens(builder, first, f"{NO_DEBUG} || test -e src/made", "grep -q DEBUG src/a") == [
        True,
        False,
        True,
    ]


def test_a_command_that_rewrites_the_users_files_is_named_and_then_kept_away(team):
    builder = reviewed(team, "sed -i /retry/d src/app.txt")
    assert "While lint ran, something wrote to src/app.txt" in builder.run("gate").out
    builder.git("restore", "src")
    assert "wrote" not in builder.run("gate").out and not builder.git("status", "--porcelain")
    builder.write({"src/new.txt": "x\n"})  # Then `done` has to run in the work tree.
    assert "wrote to src/app.txt" in builder.run("done").out


def test_ignored_output_and_caches_cost_no_second_run(team):
    builder = team.found(files={".gitignore": "dist/\n"})
    script = "mkdir dist src/__pycache__ scratch; touch dist/a src/__pycache__/a.pyc; rmdir scratch; "
    script += f"pwd >> {team.root}/log"
    assert greens(builder, script, "test -e dist/a") == [True, True]
    assert (team.root / "log").read_text() == f"{builder.path}\n"


def test_what_setup_makes_stays_for_every_command(team):
    builder = team.found()
    builder.write({"notes.txt": ""})
    scripts = ("test -e made && touch litter", "test -e made && test ! -e litter")
    assert greens(builder, *scripts, setup="touch made") == [True, True]


def test_a_file_that_only_this_user_ignores_is_not_seen(team):
    builder = team.found()
    builder.write(
        {".git/info/exclude": "helper.py\n.idea/\nnode_modules/\n", ".idea/a": "", "node_modules/a": ""}
    )
    assert run(builder, "pwd")[0].output.strip() == str(builder.path)
    builder.write({"src/helper.py": ""})
    forgotten, borrowed = run(builder, "test -e src/helper.py", "test -e node_modules/a")
    assert "without src/helper.py, which git ignores" in forgotten.output and borrowed.is_green


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "copy", ["worktree add -q --detach ../other", "worktree add -q --detach .w/other", "clone -q . ../other"]
)
def test_an_editable_install_of_another_copy_does_not_stand_in(team, monkeypatch, copy):
    files = {
        ".gitignore": ".w/\n",
        "pyproject.toml": '[project]\nname = "the-app"\n',
        "src/app.py": "OK = 1\n",
    }
    builder = team.found(files=files)
    venv.create(team.root / "venv", symlinks=True)
    origin = {"url": builder.path.as_uri(), "dir_info": {"editable": True}}
    Clone(next(team.root.glob("venv/lib/*/site-packages")), "pip").write(
        {"app.pth": f"{builder.path}/src\n", "the_app-1.dist-info/direct_url.json": json.dumps(origin)}
    )
    monkeypatch.setenv("PATH", f"{team.root}/venv/bin{os.pathsep}{os.environ['PATH']}")
    builder.git(*copy.split())
    other = Clone((builder.path / copy.split()[-1]).resolve(), "builder")
    other.commit({"src/app.py": "OK = 0\n"})
    test = "python -c 'import app; assert app.OK'"
    assert greens(other, test) + greens(builder, test) == [False, True]


def test_a_submodule_that_is_not_there_is_no_pass(team):
    builder = team.found()
    builder.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(team.remote), "inner")
    builder.git("commit", "-q", "-m", "Add a submodule")
    assert greens(builder, "sed -i /7/d inner/src/app.txt", "grep -q 7 inner/src/app.txt") == [True, True]
    builder.git("submodule", "deinit", "-f", "inner")
    with pytest.raises(SessionkitError, match="submodule inner is not checked out"):
        run(builder, "! grep -rq 7 inner")
    builder.git("config", "-f", ".gitmodules", "submodule.inner.update", "none")
    builder.git("commit", "-qam", "Make it optional")
    assert greens(builder, "! grep -rq 7 inner") == [True]


def test_filters_work_in_a_temporary_checkout_or_it_is_no_pass(team):
    script = 'test -e "$(git rev-parse --git-dir)/keys/a" && tr a-z n-za-m'
    builder = team.found(files={"tools/turn": script, ".gitattributes": "a-secret filter=turn\n"})
    builder.write({".git/keys/a": ""})
    for direction in ("clean", "smudge"):
        builder.git("config", f"filter.turn.{direction}", "sh tools/turn")
    builder.commit({"a-secret": "plain\n"})
    builder.write({"notes.txt": ""})
    assert greens(builder, "grep -q plain a-secret && touch a-secret && git diff --quiet") == [True]
    builder.git("config", "filter.turn.smudge", "false")
    with pytest.raises(SessionkitError, match="a-secret"):
        run(builder, "! grep -q plain a-secret")


@pytest.mark.slow
@needs_lfs
def test_lfs_files_are_whole_or_it_is_no_pass(team):
    builder = team.found()
    builder.git("lfs", "install", "--local")
    builder.git("lfs", "track", "*.bin")
    builder.git("add", ".gitattributes")
    builder.commit({"src/big.bin": "DEBUG\n"})
    builder.shell("rm src/big.bin; GIT_LFS_SKIP_SMUDGE=1 git restore src")
    assert greens(builder, NO_DEBUG) == [False]
    builder.git("lfs", "uninstall", "--local")
    with pytest.raises(SessionkitError, match="only a Git LFS pointer"):
        run(builder, NO_DEBUG)


@pytest.mark.slow
def test_two_gates_at_once_are_both_green(team):
    builder = reviewed(team, f"mkdir scratch && touch {team.root}/began && sleep 0.5 && rmdir scratch")
    builder.write({".git/info/exclude": "scratch/\n"})
    with builder.paused(["gate"], team.root / "began") as first:
        assert builder.gate().status == 0
    assert first.returncode == 0


@pytest.mark.slow
def test_the_next_command_clears_up_after_a_killed_gate(team):
    builder = reviewed(team, f"pwd > {team.root}/draft; mv {team.root}/draft {team.root}/where; sleep 1")
    builder.write({"notes.txt": ""})
    with builder.paused(["gate"], team.root / "where") as gate:
        checkout = Path((team.root / "where").read_text().strip())
        builder.run("brief")
        assert checkout.exists()
        gate.send_signal(signal.SIGKILL)
    builder.run("brief")
    assert not checkout.parent.parent.exists()


def test_a_branch_that_is_behind_is_told_that_the_merge_was_not_tested(team):
    builder = reviewed(team, "true")
    assert "not tested" not in builder.run("gate").out
    move(builder, "line 30", "moved")
    assert "the merge itself was not tested" in builder.run("gate").out


def test_on_windows_the_shell_is_the_one_beside_git_or_none(tmp_path, monkeypatch):
    Clone(tmp_path, "nobody").write({"Git/cmd/git": ""})
    (tmp_path / "Git/cmd/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "Git/cmd"))
    with pytest.raises(FileNotFoundError, match="Git for Windows"):
        shell("win32")
    Clone(tmp_path, "nobody").write({"Git/bin/sh.exe": ""})
    assert shell("win32") == str(tmp_path / "Git/bin/sh.exe")


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    ("made", "check"),
    [
        ("git config core.fileMode false; chmod +x src/app.txt", "test -x src/app.txt"),
        ("mkdir src/fixtures", "test -d src/fixtures"),
        ("echo '*.db' >> .git/info/exclude; touch src/a.db", "test -e src/a.db"),
        ("echo .lint.toml >> .git/info/exclude; touch .lint.toml", "test -e .lint.toml"),
        ("mkdir data; echo '*' > data/.gitignore; touch data/x", "test -e data/x"),
        (
            "echo '*.txt eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Ends",
            "grep -qx 'line 1' src/app.txt",
        ),
        (
            "git config filter.strip.clean 'sed /output/d'; echo 'n filter=strip' > .gitattributes; "
            "echo output > n; git add -A; git commit -qm Notebook",
            "grep -q output n",
        ),
    ],
)
def test_what_git_status_does_not_show_earns_no_pass(team, made, check):
    builder = team.found()
    builder.paste(made)
    assert builder.shell(check).status == 0
    assert greens(builder, check) == [False]


@pytest.mark.parametrize("is_dirty", [False, True])
def test_one_command_does_not_change_the_index_for_the_next(team, is_dirty):
    builder = team.found(files={"src/b": "DEBUG\n"})
    builder.write({"notes": ""} if is_dirty else {})
    assert greens(builder, "git rm -q --cached --ignore-unmatch src/b", "! git grep -q DEBUG") == [
        True,
        False,
    ]


def test_a_command_that_sets_pythonpath_still_imports_the_commit(team):
    builder = team.found(files={"src/pk.py": "V = 1\n", ".gitignore": ".venv\n__pycache__\n"})
    venv.create(builder.path / ".venv", symlinks=True)
    (next(builder.path.glob(".venv/lib/*/site-packages")) / "pk.pth").write_text(str(builder.path / "src"))
    builder.write({"src/pk.py": "V = 2\n"})
    check = "PYTHONPATH=. .venv/bin/python -c 'import pk; assert pk.V == {}'"
    assert greens(builder, check.format(1), check.format(2)) == [True, False]


def test_node_does_not_take_a_workspaces_package_from_another_work_tree(team):
    builder = team.found(files={"packages/pk/index.js": "", ".gitignore": "node_modules\n.worktrees\n"})
    builder.paste("mkdir node_modules && ln -s ../packages/pk node_modules/pk")
    builder.git("worktree", "add", "-q", ".worktrees/x")
    assert greens(builder, "true") == [True]
    with pytest.raises(SessionkitError, match="Node would take pk from"):
        run(Clone(builder.path / ".worktrees/x", "builder"), "true")


@pytest.mark.slow
def test_a_kept_checkout_is_the_commit_again_whatever_was_done_to_it(team, monkeypatch):
    monkeypatch.setattr("sessionkit.git.work_tree._LARGE_INDEX_BYTES", 0)
    builder = team.found().branch("fix")
    builder.commit(
        {".gitignore": "built\n", "a/gone": "1\n", "b/same-size": "1\n", "c/mode": "1\n", "d/x": "1\n"}
    )
    builder.write({"notes.txt": "mine\n"})
    spoil = (
        "rm a/gone; cp -p b/same-size was; echo 2 >b/same-size; touch -r was b/same-size; chmod +x c/mode; "
        f"rm -r d; ln -s {builder.path}/d d; git init -q nested; touch built; git add -f built; "
        "git config a.b c"
    )
    look = "pwd; ls -A . d/; cat a/gone b/same-size; test -x c/mode; echo $?; git config a.b; git ls-files"
    first = run(builder, look)[0].output
    assert greens(builder, spoil) == [True] and run(builder, look)[0].output == first
    assert (builder.path / "d/x").exists() and (builder.path / "notes.txt").exists()

    builder.git("rm", "-q", "a/gone")
    builder.commit({"b/same-size": "3\n"})
    assert greens(builder, "test -e a", "grep -q 3 b/same-size") == [False, True]
    builder.write({".gitattributes": "d/x eol=crlf\n"})
    builder.git("add", ".gitattributes")
    builder.git("commit", "-qm", "Other line ends")
    assert greens(builder, "test $(wc -c <d/x) = 3") == [True]

    builder.run("uninstall")
    assert not os.path.exists(first.splitlines()[0])
