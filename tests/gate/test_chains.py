"""Known edits explain a file's change if they lead, one after another, from its old version to its new."""

import pytest

from sessionkit.gate.chains import Link, best_chain, is_complete
from tests.gate.one_file import PATH, change_of, write


@pytest.fixture
def builder(team):
    return team.found().branch("work")


def explain(clone, links, base="main"):
    """Return the owners of the best chain's links, in order, and whether that chain is complete."""
    change = change_of(clone, base)
    chain = best_chain(change, change.edits[PATH], links)
    return [link.owner for link, _ in chain.steps], is_complete(chain, change.edits[PATH], links)


def claims(**edits):
    return [Link("claim", owner, edit) for owner, edit in edits.items()]


def start_again(clone, on_main=None):
    """Begin another branch from main, after main has had these lines changed."""
    clone.git("switch", "-q", "main")
    if on_main:
        write(clone, on_main)
    clone.branch("again")


def test_links_are_put_in_the_order_of_their_versions(builder):
    first = write(builder, {10: "retry"})
    second = write(builder, {10: "retry", 30: "jitter"})
    assert explain(builder, claims(second=second, first=first)) == (["first", "second"], True)


def test_a_chain_stops_at_an_edit_that_nobody_claimed(builder):
    first = write(builder, {10: "retry"})
    write(builder, {10: "retry", 20: "unseen"})
    last = write(builder, {10: "retry", 20: "unseen", 30: "jitter"})
    assert explain(builder, claims(first=first, last=last)) == (["first"], False)


def test_a_chain_that_leaves_a_claim_out_is_not_complete(builder):
    first = write(builder, {10: "retry"})
    dropped = write(builder, {10: "retry", 30: "jitter"})
    builder.git("reset", "-q", "--hard", "HEAD~")
    assert explain(builder, claims(first=first, dropped=dropped)) == (["first"], False)
    assert explain(builder, [*claims(first=first), Link("routine", "bot", dropped)]) == (["first"], True)


def test_after_a_rebase_a_link_fits_by_its_digest(builder):
    retry = write(builder, {10: "retry"})
    start_again(builder, on_main={1: "first"})
    write(builder, {1: "first", 10: "retry"})
    assert explain(builder, claims(retry=retry)) == (["retry"], True)


def test_it_does_not_fit_once_the_base_has_changed_the_next_line(builder):
    retry = write(builder, {10: "retry"})
    start_again(builder, on_main={11: "neighbour"})
    write(builder, {10: "retry", 11: "neighbour"})
    assert explain(builder, claims(retry=retry)) == ([], False)


def test_a_link_fits_what_is_left_when_the_base_has_made_one_of_its_hunks(builder):
    both = write(builder, {10: "retry", 30: "jitter"})
    start_again(builder, on_main={10: "retry"})
    write(builder, {10: "retry", 30: "jitter"})
    assert explain(builder, claims(both=both)) == (["both"], True)


def test_a_revert_is_followed_backwards(builder):
    landed = write(builder, {10: "retry"})
    write(builder, {})
    assert explain(builder, [Link("revert", "landed", landed)], base="HEAD~") == (["landed"], True)


def test_a_squash_of_edits_side_by_side_is_split_by_their_digests(builder):
    first = write(builder, {10: "retry"})
    second = write(builder, {10: "retry", 30: "jitter"})
    start_again(builder, on_main={1: "first"})
    write(builder, {1: "first", 10: "retry", 30: "jitter"})
    assert explain(builder, claims(first=first, second=second)) == (["first", "second"], True)


@pytest.mark.parametrize(
    ("hidden", "expected"), [({}, (["first", "second"], True)), ({20: "x"}, ([], False))]
)
def test_a_squash_of_edits_to_the_same_line_is_replayed_and_hides_nothing(builder, hidden, expected):
    first = write(builder, {10: "retry"})
    second = write(builder, {10: "retry twice"})
    start_again(builder, on_main={1: "first"})
    write(builder, {1: "first", 10: "retry twice", **hidden})
    assert explain(builder, claims(first=first, second=second)) == expected
