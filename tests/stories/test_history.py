"""A validation survives whatever git does to the commits, and no edit to their content."""

import os

import pytest

from tests.histories import (
    built,
    feature,
    land,
    move,
    on,
    refusals,
    refusals_of_landing,
    resolve,
    text_of,
    validate,
)
from tests.team import APP, POLICY

STALE = {"stale-validation"}
FIRST, SECOND = "1" * 40, "2" * 40


def point_submodule(clone, commit):
    (clone.path / "vendor").mkdir(exist_ok=True)
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")


def point_link(clone, target):
    (clone.path / "latest").unlink(missing_ok=True)
    os.symlink(target, clone.path / "latest")
    clone.git("add", "latest")


def validated_work(team):
    """Three commits, with every kind of file. Since then main has edited the same text file."""
    files = {"src/old.txt": "old\n", "src/other.txt": APP, "logo.png": b"\0one", "run.sh": "true\n"}
    builder = team.found(POLICY.replace("[docs/**]", "[docs/**]\nprotect: [main, release/*]"), files)
    builder.push("origin", "main:release/1")
    builder.branch("work").edit("line 10", "retry")
    builder.edit("line 20", "backoff")
    point_submodule(builder, FIRST)
    point_link(builder, "src/app.txt")
    (builder.path / "run.sh").chmod(0o755)
    builder.commit({"run.sh": "true\n", "logo.png": b"\0two", "src/new.txt": "new\n", "src/old.txt": None})
    validate(builder)
    move(builder, "line 1", "a new first line\nand another")


@pytest.fixture
def builder(team):
    return built(team, validated_work)


def squash(clone):
    clone.git("reset", "-q", "--soft", clone.git("merge-base", "HEAD", "origin/main"))
    clone.git("commit", "-q", "-m", "All in one")


def reorder(clone):
    """The records come before the work."""
    commits = clone.git("rev-list", "origin/main..HEAD").split()
    clone.git("reset", "-q", "--hard", "origin/main")
    clone.git("cherry-pick", *commits)


OPERATIONS = {
    "nothing": lambda clone: None,
    "rebase": lambda clone: clone.git("rebase", "-q", "origin/main"),
    "update branch": lambda clone: clone.git("merge", "-q", "--no-edit", "origin/main"),
    "reword": lambda clone: clone.git(
        "rebase", "-q", "--keep-base", "--exec", "git commit -q --amend -m Reworded", "origin/main"
    ),
    "reorder": reorder,
    "squash": squash,
}


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_it_survives_and_an_edit_after_it_does_not(builder, operation):
    OPERATIONS[operation](builder)
    assert builder.gate().json["problems"] == []
    builder.write({"src/app.txt": text_of(builder).replace("retry\n", "retry \n")})
    builder.git("commit", "-q", "--amend", "--no-edit", "src/app.txt")
    [problem] = builder.gate().json["problems"]
    assert (problem["rule"], problem["path"]) == ("stale-validation", "src/app.txt")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_it_lands_by_every_button(builder, how):
    land(builder, "work", how)
    assert refusals_of_landing(builder) == set()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_an_edit_that_lands_with_it_is_seen(builder, how):
    builder.edit("line 30", "more")
    land(builder, "work", how)
    assert refusals_of_landing(builder) == STALE


def move_the_edit(clone):
    lines = text_of(clone).replace("retry\n", "line 10\n").replace("line 12\n", "retry\n")
    clone.write({"src/app.txt": lines})


EDITS = {
    "src/app.txt": move_the_edit,
    "src/other.txt": lambda clone: (clone.path / "src/other.txt").chmod(0o755),
    "run.sh": lambda clone: (clone.path / "run.sh").chmod(0o644),
    "logo.png": lambda clone: clone.write({"logo.png": b"\0three"}),
    "latest": lambda clone: point_link(clone, "src/other.txt"),
    "vendor": lambda clone: point_submodule(clone, SECOND),
    "src/new.txt": lambda clone: clone.git("mv", "src/new.txt", "src/newer.txt"),
    "src/old.txt": lambda clone: clone.write({"src/old.txt": "old\n"}),
    "src/empty.txt": lambda clone: clone.write({"src/empty.txt": ""}),
}


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("path", EDITS)
def test_every_kind_of_edit_hidden_in_a_merge_commit_is_stale(builder, path):
    builder.git("merge", "-q", "--no-commit", "origin/main")
    EDITS[path](builder)
    builder.git("add", "--", ":!vendor")
    builder.git("commit", "-q", "--no-edit")
    outcome = builder.gate()
    assert outcome.errors == STALE
    assert path in [problem["path"] for problem in outcome.json["problems"]]


@pytest.mark.slow
def test_gitmodules_cannot_hide_a_submodule(builder):
    builder.commit({".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ./vendor\nignore = all\n'})
    validate(builder)
    point_submodule(builder, SECOND)
    builder.git("commit", "-q", "--allow-empty", "-m", "Move the pointer")
    assert refusals(builder) == STALE


def test_an_exempt_edit_changes_nothing(builder):
    builder.commit({"docs/guide.md": "Uploads are retried.\n"})
    assert refusals(builder) == set()


def test_a_merge_that_drops_what_main_did_is_stale(builder):
    builder.git("merge", "-q", "--no-edit", "-s", "ours", "origin/main")
    assert refusals(builder) == STALE


@pytest.mark.slow
def test_a_resolved_conflict_is_stale_until_each_side_has_run_one_command(builder):
    move(builder, "line 10", "timeout")
    merged = text_of(builder).replace("line 1\n", "a new first line\nand another\n")
    resolve(builder, {"src/app.txt": merged}, "merge", "origin/main")
    assert refusals(builder) == STALE
    validate(builder, "The retry replaces the timeout.")
    assert refusals(builder) == set()


@pytest.mark.slow
def test_leaving_out_a_path_is_stale_unless_main_has_that_edit(builder):
    builder.commit({"logo.png": b"\0one"})
    assert refusals(builder) == STALE
    on(builder, "main", lambda: builder.commit({"logo.png": b"\0two"}))
    assert refusals(builder) == set()


@pytest.mark.slow
def test_an_edit_that_main_made_too_is_not_missed_until_main_takes_it_back(builder):
    feature(builder, "typo", "line 5", "five", path="src/other.txt")
    move(builder, "line 30", "thirty", path="src/other.txt")
    move(builder, "line 5", "five", path="src/other.txt")
    builder.git("rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    move(builder, "five", "line 5", path="src/other.txt")
    assert refusals(builder) == STALE


def test_a_commit_picked_from_main_is_nothing_new(builder):
    builder.git("cherry-pick", "origin/main")
    assert refusals(builder) == set()
    on(builder, "main", lambda: builder.git("revert", "--no-edit", "HEAD"))
    assert refusals(builder) == STALE  # Merging would now bring it back.


def test_it_follows_a_file_that_main_has_renamed(builder):
    def rename():
        builder.git("mv", "src/app.txt", "src/upload.txt")
        builder.git("commit", "-q", "-m", "Rename")

    on(builder, "main", rename)
    builder.git("rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    builder.edit("line 30", "more", "src/upload.txt")
    assert refusals(builder) == STALE


@pytest.mark.slow
def test_it_does_not_follow_to_another_file_with_the_same_lines(builder):
    feature(builder, "typo", "line 5", "five", path="src/other.txt")
    on(builder, "main", lambda: builder.commit({"src/other.txt": None}))
    builder.shell("git merge origin/main; git rm -q src/other.txt; git commit -q --no-edit")
    builder.edit("line 5", "five")
    assert refusals(builder) == STALE


@pytest.mark.slow
@pytest.mark.parametrize("new_text", [APP, APP.replace("line 5\n", "five\n")], ids=["alone", "with an edit"])
def test_a_validated_rename_takes_along_what_main_did_to_the_file(builder, new_text):
    builder.branch("rename", "origin/main").commit({"src/other.txt": None, "src/moved.txt": new_text})
    builder.run("claim", "The other file has a better name.")
    builder.acting_as("reviewer").run("accept", "Searched for uses of the old name.")
    move(builder, "line 30", "thirty", path="src/other.txt")
    builder.git("rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    builder.edit("thirty", "line 30", "src/moved.txt")
    assert refusals(builder) == STALE


@pytest.mark.slow
def test_a_cherry_pick_to_a_release_branch_passes_and_an_adapted_one_is_stale(builder):
    land(builder, "work", "squash")
    move(builder, "line 40", "the release's own", "release/1")
    builder.branch("backport", "origin/release/1").git("cherry-pick", "origin/main")
    outcome = builder.gate()
    assert (outcome.json["target"], outcome.json["problems"]) == ("release/1", [])
    builder.edit("retry", "retry the old way")
    assert refusals(builder) == STALE
    validate(builder, "Adapted to the old interface.")
    assert refusals(builder) == set()


def test_a_branch_that_tracks_a_release_with_no_commits_of_its_own_is_headed_there(builder):
    builder.git("switch", "-q", "--track", "-c", "backport", "origin/release/1")
    assert builder.gate().json["target"] == "release/1"
    builder.git("branch", "--unset-upstream")
    assert builder.gate().json["target"] == "main"


@pytest.mark.slow
def test_a_merge_queue_holds_several_streams_and_no_conflict(builder):
    feature(builder, "second", "line 30", "jitter")
    feature(builder, "same", "line 30", "jitter")
    builder.branch("queue", "origin/main")
    for name in ("second", "work", "same"):
        builder.git("merge", "-q", "--no-ff", "--no-edit", name)
    outcome = builder.gate()
    assert (len(outcome.json["streams"]), outcome.errors) == (3, set())
    builder.branch("unclaimed", "origin/main").edit("line 35", "more")
    builder.git("switch", "-q", "queue")
    builder.git("merge", "-q", "--no-edit", "unclaimed")
    assert refusals(builder) == STALE


@pytest.mark.slow
@pytest.mark.parametrize(("more", "expected"), [(False, set()), (True, STALE)])
def test_streams_side_by_side_may_be_squashed_together(builder, more, expected):
    feature(builder, "second", "line 15", "jitter")
    builder.git("merge", "-q", "--no-edit", "work")
    if more:
        builder.edit("line 35", "more")
    land(builder, "second", "squash")
    assert refusals_of_landing(builder) == expected


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_landed_stream_covers_nothing_new(builder, how):
    land(builder, "work", how)
    assert refusals(builder) == set()
    builder.edit("line 30", "more")
    assert refusals(builder) == {"uncovered-change"}
    assert "1 governed file, 2 lines" in builder.run("claim", "The same branch goes on with more.").out
    builder.acting_as("reviewer").run("accept", "Read the one new line.")
    assert refusals(builder) == set()
    builder.shell("git merge -X ours --no-edit origin/main")
    assert refusals(builder) == set()


@pytest.mark.slow
def test_a_squashed_branch_may_go_on_after_main_has_edited_its_work(builder):
    land(builder, "work", "squash")
    later = {"src/app.txt": text_of(builder).replace("retry", "retry twice"), "src/new.txt": "newer\n"}
    on(builder, "main", lambda: builder.commit({**later, "logo.png": b"\0three"}))
    assert refusals(builder, "--for", "push") == set()
    builder.edit("line 30", "more")
    assert refusals(builder, "--for", "push") == {"uncovered-change"}
    assert "1 governed file, 2 lines" in builder.run("claim", "The same branch goes on with more.").out


def test_a_landed_stream_does_not_cover_its_own_edit_a_second_time(builder):
    land(builder, "work", "squash")
    move(builder, "retry", "line 10")
    assert refusals(builder) == {"uncovered-change"}


@pytest.mark.slow
@pytest.mark.parametrize("rewrite", ["", "sed -i s/$old/copy-k3x9aa/g $(find $new -type f)"])
def test_a_copy_of_a_landed_stream_covers_nothing(builder, rewrite):
    feature(builder, "typo", "line 5", "five")
    land(builder, "typo")
    move(builder, "five", "line 5")
    builder.branch("again", "origin/main").edit("line 5", "five")
    [folder] = {record.parents[1] for record in builder.records()}
    copy = f"old={folder.name}; new={folder.parent}/copy-k3x9aa; cp -r {folder} $new; {rewrite}"
    builder.shell(f"{copy}\ngit add . && git commit -qm Copy")
    assert refusals(builder) == {"rewritten-record" if rewrite else "invalid-record"}


@pytest.mark.slow
@pytest.mark.parametrize(("strategy", "passes"), [("ort", True), ("ours", False)])
def test_with_two_merge_bases_the_change_starts_from_both(builder, strategy, passes):
    """The branch took in a colleague's before that landed. With `ours`, merging would take their work out."""
    feature(builder, "mine", "line 30", "jitter")
    builder.git("merge", "-q", "--no-edit", "-s", strategy, "work")
    land(builder, "work")
    assert len(builder.git("merge-base", "--all", "HEAD", "origin/main").split()) == 2
    outcome = builder.gate()
    assert outcome.errors == set()
    # Taking out all of a stream is a revert, and is said to be one.
    assert outcome.warnings == (set() if passes else {"reverted-stream"})
