"""A stream that goes on in memory, with the records that commands would have written.

Nothing in them is random, so reading a pull request twice gives the same files.
"""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Handoff, Sealed
from sessionkit.discipline.ledger import Seal
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store.records import next_file_number
from sessionkit.work.new_records import NewRecords, linked_opening, new_stream


class Entry(Struct):
    """A handoff that is still to be sealed. `key` tells it from the stream's others."""

    key: str
    draft: Handoff
    by: str
    at: str
    head: str
    lens: str | None = None
    edits: tuple[Fingerprint, ...] = ()
    authors: tuple[str, ...] = ()


class Transcript:
    """`source` is the address of the pull request."""

    def __init__(self, source: str, stream: Stream) -> None:
        self.source, self.stream, self.committed = source, stream, stream
        self.skip_reason = "It is a pull request."  # Why it has no plan, if it has none.
        self._commands: list[NewRecords] = []  # One for each handoff, as if a command had written it.
        self._next_command = NewRecords(stream, is_checked=False)

    @classmethod
    def beginning(cls, source: str, header: Header) -> "Transcript":
        """Return the transcript of a stream that has no committed record."""
        transcript = cls(source, new_stream(header))
        transcript._next_command.add_header()
        stream = transcript._next_command.stream
        transcript.stream = replace(
            stream, header=replace(stream.header, file=f"{stream.folder}/stream.yaml")
        )
        transcript._next_command.stream = transcript.stream
        transcript.committed = replace(stream, header=Header(stream=header.stream, title=header.title))
        return transcript

    @property
    def vouched(self) -> set[str]:
        return self.stream.digests - self.committed.digests

    def session_for(self, key: str) -> str:
        return short_id(self.source, self.stream.name, key)

    def add(self, entry: Entry) -> None:
        """Add a session that opens and seals this handoff."""
        new, session = self._next_command, self.session_for(entry.key)
        linked = linked_opening(self.stream, entry.draft.mode, may_skip=True)
        opening = replace(
            linked,
            session=session,
            by=entry.by,
            at=entry.at,
            head=entry.head,
            lens=entry.lens,
            reason=self.skip_reason if linked.skips else None,
            recorded_by=self.source,
        )
        draft = replace(entry.draft, sealed=Sealed(authors=entry.authors))
        seal = Seal(by=entry.by, at=entry.at, head=entry.head, handoff="")
        handoff = new.seal(draft, new.add_line(opening), seal, entry.edits)
        # With a file's name, the rules take a record for one that is there, and not one being written.
        file = f"{self.stream.folder}/handoffs/{next_file_number(self.stream)}-{draft.kind}-{session}.yaml"
        self.stream = replace(
            new.stream,
            handoffs=(*self.stream.handoffs, replace(handoff, file=file)),
            lines=(*self.stream.lines, *(replace(line, file=file) for line in new.lines)),
        )
        self._commands.append(new)
        self._next_command = NewRecords(self.stream, is_checked=False)

    def files(self) -> dict[str, str]:
        """Return the text of each file that was added, by its path. Each is checked against its schema."""
        return {path: text for command in self._commands for path, text in command.files().items()}


def short_id(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]
