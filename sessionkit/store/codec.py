"""This module converts between records as typed values and records as plain data, in dicts and lists.

The plain data is always in the shape of format 1, which digests are taken of. `format_2` respells it for a
file. Digests are kept for ever, so the data that a record encodes to must never change.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast, get_args

from msgspec import Struct
from msgspec.structs import fields, replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import Extra, Handoff, Typed
from sessionkit.discipline.ledger import LINE_TYPES, Line
from sessionkit.store.documents import digest_of

FORMAT = 1  # The `format` in the data that digests are taken of, however the file spells it.
T = TypeVar("T")

_FIELDS_NOT_STORED = ("digest", "file", "extra")
_FIELDS_OF_THE_BATCH = ("session", "mode")  # A ledger stores these once for a batch, and not in each line.
_LAST_KEYS_OF_A_HANDOFF = ("decided", "rejected", "tentative", "context", "answers", "sealed")
# This matches a control character, a byte that is not UTF-8, or a path that is all white space.
_UNWRITABLE_IN_A_PATH = re.compile("[\x00-\x1f\x7f\udc80-\udcff]|^\\s+$")
_ESCAPE_IN_A_PATH = re.compile(rb"\\(?:\\|x(?P<hex>[0-9a-f]{2}))")


class _StoredField(NamedTuple):
    name: str  # In the struct.
    key: str  # In the data.
    struct_type: type | None  # What a mapping in this field becomes.
    default: object


def decode(cls: type[T], data: Mapping[str, Any], **other_fields: object) -> T:
    """Return the `cls` that valid data describes. `other_fields` are those that the data does not hold."""
    values = {
        name: _decode_value(data[key], struct_type)
        for name, key, struct_type, _ in _stored_fields(cast(type, cls))
        if key in data
    }
    if cls is Fingerprint:
        values["path"] = _unescaped_path(values["path"])
    elif issubclass(cls, Typed):
        values["extra"] = Extra((key, value) for key, value in data.items() if key.startswith("x-"))
    return cls(**values, **other_fields)


def encode(record: Any) -> dict[str, Any]:
    """Return a record's data, without the fields that are at their defaults."""
    if isinstance(record, Fingerprint):
        record = replace(record, path=escaped_path(record.path))
    data = {}
    for name, key, _, default in _stored_fields(record.__class__):
        value = getattr(record, name)
        if value != default:
            data[key] = _encode_value(value)
    if isinstance(record, Typed):
        data |= dict(record.extra)

    if isinstance(record, Handoff):
        last = {key: data.pop(key) for key in list(data) if key in _LAST_KEYS_OF_A_HANDOFF}
        return {"kind": record.kind} | data | last
    if isinstance(record, Line):
        return {"event": record.event} | {key: data[key] for key in data if key not in _FIELDS_OF_THE_BATCH}
    return data


def decode_lines(batch: Mapping[str, Any], file: str | None = None) -> list[Line]:
    """Return the lines in a batch, each with its digest. A batch is the data of some lines of one session."""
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


def encode_lines(stream: str, lines: list[Line]) -> dict[str, Any]:
    """Return the batch that holds these lines, which must all be of one session."""
    batch: dict[str, Any] = {"format": FORMAT, "stream": stream, "session": lines[0].session}
    if lines[0].mode:
        batch["mode"] = lines[0].mode
    batch["lines"] = [encode(line) for line in lines]
    return batch


def line_digest(batch: Mapping[str, Any], line: Mapping[str, Any]) -> str:
    """Return a ledger line's digest. It covers the stream and the session, so a copy elsewhere is void."""
    unsigned = {key: value for key, value in line.items() if key != "signature"}
    return digest_of(
        {"stream": batch["stream"], "session": batch["session"], "mode": batch.get("mode"), "line": unsigned}
    )


def escaped_path(path: str) -> str:
    r"""Return a path as a record spells it. Git's paths are bytes, and YAML holds only text.

    A backslash is doubled. A control character, or a byte that is not UTF-8, becomes `\xNN`.
    """

    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode("utf-8", "surrogateescape"))

    return _UNWRITABLE_IN_A_PATH.sub(escape, path.replace("\\", "\\\\"))


def _unescaped_path(path: str) -> str:
    if "\\" not in path:
        return path

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match["hex"].decode()) if match["hex"] else b"\\"

    return _ESCAPE_IN_A_PATH.sub(unescape, path.encode()).decode("utf-8", "surrogateescape")


@cache
def _stored_fields(cls: Any) -> list[_StoredField]:
    """Return the fields of a struct that its data holds, in the order of a file: `id` comes first."""
    stored = [
        _StoredField(field.name, field.encode_name, _struct_type_in(field.type), field.default)
        for field in fields(cls)
        if field.name not in _FIELDS_NOT_STORED
    ]
    return sorted(stored, key=lambda field: field.name != "id")


def _struct_type_in(annotation: Any) -> type | None:
    """Return the struct that a type mentions, such as Choice for `tuple[Choice, ...]`, or None."""
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        return annotation
    for argument in get_args(annotation):
        if struct_type := _struct_type_in(argument):
            return struct_type
    return None


def _decode_value(value: Any, struct_type: type | None) -> Any:
    """Return the value in immutable form. A mapping becomes the struct or, with none, a tuple of pairs."""
    if isinstance(value, list):
        return tuple(_decode_value(item, struct_type) for item in value)
    if not isinstance(value, dict):
        return value
    if struct_type:
        return decode(struct_type, value)
    return tuple(
        (key, _decode_value(child, None)) for key, child in value.items() if not key.startswith("x-")
    )


def _encode_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encode_value(item) for item in value]
    return encode(value) if isinstance(value, Struct) else value
