"""This module turns new records into the text of the files that a command commits.

A command usually adds one file, in format 2. Only what would not fit there gets further files: the
fingerprints of a very large change, and a flood of ledger lines.

A record is written out and read back before its digest is taken, so that the digest is the one that
readers will get.
"""

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Handoff
from sessionkit.discipline.ledger import Joining, Line, Opening, Receipt, Seal
from sessionkit.discipline.stream import Stream
from sessionkit.store import codec
from sessionkit.store.documents import Document, digest_of, read_document, record_digest
from sessionkit.store.format_2 import Parts, packed
from sessionkit.store.streams import records_in
from sessionkit.store.yaml_limits import MAX_BYTES
from sessionkit.store.yaml_writer import to_yaml

_MOST_LINES_PER_FILE = 1000
_MOST_BYTES_OF_LINES_PER_FILE = MAX_BYTES // 2  # The other half is for a handoff.
_MOST_FINGERPRINTS_PER_FILE = 500
_DIGEST_LENGTH_IN_A_NAME = 8


class Encoded(NamedTuple):
    """This is a new header, contract, handoff or list of fingerprints, ready to go into a file."""

    record: Any  # The typed value. It has its digest, and no file yet.
    schema: str  # Its schema's name, such as `stream`, `contract`, `plan` or `changes`.
    data: dict[str, Any]


def encoded(record: Any, schema: str) -> Encoded:
    """Return the record as a reader would get it. Raises SessionkitError if its schema refuses it."""
    document = read_document(to_yaml(_data_of(record)), schema, schema)
    data = _data_or_raise(document, schema)
    return Encoded(codec.decode(type(record), data, digest=record_digest(data)), schema, data)


def unchecked(record: Any, schema: str) -> Encoded:
    """Return the record with its digest, as `encoded` does, but without reading it back or validating it.

    That loads no parser. If the record is ever stored, `new_files` validates it.
    """
    data = _data_of(record)
    return Encoded(replace(record, digest=digest_of(data)), schema, data)


def as_stored(stream: str, line: Line) -> Line:
    """Return a ledger line as a reader would get it, with its digest. Raises SessionkitError if invalid."""
    document = read_document(to_yaml(codec.encode_lines(stream, [line])), "ledger", "ledger")
    [stored] = codec.decode_lines(_data_or_raise(document, "ledger line"))
    return stored


def unchecked_line(stream: str, line: Line) -> Line:
    """Return a ledger line with its digest, as `as_stored` does, but without validating it."""
    [with_digest] = codec.decode_lines(codec.encode_lines(stream, [line]))
    return with_digest


def fingerprint_groups(edits: tuple[Fingerprint, ...]) -> list[tuple[Fingerprint, ...]]:
    """Split a change's fingerprints into groups that each fit in a file.

    The first group goes into the handoff, and is there even if it is empty. Each other gets a `changes` file.
    """
    size = _MOST_FINGERPRINTS_PER_FILE
    return [edits[start : start + size] for start in range(0, len(edits), size)] or [()]


def next_file_number(stream: Stream) -> str:
    """Return the number that begins the name of the stream's next file, such as `03`.

    It only helps a person to read the files in order. The real order comes from links between records.
    """
    return _padded(_highest_file_number(stream) + 1)


def new_files(stream: Stream, new: list[Encoded], lines: list[Line]) -> dict[str, str]:
    """Return the text of each file that one command adds to the stream, by its path.

    `new` has at most one header, one contract and one handoff. With a handoff, `lines` must hold its seal.
    Raises SessionkitError if a file would be invalid.
    """
    more_changes = [item for item in new if item.schema == "changes"]
    main_records = [item for item in new if item.schema != "changes"]
    if not main_records and not lines:
        return {}
    # The last group of lines shares the file of the main records, so their seal must be in it.
    sealed_session = _session_of_handoff(main_records)
    lines = sorted(lines, key=lambda line: isinstance(line, Seal) and line.session == sealed_session)
    *earlier_groups, last_group = _groups_that_fit(stream.name, lines)

    files: dict[str, str] = {}
    number = _highest_file_number(stream) + 1
    for group in earlier_groups:
        files |= _format_2_file(stream, number, [], group)
        number += 1
    for changes in more_changes:  # These have no shorter spelling, so they keep the shape of format 1.
        name = f"{_padded(number)}-{sealed_session}-{changes.record.digest[:_DIGEST_LENGTH_IN_A_NAME]}"
        files[f"{stream.folder}/changes/{name}.yaml"] = to_yaml(changes.data).decode()
    return files | _format_2_file(stream, number, main_records, last_group)


def _data_of(record: Any) -> dict[str, Any]:
    return {"format": codec.FORMAT, **codec.encode(record)}


def _data_or_raise(document: Document, record_name: str) -> dict[str, Any]:
    if document.data is None:
        reasons = " ".join(problem.message for problem in document.problems)
        raise SessionkitError(f"That cannot go into a {record_name}. {reasons}")
    return document.data


def _session_of_handoff(new: list[Encoded]) -> str | None:
    return next((item.record.sealed.session for item in new if isinstance(item.record, Handoff)), None)


def _groups_that_fit(stream: str, lines: list[Line]) -> list[list[Line]]:
    """Halve the lines until each group fits in a file. There is always a group, even for no lines."""
    if len(lines) <= 1 or _fit_in_one_file(stream, lines):
        return [lines]
    middle = len(lines) // 2
    return _groups_that_fit(stream, lines[:middle]) + _groups_that_fit(stream, lines[middle:])


def _fit_in_one_file(stream: str, lines: list[Line]) -> bool:
    if len(lines) > _MOST_LINES_PER_FILE:
        return False
    return len(to_yaml(codec.encode_lines(stream, lines))) <= _MOST_BYTES_OF_LINES_PER_FILE


def _format_2_file(stream: Stream, number: int, new: list[Encoded], lines: list[Line]) -> dict[str, str]:
    """Return the text of the one file that holds these records and lines, under its path."""
    parts = _parts_of(stream.name, new, lines)
    data = packed(stream.name, parts)
    if parts.handoff:
        name = f"handoffs/{_padded(number)}-{parts.handoff['kind']}-{parts.handoff['sealed']['session']}"
    else:
        # A forge folds away the diff of a `session` file, since it holds nobody's words.
        holds_no_words = all(isinstance(line, Opening | Joining | Receipt) for line in lines)
        label = "session" if holds_no_words else "notes"
        name = f"ledger/{_padded(number)}-{label}-{digest_of(data)[:_DIGEST_LENGTH_IN_A_NAME]}"
    path, content = f"{stream.folder}/{name}.yaml", to_yaml(data)

    read_back = read_document(content, path, "record")
    _data_or_raise(read_back, "record")
    intended_digests = {item.record.digest for item in new} | {line.digest for line in lines}
    read_digests = {record.digest for record in records_in(path, read_back)}
    assert read_digests == intended_digests, "The file would read back as other records."
    return {path: content.decode()}


def _parts_of(stream: str, new: list[Encoded], lines: list[Line]) -> Parts:
    data_by_schema = {item.schema: item.data for item in new}
    lines_by_session: dict[str, list[Line]] = {}
    for line in lines:
        lines_by_session.setdefault(line.session, []).append(line)
    return Parts(
        header=data_by_schema.get("stream"),
        contract=data_by_schema.get("contract"),
        handoff=next((item.data for item in new if isinstance(item.record, Handoff)), None),
        batches=[codec.encode_lines(stream, session_lines) for session_lines in lines_by_session.values()],
    )


def _highest_file_number(stream: Stream) -> int:
    names = {line.file.rpartition("/")[2] for line in stream.lines if line.file}
    return max((int(match[0]) for name in names if (match := re.match(r"\d{1,6}", name))), default=0)


def _padded(number: int) -> str:
    return f"{number:02}"
