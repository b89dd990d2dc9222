"""Handoffs as people type them."""

import re

from msgspec.structs import replace

from sessionkit.discipline.errors import Refused
from sessionkit.discipline.handoffs import HANDOFF_TYPES, Handoff, Sealed
from sessionkit.discipline.modes import Kind
from sessionkit.store import codec
from sessionkit.store.documents import read_document

_TELLING_KEYS: dict[Kind, str] = {
    "plan": "done_when|invalid_if|assumptions|deferred",
    "synthesis": "possibilities|tensions|frames",
    "findings": "examined|findings",
    "claims": "does|does_not",
    "remediation": "items",
}


def read_draft(content: bytes, path: str, kind: Kind) -> Handoff:
    """Raises Refused, with every problem of the file."""
    document = read_document(content, path, kind)
    if document.data is None:
        raise Refused(document.problems, f"The {kind} cannot be read.")
    return replace(codec.decode(HANDOFF_TYPES[kind], document.data), sealed=Sealed())


def kind_of(content: bytes) -> Kind | None:
    """The kind that a draft looks like, valid or not."""
    text = content.replace(b"\0", b"").decode("latin-1")  # Good enough for keys in UTF-16, too.
    text = "\n" + text.lstrip("\xef\xbb\xbf\xfe\xff")
    if not any(key in text for keys in _TELLING_KEYS.values() for key in keys.split("|")):
        return None  # Far quicker than the search below.
    for lead in (r"[\r\n]", r"[\r\n{,\"'][ \t]*+"):  # An unindented key says more than one that may be prose.
        found = set(re.findall(rf"{lead}([a-z_]++)[\"']?[ \t]*+:", text))
        counts = {kind: len(found.intersection(keys.split("|"))) for kind, keys in _TELLING_KEYS.items()}
        if counts[best := max(counts, key=lambda kind: counts[kind])]:
            return best
    return None


def schema_of_loose(name: str, content: bytes) -> str | None:
    """The schema of a file outside its usual place, where it is not a handoff."""
    if re.search(r"policy[^/]*$", name) and kind_of(content) is None:
        return "policy"
    telling = {"ledger": b"lines", "contract": b"checks", "stream": b"target", "changes": b"changes"}
    return next((schema for schema, key in telling.items() if re.search(rb"(?m)^%s:" % key, content)), None)
