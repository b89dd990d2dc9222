"""This module packs all the records of one command into the data of one format-2 file, and unpacks them.

Format 2 is only a shorter spelling: it leaves out whatever a reader can derive. A file unpacks to the data
that format 1 holds in several files, and digests are taken of that. For example, this file

    format: 2
    kind: claims
    summary: Uploads are retried.
    sealed:
      stream: retry-k3x9
      header: {target: main}
      session: 7d2m
      by: ann@example.com
      at: 2026-01-02T10:00:00Z
      digest: D

unpacks to three parts. Each repeats the stream, the author and the time, which are left out here:

    header    title: Uploads are retried.    target: main
    handoff   summary: Uploads are retried.    does: [Uploads are retried.]    does_not: []
              scope: No governed file is changed.
              sealed: {session: 7d2m, opening: <digest of the open line>, authors: [ann@example.com]}
    batch     session: 7d2m    mode: execution    lines:
                {event: open, id: 7d2m00, after: [<digest of the header>]}
                {event: seal, id: 7d2m01, handoff: D}

D is the digest that the handoff had when it was written, so any later edit shows as a mismatch.

Packing leaves out a value only if unpacking would derive that very value. Digests are kept for ever, so
what is derived here must never change.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sessionkit.discipline.handoffs import AT_THAT_LINE
from sessionkit.discipline.modes import MODE_OF
from sessionkit.store.codec import line_digest
from sessionkit.store.documents import digest_of

FORMAT = 2
Data = dict[str, Any]

# The `sealed` mapping of a format-2 file holds keys for three records. These lists say whose each key is.
_KEYS_OF_OPEN_AND_SEAL_LINES = ("by", "at", "context", "head", "branch")
_KEYS_OF_OPEN_LINE = (
    "receives",
    "after",
    "lens",
    "with",
    "skips",
    "reason",
    "self",
    "takes_over",
    "fan_in",
    "recorded_by",
)
_KEYS_OF_HANDOFF_SEAL = ("receives", "merges", "written_after", "more_changes", "observed", "signature")
# Those keys of `sealed` that list digests. A list of one is written without its brackets.
_LINK_KEYS = ("receives", "after", "merges")

# A person wrote these parts of a header, so they stand at the top of the file and not under `sealed`.
_HEADER_WORDS = ("title", "request")
# Every other key at the top of a file is one of the handoff's own.
_NOT_HANDOFF_WORDS = ("format", "done_when", "ledger", "sealed", *_HEADER_WORDS)

_LINE_ID_ENDINGS = {"open": "00", "seal": "01"}
_MOST_PATHS_IN_A_SCOPE = 5


class Parts(NamedTuple):
    """These are the records in one file, each as its format-1 data. A batch is one session's ledger lines."""

    header: Data | None
    contract: Data | None
    handoff: Data | None
    batches: list[Data]


def packed(stream: str, parts: Parts) -> Data:
    """Return the data of the format-2 file that holds these parts. People's words come first in it.

    With a handoff, the batches must hold the line that seals it.
    """
    header, contract, handoff, batches = parts
    words: Data = {"kind": "ledger"}
    about_session: Data = {}
    if handoff:
        about_session, derived_lines = _pack_session(handoff, header, batches)
        batches = _without_lines(batches, derived_lines)
        words = _pack_handoff_words(handoff, about_session)

    sealed: Data = {"stream": stream}
    if header:
        derived = {"format": 1, "stream": stream} | _header_defaults(words, about_session)
        short_header = _without_defaults(header, derived)
        words = {"kind": words["kind"]} | _pick(short_header, _HEADER_WORDS) | words
        sealed["header"] = _omit(short_header, _HEADER_WORDS)
    if contract:
        words["done_when"] = contract["checks"]
        about_contract = _pick(contract, ("session", "red_before", "pinned"))
        if short_contract := _without_defaults(about_contract, _pick(about_session, ["session"])):
            sealed["contract"] = short_contract
    sealed |= about_session
    for key in _LINK_KEYS:
        if len(sealed.get(key, ())) == 1:
            sealed[key] = sealed[key][0]

    file = {"format": FORMAT} | words
    if batches:
        file["ledger"] = [_pick(batch, ("session", "mode", "lines")) for batch in batches]
    return file | {"sealed": sealed}


def unpacked(file: Data) -> Parts:
    """Return the records in the data of a format-2 file, which must have passed the schema `record`."""
    sealed = file["sealed"]
    in_every_part = {"format": 1, "stream": sealed["stream"]}
    header = None
    if "header" in sealed:
        header = (
            in_every_part | _header_defaults(file, sealed) | sealed["header"] | _pick(file, _HEADER_WORDS)
        )
    contract = None
    about_contract = _pick(sealed, ["session"]) | sealed.get("contract", {})
    if "done_when" in file and "session" in about_contract:
        contract = in_every_part | about_contract | {"checks": file["done_when"]}
    batches = [in_every_part | batch for batch in file.get("ledger", ())]
    if file["kind"] == "ledger":
        return Parts(header, contract, None, batches)

    own_batch = in_every_part | {"session": sealed["session"], "mode": MODE_OF[file["kind"]]}
    if "opening" in sealed:  # The line that opened the session is written out, here or in an earlier file.
        opening_digest = sealed["opening"]
        own_batch["lines"] = [_derived_seal_line(sealed)]
    else:
        open_line = _derived_open_line(sealed, header)
        opening_digest = line_digest(own_batch, open_line)
        own_batch["lines"] = [open_line, _derived_seal_line(sealed)]
    return Parts(header, contract, _unpack_handoff(file, opening_digest, contract), [*batches, own_batch])


def line_id(session: str, event: str) -> str | None:
    """Return the id of a session's `open` or `seal` line, or None for any other event.

    A session has just one of each, so their ids follow from its own and need not be written.
    """
    return session + _LINE_ID_ENDINGS[event] if event in _LINE_ID_ENDINGS else None


def default_claims_scope(paths: Iterable[str]) -> str:
    """Return the `scope` of claims whose author gave none: a sentence that names the changed paths."""
    all_paths = sorted(paths)
    if not all_paths:
        return "No governed file is changed."
    named = all_paths[:_MOST_PATHS_IN_A_SCOPE]
    rest = f" and {len(all_paths) - len(named):,} more" if len(all_paths) > len(named) else ""
    return f"The changes to {', '.join(named)}{rest}."


def _pack_session(handoff: Data, header: Data | None, batches: list[Data]) -> tuple[Data, list[Data]]:
    """Return what `sealed` says of a handoff and its session, and the ledger lines that follow from that."""
    handoff_seal = handoff["sealed"]
    own_batches = [batch for batch in batches if batch["session"] == handoff_seal["session"]]
    own_lines = [line for batch in own_batches for line in batch["lines"]]
    seal_line = next(line for line in own_lines if line["event"] == "seal")
    open_line: Data = next((line for line in own_lines if line["event"] == "open"), {})

    sealed = _pick(handoff_seal, ("session", "by", "at"))
    if seal_line["by"] != handoff_seal["by"]:
        sealed["sealed_by"] = seal_line["by"]
    sealed |= _pick(seal_line, ("context", "head", "branch"))
    derived_lines = [seal_line]

    # The open line can be derived only if it shares its time and its author with the seal line.
    about_opening = _without_defaults(_pick(open_line, _KEYS_OF_OPEN_LINE), _open_line_defaults(header))
    if _derived_open_line(sealed | about_opening, header) == open_line:
        sealed |= about_opening
        derived_lines.append(open_line)
    else:
        sealed["opening"] = handoff_seal["opening"]

    authors = handoff_seal.get("authors", [])
    if authors != _default_authors(handoff):
        sealed["authors"] = authors
    sealed |= _pick(handoff_seal, _KEYS_OF_HANDOFF_SEAL)
    if handoff_seal.get("changes"):
        sealed["files"] = handoff_seal["changes"]
    sealed["digest"] = seal_line["handoff"]
    return sealed, derived_lines


def _without_lines(batches: list[Data], unwanted: list[Data]) -> list[Data]:
    """Return the batches without these lines, and without any batch that is then empty."""
    remaining = []
    for batch in batches:
        if lines := [line for line in batch["lines"] if line not in unwanted]:
            remaining.append(batch | {"lines": lines})
    return remaining


def _pack_handoff_words(handoff: Data, sealed: Data) -> Data:
    words = _omit(handoff, _NOT_HANDOFF_WORDS)
    words = _without_defaults(words, _handoff_defaults(words, sealed))
    if "findings" in words:
        words["findings"] = [
            _without_defaults(finding, _finding_defaults(number))
            for number, finding in enumerate(words["findings"], 1)
        ]
    return words


def _unpack_handoff(file: Data, opening_digest: str, contract: Data | None) -> Data:
    sealed = file["sealed"]
    words = _omit(file, _NOT_HANDOFF_WORDS)
    if "findings" in words:
        words["findings"] = [
            _finding_defaults(number) | finding for number, finding in enumerate(words["findings"], 1)
        ]
    handoff_seal = _pick(sealed, ("stream", "session", "by", "at", *_KEYS_OF_HANDOFF_SEAL))
    handoff_seal["opening"] = opening_digest
    if contract and file["kind"] == "plan":
        handoff_seal["contract"] = digest_of(contract)
    handoff_seal["authors"] = sealed.get("authors", _default_authors(file))
    handoff_seal["changes"] = sealed.get("files")
    without_empty_values = {key: value for key, value in handoff_seal.items() if value}
    return {"format": 1} | _handoff_defaults(words, sealed) | words | {"sealed": without_empty_values}


def _derived_open_line(sealed: Data, header: Data | None) -> Data:
    line = {"event": "open", "id": line_id(sealed["session"], "open")}
    written = _pick(sealed, (*_KEYS_OF_OPEN_AND_SEAL_LINES, *_KEYS_OF_OPEN_LINE))
    return line | _open_line_defaults(header) | written


def _derived_seal_line(sealed: Data) -> Data:
    line = {"event": "seal", "id": line_id(sealed["session"], "seal"), "handoff": sealed["digest"]}
    return line | _pick(sealed, _KEYS_OF_OPEN_AND_SEAL_LINES) | {"by": sealed.get("sealed_by", sealed["by"])}


def _open_line_defaults(header: Data | None) -> Data:
    """In the file that begins a stream, the session follows the header."""
    return {"after": [digest_of(header)]} if header else {}


def _header_defaults(words: Data, sealed: Data) -> Data:
    return _pick(sealed, ("by", "at")) | {"title": words.get("summary", "")}


def _handoff_defaults(words: Data, sealed: Data) -> Data:
    if words["kind"] == "claims":
        paths = (fingerprint["path"] for fingerprint in sealed.get("files", ()))
        return {"does": [words["summary"]], "does_not": [], "scope": default_claims_scope(paths)}
    if words["kind"] == "findings":
        return {"examined": [words["summary"]], "findings": []}
    return {}


def _finding_defaults(number: int) -> Data:
    return {"id": f"F{number}", "evidence": AT_THAT_LINE, "disposition": "fix"}


def _default_authors(handoff: Data) -> list[str]:
    return [handoff["sealed"]["by"]] if handoff["kind"] in ("claims", "remediation") else []


def _pick(data: Data, keys: Iterable[str]) -> Data:
    return {key: data[key] for key in keys if key in data}


def _omit(data: Data, keys: tuple[str, ...]) -> Data:
    return {key: value for key, value in data.items() if key not in keys}


def _without_defaults(data: Data, defaults: Data) -> Data:
    return {key: value for key, value in data.items() if key not in defaults or value != defaults[key]}
