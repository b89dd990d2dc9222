"""Records as typed values, and as the data of their files."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, cast, get_args

from msgspec import Struct
from msgspec.structs import fields, replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Extra, Handoff, Typed
from sessionkit.discipline.ledger import LINE_TYPES, Line
from sessionkit.store.documents import digest_of

FORMAT = 1  # Of the data that digests are taken of, however the file spells it.
T = TypeVar("T")

_NOT_STORED = ("digest", "file", "extra")
_FROM_THE_BATCH = ("session", "mode")
_LAST = ("decided", "rejected", "tentative", "context", "answers", "sealed")
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]|^\\s+$")


def decode(cls: type[T], data: Mapping[str, Any], **more: object) -> T:
    """The record for data that has passed its schema. `more` gives the fields that the data does not hold."""
    layout = _layout(cast(type, cls))
    values = {
        name: data[key] if type(data[key]) is str else _decoded(inner, data[key])
        for name, key, inner, _ in layout
        if key in data
    }
    if cls is Fingerprint:
        values["path"] = _unescaped(values["path"])
    elif issubclass(cls, Typed):
        values["extra"] = Extra((key, value) for key, value in data.items() if key.startswith("x-"))
    return cls(**values, **more)


def encode(record: Any) -> dict[str, Any]:
    """The record's data, without the fields that are at their defaults."""
    if isinstance(record, Fingerprint):
        record = replace(record, path=escaped_path(record.path))
    skipped = _FROM_THE_BATCH if isinstance(record, Line) else ()
    data = {
        key: _encoded(value)
        for name, key, _, default in sorted(_layout(record.__class__), key=lambda each: each[0] != "id")
        if name not in skipped and (value := getattr(record, name)) != default
    }
    data |= dict(getattr(record, "extra", ()))
    if isinstance(record, Handoff):
        return {"kind": record.kind, **dict(sorted(data.items(), key=lambda item: item[0] in _LAST))}
    return {"event": record.event, **data} if isinstance(record, Line) else data


def decode_lines(batch: Mapping[str, Any], file: str | None = None) -> list[Line]:
    return [
        decode(
            LINE_TYPES[line["event"]],
            line,
            session=batch["session"],
            mode=batch.get("mode"),
            digest=line_digest(batch, line),
            file=file,
        )
        for line in batch["lines"]
    ]


def line_digest(batch: Mapping[str, Any], line: Mapping[str, Any]) -> str:
    """It covers where the line was written, so that the line means nothing in another stream or session."""
    place = {"stream": batch["stream"], "session": batch["session"], "mode": batch.get("mode")}
    return digest_of({**place, "line": {key: line[key] for key in line if key != "signature"}})


def encode_lines(stream: str, lines: list[Line]) -> dict[str, Any]:
    """A batch of one session's lines."""
    mode = {"mode": lines[0].mode} if lines[0].mode else {}
    batch = {"format": FORMAT, "stream": stream, "session": lines[0].session, **mode}
    return {**batch, "lines": [encode(line) for line in lines]}


def escaped_path(path: str) -> str:
    """Git's paths are bytes, and YAML holds only text."""
    return _UNWRITABLE.sub(
        lambda found: "".join(f"\\x{byte:02x}" for byte in found[0].encode("utf-8", "surrogateescape")),
        path.replace("\\", "\\\\"),
    )


def _unescaped(path: str) -> str:
    if "\\" not in path:
        return path
    raw = re.sub(
        rb"\\(\\|x[0-9a-f]{2})",
        lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1][1:], 16)]),
        path.encode(),
    )
    return raw.decode("utf-8", "surrogateescape")


@cache
def _layout(cls: Any) -> list[tuple[str, str, type | None, object]]:
    """Each stored field's name, its key, the type that its mappings become, and its default."""
    stored = (each for each in fields(cls) if each.name not in _NOT_STORED)
    return [(each.name, each.encode_name, _struct_in(each.type), each.default) for each in stored]


def _struct_in(hint: Any) -> type | None:
    if isinstance(hint, type) and issubclass(hint, Struct):
        return hint
    return next(filter(None, map(_struct_in, get_args(hint))), None)


def _decoded(inner: type | None, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(inner, item) for item in value)
    if not isinstance(value, dict):
        return value
    if inner:
        return decode(inner, value)
    return tuple((key, _decoded(None, each)) for key, each in value.items() if not key.startswith("x-"))


def _encoded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    return encode(value) if isinstance(value, Struct) else value
