"""This module keeps an approval over a push that only applies the approver's own suggestions.

    bob approves A, and suggests `retry twice` for line 7
    ann pushes B, which is A with that line          the approval is now of B: both have seen the edit
    ann pushes C, with any other edit                it stays at B, and so is stale

The push is compared with the suggestion's text on the forge. What its commit says is not read.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint, file_mode, is_regular_file, object_id
from sessionkit.discipline.handoffs import is_listed
from sessionkit.discipline.policy import Policy
from sessionkit.forges.forge import Review, Suggestion
from sessionkit.forges.history import History
from sessionkit.forges.markup import fenced_blocks
from sessionkit.gate.coverage import changed_since, new_edits
from sessionkit.git.trees import differences, spans_between


class Replacement(NamedTuple):
    """`lines` take the place of the slice `start:stop` of a file's lines."""

    start: int
    stop: int
    lines: list[bytes]


def head_with_suggestions(
    history: History, approval: Review, suggestions: Sequence[Suggestion]
) -> str | None:
    """Return the newest head that is the approved one with some of these suggestions, or None if none is."""
    shown, heads = history.seen_by(approval), [push.head for push in history.pushes]
    if shown is None or shown.head not in heads:
        return None
    head, with_suggestions = shown.head, None
    for push in history.pushes[heads.index(head) + 1 :]:
        if push.head not in history.heads:
            break
        edits = differences(history.repo, head, push.head)
        is_by_the_author = is_listed(push.by or "", (history.pull.author,))
        if is_by_the_author and all(_is_suggested(history, edit, suggestions) for edit in edits):
            with_suggestions = push.head
        # In a stack, a rebase may bring in what the reviewer was not shown.
        elif shown.is_direct or not _are_the_same_change(history, head, push.head):
            break
        head = push.head
    return with_suggestions


def is_made_of(old: list[bytes], new: list[bytes], replacements: Sequence[Replacement]) -> bool:
    """Return whether the new lines are the old ones with some of the replacements made, and nothing else."""
    # Each pair says that the old lines up to the first index can give the new ones up to the second.
    reached = {(0, 0)}
    for start, stop, lines in sorted(replacements):
        for old_index, new_index in list(reached):
            expected = old[old_index:start] + lines
            if old_index <= start and new[new_index : new_index + len(expected)] == expected:
                reached.add((stop, new_index + len(expected)))
    return any(old[old_index:] == new[new_index:] for old_index, new_index in reached)


def _are_the_same_change(history: History, one_head: str, other_head: str) -> bool:
    exempting_nothing = Policy()
    edits = new_edits(history.change_at(one_head), exempting_nothing)
    return not changed_since(history.change_at(other_head), exempting_nothing, edits)


def _is_suggested(history: History, edit: Fingerprint, suggestions: Sequence[Suggestion]) -> bool:
    for_this_file = [suggestion for suggestion in suggestions if suggestion.path == edit.path]
    if not for_this_file or not is_regular_file(edit.old) or file_mode(edit.old) != file_mode(edit.new):
        return False
    old, new = _lines_of(history, object_id(edit.old)), _lines_of(history, object_id(edit.new))
    replacements = [
        replacement
        for suggestion in for_this_file
        for replacement in _replacements_in(history, suggestion, object_id(edit.old), old)
    ]
    return is_made_of(old, new, replacements)


def _replacements_in(
    history: History, suggestion: Suggestion, blob: str, lines: list[bytes]
) -> Iterator[Replacement]:
    """Yield what a comment suggests for this version of its file, unless those lines have changed since."""
    repo = history.repo
    is_at_hand = history.remote.fetch_available([suggestion.commit])
    commented_blob = repo.object_id(f"{suggestion.commit}:{suggestion.path}") if is_at_hand else None
    if commented_blob is None:
        return
    spans = spans_between(repo, commented_blob, blob) if commented_blob != blob else []
    moved_by = sum(
        added - removed for first, removed, added in spans if first + removed <= suggestion.first_line
    )
    start, stop = suggestion.first_line - 1 + moved_by, suggestion.last_line + moved_by
    commented = _lines_of(history, commented_blob)[suggestion.first_line - 1 : suggestion.last_line]
    if not commented or lines[start:stop] != commented or history.forge.was_edited(suggestion):
        return
    ending = b"\r\n" if commented[0].endswith(b"\r\n") else b"\n"
    for text in fenced_blocks(suggestion.text, "suggestion"):
        new_lines = [line + ending for line in text.encode(errors="replace").splitlines()]
        if new_lines and not commented[-1].endswith(b"\n"):  # The file ends without a newline.
            yield Replacement(start, stop, [*new_lines[:-1], new_lines[-1].removesuffix(ending)])
        yield Replacement(start, stop, new_lines)


def _lines_of(history: History, blob: str) -> list[bytes]:
    """Return a file's lines with their endings, as git counts them."""
    *whole_lines, rest = (history.repo.content(blob) or b"").split(b"\n")
    return [line + b"\n" for line in whole_lines] + ([rest] if rest else [])
