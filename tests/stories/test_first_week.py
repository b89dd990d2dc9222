"""Honest uses of git that a team meets in its first week pass, and their dishonest twins do not."""

import pytest

from tests.histories import land, validate
from tests.team import APP, POLICY

PATH = "src/app.txt"
COPY = "line 6\nline 7\nline 8\n"


def after_main_has(builder, script):
    """Validate the branch `fix`, have the script make a commit on main, and rebase."""
    validate(builder)
    builder.git("switch", "-q", "main")
    builder.paste(f"{script} && git add -A && git commit -qm Meanwhile && git push -q")
    builder.git("switch", "-q", "fix")
    builder.git("-c", "merge.directoryRenames=true", "rebase", "-q", "main")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("content", [APP.replace("line 7\n", "retry\n"), b"\0binary"])
def test_main_makes_the_file_executable(team, content):
    builder = team.found().branch("fix")
    builder.commit({PATH: content})
    after_main_has(builder, f"chmod +x {PATH}")
    assert builder.gate().json["problems"] == []
    builder.paste(f"chmod -x {PATH} && git commit -qam Mode")
    assert builder.gate().errors == {"stale-validation"}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("before", ["line 30\n", "line 2\n"])
def test_main_adds_a_copy_of_the_edited_lines(team, before):
    builder, on_main = team.found().branch("fix"), APP.replace(before, COPY + before)
    builder.edit("line 7", "retry")
    (team.root / "new").write_text(on_main)
    after_main_has(builder, f"cp ../new {PATH}")
    assert builder.gate().json["problems"] == []
    builder.commit({PATH: APP.replace(before, COPY.replace("line 7", "retry") + before)})
    assert builder.gate().errors == {"stale-validation"}


def test_main_adds_a_file_to_a_folder_that_the_change_renames(team):
    builder = team.found().branch("fix")
    builder.paste("git mv src lib && git commit -qm Move")
    after_main_has(builder, "echo new >src/new.py")
    assert (builder.path / "lib/new.py").exists() and builder.gate().json["problems"] == []
    builder.commit({"lib/new.py": "edited\n"})
    assert builder.gate().status == 1


def test_a_file_that_was_left_behind_in_the_folder_is_not_moved_for_free(team):
    builder = team.found(POLICY, {"src/stays.py": "stays\n"}).branch("fix")
    builder.paste(f"mkdir lib && git mv {PATH} lib && git commit -qm Move")
    validate(builder)
    builder.paste("git mv src/stays.py lib && git commit -qm More")
    assert builder.gate().status == 1


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("is_exact", [True, False])
def test_a_revert_comes_after_the_file_was_renamed(team, is_exact):
    builder = team.found().branch("fix")
    builder.edit("line 7", "retry")
    builder.git("tag", "code")
    validate(builder)
    land(builder, "fix")
    builder.branch("rename", "origin/main").paste(f"git mv {PATH} src/main.txt && git commit -qm Rename")
    validate(builder, "The file has a better name.")
    land(builder, "rename")
    builder.branch("undo", "origin/main").git("revert", "--no-edit", "code")
    if not is_exact:
        builder.edit("line 20", "more", "src/main.txt")
    assert builder.gate().errors == (set() if is_exact else {"uncovered-change"})


@pytest.mark.slow
def test_a_folder_of_landed_work_can_be_pushed_to_another_repository(team):
    builder = team.found()
    builder.run("install")
    builder.git("init", "-q", "--bare", "../library")
    builder.git("remote", "add", "library", "../library")
    # This is the commit that `git subtree push --prefix=src` would make.
    split = builder.git("commit-tree", "-m", "Split", "HEAD:src")
    builder.git("push", "library", f"{split}:refs/heads/main")
    builder.git(
        "push", "library", f"{builder.git('commit-tree', '-p', split, '-m', 'More', 'HEAD:src')}:main"
    )
    assert "refused" in builder.shell(f"git push --force origin {split}:main").text
