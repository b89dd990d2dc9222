"""This module gathers what streams' records cannot vouch for themselves.

That is who wrote the commits, whether pinned files have changed, which signatures hold, and which landed
streams a handoff may have been copied from.
"""

import re
from collections import Counter

from msgspec.structs import replace

from sessionkit.discipline.contracts import contract_in_force
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.quality import is_long_form
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change, authors_of
from sessionkit.git.trees import versions_at
from sessionkit.store.signatures import verified_digests
from sessionkit.store.streams import folders_holding, streams_at

_MOST_WITH_SAME_SUMMARY = 5
_SEARCHED_LENGTH = 50  # A YAML writer may wrap a summary after this many characters.


def with_evidence(change: Change, facts: Facts) -> Facts:
    """Return the facts, with the versions of pinned files, the commits' authors and the valid signatures."""
    return replace(
        facts,
        pinned_now=_pinned_versions(change, facts),
        authors=commit_authors(change, facts),
        signed=_signed_digests(change, facts),
    )


def streams_with_same_summary(change: Change, facts: Facts) -> tuple[Stream, ...]:
    """Return the newest streams on the base that hold the start of a new handoff's summary.

    That searches every landed record, so the result is empty unless a long handoff is being sealed.
    """
    standing = [handoff for stream in facts.active for handoff in position(stream).standing]
    new_handoff = next((handoff for handoff in standing if not handoff.file), None)
    if new_handoff is None or not is_long_form(new_handoff) or change.base is None:
        return ()
    folders = folders_holding(change.repo, change.base, [_searchable_part(new_handoff.summary)])
    return tuple(streams_at(change.repo, change.base, folders[-_MOST_WITH_SAME_SUMMARY:]))


def commit_authors(change: Change, facts: Facts) -> dict[str, tuple[str, ...]]:
    """Return the emails of the people whose commits made the streams' claimed edits.

    Under a stream's name are all its authors, if the policy wants another person to validate. Under the
    digest of claims that were accepted and then replaced are the authors of the edits since.
    """
    claims_per_path = Counter(path for stream in facts.active for path in claimed(stream))

    def no_other_stream_claims(stream: Stream, edit: Fingerprint) -> bool:
        # Where several streams claim a path, their commits cannot be told apart, so the claims are believed.
        own_claims = 1 if edit.path in claimed(stream) else 0
        return claims_per_path[edit.path] == own_claims

    authors = {}
    for stream in facts.active:
        edits = [edit for edit in claimed(stream).values() if no_other_stream_claims(stream, edit)]
        if facts.policy.fresh_context.validator == "person":
            authors[stream.name] = authors_of(change, edits)
        for work in accepted_works(stream):
            if work not in position(stream).works:
                accepted = [edit for edit in stream.changes_of(work) if no_other_stream_claims(stream, edit)]
                authors[work.digest] = authors_of(change, edits, accepted)
    return authors


def _pinned_versions(change: Change, facts: Facts) -> dict[str, str]:
    """Return the head's version of each file that a contract pins."""
    contracts = [contract_in_force(stream) for stream in facts.active]
    paths = [pin.path for contract in contracts if contract for pin in contract.pinned]
    return versions_at(change.repo, change.head, paths)


def _signed_digests(change: Change, facts: Facts) -> frozenset[str]:
    if facts.policy.signatures is None:
        return frozenset()
    return verified_digests(change.repo, change.ruled_by, facts.policy, (*facts.streams, *facts.landed))


def _searchable_part(summary: str) -> str:
    """Return the longest part of a summary's start that YAML would neither escape nor wrap.

    A summary with no such part is searched for by its key, which every handoff has.
    """
    plain_parts: list[str] = re.findall(r"[\w ,.-]+", summary[:_SEARCHED_LENGTH])
    return max(plain_parts, key=len, default="summary").strip()
