"""Reading a YAML file against its schema. The parser is loaded only when the cache cannot answer."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from typing import Any

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.problems import Problem
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of
from sessionkit.local.workers import side_by_side
from sessionkit.store.schemas import schema_files
from sessionkit.store.yaml_limits import MAX_BYTES, MAX_FAULTS, MAY_BE_MORE, TOO_LARGE, Fault, Unreadable

# What a blob's content comes to, whatever its path: the data and the faults.
_Reading = tuple[dict[str, Any] | None, Sequence[Fault]]

_Batch = tuple[tuple[str, str], ...]  # Blobs with their schemas, which share an entry in the cache.
_Job = tuple[_Batch, list[bytes | None]]
_MANY = 200  # Files.
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False)


class Document(Struct, frozen=True):
    """With any problem, `data` is None."""

    data: dict[str, Any] | None
    problems: tuple[Problem, ...]


def read_document(content: bytes, path: str, schema: str, repo: Repository | None = None) -> Document:
    """Validate and normalise a file against a schema such as `plan`. `path` is only for messages.

    With `repo` the answer is kept in its cache, which spares the next command the import of the parser.

    Digests are taken of the normalised data and kept for ever, so these steps must never change:

    - Aliases and merge keys are expanded. A `|` or `>` text loses its trailing newlines.
    - A scalar is the text that was typed, except where the schema asks for an integer or a boolean.
    - One value, where the schema asks for a list, becomes a list of one.
    - A value from a fixed set takes the schema's letter case. A path pattern loses a leading `./`.
    - An optional key with nothing after it (or `null`, or blank text) is left out. No default is filled in.
    - Under an `x-` key every scalar is text, except that nothing and `null` are None.
    """
    if repo is None:
        return _document(_read(content, schema), path)

    kept = Cache(repo, "documents", _reader_version())
    blob = sha256(b"blob %d\0" % len(content) + content).hexdigest()  # As git would, so no key can clash.
    batch = ((blob, schema),)
    return _document((kept.get(_key(batch)) or _read_and_keep(kept, (batch, [content])))[0], path)


def read_blobs(repo: Repository, wanted: Mapping[str, tuple[str, str]]) -> dict[str, Document]:
    """The document at each path, given its blob id and schema. Raises SessionkitError if git lacks a blob."""
    if not wanted:
        return {}
    kept = Cache(repo, "documents", _reader_version())
    known = {batch: kept.get(_key(batch)) for batch in _batches(wanted)}
    missed = [batch for batch, found in known.items() if not found]
    known |= zip(missed, _read_batches(repo, wanted, missed, kept), strict=True)
    readings = {source: each for batch in known for source, each in zip(batch, known[batch], strict=True)}
    return {path: _document(readings[source], path) for path, source in wanted.items()}


def digest_of(data: Mapping[str, Any]) -> str:
    """SHA-256, in hex, of the data as JSON with sorted keys and no spaces, in UTF-8 with no ASCII escapes."""
    return sha256(_CANONICAL.encode(dict(data)).encode("utf-8", "surrogatepass")).hexdigest()


def record_digest(data: dict[str, Any]) -> str:
    """A signature is made over the digest, so the digest cannot cover it."""
    if "signature" not in data.get("sealed", ()):
        return digest_of(data)
    return digest_of(
        data | {"sealed": {key: value for key, value in data["sealed"].items() if key != "signature"}}
    )


def read_start(path: str) -> bytes:
    """A whole record, or enough of a larger file to tell that it is too large."""
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def _read(content: bytes, schema: str) -> _Reading:
    if len(content) > MAX_BYTES:
        return None, [TOO_LARGE]
    from sessionkit.store.validation import valid_data  # noqa: PLC0415
    from sessionkit.store.yaml_reader import parse  # noqa: PLC0415

    try:
        data = valid_data(parse(content), schema)
    except Unreadable as error:
        faults = sorted(dict.fromkeys(error.faults), key=lambda fault: fault[0])
        if len(error.faults) > MAX_FAULTS:
            faults = faults[:MAX_FAULTS]
            faults.append((faults[-1][0], MAY_BE_MORE))
        return None, faults
    return data, ()


def _batches(wanted: Mapping[str, tuple[str, str]]) -> list[_Batch]:
    """Among many, a stream's files go together: to write an entry costs a third as much as to parse one."""
    groups: dict[object, list[tuple[str, str]]] = {}
    for path, source in sorted(wanted.items()):
        groups.setdefault(folder_of(path) if len(wanted) > _MANY else path, []).append(source)
    return list(dict.fromkeys(map(tuple, groups.values())))


def _key(batch: _Batch) -> str:
    return sha256(ascii(batch).encode()).hexdigest()


def _read_batches(
    repo: Repository, wanted: Mapping[str, tuple[str, str]], batches: list[_Batch], kept: Cache
) -> Iterator[list[_Reading]]:
    work = partial(_read_and_keep, kept)
    blobs = list(dict.fromkeys(blob for batch in batches for blob, _ in batch))
    contents = {blob: found.content for blob, found in repo.reader.read(blobs, MAX_BYTES)}
    if missing := [blob for blob in blobs if blob not in contents]:
        raise _unavailable(missing[0], wanted)
    jobs = [(batch, [contents[blob] for blob, _ in batch]) for batch in batches]
    return side_by_side(work, jobs) if len(blobs) > _MANY else map(work, jobs)


def _read_and_keep(kept: Cache, job: _Job) -> list[_Reading]:
    batch, contents = job
    readings: list[_Reading] = [
        (None, [TOO_LARGE]) if content is None else _read(content, schema)
        for (_, schema), content in zip(batch, contents, strict=True)
    ]
    kept.put(_key(batch), readings)
    return readings


def _document(reading: _Reading, path: str) -> Document:
    data, faults = reading
    if not faults:
        return Document(data, ())
    fix = Cure("sessionkit check", f"./{path}" if path.startswith("-") and path != "-" else path)
    advice = "Correct it, then check it again:"
    problems = (Problem("invalid-record", text, fix, advice, path=path, line=line) for line, text in faults)
    return Document(None, tuple(problems))


def _unavailable(blob: str, wanted: Mapping[str, tuple[str, str]]) -> SessionkitError:
    path = next(path for path, source in wanted.items() if source[0] == blob)
    return SessionkitError(
        f"git cannot supply {path} (blob {blob}). The clone is damaged, or is partial and offline.",
        Cure("git fsck"),
    )


@cache
def _reader_version() -> str:
    code = (
        "store/documents.py",
        "store/schema*.py",
        "store/valid*.py",
        "store/yaml_*.py",
        "discipline/patterns.py",
    )
    return version_of("__init__.py", *code, schema_files())


def plain_data(text: str, *, is_toml: bool) -> object:
    """Another tool's settings. Raises ValueError."""
    import tomllib  # noqa: PLC0415

    from ruamel.yaml import YAML  # noqa: PLC0415
    from ruamel.yaml.error import YAMLError  # noqa: PLC0415

    try:
        return tomllib.loads(text) if is_toml else YAML(typ="safe").load(text)
    except YAMLError as error:
        raise ValueError(error) from error
