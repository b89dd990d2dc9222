"""Reading streams out of git."""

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
from sessionkit.discipline.stream import Header, Stream
from sessionkit.git.repository import Repository
from sessionkit.git.trees import files_holding, subfolders, versions
from sessionkit.store import codec
from sessionkit.store.documents import Document, read_blobs, record_digest
from sessionkit.store.format_2 import unpacked

_RECORD = re.compile(
    rf"{re.escape(STREAMS)}/\d{{4}}-\d\d/[a-z0-9][a-z0-9-]*/"
    rf"(?:(stream)|handoffs/\d+-({'|'.join(HANDOFF_TYPES)})-[\w-]+|(contract)s/[\w-]+|(ledger|changes)/[\w-]+)"
    r"\.ya?ml",
    re.ASCII,
)

_TYPES: dict[Any, type] = {"stream": Header, "contract": Contract, "changes": MoreChanges, **HANDOFF_TYPES}
_NO_HEADER = "The stream's header is missing. It is in this file, or in the first of format 2."
# By their files' paths and versions. An audit asks for each stream three times.
_IN_USE: WeakValueDictionary[tuple[tuple[str, str], ...], Stream] = WeakValueDictionary()


def schema_of(path: str) -> str | None:
    """The schemas of the record at this path, one for each format, or None where no record belongs."""
    found = _RECORD.fullmatch(path)
    name = found[found.lastindex] if found and found.lastindex else None
    return f"{name}+record" if name in (*HANDOFF_TYPES, "ledger") else name


def streams_at(repo: Repository, revision: str, folders: Iterable[str] | None = None) -> list[Stream]:
    """The streams in these folders, or all."""
    return read_streams(repo, record_files(repo, revision, [STREAMS] if folders is None else folders))


def record_files(repo: Repository, revision: str | None, folders: Iterable[str]) -> dict[str, str]:
    wanted = sorted(set(folders))
    return versions(repo, revision, *wanted) if revision and wanted else {}


def stream_named(repo: Repository, revision: str, name: str) -> Stream | None:
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", name):
        return None
    folders = [f"{month}/{name}" for month in subfolders(repo, revision, STREAMS)]
    return next(iter(streams_at(repo, revision, folders)), None)


def folders_mentioning(repo: Repository, revision: str, paths: Iterable[str]) -> list[str]:
    """At least the streams whose records name one of the paths, oldest month first."""
    # The longest stretch that no YAML writer or formatter would escape or fold.
    words = sorted({max(re.findall(r"[\w./-]+", path, re.ASCII), key=len, default="path") for path in paths})
    return folders_holding(repo, revision, words)


def streams_with_overrides(repo: Repository, revision: str) -> list[Stream]:
    """And perhaps others. Every override states its risks, so this need not read each stream."""
    return streams_at(repo, revision, folders_holding(repo, revision, ["risks"]))


def folders_holding(repo: Repository, revision: str, words: list[str]) -> list[str]:
    """The streams with one of these exact texts in a file, oldest month first."""
    return sorted(set(map(folder_of, files_holding(repo, revision, words, STREAMS))))


def read_streams(repo: Repository, files: Mapping[str, str]) -> list[Stream]:
    """The streams that these files make up, given each path's version. What cannot be read is a fault."""
    by_folder: dict[str, dict[str, str]] = {}
    for path in sorted(files):
        by_folder.setdefault(folder_of(path), {})[path] = files[path]
    known = {folder: _IN_USE.get(tuple(own.items())) for folder, own in by_folder.items()}
    unread = {path: own[path] for folder, own in by_folder.items() if not known[folder] for path in own}
    documents = read_records(repo, unread)
    streams = []
    for folder, own in by_folder.items():
        streams.append(known[folder] or assemble(folder, {path: documents[path] for path in own}))
        _IN_USE[tuple(own.items())] = streams[-1]
    return streams


def read_records(repo: Repository, files: Mapping[str, str]) -> dict[str, Document]:
    documents = read_blobs(repo, sources_of(files))
    return {path: documents.get(path) or misplaced(path) for path in files}


def sources_of(files: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The blob and the schema of each that is a record."""
    return {
        path: (object_id(version), schema)
        for path, version in files.items()
        if is_regular_file(version) and (schema := schema_of(path))
    }


def misplaced(path: str) -> Document:
    if schema_of(path):
        return _faulty(path, "A record must be a regular file, and this is a link.")
    fix = Cure("git rm -qf --", path).then(Cure("git commit -qm", "chore: remove a stray file", "--", path))
    message = f"This is not a record, and nothing else may be under {STREAMS}."
    return Document(None, (Problem("invalid-record", message, fix, "Move it, or remove it:", path=path),))


def is_part_of(part: Stream, whole: Stream) -> bool:
    """Whether it lacks some of the other's files, and differs in nothing else."""
    return part.digests < whole.digests and all(fault.message == _NO_HEADER for fault in part.faults)


def assemble(folder: str, documents: Mapping[str, Document]) -> Stream:
    name = name_of(folder)
    records: list[Any] = []
    faults: list[Problem] = []
    for path, document in documents.items():
        checked = _belonging(name, path, document)
        faults += map(_with_cure, checked.problems)
        records += records_in(path, checked)
    headers = [record for record in records if isinstance(record, Header)]
    if not headers and not faults:
        missing = _faulty(f"{folder}/stream.yaml", _NO_HEADER)
        faults += map(_with_cure, missing.problems)
    lines = {record.digest: record for record in records if isinstance(record, Line)}
    return Stream(
        folder=folder,
        header=headers[0] if headers else Header(stream=name, title=name),
        handoffs=tuple(record for record in records if isinstance(record, Handoff)),
        contracts=tuple(record for record in records if isinstance(record, Contract)),
        more_changes=tuple(record for record in records if isinstance(record, MoreChanges)),
        lines=tuple(sorted(lines.values(), key=_when)),
        faults=tuple(faults),
    )


def _when(line: Line) -> tuple[str, str, bool, int]:
    """For reading only. Within one second, sessions go by their files' numbers, each from opening to end."""
    number = (line.file or "").rpartition("/")[2].partition("-")[0].zfill(6)
    stage = 0 if isinstance(line, Opening) else 2 if isinstance(line, Seal | Ending | Turn) else 1
    return line.at, number, line.mode is None, stage if line.mode else 1


def records_in(path: str, document: Document) -> list[Any]:
    if document.data is None:
        return []
    name, _, later = (schema_of(path) or "").partition("+")
    if not later or document.data["format"] == 1:
        return _decoded(name, document.data, path)
    header, contract, handoff, batches = unpacked(document.data)
    parts = [("stream", header), ("contract", contract), (document.data["kind"], handoff)]
    parts += [("ledger", batch) for batch in batches]
    return [each for kind, data in parts if data for each in _decoded(kind, data, path)]


def _decoded(kind: str, data: dict[str, Any], path: str) -> list[Any]:
    if kind == "ledger":
        return codec.decode_lines(data, path)
    return [codec.decode(_TYPES[kind], data, digest=record_digest(data), file=path)]


def _belonging(name: str, path: str, document: Document) -> Document:
    if document.data is None:
        return document
    owner = document.data.get("sealed", document.data).get("stream")
    if owner is None:
        return _faulty(path, "This handoff is not sealed. `sessionkit handoff --file` seals a draft.")
    if owner != name:
        return _faulty(path, f"This record was written for {owner}, and means nothing in {name}.")
    # Searches of history go by a file's name, so findings must not hide under another.
    named = (schema_of(path) or "").partition("+")[0]
    if document.data.get("kind", named) != named:
        return _faulty(path, f"This record's kind is {document.data['kind']}, and its name says {named}.")
    return document


def _faulty(path: str, message: str) -> Document:
    return Document(None, (Problem("invalid-record", message, Cure("sessionkit check"), path=path),))


def is_from_a_newer_release(fault: Problem) -> bool:
    return "a newer sessionkit wrote this" in fault.message


def _with_cure(problem: Problem) -> Problem:
    """Correcting a sealed record by hand would be one more edit."""
    if not problem.fix.runs("check") or is_from_a_newer_release(problem):
        return problem
    return replace(problem, advice=PUT_BACK, fix=RESTORE)
