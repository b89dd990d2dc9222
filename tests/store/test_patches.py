import shutil

import pytest

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.git.history import commits_in, hand_edited
from sessionkit.git.renames import renames_in
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences, versions_at
from sessionkit.store.hunks import digest_of, hunks_of
from sessionkit.store.patches import measured, sized
from tests.team import APP

RETRY = APP.replace("line 10\n", "retry\n")


@pytest.fixture
def builder(team):
    return team.found(files={"logo.png": b"\0one"})


def last_change(clone):
    repo = Repository(clone.path)
    return {edit.path: (edit.patch, edit.lines) for edit in sized(repo, differences(repo, "HEAD~", "HEAD"))}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"src/app.txt": RETRY}, [(digest_of(hunks_of(APP.encode(), RETRY.encode())), 2)]),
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


def test_no_setting_of_gits_changes_a_fingerprint(builder):
    for setting in ("diff.algorithm patience", "diff.renames copies", "core.bigFileThreshold 1"):
        builder.git("config", *setting.split())
    builder.commit({".gitattributes": "*.txt -diff\n", "src/app.txt": RETRY})
    assert last_change(builder)["src/app.txt"] == (digest_of(hunks_of(APP.encode(), RETRY.encode())), 2)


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
    assert {each.subject for each in others} == {
        "Write retry",
        "Write backoff",
        "A subject: with %s and a\ttab",
    }
    assert [edit.path for edit in merge.edits] == ["logo.png", "src/app.txt"]
    assert hand_edited(repo, merge) == ["logo.png"]


def test_renames_are_found_as_git_finds_them(builder):
    builder.commit({"src/app.txt": None, "a\nb": RETRY, "logo.png": None})
    assert renames_in(Repository(builder.path), "HEAD") == {"src/app.txt": "a\nb"}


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
