"""This module is the one way to build records: it adds lines, contracts and handoffs to a stream in memory.

A command's changeset and a pull request's transcript both build theirs here. Nothing is stored or judged.
"""

import os
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Contract, Handoff, MoreChanges
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Line, Opening, Override, OverrideReview, Seal
from sessionkit.discipline.modes import Mode, is_before, modes_between
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store import records
from sessionkit.store.format_2 import line_id

L = TypeVar("L", bound=Line)
# Given a kind of record and its digest, it returns the signature, or None where none is needed.
Signer = Callable[[str, str], str | None]
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_LINE_ID_LENGTH = 8
_SKIPPABLE_MODES = ("exploration", "planning")


class NewRecords:
    """The records that one command adds to a stream. `stream` is the stream with all of them in it.

    With `is_checked`, a record that its schema refuses raises SessionkitError at once. Without, no YAML or
    schema library is loaded until `files` is called.
    """

    def __init__(self, stream: Stream, *, is_checked: bool, sign: Signer | None = None) -> None:
        self.stream = stream
        self.lines: list[Line] = []
        self.others: list[records.Encoded] = []  # The header, contracts, handoffs and fingerprints.
        self._is_checked, self._sign = is_checked, sign

    def add_header(self) -> None:
        """Add the header of a stream that `new_stream` has just made."""
        header: Header = self._added(self.stream.header, "stream").record
        self.stream = replace(self.stream, header=header)

    def add_line(self, line: L) -> L:
        """Add a ledger line. Return it as a reader would get it, with its id and digest."""
        line = replace(line, id=line_id(line.session, line.event) or random_id(_LINE_ID_LENGTH))
        as_stored = records.as_stored if self._is_checked else records.unchecked_line
        stored = as_stored(self.stream.name, line)
        if self._sign and isinstance(stored, Override | OverrideReview):
            stored = replace(stored, signature=self._sign("overrides", stored.digest))
        assert isinstance(stored, type(line))
        self.adopt(stored)
        return stored

    def adopt(self, line: Line) -> None:
        """Add a line that has its id and digest already, such as one from another checkout."""
        line = replace(line, file=None)
        self.lines.append(line)
        self.stream = replace(self.stream, lines=(*self.stream.lines, line))

    def add_contract(self, contract: Contract) -> str:
        """Add a contract, and return its digest."""
        added: Contract = self._added(contract, "contract").record
        self.stream = replace(self.stream, contracts=(*self.stream.contracts, added))
        return added.digest

    def add_handoff(self, handoff: Handoff) -> Handoff:
        """Add a handoff that is sealed already. Return it with its digest and any signature."""
        if self._sign and not handoff.sealed.signature:
            digest = self._encoded(handoff, handoff.kind).record.digest
            signature = self._sign(handoff.kind, digest)
            handoff = replace(handoff, sealed=replace(handoff.sealed, signature=signature))
        added: Handoff = self._added(handoff, handoff.kind).record
        self.stream = replace(self.stream, handoffs=(*self.stream.handoffs, added))
        return added

    def seal(
        self, draft: Handoff, opening: Opening, seal: Seal, edits: tuple[Fingerprint, ...] = ()
    ) -> Handoff:
        """End a session with a handoff, and return that. `seal` says who ends it, when and where.

        `edits` are what it claims. What the draft's `sealed` holds already, such as a contract, is kept.
        """
        in_the_handoff, *in_other_files = records.fingerprint_groups(edits)
        sealed = replace(
            draft.sealed,
            stream=self.stream.name,
            session=opening.session,
            by=opening.by,
            at=seal.at,
            opening=opening.digest,
            receives=opening.receives,
            changes=in_the_handoff,
            more_changes=tuple(map(self.add_fingerprints, in_other_files)),
        )
        handoff = self.add_handoff(replace(draft, sealed=sealed))
        self.add_line(replace(seal, session=opening.session, mode=opening.mode, handoff=handoff.digest))
        return handoff

    def files(self, lines: list[Line] | None = None) -> dict[str, str]:
        """Return the text of each new file, by its path. `lines` go into them, in place of the new ones."""
        return records.new_files(self.stream, self.others, self.lines if lines is None else lines)

    def add_fingerprints(self, edits: tuple[Fingerprint, ...]) -> str:
        """Add a record of the fingerprints that do not fit in their handoff, and return its digest."""
        overflow = MoreChanges(stream=self.stream.name, changes=edits)
        added: MoreChanges = self._added(overflow, "changes").record
        self.stream = replace(self.stream, more_changes=(*self.stream.more_changes, added))
        return added.digest

    def _added(self, record: object, schema: str) -> records.Encoded:
        self.others.append(self._encoded(record, schema))
        return self.others[-1]

    def _encoded(self, record: object, schema: str) -> records.Encoded:
        return records.encoded(record, schema) if self._is_checked else records.unchecked(record, schema)


def new_stream(header: Header) -> Stream:
    """Return a stream that has only its header, in the folder of the month in which it begins."""
    return Stream(folder=f"{STREAMS}/{header.at[:7]}/{header.stream}", header=header)


def linked_opening(stream: Stream, mode: Mode, *, may_skip: bool) -> Opening:
    """Return an opening of this mode that follows the stream's newest records.

    If it `may_skip`, it declares a skip of the exploration and planning that it goes past.
    """
    standing = position(stream)
    receives = tuple(handoff.digest for handoff in standing.received_by(mode))
    skips: tuple[Mode, ...] = ()
    if may_skip and standing.next and is_before(standing.next, mode):
        skips = tuple(passed for passed in modes_between(standing.next, mode) if passed in _SKIPPABLE_MODES)
    after = tuple(tip for tip in standing.tips if tip not in receives)
    return Opening(mode=mode, receives=receives, after=after, skips=skips)


def random_id(length: int = 6) -> str:
    """Return random lower-case letters and digits, without those that are easily mistaken for each other."""
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in os.urandom(length))
