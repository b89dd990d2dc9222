"""This module lets a stream go on in memory, with the records that commands would have written.

Nothing in those records is random, so reading a pull request twice gives the same files.
"""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Handoff, Sealed
from sessionkit.discipline.ledger import Opening, Seal
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store.records import next_file_number
from sessionkit.work.new_records import NewRecords, linked_opening, new_stream

_LENGTH_OF_ID = 8


class UnsealedHandoff(Struct):
    """A draft, with who hands it off, when and at which commit. `key` tells it from the stream's others."""

    key: str
    draft: Handoff
    by: str
    at: str
    head: str
    lens: str | None = None
    edits: tuple[Fingerprint, ...] = ()  # What it claims.
    authors: tuple[str, ...] = ()  # The emails in the commits behind those edits.


class Transcript:
    """A stream and the records that the pull request at `url` adds to it. `stream` has them all."""

    def __init__(self, url: str, stream: Stream) -> None:
        self.stream = stream
        self.skip_reason = "It is a pull request."  # Why it has no plan, if it has none.
        self._url = url
        self._committed = stream
        self._commands: list[NewRecords] = []  # One for each handoff, as if a command had written it.
        self._next_command = NewRecords(stream, is_checked=False)

    @classmethod
    def of_a_new_stream(cls, url: str, header: Header) -> "Transcript":
        """Return the transcript of a stream that has no committed record."""
        transcript = cls(url, new_stream(header))
        first_command = transcript._next_command
        first_command.add_header()
        stream = first_command.stream
        # With a file's name, the rules take a record for one that is there, and not one being written.
        header_in_a_file = replace(stream.header, file=f"{stream.folder}/stream.yaml")
        transcript.stream = first_command.stream = replace(stream, header=header_in_a_file)
        # This header has no digest, so the real one counts as added.
        transcript._committed = replace(stream, header=Header(stream=header.stream, title=header.title))
        return transcript

    @property
    def added_digests(self) -> set[str]:
        """The digests of the records that come from the forge, and are in no commit."""
        return self.stream.digests - self._committed.digests

    def session_for(self, key: str) -> str:
        """Return the id of the session that seals the handoff with this key."""
        return short_id(self._url, self.stream.name, key)

    def add(self, unsealed: UnsealedHandoff) -> None:
        """Add a session that opens and seals this handoff."""
        command = self._next_command
        opening = command.add_line(self._opening_for(unsealed))
        draft = replace(unsealed.draft, sealed=Sealed(authors=unsealed.authors))
        seal = Seal(by=unsealed.by, at=unsealed.at, head=unsealed.head, handoff="")
        handoff = command.seal(draft, opening, seal, unsealed.edits)
        # As with the header, the rules need a file's name on each record.
        file_name = f"{next_file_number(self.stream)}-{draft.kind}-{opening.session}.yaml"
        file = f"{self.stream.folder}/handoffs/{file_name}"
        self.stream = replace(
            command.stream,
            handoffs=(*self.stream.handoffs, replace(handoff, file=file)),
            lines=(*self.stream.lines, *(replace(line, file=file) for line in command.lines)),
        )
        self._commands.append(command)
        self._next_command = NewRecords(self.stream, is_checked=False)

    def files(self) -> dict[str, str]:
        """Return the text of each file that was added, by its path. Each is checked against its schema."""
        return {path: text for command in self._commands for path, text in command.files().items()}

    def _opening_for(self, unsealed: UnsealedHandoff) -> Opening:
        opening = linked_opening(self.stream, unsealed.draft.mode, may_skip=True)
        return replace(
            opening,
            session=self.session_for(unsealed.key),
            by=unsealed.by,
            at=unsealed.at,
            head=unsealed.head,
            lens=unsealed.lens,
            reason=self.skip_reason if opening.skips else None,
            recorded_by=self._url,
        )


def short_id(*parts: str) -> str:
    """Return eight hexadecimal digits that depend on these parts alone."""
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:_LENGTH_OF_ID]
