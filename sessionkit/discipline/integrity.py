"""This module checks that a stream's records fit together: that none was edited, removed or copied.

A stream whose records can all be read and fit together is *whole*. The laws are judged only on those.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.handoffs import Findings, Handoff, Plan
from sessionkit.discipline.ledger import Opening, Seal, Turn
from sessionkit.discipline.stream import Stream, cached_on_record

PUT_BACK = "Put the records back as they were written:"
RESTORE = Cure("sessionkit restore")


class Break(NamedTuple):
    """A break is one place where the records do not fit together, with the rule that reports it."""

    rule: str
    path: str
    message: str


def is_whole(stream: Stream) -> bool:
    """Return whether all of the stream's records can be read and fit together."""
    return not stream.faults and not breaks_in(stream)


@cached_on_record
def breaks_in(stream: Stream) -> list[Break]:
    """Return the stream's breaks. None is reported while a record cannot be read: that would look removed."""
    if stream.faults:
        return []
    breaks = [*_misplaced_folder(stream), *_repeated_sessions(stream), *_handoff_breaks(stream)]
    link_breaks = [*_dangling_links(stream), *_opening_breaks(stream)]
    # An edited handoff also breaks every link to it, which would only say the same again.
    if any(broken.rule == "rewritten-record" for broken in breaks):
        link_breaks = [broken for broken in link_breaks if broken.rule == "missing-handoff"]
    return breaks + link_breaks


def _misplaced_folder(stream: Stream) -> Iterator[Break]:
    _home, _streams, filed_under, *_ = stream.folder.split("/")
    month = stream.header.at[: len("YYYY-MM")]
    if filed_under != month:
        yield Break("invalid-record", stream.header.file, f"{stream.name} belongs in the folder {month}.")


def _repeated_sessions(stream: Stream) -> Iterator[Break]:
    openings = Counter(line.session for line in stream.lines_of(Opening))
    handoffs = Counter(handoff.sealed.session for handoff in stream.handoffs)
    repeated = [session for session, times in (*openings.items(), *handoffs.items()) if times > 1]
    for session in sorted(repeated):
        yield Break("invalid-record", stream.folder, f"Session {session} is recorded twice. Remove the copy.")


def _handoff_breaks(stream: Stream) -> Iterator[Break]:
    unmatched_seals = {line.session: line for line in stream.lines_of(Seal)}
    for handoff in stream.handoffs:
        if broken := _break_of(stream, handoff, unmatched_seals.pop(handoff.sealed.session, None)):
            yield broken
        yield from _attachment_breaks(stream, handoff)
    for seal in unmatched_seals.values():
        path = seal.file or stream.folder
        yield Break("rewritten-record", path, f"{path} seals a handoff that has been removed.")


def _break_of(stream: Stream, handoff: Handoff, seal: Seal | None) -> Break | None:
    """Return the first way in which a handoff does not fit its seal, its opening or itself, if any."""
    file, sealed = handoff.file, handoff.sealed
    session = stream.session(sealed.session)
    if seal is None or session is None:
        return Break("missing-handoff", file, f"{file} has no ledger line that seals it.")
    if seal.handoff != handoff.digest:
        return Break("rewritten-record", file, f"{file} was edited after it was sealed.")
    opening = session.opening
    if opening.digest != sealed.opening:
        path = opening.file or file
        return Break("rewritten-record", path, f"{path} was edited after a handoff relied on it.")
    if (handoff.mode, sealed.by, sealed.receives) != (opening.mode, opening.by, opening.receives):
        return Break("invalid-record", file, f"{file} disagrees with its session's opening line.")
    if isinstance(handoff, Findings) and not _has_distinct_ids(handoff):
        return Break("invalid-record", file, f"Each finding in {file} needs its own id.")
    return None


def _has_distinct_ids(review: Findings) -> bool:
    """Return whether each finding has an id of its own. Otherwise one answer would close two findings."""
    references = {review.reference(finding) for finding in review.findings if finding.id}
    return len(references) == len(review.findings)


def _attachment_breaks(stream: Stream, handoff: Handoff) -> Iterator[Break]:
    """Yield the breaks of a handoff whose contract or further fingerprints are not as it sealed them."""
    if isinstance(handoff, Plan) and stream.contract_of(handoff) is None:
        edited = [
            contract.file for contract in stream.contracts if contract.session == handoff.sealed.session
        ]
        if edited:
            yield Break("rewritten-record", edited[0], f"{edited[0]} was edited after its plan was sealed.")
        else:
            yield Break("rewritten-record", handoff.file, f"{handoff.file} has lost its contract.")
    if set(handoff.sealed.more_changes) - {record.digest for record in stream.more_changes}:
        yield Break("rewritten-record", handoff.file, f"{handoff.file} has lost some of its fingerprints.")


def _dangling_links(stream: Stream) -> Iterator[Break]:
    links = [(line.file, line.after) for line in stream.lines if isinstance(line, Opening | Turn)]
    links += [(handoff.file, handoff.sealed.merges) for handoff in stream.handoffs]
    for file, digests in links:
        if any(digest not in stream.history for digest in digests):
            path = file or stream.folder
            yield Break("rewritten-record", path, f"{path} follows a record that has been edited or removed.")


def _opening_breaks(stream: Stream) -> Iterator[Break]:
    # A handoff that was edited is still there, though under another digest than the one that its seal names.
    with_a_handoff = {handoff.sealed.session for handoff in stream.handoffs}
    present = {handoff.digest for handoff in stream.handoffs}
    present |= {seal.handoff for seal in stream.lines_of(Seal) if seal.session in with_a_handoff}
    contracts = {contract.digest for contract in stream.contracts}
    for opening in stream.lines_of(Opening):
        path = opening.file or stream.folder
        if not present.issuperset(opening.receives):
            yield Break(
                "missing-handoff", path, f"{path} opens {opening.mode} on a handoff that is not there."
            )
        elif opening.contract and opening.contract not in contracts:
            yield Break("rewritten-record", path, f"{path} names a contract that has been edited or removed.")
        elif opening.mode is None or not (opening.receives or opening.after):
            yield Break(
                "invalid-record", path, f"{path} opens a session that has no mode, or follows nothing."
            )
