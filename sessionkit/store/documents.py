"""Reading a YAML file against its schema. The parser is loaded only when the cache cannot answer."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from typing import Any, TypeVar

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.problems import Problem
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of
from sessionkit.store.schemas import schema_files
from sessionkit.store.yaml_limits import MAX_BYTES, MAX_FAULTS, TOO_LARGE, Fault, Unreadable

# What a blob's content comes to, whatever its path: the data, its digest and the faults.
_Reading = tuple[dict[str, Any] | None, str, Sequence[Fault]]


_J = TypeVar("_J")
_R = TypeVar("_R")
_WORTH_A_PROCESS = 300  # Files.


class Document(Struct, frozen=True):
    """With any problem, `data` is None and `digest` is empty."""

    data: dict[str, Any] | None
    problems: tuple[Problem, ...]
    digest: str


def read_document(content: bytes, path: str, schema: str, repo: Repository | None = None) -> Document:
    """Validate and normalise a file against a schema such as `plan`. `path` is only for messages.

    With `repo` the answer is kept in its cache, which spares the next command the import of jsonschema.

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
    if not (reading := kept.get(f"{blob}.{schema}")):
        kept.put(f"{blob}.{schema}", reading := _read(content, schema))
    return _document(reading, path)


def read_blobs(repo: Repository, wanted: Mapping[str, tuple[str, str]]) -> dict[str, Document]:
    """The document at each path, given its blob id and schema. Raises SessionkitError if git lacks a blob."""
    if not wanted:
        return {}
    kept = Cache(repo, "documents", _reader_version())
    readings: dict[tuple[str, str], _Reading] = {}
    missed: dict[str, list[str]] = {}
    for blob, schema in dict.fromkeys(wanted.values()):
        if reading := kept.get(f"{blob}.{schema}"):
            readings[blob, schema] = reading
        else:
            missed.setdefault(blob, []).append(schema)
    contents = repo.reader.read(list(missed), MAX_BYTES)
    jobs = ((blob, schema, found.content) for blob, found in contents for schema in missed.pop(blob))
    readings |= _mapped(partial(_read_and_keep, kept), jobs, is_many=len(missed) > _WORTH_A_PROCESS)
    if missed:
        raise _unavailable(next(iter(missed)), wanted)
    return {path: _document(readings[source], path) for path, source in wanted.items()}


def digest_of(data: Mapping[str, Any]) -> str:
    """SHA-256, in hex, of the data as JSON with sorted keys and no spaces, in UTF-8 with no ASCII escapes."""
    text = json.dumps(dict(data), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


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
        return None, "", [TOO_LARGE]
    from sessionkit.store.yaml_reader import parse  # noqa: PLC0415

    try:
        tree = parse(content)
        # Only now, so that a file past a limit is refused without the wait for jsonschema.
        from sessionkit.store.validation import valid_data  # noqa: PLC0415

        data = valid_data(tree, schema)
    except Unreadable as error:
        faults = sorted(dict.fromkeys(error.faults), key=lambda fault: fault[0])
        if len(error.faults) > MAX_FAULTS:
            faults = faults[:MAX_FAULTS]
            faults.append((faults[-1][0], "There may be more errors than these. Correct them first."))
        return None, "", faults
    return data, record_digest(data), ()


def _read_and_keep(kept: Cache, job: tuple[str, str, bytes | None]) -> tuple[tuple[str, str], _Reading]:
    blob, schema, content = job
    reading: _Reading = (None, "", [TOO_LARGE]) if content is None else _read(content, schema)
    kept.put(f"{blob}.{schema}", reading)
    return (blob, schema), reading


def _mapped(work: Callable[[_J], _R], jobs: Iterable[_J], *, is_many: bool) -> Iterable[_R]:
    """On several cores where a process can be forked. Another kind would run the caller's script again."""
    if (
        is_many
        and sys.platform == "linux"
        and threading.active_count() == 1
        and (cores := len(os.sched_getaffinity(0))) > 1
    ):
        import multiprocessing  # noqa: PLC0415

        import_module("sessionkit.store.validation")  # Once, and not in each.
        with contextlib.suppress(OSError, NotImplementedError):  # A sandbox may have no semaphores.
            pool = multiprocessing.get_context("fork").Pool(
                min(cores, 4), signal.signal, (signal.SIGINT, signal.SIG_IGN)
            )
            return _from_pool(pool, work, jobs)
    return map(work, jobs)


def _from_pool(pool: Any, work: Callable[[_J], _R], jobs: Iterable[_J]) -> Iterator[_R]:
    with pool:
        yield from pool.imap_unordered(work, jobs, 50)


def _document(reading: _Reading, path: str) -> Document:
    data, digest, faults = reading
    if not faults:
        return Document(data, (), digest)
    fix = Cure("sessionkit check", f"./{path}" if path.startswith("-") and path != "-" else path)
    advice = "Correct it, then check it again:"
    problems = (Problem("invalid-record", text, fix, advice, path=path, line=line) for line, text in faults)
    return Document(None, tuple(problems), "")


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
