"""Whether a stream's records fit together. The laws are judged only on a stream that is whole."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.handoffs import Findings, Handoff, Plan
from sessionkit.discipline.ledger import Opening, Seal, Turn
from sessionkit.discipline.stream import Stream, remembered

PUT_BACK = "Put the records back as they were written:"
RESTORE = Cure("sessionkit restore")


class Break(NamedTuple):
    rule: str
    path: str
    message: str


def is_whole(stream: Stream) -> bool:
    return not stream.faults and not breaks_in(stream)


@remembered
def breaks_in(stream: Stream) -> list[Break]:
    if stream.faults:
        return []  # A record that cannot be read would look removed.
    found = [*_header_breaks(stream), *_handoff_breaks(stream)]
    edited = any(each.rule == "rewritten-record" for each in found)
    # An edited handoff also breaks every link to it, which would only say the same again.
    return found + [each for each in _link_breaks(stream) if not edited or each.rule == "missing-handoff"]


def _header_breaks(stream: Stream) -> Iterator[Break]:
    header = stream.header
    if stream.folder.split("/")[2] != header.at[:7]:
        yield Break("invalid-record", header.file, f"{stream.name} belongs in the folder {header.at[:7]}.")
    openings = Counter(line.session for line in stream.lines_of(Opening))
    handoffs = Counter(handoff.sealed.session for handoff in stream.handoffs)
    for session in sorted(name for counts in (openings, handoffs) for name in counts if counts[name] > 1):
        yield Break("invalid-record", stream.folder, f"Session {session} is recorded twice. Remove the copy.")


def _handoff_breaks(stream: Stream) -> Iterator[Break]:
    seals = {line.session: line for line in stream.lines_of(Seal)}
    for handoff in stream.handoffs:
        seal, session = seals.pop(handoff.sealed.session, None), stream.session(handoff.sealed.session)
        if seal is None or session is None:
            yield Break("missing-handoff", handoff.file, f"{handoff.file} has no ledger line that seals it.")
        elif seal.handoff != handoff.digest:
            yield Break("rewritten-record", handoff.file, f"{handoff.file} was edited after it was sealed.")
        elif session.opening.digest != handoff.sealed.opening:
            path = session.opening.file or handoff.file
            yield Break("rewritten-record", path, f"{path} was edited after a handoff relied on it.")
        elif not _agrees(handoff, session.opening):
            yield Break(
                "invalid-record", handoff.file, f"{handoff.file} disagrees with its session's opening line."
            )
        elif isinstance(handoff, Findings) and not _has_distinct_ids(handoff):
            yield Break("invalid-record", handoff.file, f"Each finding in {handoff.file} needs its own id.")
        yield from _attachment_breaks(stream, handoff)
    for seal in seals.values():
        path = seal.file or stream.folder
        yield Break("rewritten-record", path, f"{path} seals a handoff that has been removed.")


def _agrees(handoff: Handoff, opening: Opening) -> bool:
    sealed = handoff.sealed
    return (handoff.mode, sealed.by, sealed.receives) == (opening.mode, opening.by, opening.receives)


def _has_distinct_ids(handoff: Findings) -> bool:
    """Else one answer would close two findings."""
    return len({handoff.reference(each) for each in handoff.findings if each.id}) == len(handoff.findings)


def _attachment_breaks(stream: Stream, handoff: Handoff) -> Iterator[Break]:
    if isinstance(handoff, Plan) and stream.contract_of(handoff) is None:
        edited = [each.file for each in stream.contracts if each.session == handoff.sealed.session]
        path = edited[0] if edited else handoff.file
        what = "was edited after its plan was sealed" if edited else "has lost its contract"
        yield Break("rewritten-record", path, f"{path} {what}.")
    if set(handoff.sealed.more_changes) - {each.digest for each in stream.more_changes}:
        yield Break("rewritten-record", handoff.file, f"{handoff.file} has lost some of its fingerprints.")


def _link_breaks(stream: Stream) -> Iterator[Break]:
    written = {handoff.sealed.session for handoff in stream.handoffs}
    edited = {line.handoff for line in stream.lines_of(Seal) if line.session in written}
    links = [(line.file, line.after) for line in stream.lines if isinstance(line, Opening | Turn)]
    links += [(handoff.file, handoff.sealed.merges) for handoff in stream.handoffs]
    for file, steps in links:
        if any(step not in stream.history for step in steps):
            path = file or stream.folder
            yield Break("rewritten-record", path, f"{path} follows a record that has been edited or removed.")
    for opening in stream.lines_of(Opening):
        path = opening.file or stream.folder
        if any(stream.handoff(digest) is None and digest not in edited for digest in opening.receives):
            yield Break(
                "missing-handoff", path, f"{path} opens {opening.mode} on a handoff that is not there."
            )
        elif opening.contract and opening.contract not in {each.digest for each in stream.contracts}:
            yield Break("rewritten-record", path, f"{path} names a contract that has been edited or removed.")
        elif opening.mode is None or not (opening.receives or opening.after):
            yield Break(
                "invalid-record", path, f"{path} opens a session that has no mode, or follows nothing."
            )
