"""What git and ssh-keygen know about streams, which their records cannot vouch for."""

import re
from collections import Counter

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.quality import is_long_form
from sessionkit.discipline.scope import claimed, contract_in_force
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change, authors_of
from sessionkit.git.trees import versions_at
from sessionkit.store.signatures import verified_digests
from sessionkit.store.streams import folders_holding, streams_at

_MOST_NAMESAKES = 5


def with_evidence(change: Change, facts: Facts) -> Facts:
    return replace(
        facts,
        pinned_now=_pinned_now(change, facts),
        authors=commit_authors(change, facts),
        signed=_signed(change, facts),
    )


def namesakes(change: Change, facts: Facts) -> tuple[Stream, ...]:
    """It searches every landed record, so it runs only for a handoff that is being sealed."""
    new = [each for stream in facts.active for each in position(stream).standing if not each.file]
    if not new or not is_long_form(new[0]) or change.base is None:
        return ()
    folders = folders_holding(change.repo, change.base, [_searchable(new[0].summary)])
    return tuple(streams_at(change.repo, change.base, folders[-_MOST_NAMESAKES:]))


def commit_authors(change: Change, facts: Facts) -> dict[str, tuple[str, ...]]:
    """Where several streams claim a path, their commits cannot be told apart, so the claims' word stands."""
    claims = Counter(path for stream in facts.active for path in claimed(stream))
    authors = {}
    for stream in facts.active:
        edits = [edit for path, edit in claimed(stream).items() if claims[path] == 1]
        if facts.policy.fresh_context.validator == "person":
            authors[stream.name] = authors_of(change, edits)
        for work in (each for each in accepted_works(stream) if each not in position(stream).works):
            own = [
                edit
                for edit in stream.changes_of(work)
                if claims[edit.path] == (edit.path in claimed(stream))
            ]
            authors[work.digest] = authors_of(change, edits, own)
    return authors


def _pinned_now(change: Change, facts: Facts) -> dict[str, str]:
    contracts = filter(None, map(contract_in_force, facts.active))
    paths = [pin.path for contract in contracts for pin in contract.pinned]
    return versions_at(change.repo, change.head, paths)


def _signed(change: Change, facts: Facts) -> frozenset[str]:
    if facts.policy.signatures is None:
        return frozenset()
    return verified_digests(change.repo, change.ruled_by, facts.policy, (*facts.streams, *facts.landed))


def _searchable(summary: str) -> str:
    """The longest stretch of its start that YAML would neither escape nor fold."""
    stretches: list[str] = re.findall(r"[\w ,.-]+", summary[:50])
    return max(stretches, key=len, default="summary").strip()
