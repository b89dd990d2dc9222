"""Measuring the edits in a real repository."""

import shutil

import pytest

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.git.history import commits_in, hand_edited
from sessionkit.git.process import run
from sessionkit.git.renames import renames_in
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, versions_at
from sessionkit.store.hunks import hunks_of, patch_digest
from sessionkit.store.patches import is_in_same_place, line_after, measured, measured_with_renames, replayed
from tests.team import APP

RETRY = APP.replace("line 10\n", "retry\n")


@pytest.fixture
def builder(team):
    return team.found(files={"logo.png": b"\0one"})


def last_change(clone):
    repo = Repository(clone.path)
    return {
        edit.path: (edit.patch, edit.lines)
        for edit in measured_with_renames(repo, differences(repo, "HEAD~", "HEAD"))
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"src/app.txt": RETRY}, [(patch_digest(hunks_of(APP.encode(), RETRY.encode())), 2)]),
        ({"logo.png": b"\0two"}, [(None, 1)]),
        ({"src/app.txt": b"\0"}, [(None, 1)]),
        ({"src/app.txt": None}, [(None, 40)]),
        ({"empty": "", "src/copy.txt": APP}, [(None, 1), (None, 40)]),
        ({"src/app.txt": None, "src/moved.txt": APP}, [(None, 1), (None, 1)]),
        ({"src/app.txt": None, "src/moved.txt": RETRY}, [(None, 1), (None, 3)]),
        ({"src/app.txt": None, "src/other.txt": "other\n" * 40}, [(None, 40), (None, 40)]),
    ],
)
def test_the_digest_and_size_of_an_edit_cold_and_warm(builder, files, expected):
    builder.commit(files)
    assert [*last_change(builder).values()] == [*last_change(builder).values()] == expected


def version_of(repo, text):
    return "100644 " + run(repo, "hash-object", "-w", "--stdin", stdin=text.encode()).decode().strip()


def edit_between(repo, old, new):
    [edit] = measured(repo, [Fingerprint("app.txt", version_of(repo, old), version_of(repo, new))])
    return edit


def test_a_rebased_edit_has_other_versions_and_the_same_digest(builder):
    repo, moved_on = Repository(builder.path), "A new first line.\n"
    claimed = edit_between(repo, APP, RETRY)
    rebased = edit_between(repo, moved_on + APP, moved_on + RETRY)
    edited_again = edit_between(repo, moved_on + APP, moved_on + RETRY.replace("line 30", "backoff"))

    assert claimed.old != rebased.old and claimed.new != rebased.new
    assert claimed.patch == rebased.patch != edited_again.patch
    assert (claimed.lines, rebased.lines, edited_again.lines) == (2, 2, 4)
    assert is_in_same_place(repo, builder.git("rev-parse", "HEAD"), claimed.old, rebased)


def test_the_same_digest_in_a_look_alike_place_is_not_in_the_same_place(builder):
    def text(first_heading, second_heading, edited=None):
        values = ["x = 2" if number == edited else "x = 1" for number in (1, 2)]
        return f"{first_heading}\n{values[0]}\nend\n{APP}{second_heading}\n{values[1]}\nend\n"

    repo = Repository(builder.path)
    claimed = edit_between(repo, text("check", "other"), text("check", "other", edited=1))
    # The base has since swapped the two lines that told the places apart.
    now = edit_between(repo, text("other", "check"), text("other", "check", edited=2))

    assert now.patch == claimed.patch
    assert not is_in_same_place(repo, builder.git("rev-parse", "HEAD"), claimed.old, now)


def test_replaying_an_edit_on_another_version_gives_the_id_that_git_would(builder):
    repo, other = Repository(builder.path), APP + "A new last line.\n"
    edit, hunks = edit_between(repo, APP, RETRY), hunks_of(APP.encode(), RETRY.encode())
    version = version_of(repo, other)

    assert replayed(edit, hunks, version, other.encode()) == version_of(repo, RETRY + "A new last line.\n")
    assert replayed(edit, hunks, version, b"The hunk fits nowhere here.\n") is None
    assert replayed(edit, hunks, version.replace("100644", "100755"), other.encode()) is None


@pytest.mark.parametrize(
    ("first_line", "removed", "added", "expected"),
    [(1, 0, 3, 13), (8, 2, 0, 8), (10, 0, 1, 11), (12, 5, 0, 10), (9, 2, 2, None), (11, 0, 1, None)],
    ids=["added above", "removed above", "added just above", "just below", "overlapping", "added inside"],
)
def test_where_lines_10_and_11_are_after_a_replacement(first_line, removed, added, expected):
    assert line_after([(first_line, removed, added)], first_line=10, length=2) == expected


def test_no_setting_of_gits_changes_a_fingerprint(builder):
    for setting in ("diff.algorithm patience", "diff.renames copies", "core.bigFileThreshold 1"):
        builder.git("config", *setting.split())
    builder.commit({".gitattributes": "*.txt -diff\n", "src/app.txt": RETRY})
    assert last_change(builder)["src/app.txt"] == (patch_digest(hunks_of(APP.encode(), RETRY.encode())), 2)


def test_a_blob_that_git_lacks_is_an_error_and_not_an_empty_file(builder):
    with pytest.raises(SessionkitError, match=r"git cannot supply lost\.txt"):
        measured(Repository(builder.path), [Fingerprint("lost.txt", ABSENT, f"100644 {'1' * 40}")])


def test_a_path_that_no_tree_could_hold_is_absent(builder):
    odd = ["", "../builder/logo.png", "/etc/passwd", "a\0b", "src", "src/", "*.png"]
    found = versions_at(Repository(builder.path), "HEAD", [*odd, "logo.png"])
    assert [path for path in found if found[path] != ABSENT] == ["logo.png"]


def test_a_merge_holds_only_what_neither_parent_has(builder):
    builder.branch("work").edit("line 10", "retry")
    builder.commit({"src/new.txt": "new\n"}, "A subject: with %s and a\ttab")
    builder.git("switch", "-q", "main")
    builder.edit("line 20", "backoff")
    builder.git("merge", "-q", "--no-commit", "work")
    builder.commit({"logo.png": b"\0two"}, "Merge")
    repo = Repository(builder.path)
    *others, merge = commits_in(repo, "origin/main", "HEAD")
    assert {commit.subject for commit in others} == {
        "Write retry",
        "Write backoff",
        "A subject: with %s and a\ttab",
    }
    assert [edit.path for edit in merge.edits] == ["logo.png", "src/app.txt"]
    assert hand_edited(repo, merge) == ["logo.png"]


def test_renames_are_found_as_git_finds_them(builder):
    builder.commit({"src/app.txt": None, "a\nb": RETRY, "logo.png": None})
    assert renames_in(Repository(builder.path), "HEAD") == {"src/app.txt": "a\nb"}


@pytest.mark.slow
@pytest.mark.parametrize(("size", "has_digest"), [(8 * 2**20, True), (8 * 2**20 + 1, False)])
def test_a_text_over_8_mib_is_known_by_its_id(builder, size, has_digest):
    for first in "ab":
        builder.commit({"table.txt": f"{first}\n{'x' * (size - 3)}\n"})
    assert bool(last_change(builder)["table.txt"][0]) == has_digest


def test_an_older_claim_with_a_digest_of_such_a_file_still_holds(builder, monkeypatch):
    builder.branch("fix").edit("line 10", "retry")
    builder.run("claim", "Uploads are retried.")
    monkeypatch.setattr("sessionkit.store.patches.LARGEST_COMPARED", 10)
    shutil.rmtree(builder.path / ".git/sessionkit/cache")
    builder.acting_as("reviewer").run("accept", "Read it and ran it")
    assert builder.gate().status == 0
    builder.edit("retry", "retry twice")
    assert builder.gate().status == 1
