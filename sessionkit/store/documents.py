"""This module reads a YAML file against its schema, and takes the digest of the data.

What a file's content comes to is kept in the clone's cache. The parser and the validators are slow to load,
so they are imported only when the cache cannot answer.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import Step
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of
from sessionkit.store.schemas import schema_files
from sessionkit.store.yaml_limits import MAX_BYTES, MAX_FAULTS, MAY_BE_MORE, TOO_LARGE, Fault, Unreadable

# What some content comes to, whatever its path: its data, or else None and its faults.
_Reading = tuple[dict[str, Any] | None, Sequence[Fault]]

_CANONICAL_JSON = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False
)
# A change to any of these files of the package, or to a schema, makes the cache stale.
_CODE_THAT_READS = (
    "version.py",
    "store/documents.py",
    "store/schema*.py",
    "store/validation.py",
    "store/yaml_*.py",
    "discipline/patterns.py",
)


class Document(Struct, frozen=True):
    """A document is a file that has been read against its schema. If it has `problems`, `data` is None."""

    data: dict[str, Any] | None
    problems: tuple[Problem, ...]


def read_document(content: bytes, path: str, schema: str, repo: Repository | None = None) -> Document:
    """Return a file's content, validated and normalised by a schema such as `plan`.

    `path` is only for messages. With `repo`, the answer is looked for in its cache, and kept there.

    Digests are taken of the normalised data and kept for ever, so these steps must never change:

    - Aliases and merge keys are expanded. A `|` or `>` text loses its trailing newlines.
    - A scalar is the text that was typed, except where the schema asks for an integer or a boolean.
    - One value, where the schema asks for a list, becomes a list of one.
    - A value from a fixed set takes the schema's letter case. A path pattern loses a leading `./`.
    - An optional key with nothing after it (or `null`, or blank text) is left out. No default is filled in.
    - Under an `x-` key every scalar is text, except that nothing and `null` are None.
    """
    if repo is None:
        return _as_document(_read(content, schema), path)
    # This is the id that git would give the content, so it cannot be the id of any other blob.
    blob = sha256(b"blob %d\0" % len(content) + content).hexdigest()
    documents_cache, key = _cache_of(repo), _cache_key(blob, schema)
    reading = documents_cache.get(key)
    if reading is None:
        reading = _read(content, schema)
        documents_cache.put(key, reading)
    return _as_document(reading, path)


def read_blobs(repo: Repository, wanted: Mapping[str, tuple[str, str]]) -> dict[str, Document]:
    """Return the document at each path. `wanted` gives each path's blob id and the name of its schema.

    Raises SessionkitError if git lacks one of the blobs.
    """
    if not wanted:
        return {}
    documents_cache = _cache_of(repo)
    readings = {source: documents_cache.get(_cache_key(*source)) for source in wanted.values()}
    schemas_of_unread: dict[str, list[str]] = {}
    for (blob, schema), reading in readings.items():
        if reading is None:
            schemas_of_unread.setdefault(blob, []).append(schema)

    for blob, git_object in repo.reader.read(schemas_of_unread, MAX_BYTES):
        for schema in schemas_of_unread[blob]:
            # Git's reader gives no content for a blob that is over the limit.
            reading = (None, [TOO_LARGE]) if git_object.content is None else _read(git_object.content, schema)
            documents_cache.put(_cache_key(blob, schema), reading)
            readings[blob, schema] = reading

    for path, (blob, schema) in wanted.items():
        if readings[blob, schema] is None:
            message = (
                f"git cannot supply {path} (blob {blob}). The clone is damaged, or is partial and offline."
            )
            raise SessionkitError(message, Cure("git fsck"))
    return {path: _as_document(readings[source], path) for path, source in wanted.items()}


def read_up_to_limit(path: str) -> bytes:
    """Return a file's bytes. Of a file that is over the limit, return just enough to show that it is."""
    with open(path, "rb") as file:
        return file.read(MAX_BYTES + 1)


def digest_of(data: Mapping[str, Any]) -> str:
    """Return the SHA-256, in hex, of the data as JSON: sorted keys, no spaces, UTF-8, no ASCII escapes."""
    return sha256(_CANONICAL_JSON.encode(dict(data)).encode("utf-8", "surrogatepass")).hexdigest()


def record_digest(data: dict[str, Any]) -> str:
    """Return the digest of a record's data. It leaves out the signature, which is made over the digest."""
    if "signature" not in data.get("sealed", ()):
        return digest_of(data)
    unsigned = {key: value for key, value in data["sealed"].items() if key != "signature"}
    return digest_of(data | {"sealed": unsigned})


def parse_foreign_settings(text: str, *, is_toml: bool) -> object:
    """Return the data in another tool's YAML or TOML file. Raises ValueError if it cannot be parsed."""
    import tomllib  # noqa: PLC0415

    from ruamel.yaml import YAML  # noqa: PLC0415
    from ruamel.yaml.error import YAMLError  # noqa: PLC0415

    try:
        return tomllib.loads(text) if is_toml else YAML(typ="safe").load(text)
    except YAMLError as error:
        raise ValueError(error) from error


def _read(content: bytes, schema: str) -> _Reading:
    if len(content) > MAX_BYTES:
        return None, [TOO_LARGE]
    from sessionkit.store.validation import valid_data  # noqa: PLC0415
    from sessionkit.store.yaml_reader import parse  # noqa: PLC0415

    try:
        return valid_data(parse(content), schema), ()
    except Unreadable as error:
        return None, _faults_to_show(error.faults)


def _faults_to_show(faults: list[Fault]) -> list[Fault]:
    """Return the faults in the order of the file, each once. Past the limit, the last says so."""
    in_order = sorted(dict.fromkeys(faults), key=lambda fault: fault[0])
    if len(faults) <= MAX_FAULTS:
        return in_order
    shown = in_order[:MAX_FAULTS]
    last_line, _ = shown[-1]
    return [*shown, (last_line, MAY_BE_MORE)]


def _as_document(reading: _Reading, path: str) -> Document:
    data, faults = reading
    if not faults:
        return Document(data, ())
    looks_like_a_flag = path.startswith("-") and path != "-"
    fix = Cure("sessionkit check", f"./{path}" if looks_like_a_flag else path)
    advice = "Correct it, then check it again:"
    problems = (
        Problem("invalid-record", text, fix, advice, path=path, line=line, step=Step("repair"))
        for line, text in faults
    )
    return Document(None, tuple(problems))


def _cache_of(repo: Repository) -> Cache:
    return Cache(repo, "documents", _reader_version())


def _cache_key(blob: str, schema: str) -> str:
    return f"{blob}.{schema}"


@cache
def _reader_version() -> str:
    return version_of(*_CODE_THAT_READS, schema_files())
