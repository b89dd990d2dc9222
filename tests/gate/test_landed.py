"""An edit that the base has got by another way is known by its content."""

import pytest

from sessionkit.gate.landed import has_edit, is_remainder_of, is_taken_back, landed_parts
from sessionkit.git.repository import Repository
from tests.gate.one_file import PATH, change_of, edit_between, write


@pytest.fixture
def builder(team):
    return team.found().branch("work")


def on_main(clone, *commits):
    """Commit each of these texts to main, and return its tip."""
    clone.git("switch", "-q", "main")
    for lines in commits:
        write(clone, lines)
    return clone.git("rev-parse", "HEAD")


def test_the_commit_that_main_has_picked_is_a_landed_part(builder):
    picked = write(builder, {10: "retry"})
    write(builder, {10: "retry", 30: "jitter"})
    on_main(builder, {10: "retry", 20: "other work"})
    builder.git("switch", "-q", "work")
    change = change_of(builder)
    assert landed_parts(change, change.edits[PATH]) == [picked]


def test_another_edit_to_the_same_line_is_not(builder):
    write(builder, {10: "retry"})
    on_main(builder, {10: "give up"})
    builder.git("switch", "-q", "work")
    change = change_of(builder)
    assert landed_parts(change, change.edits[PATH]) == []


@pytest.mark.parametrize(
    ("commits", "has_it", "took_it_back"),
    [
        pytest.param([{10: "retry"}], True, False, id="as it was"),
        pytest.param([{1: "x"}, {1: "x", 10: "retry"}], True, False, id="on top of other work"),
        pytest.param([{1: "x", 10: "retry"}], True, False, id="within a larger commit"),
        pytest.param([{10: "retry"}, {10: "retry twice"}], True, False, id="and then edited"),
        pytest.param([{10: "retry"}, {1: "x", 10: "retry"}, {1: "x"}], False, True, id="and then reverted"),
        pytest.param([{1: "x"}], False, False, id="never"),
    ],
)
def test_whether_main_has_an_edit(builder, commits, has_it, took_it_back):
    edit = write(builder, {10: "retry"})
    tip = on_main(builder, *commits)
    repo = Repository(builder.path)
    assert (has_edit(repo, tip, edit), is_taken_back(repo, tip, edit)) == (has_it, took_it_back)


@pytest.mark.parametrize(
    ("landed", "rest", "expected"),
    [
        pytest.param({10: "retry"}, {30: "jitter"}, True, id="the other hunk"),
        pytest.param({10: "retry"}, {30: "unseen"}, False, id="something else"),
        pytest.param({20: "other work"}, {30: "jitter"}, False, id="one hunk is nowhere"),
    ],
)
def test_what_remains_of_a_claim_when_main_has_made_a_part(builder, landed, rest, expected):
    claim = write(builder, {10: "retry", 30: "jitter"})
    tip = on_main(builder, landed)
    write(builder.branch("rebased"), landed | rest)
    remainder = edit_between(builder, tip, "HEAD")
    assert is_remainder_of(Repository(builder.path), tip, claim, remainder) == expected
