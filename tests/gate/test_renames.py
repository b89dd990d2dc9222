"""A claimed edit is rewritten to the path and the versions that it has after a rename."""

import pytest

from sessionkit.gate.chains import Link
from sessionkit.gate.renames import across_renames
from tests.gate.one_file import PATH, app_with, change_of, edit_between, write

RENAMED = "src/renamed.txt"


@pytest.fixture
def builder(team):
    return team.found().branch("work")


def carried(clone, *claims):
    """Return the path and the two versions of each claim, as it reads in the change that is checked out."""
    links = across_renames(change_of(clone), [Link("claim", "work", claim) for claim in claims])
    return [ends(link.edit) for link in links]


def ends(edit, path=None):
    return path or edit.path, edit.old, edit.new


def rename(clone, lines):
    """Commit a rename of the app with these lines changed, and return its two halves."""
    clone.commit({PATH: None, RENAMED: app_with(lines)})
    return [edit_between(clone, "HEAD~", "HEAD", path) for path in (PATH, RENAMED)]


def test_an_edit_follows_a_file_that_the_base_renames(builder):
    claim = write(builder, {10: "retry"})
    builder.git("switch", "-q", "main")
    rename(builder, {})
    write(builder.branch("rebased"), {10: "retry"}, RENAMED)
    assert carried(builder, claim) == [ends(claim, RENAMED)]


@pytest.mark.parametrize(
    ("now_at", "claimed_at"), [("lib/new.txt", "lib/new.txt"), ("new.txt", "src/new.txt")]
)
def test_a_new_file_follows_its_folder_and_goes_nowhere_else(builder, now_at, claimed_at):
    claim = write(builder, {1: "new"}, "src/new.txt")
    builder.git("switch", "-q", "main")
    builder.commit({PATH: None, "lib/app.txt": app_with({})})
    write(builder.branch("rebased"), {1: "new"}, now_at)
    assert carried(builder, claim) == [ends(claim, claimed_at)]


@pytest.mark.parametrize("hidden", [{}, {20: "unseen"}])
def test_a_rename_takes_along_the_bases_edit_and_no_other(builder, hidden):
    claims = rename(builder, {10: "retry"})
    builder.git("switch", "-q", "main")
    write(builder, {1: "first"})
    rebased = rename(builder.branch("rebased"), {1: "first", 10: "retry", **hidden})
    assert carried(builder, *claims) == [ends(edit) for edit in (claims if hidden else rebased)]


def test_of_a_rename_that_the_base_makes_too_only_the_edit_is_left(builder):
    removal, addition = rename(builder, {10: "retry"})
    builder.git("switch", "-q", "main")
    rename(builder, {})
    edit = write(builder.branch("rebased"), {10: "retry"}, RENAMED)
    assert carried(builder, removal, addition) == [ends(removal), ends(edit)]
