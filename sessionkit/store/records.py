"""New records as files. Each is read back first, so that its digest is what readers get."""

import re
from collections.abc import Iterator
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

_LINES_PER_FILE = 1000
_FINGERPRINTS_PER_FILE = 500


class Encoded(NamedTuple):
    record: Any  # With its digest, and with no file yet.
    schema: str
    data: dict[str, Any]


def encoded(record: Any, schema: str) -> Encoded:
    """Return the record as a reader would get it. Raises SessionkitError if its schema refuses it."""
    document = read_document(to_yaml({"format": codec.FORMAT, **codec.encode(record)}), schema, schema)
    data = _data(document, schema)
    return Encoded(codec.decode(type(record), data, digest=record_digest(data)), schema, data)


def unchecked(record: Any, schema: str) -> Encoded:
    """With its digest, at no cost in libraries. Whoever stores it learns then whether it is valid."""
    data = {"format": codec.FORMAT, **codec.encode(record)}
    return Encoded(replace(record, digest=digest_of(data)), schema, data)


def unchecked_line(stream: str, line: Line) -> Line:
    return codec.decode_lines(codec.encode_lines(stream, [line]))[0]


def new_files(stream: Stream, new: list[Encoded], lines: list[Line]) -> dict[str, str]:
    """The text of each file that one command adds, by its path."""
    numbers = _session_numbers(stream)
    # Fingerprints that do not fit in their handoff have files of their own in both formats.
    apart = [each for each in new if each.schema == "changes"]
    files = {_name_of(each, new, numbers): to_yaml(each.data).decode() for each in apart}
    together = [each for each in new if each not in apart]
    if not _fit(stream.name, lines):  # A flood of pending lines stays in the older, divided form.
        own = {each.record.sealed.session for each in together if isinstance(each.record, Handoff)}
        kept: list[Line] = [
            line for line in lines if line.session in own and isinstance(line, Opening | Seal)
        ]
        files |= _ledger_files(stream, [line for line in lines if line not in kept], numbers)
        lines = kept
    if together or lines:
        files |= _one_file(stream, together, lines)
    return {f"{stream.folder}/{name}": text for name, text in files.items()}


def as_stored(stream: str, line: Line) -> Line:
    document = read_document(to_yaml(codec.encode_lines(stream, [line])), "ledger", "ledger")
    return codec.decode_lines(_data(document, "ledger line"), None)[0]


def in_files(edits: tuple[Fingerprint, ...]) -> list[tuple[Fingerprint, ...]]:
    """Those that go into their handoff, and then those of each further file."""
    starts = range(0, len(edits), _FINGERPRINTS_PER_FILE)
    return [edits[start : start + _FINGERPRINTS_PER_FILE] for start in starts] or [()]


def next_number(stream: Stream) -> str:
    return f"{max(map(_number_of, stream.lines), default=0) + 1:02}"


def _name_of(record: Encoded, new: list[Encoded], numbers: dict[str, str]) -> str:
    if record.schema == "stream":
        return "stream.yaml"
    if record.schema == "contract":
        return f"contracts/{numbers[record.record.session]}-{record.record.session}.yaml"
    session = next(each.record.sealed.session for each in new if isinstance(each.record, Handoff))
    if record.schema == "changes":
        return f"changes/{numbers[session]}-{session}-{record.record.digest[:8]}.yaml"
    return f"handoffs/{numbers[session]}-{record.schema}-{session}.yaml"


def _one_file(stream: Stream, new: list[Encoded], lines: list[Line]) -> dict[str, str]:
    found = {"handoff" if isinstance(each.record, Handoff) else each.schema: each.data for each in new}
    batches = [codec.encode_lines(stream.name, each) for each in _by_session(lines)]
    handoff = found.get("handoff")
    data = packed(stream.name, Parts(found.get("stream"), found.get("contract"), handoff, batches))
    number = next_number(stream)
    if handoff:
        name = f"handoffs/{number}-{handoff['kind']}-{handoff['sealed']['session']}.yaml"
    else:  # The name tells a pull request's diff what to fold.
        is_silent = all(isinstance(line, Opening | Joining | Receipt) for line in lines)
        name = f"ledger/{number}-{'session' if is_silent else 'notes'}-{digest_of(data)[:8]}.yaml"
    content, path = to_yaml(data), f"{stream.folder}/{name}"
    document = read_document(content, path, "record")
    _data(document, "record")
    meant = {each.record.digest for each in new} | {line.digest for line in lines}
    assert {each.digest for each in records_in(path, document)} == meant, (
        "The file would read back otherwise."
    )
    return {name: content.decode()}


def _ledger_files(stream: Stream, lines: list[Line], numbers: dict[str, str]) -> dict[str, str]:
    """One batch for each session, split where it is long."""
    files = {}
    for batch in (batch for own in _by_session(lines) for batch in _batches(stream.name, own)):
        data, first = codec.encode_lines(stream.name, batch), batch[0]
        parts = [numbers[first.session], *([first.mode] if first.mode else []), first.session]
        parts += [] if isinstance(first, Opening) else [digest_of(data)[:8]]
        files[f"ledger/{'-'.join(parts)}.yaml"] = to_yaml(data).decode()
    return files


def _by_session(lines: list[Line]) -> list[list[Line]]:
    sessions: dict[str, list[Line]] = {}
    for line in lines:
        sessions.setdefault(line.session, []).append(line)
    return list(sessions.values())


def _number_of(line: Line) -> int:
    found = re.match(r"\d{1,6}", (line.file or "").rpartition("/")[2])
    return int(found[0]) if found else 0


def _session_numbers(stream: Stream) -> dict[str, str]:
    """The prefix of each session's file names. It only helps a reader: order comes from links."""
    numbers = {line.session: _number_of(line) for line in stream.lines if line.mode and line.file}
    for line in stream.lines:
        numbers.setdefault(line.session, max(numbers.values(), default=0) + (line.mode is not None))
    return {session: f"{number:02}" for session, number in numbers.items()}


def _fit(stream: str, lines: list[Line]) -> bool:
    if len(lines) > _LINES_PER_FILE:
        return False
    return not lines or len(to_yaml(codec.encode_lines(stream, lines))) <= MAX_BYTES // 2


def _batches(stream: str, lines: list[Line]) -> Iterator[list[Line]]:
    if len(lines) == 1 or _fit(stream, lines):
        yield lines
    else:
        yield from _batches(stream, lines[: len(lines) // 2])
        yield from _batches(stream, lines[len(lines) // 2 :])


def _data(document: Document, what: str) -> dict[str, Any]:
    if document.data is None:
        raise SessionkitError(
            f"That cannot go into a {what}. " + " ".join(each.message for each in document.problems)
        )
    return document.data
