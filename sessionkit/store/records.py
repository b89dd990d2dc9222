"""New records as files. Each is read back first, so that its digest is the one that readers get."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.ledger import Line, Opening
from sessionkit.discipline.stream import Stream
from sessionkit.store import codec
from sessionkit.store.documents import Document, digest_of, read_document
from sessionkit.store.yaml_limits import MAX_BYTES
from sessionkit.store.yaml_writer import to_yaml

_LINES_PER_FILE = 1000


class Encoded(NamedTuple):
    record: Any  # With its digest, and with no file yet.
    text: str


def encoded(record: Any, schema: str) -> Encoded:
    content = to_yaml({"format": codec.FORMAT, **codec.encode(record)})
    document = read_document(content, schema, schema)
    return Encoded(
        codec.decode(type(record), _data(document, schema), digest=document.digest), content.decode()
    )


def as_stored(stream: str, line: Line) -> Line:
    document = read_document(to_yaml(codec.encode_lines(stream, [line])), "ledger", "ledger")
    return codec.decode_lines(_data(document, "ledger line"), None)[0]


def ledger_files(stream: Stream, lines: list[Line], numbers: dict[str, str]) -> dict[str, str]:
    """One batch for each session, split where it is long."""
    files = {}
    for session in dict.fromkeys(line.session for line in lines):
        for batch in _batches(stream.name, [line for line in lines if line.session == session]):
            data, first = codec.encode_lines(stream.name, batch), batch[0]
            parts = [numbers[session], *([first.mode] if first.mode else []), session]
            parts += [] if isinstance(first, Opening) else [digest_of(data)[:8]]
            files[f"{stream.folder}/ledger/{'-'.join(parts)}.yaml"] = to_yaml(data).decode()
    return files


def session_numbers(stream: Stream) -> dict[str, str]:
    """The prefix of each session's file names. It only helps a reader: order comes from links."""
    numbers = {
        line.session: int(found[0])
        for line in stream.lines
        if line.mode and line.file and (found := re.match(r"\d{1,6}", line.file.rpartition("/")[2]))
    }
    for line in stream.lines:
        numbers.setdefault(line.session, max(numbers.values(), default=0) + (line.mode is not None))
    return {session: f"{number:02}" for session, number in numbers.items()}


def _batches(stream: str, lines: list[Line]) -> Iterator[list[Line]]:
    fits = len(lines) <= _LINES_PER_FILE and len(to_yaml(codec.encode_lines(stream, lines))) <= MAX_BYTES // 2
    if fits or len(lines) == 1:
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
