"""The lines that git gives a push hook."""

import pytest

from sessionkit.discipline.errors import SessionkitError
from sessionkit.hooks.pushed_refs import PushedRef, parse_pushed_refs

OLD, NEW, ZEROS = "a" * 40, "b" * 40, "0" * 40


def test_a_clone_is_told_what_the_pusher_typed_even_with_spaces():
    hook_input = f"HEAD@{{1 day ago}} {NEW} refs/heads/main {OLD}\r\n\n"
    assert parse_pushed_refs("pre-push", hook_input) == [
        PushedRef("refs/heads/main", OLD, NEW, source="HEAD@{1 day ago}")
    ]


def test_zeros_stand_for_a_ref_that_is_created_or_deleted():
    created, deleted = parse_pushed_refs(
        "pre-receive", f"{ZEROS} {NEW} refs/tags/v1\n{OLD} {ZEROS} refs/heads/work\n"
    )
    assert (created.old, created.new, created.action) == (None, NEW, "Push of tag v1")
    assert (deleted.old, deleted.new, deleted.action) == (OLD, None, "Deletion of work")


@pytest.mark.parametrize(
    ("event", "line"),
    [
        ("pre-push", f"{OLD} {NEW} refs/heads/main"),
        ("pre-push", f"main {NEW} refs/heads/main --all"),
        ("pre-receive", f"main {NEW} refs/heads/main {OLD}"),
        ("pre-receive", f" {NEW} refs/heads/main"),
    ],
)
def test_any_other_line_is_an_error(event, line):
    with pytest.raises(SessionkitError, match=f"not a line that git gives a {event} hook"):
        parse_pushed_refs(event, line)
