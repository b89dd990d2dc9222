"""This module reads streams out of git. It finds their files, reads each, and puts the records together.

A stream is a folder, `.sessionkit/streams/MONTH/NAME`, whose files may be of either format. A file that
cannot be read raises nothing. It becomes one of the stream's `faults`.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.handoffs import HANDOFF_TYPES, Contract, Handoff, MoreChanges
from sessionkit.discipline.integrity import PUT_BACK, RESTORE
from sessionkit.discipline.layout import STREAMS, folder_of, name_of
from sessionkit.discipline.ledger import Ending, Line, Opening, Seal, Turn
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Header, Stream
from sessionkit.git.repository import Repository
from sessionkit.git.trees import files_holding, subfolders, versions
from sessionkit.store import codec
from sessionkit.store.documents import Document, read_blobs, record_digest
from sessionkit.store.format_2 import unpacked

_STREAM_NAME = "[a-z0-9][a-z0-9-]*"
# Each of these has one group, which captures the kind of record that a file of that name holds.
_FILE_NAMES = (
    r"(stream)",
    rf"handoffs/\d+-({'|'.join(HANDOFF_TYPES)})-[\w-]+",
    r"(contract)s/[\w-]+",
    r"(ledger|changes)/[\w-]+",
)
_RECORD_PATH = re.compile(
    rf"{re.escape(STREAMS)}/\d{{4}}-\d\d/{_STREAM_NAME}/(?:{'|'.join(_FILE_NAMES)})\.ya?ml", re.ASCII
)
_KINDS_IN_BOTH_FORMATS = (*HANDOFF_TYPES, "ledger")
_RECORD_TYPES: dict[Any, type] = {
    "stream": Header,
    "contract": Contract,
    "changes": MoreChanges,
    **HANDOFF_TYPES,
}
_NO_HEADER = "The stream's header is missing. It is in this file, or in the first of format 2."
_MOST_DIGITS_IN_A_FILE_NUMBER = 6

# One command asks for the same stream several times. While anyone still holds it, the same object is handed
# out, with all that the rules have remembered on it. The key is its files' paths and versions.
_STREAMS_IN_USE: WeakValueDictionary[tuple[tuple[str, str], ...], Stream] = WeakValueDictionary()


def streams_at(repo: Repository, revision: str, folders: Iterable[str] | None = None) -> list[Stream]:
    """Return the streams that a commit has in these folders or, with None, all of its streams."""
    return read_streams(repo, record_files(repo, revision, [STREAMS] if folders is None else folders))


def stream_named(repo: Repository, revision: str, name: str) -> Stream | None:
    """Return the commit's stream of exactly this name, from whichever month, or None."""
    if not re.fullmatch(_STREAM_NAME, name):
        return None
    folders = [f"{month}/{name}" for month in subfolders(repo, revision, STREAMS)]
    streams = streams_at(repo, revision, folders)
    return streams[0] if streams else None


def streams_with_overrides(repo: Repository, revision: str) -> list[Stream]:
    """Return every stream of the commit that has an override, and perhaps some others."""
    # Every override has the key `risks`, so a text search spares reading each stream.
    return streams_at(repo, revision, folders_holding(repo, revision, ["risks"]))


def folders_mentioning(repo: Repository, revision: str, paths: Iterable[str]) -> list[str]:
    """Return the folder of every stream whose records name one of the paths, and perhaps of some others.

    The oldest month comes first.
    """
    return folders_holding(repo, revision, sorted(set(map(_searchable_part, paths))))


def folders_holding(repo: Repository, revision: str, words: list[str]) -> list[str]:
    """Return the folders of the streams that have one of these exact texts in a file, oldest month first."""
    return sorted(set(map(folder_of, files_holding(repo, revision, words, STREAMS))))


def record_files(repo: Repository, revision: str | None, folders: Iterable[str]) -> dict[str, str]:
    """Return the version of each file that a commit has in these folders, by its path."""
    wanted = sorted(set(folders))
    return versions(repo, revision, *wanted) if revision and wanted else {}


def read_streams(repo: Repository, files: Mapping[str, str]) -> list[Stream]:
    """Return the streams that these files make up, in the order of their folders.

    `files` gives versions by path. Raises SessionkitError if git lacks one of the blobs.
    """
    files_by_folder: dict[str, dict[str, str]] = {}
    for path in sorted(files):
        files_by_folder.setdefault(folder_of(path), {})[path] = files[path]

    streams: dict[str, Stream] = {}
    unread_files: dict[str, str] = {}
    for folder, stream_files in files_by_folder.items():
        if stream := _STREAMS_IN_USE.get(tuple(stream_files.items())):
            streams[folder] = stream
        else:
            unread_files |= stream_files

    documents = read_records(repo, unread_files)
    for folder, stream_files in files_by_folder.items():
        if folder not in streams:
            streams[folder] = _assemble(folder, {path: documents[path] for path in stream_files})
            _STREAMS_IN_USE[tuple(stream_files.items())] = streams[folder]
    return [streams[folder] for folder in files_by_folder]


def read_records(repo: Repository, files: Mapping[str, str]) -> dict[str, Document]:
    """Return each file as a document, by its path. `files` gives versions by path.

    A link, or a file that is not named as a record is, gets a document with a problem that says so.
    """
    blobs_and_schemas = {
        path: (object_id(version), schema)
        for path, version in files.items()
        if is_regular_file(version) and (schema := schema_of(path))
    }
    documents = read_blobs(repo, blobs_and_schemas)
    return {path: documents[path] if path in documents else _not_a_record(path) for path in files}


def schema_of(path: str) -> str | None:
    """Return the name of the schema for the record at this path, or None if no record belongs there.

    Where the file may be of either format, the name gives a schema for each, as in `claims+record`.
    """
    kind = _kind_in_name(path)
    return f"{kind}+record" if kind in _KINDS_IN_BOTH_FORMATS else kind


def records_in(path: str, document: Document) -> list[Any]:
    """Return the typed records in the file at this path, each with its digest. An invalid file has none."""
    if document.data is None:
        return []
    kind = _kind_in_name(path) or ""
    if kind not in _KINDS_IN_BOTH_FORMATS or document.data["format"] == 1:
        return _decode(kind, document.data, path)
    parts = unpacked(document.data)
    records = []
    if parts.header:
        records += _decode("stream", parts.header, path)
    if parts.contract:
        records += _decode("contract", parts.contract, path)
    if parts.handoff:
        records += _decode(parts.handoff["kind"], parts.handoff, path)
    for batch in parts.batches:
        records += _decode("ledger", batch, path)
    return records


def is_part_of(part: Stream, whole: Stream) -> bool:
    """Return whether `part` lacks some of the records of `whole`, and differs from it in nothing else."""
    return part.digests < whole.digests and all(fault.message == _NO_HEADER for fault in part.faults)


def is_from_a_newer_release(fault: Problem) -> bool:
    """Return whether the fault is that a file's format is too new for this release."""
    return "a newer sessionkit wrote this" in fault.message


def _searchable_part(path: str) -> str:
    """Return the longest part of a path that no YAML writer or formatter would escape or wrap.

    A path with no such part is searched for by the key `path`, which every fingerprint has.
    """
    parts: list[str] = re.findall(r"[\w./-]+", path, re.ASCII)
    return max(parts, key=len, default="path")


def _kind_in_name(path: str) -> str | None:
    match = _RECORD_PATH.fullmatch(path)
    return match[match.lastindex] if match and match.lastindex else None


def _decode(kind: str, data: dict[str, Any], path: str) -> list[Any]:
    if kind == "ledger":
        return codec.decode_lines(data, path)
    return [codec.decode(_RECORD_TYPES[kind], data, digest=record_digest(data), file=path)]


def _assemble(folder: str, documents: Mapping[str, Document]) -> Stream:
    name = name_of(folder)
    records: list[Any] = []
    faults: list[Problem] = []
    for path, document in documents.items():
        if document.data is None:
            faults += document.problems
        elif message := _why_out_of_place(document.data, name, path):
            faults.append(_fault(path, message))
        else:
            records += records_in(path, document)
    headers = [record for record in records if isinstance(record, Header)]
    if not headers and not faults:
        faults.append(_fault(f"{folder}/stream.yaml", _NO_HEADER))
    # Two branches may each have committed the same pending line.
    lines_by_digest = {record.digest: record for record in records if isinstance(record, Line)}
    return Stream(
        folder=folder,
        header=headers[0] if headers else Header(stream=name, title=name),
        handoffs=tuple(record for record in records if isinstance(record, Handoff)),
        contracts=tuple(record for record in records if isinstance(record, Contract)),
        more_changes=tuple(record for record in records if isinstance(record, MoreChanges)),
        lines=tuple(sorted(lines_by_digest.values(), key=_reading_order)),
        faults=tuple(map(_with_restore_as_cure, faults)),
    )


def _why_out_of_place(data: dict[str, Any], stream_name: str, path: str) -> str | None:
    """Return a message if a valid file does not belong at this path, or else None."""
    written_for = data.get("sealed", data).get("stream")
    if written_for is None:
        return "This handoff is not sealed. `sessionkit handoff --file` seals a draft."
    if written_for != stream_name:
        return f"This record was written for {written_for}, and means nothing in {stream_name}."
    # Searches of history go by a file's name, so findings must not hide under another.
    kind_in_name = _kind_in_name(path)
    if "kind" in data and data["kind"] != kind_in_name:
        return f"This record's kind is {data['kind']}, and its name says {kind_in_name}."
    return None


def _reading_order(line: Line) -> tuple[str, str, bool, int]:
    """Return a sort key that shows lines to people in a sensible order. No verdict depends on it.

    Within one second, lines go by the numbers of their files, and a session goes from its opening to its end.
    """
    file_name = (line.file or "").rpartition("/")[2]
    file_number = file_name.partition("-")[0].zfill(_MOST_DIGITS_IN_A_FILE_NUMBER)
    is_outside_a_session = line.mode is None
    beginning, middle, end = range(3)
    if is_outside_a_session:
        stage = middle
    elif isinstance(line, Opening):
        stage = beginning
    else:
        stage = end if isinstance(line, Seal | Ending | Turn) else middle
    return line.at, file_number, is_outside_a_session, stage


def _not_a_record(path: str) -> Document:
    if schema_of(path):
        return Document(None, (_fault(path, "A record must be a regular file, and this is a link."),))
    fix = Cure("git rm -qf --", path).then(Cure("git commit -qm", "chore: remove a stray file", "--", path))
    message = f"This is not a record, and nothing else may be under {STREAMS}."
    return Document(None, (Problem("invalid-record", message, fix, "Move it, or remove it:", path=path),))


def _fault(path: str, message: str) -> Problem:
    return Problem("invalid-record", message, Cure("sessionkit check"), path=path, step=Step("repair"))


def _with_restore_as_cure(fault: Problem) -> Problem:
    """Advise restoring a damaged record, because correcting it by hand would be one more edit to it."""
    if not fault.calls_for("repair") or is_from_a_newer_release(fault):
        return fault
    return replace(fault, advice=PUT_BACK, fix=RESTORE)
