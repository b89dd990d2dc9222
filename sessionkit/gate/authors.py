"""Who wrote the edits that a stream claims."""

import re
from collections.abc import Iterable

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import is_findings
from sessionkit.gate.change import Change
from sessionkit.store.commits import Commit, hand_edited

# GitLab makes the reviewer the author of a suggestion that the builder accepts, and GitHub sometimes does.
_SUGGESTION = re.compile(r"Apply (\d+ )?suggestions?(\(s\))? (from|to) ", re.I)


def commits_behind(change: Change, edits: Iterable[Fingerprint]) -> list[Commit]:
    """Oldest first, without clean merges, accepted suggestions, or other streams' commits in a stack."""
    paths: dict[str, set[str]] = {}
    for edit in edits:
        for commit in _between(change, edit):
            paths.setdefault(commit.id, set()).add(edit.path)
    return [
        each for each in change.commits if each.id in paths and _is_authored(change, each, paths[each.id])
    ]


def authors_of(change: Change, edits: Iterable[Fingerprint]) -> tuple[str, ...]:
    return tuple(sorted({commit.email.lower() for commit in commits_behind(change, edits) if commit.email}))


def _between(change: Change, edit: Fingerprint) -> list[Commit]:
    steps = change.steps(edit.path)
    made = [step.new for _, step in steps]
    whole = change.edits.get(edit.path)
    is_first = whole is not None and whole.old == edit.old
    first = made.index(edit.old) + 1 if edit.old in made and not is_first else 0
    last = len(made) - made[::-1].index(edit.new) if edit.new in made else len(made)
    return [commit for commit, _ in steps[first:last]]


def _is_authored(change: Change, commit: Commit, paths: set[str]) -> bool:
    if commit.is_merge:
        return not paths.isdisjoint(hand_edited(change.repo, commit))
    # A squash holds the findings too, and carries the name of whoever pressed the button.
    is_squash = any(is_findings(edit.path) for edit in commit.edits)
    return not is_squash and not _SUGGESTION.match(commit.subject)
