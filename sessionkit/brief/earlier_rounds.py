"""Compares a stream's standing claims with those of an earlier round of review."""

from msgspec import Struct

from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import accepted_works
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.work.workspace import Workspace


class Since(Struct, frozen=True):
    """How the claimed change differs from the one that was last validated, by path."""

    changed: tuple[str, ...]
    added: tuple[str, ...]
    left_out: tuple[str, ...]
    unchanged: int
    commit: str | None  # Where the earlier claims were sealed. A rebase may have removed it.


def since_last_validation(stream: Stream) -> Since | None:
    """Return how the standing claims differ from the last validated ones, or None in a first round."""
    claims = position(stream).claims
    if claims is None:
        return None
    validated = {digest for review in stream.handoffs_of(Findings) for digest in review.sealed.receives}
    earlier = [
        work
        for work in stream.handoffs_of(Work)
        if work.digest in validated and stream.history.follows(claims.digest, work.digest)
    ]
    if not earlier:
        return None
    before, now = {edit.path: edit for edit in stream.changes_of(earlier[-1])}, claimed(stream)
    in_both = [path for path in now if path in before]
    changed = tuple(path for path in in_both if not now[path].is_same_edit(before[path]))
    return Since(
        changed=changed,
        added=tuple(path for path in now if path not in before),
        left_out=tuple(path for path in before if path not in now),
        unchanged=len(in_both) - len(changed),
        commit=sealed_at(stream, earlier[-1]),
    )


def last_looked_at(workspace: Workspace, stream: Stream) -> Work | None:
    """Return the newest claims that the workspace's actor has validated, or wrote and had accepted.

    It is None if there are none, or if those claims still stand.
    """
    is_actor = workspace.actor.goes_by
    seen = {work.digest for work in accepted_works(stream) if is_actor(work.sealed.by)}
    for review in stream.handoffs_of(Findings):
        if is_actor(review.sealed.by) and not stream.session_of(review).opening.fan_in:
            seen.update(review.sealed.receives)
    works = [work for work in stream.handoffs_of(Work) if work.digest in seen]
    return works[-1] if works and works[-1] not in position(stream).works else None


def sealed_at(stream: Stream, work: Work) -> str | None:
    """Return the commit that was checked out when the claims were sealed, or None if no line records it."""
    session = stream.session(work.sealed.session)
    if session is None:
        return None
    heads = [line.head for line in session.lines if isinstance(line, Opening | Seal | Ending) and line.head]
    return heads[-1] if heads else None
