"""This module adds records to a stream in memory, as if people had run commands for what they did on a forge.

Nothing in those records is random, so reading a pull request twice gives the same files. They are checked
against their schemas only if they are stored, which spares a verdict the YAML libraries.
"""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Contract, Handoff, Sealed
from sessionkit.discipline.ledger import Line, Opening, Seal
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store.records import next_file_number, unchecked_line
from sessionkit.work.new_records import NewRecords, linked_opening, new_stream

USUAL_SKIP_REASON = "It is a pull request."
_LENGTH_OF_ID = 8


class UnsealedHandoff(Struct):
    """A draft, with who hands it off, when, and at which commit."""

    key: str  # Any text that no other handoff of the stream has. Its session's id is made from it.
    draft: Handoff
    by: str
    at: str
    head: str
    lens: str | None = None  # The point of view that a review is given from, such as security.
    self_reason: str | None = None  # Why someone validates their own work.
    edits: tuple[Fingerprint, ...] = ()  # What it claims.
    authors: tuple[str, ...] = ()  # The emails in the commits behind those edits.
    contract: Contract | None = None  # A plan's. Its stream and session are filled in here.


class Transcript:
    """A stream and the records that the pull request at `url` adds to it. `stream` has them all.

    `skip_reason` is what a session says if it goes past exploration or planning.
    """

    def __init__(self, url: str, stream: Stream, skip_reason: str = USUAL_SKIP_REASON) -> None:
        self.stream = stream
        self._url = url
        self._skip_reason = skip_reason
        self._committed_digests = stream.digests
        self._finished: list[NewRecords] = []  # The records of each file, as one command would write them.
        self._unfinished = NewRecords(stream, is_checked=False)

    def begin_with_the_header(self) -> None:
        """Add the header, for a stream that has no committed record."""
        self._unfinished.add_header()
        stream = self._unfinished.stream
        # A record with no file's name would be taken by the rules for one that a command is about to write.
        header = replace(stream.header, file=f"{stream.folder}/stream.yaml")
        self.stream = self._unfinished.stream = replace(stream, header=header)

    @property
    def added_digests(self) -> set[str]:
        """The digests of the records that come from the forge, and are in no commit."""
        return self.stream.digests - self._committed_digests

    def session_for(self, key: str) -> str:
        """Return the id of the session that seals the handoff with this key."""
        return short_id(self._url, self.stream.name, key)

    def add(self, unsealed: UnsealedHandoff) -> None:
        """Add a session that opens and seals this handoff."""
        records = self._unfinished
        opening = records.add_line(self._opening_for(unsealed))
        contract = None
        if unsealed.contract:
            own_contract = replace(unsealed.contract, stream=self.stream.name, session=opening.session)
            contract = records.add_contract(own_contract)
        draft = replace(unsealed.draft, sealed=Sealed(authors=unsealed.authors, contract=contract))
        seal = Seal(by=unsealed.by, at=unsealed.at, head=unsealed.head, handoff="")  # Sealing fills that in.
        handoff = records.seal(draft, opening, seal, unsealed.edits)
        name = f"{next_file_number(self.stream)}-{draft.kind}-{opening.session}"
        file = f"{self.stream.folder}/handoffs/{name}.yaml"
        self._finish(file, replace(handoff, file=file))

    def add_line(self, line: Line) -> None:
        """Add a ledger line that belongs to no session, and has its id already."""
        self._unfinished.adopt(unchecked_line(self.stream.name, line))
        self._finish(f"{self.stream.folder}/ledger/{next_file_number(self.stream)}-notes-{line.id}.yaml")

    def files(self) -> dict[str, str]:
        """Return the text of each added file, by its path. Raises SessionkitError if one is invalid."""
        return {path: text for records in self._finished for path, text in records.files().items()}

    def _finish(self, file: str, *handoffs: Handoff) -> None:
        """Put the unfinished records into the stream, as the contents of that file."""
        records = self._unfinished
        self.stream = replace(
            records.stream,
            handoffs=(*self.stream.handoffs, *handoffs),
            lines=(*self.stream.lines, *(replace(line, file=file) for line in records.lines)),
        )
        self._finished.append(records)
        self._unfinished = NewRecords(self.stream, is_checked=False)

    def _opening_for(self, unsealed: UnsealedHandoff) -> Opening:
        opening = linked_opening(self.stream, unsealed.draft.mode, may_skip=True)
        return replace(
            opening,
            session=self.session_for(unsealed.key),
            by=unsealed.by,
            at=unsealed.at,
            head=unsealed.head,
            lens=unsealed.lens,
            self_reason=unsealed.self_reason,
            reason=self._skip_reason if opening.skips else None,
            recorded_by=self._url,
        )


def transcript_of_a_new_stream(url: str, header: Header, skip_reason: str) -> Transcript:
    """Return the transcript of a stream that has no committed record."""
    transcript = Transcript(url, new_stream(header), skip_reason)
    transcript.begin_with_the_header()
    return transcript


def short_id(*parts: str) -> str:
    """Return eight hexadecimal digits that depend on these parts alone."""
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:_LENGTH_OF_ID]
