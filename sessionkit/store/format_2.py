"""Format 2: all the records of one command in one file, without what the reader can derive.

It is only a spelling. A file unpacks to the data that format 1 would hold in several, and digests are taken
of that, so the laws know of no format. Digests are kept for ever: what is derived here must never change.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sessionkit.discipline.handoffs import AT_THAT_LINE
from sessionkit.discipline.modes import MODE_OF
from sessionkit.store.codec import line_digest
from sessionkit.store.documents import digest_of

FORMAT = 2
Data = dict[str, Any]
_OF_THE_SITTING = ("by", "at", "context", "head", "branch")  # An opening and its seal have these in common.
_OF_THE_OPENING = (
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
_OF_THE_HANDOFF = ("receives", "merges", "written_after", "more_changes", "observed", "signature")
_OF_THE_HEADER = ("title", "request")
_NOT_OF_THE_HANDOFF = ("format", "done_when", "ledger", "sealed", *_OF_THE_HEADER)
_LINKS = ("receives", "after", "merges")
_IDS = {"open": "00", "seal": "01"}


class Parts(NamedTuple):
    """The data of each record, as format 1 has it. `batches` are those of the ledger."""

    header: Data | None
    contract: Data | None
    handoff: Data | None
    batches: list[Data]


def line_id(session: str, event: str) -> str | None:
    """A session has one opening and one seal, so their ids need not be written."""
    return session + _IDS[event] if event in _IDS else None


def scope_of(paths: Iterable[str]) -> str:
    """What claims are about, unless their author says."""
    listed = sorted(paths)
    more = f" and {len(listed) - 5:,} more" if len(listed) > 5 else ""
    return f"The changes to {', '.join(listed[:5])}{more}." if listed else "No governed file is changed."


def unpacked(record: Data) -> Parts:
    """`record` has passed its schema."""
    sealed = record["sealed"]
    own = {"format": 1, "stream": sealed["stream"]}
    header = contract = None
    if "header" in sealed:
        header = own | _header_defaults(record) | sealed["header"] | _only(record, _OF_THE_HEADER)
    if "done_when" in record and "session" in sealed | sealed.get("contract", {}):
        contract = (
            own | _only(sealed, ["session"]) | sealed.get("contract", {}) | {"checks": record["done_when"]}
        )
    batches = [own | batch for batch in record.get("ledger", ())]
    if record["kind"] == "ledger":
        return Parts(header, contract, None, batches)

    place = own | {"session": sealed["session"], "mode": MODE_OF[record["kind"]]}
    lines = [] if "opening" in sealed else [_opening(sealed, header)]
    seal = _only(sealed, ("stream", "session", "by", "at", *_OF_THE_HANDOFF))
    seal["opening"] = sealed.get("opening") or line_digest(place, lines[0])
    seal |= {"contract": digest_of(contract)} if contract and record["kind"] == "plan" else {}
    seal |= {"authors": sealed.get("authors", _usual_authors(record)), "changes": sealed.get("files")}
    words = {key: value for key, value in record.items() if key not in _NOT_OF_THE_HANDOFF}
    words |= _each_finding(words, lambda finding, defaults: defaults | finding)
    handoff = {"format": 1} | _handoff_defaults(record) | words | {"sealed": _given(seal)}
    return Parts(header, contract, handoff, [*batches, place | {"lines": [*lines, _seal(sealed)]}])


def packed(stream: str, parts: Parts) -> Data:
    """The person's words first, and the seal last."""
    header, contract, handoff, batches = parts
    words: Data = {"kind": "ledger"}
    sealed: Data = {}
    if handoff:
        words = {key: value for key, value in handoff.items() if key not in _NOT_OF_THE_HANDOFF}
        sealed, batches = _sitting(handoff, header, batches)
        words = _less(words, _handoff_defaults(words | {"sealed": sealed}))
        words |= _each_finding(words, _less)
    first: Data = {"stream": stream}
    if header:
        about = _less(header, _header_defaults(words | {"sealed": sealed}) | {"format": 1, "stream": stream})
        words = {"kind": words["kind"]} | _only(about, _OF_THE_HEADER) | words
        first["header"] = {key: value for key, value in about.items() if key not in _OF_THE_HEADER}
    if contract:
        words["done_when"] = contract["checks"]
        rest = _less(_only(contract, ("session", "red_before", "pinned")), _only(sealed, ["session"]))
        first |= _given({"contract": rest})
    ledger = [_only(batch, ("session", "mode", "lines")) for batch in batches]
    one_link = {key: sealed[key][0] for key in _LINKS if len(sealed.get(key, ())) == 1}
    return {"format": FORMAT} | words | _given({"ledger": ledger}) | {"sealed": first | sealed | one_link}


def _sitting(handoff: Data, header: Data | None, batches: list[Data]) -> tuple[Data, list[Data]]:
    """What `sealed` says of the handoff and its session, and the ledger without what follows from that."""
    given = handoff["sealed"]
    lines = [line for batch in batches if batch["session"] == given["session"] for line in batch["lines"]]
    seal = next(line for line in lines if line["event"] == "seal")
    opening: Data = next((line for line in lines if line["event"] == "open"), {})
    sealed = _only(given, ("session", "by", "at")) | _less(
        {"sealed_by": seal["by"]}, {"sealed_by": given["by"]}
    )
    sealed |= _only(seal, ("context", "head", "branch"))
    with_opening = sealed | _less(_only(opening, _OF_THE_OPENING), _opening_defaults(header))
    is_derived = _opening(with_opening, header) == opening
    sealed = with_opening if is_derived else sealed | {"opening": given["opening"]}
    sealed |= _less({"authors": given.get("authors", [])}, {"authors": _usual_authors(handoff)})
    sealed |= (
        _only(given, _OF_THE_HANDOFF) | _given({"files": given.get("changes")}) | {"digest": seal["handoff"]}
    )
    derived = [seal, opening] if is_derived else [seal]
    left = (batch | {"lines": [line for line in batch["lines"] if line not in derived]} for batch in batches)
    return sealed, [batch for batch in left if batch["lines"]]


def _opening(sealed: Data, header: Data | None) -> Data:
    line = {"event": "open", "id": line_id(sealed["session"], "open")}
    return line | _opening_defaults(header) | _only(sealed, (*_OF_THE_SITTING, *_OF_THE_OPENING))


def _seal(sealed: Data) -> Data:
    line = {"event": "seal", "id": line_id(sealed["session"], "seal"), "handoff": sealed["digest"]}
    return line | _only(sealed, _OF_THE_SITTING) | {"by": sealed.get("sealed_by", sealed["by"])}


def _opening_defaults(header: Data | None) -> Data:
    return {"after": [digest_of(header)]} if header else {}


def _header_defaults(record: Data) -> Data:
    return _only(record["sealed"], ("by", "at")) | {"title": record.get("summary", "")}


def _handoff_defaults(record: Data) -> Data:
    if record["kind"] == "claims":
        paths = (each["path"] for each in record["sealed"].get("files", ()))
        return {"does": [record["summary"]], "does_not": [], "scope": scope_of(paths)}
    return {"examined": [record["summary"]], "findings": []} if record["kind"] == "findings" else {}


def _each_finding(words: Data, respell: Callable[[Data, Data], Data]) -> Data:
    """`respell` is given a finding and its defaults."""
    findings = [
        respell(finding, {"id": f"F{place}", "evidence": AT_THAT_LINE, "disposition": "fix"})
        for place, finding in enumerate(words.get("findings", ()), 1)
    ]
    return _given({"findings": findings})


def _usual_authors(record: Data) -> list[str]:
    return [record["sealed"]["by"]] if record["kind"] in ("claims", "remediation") else []


def _only(data: Data, keys: Iterable[str]) -> Data:
    return {key: data[key] for key in keys if key in data}


def _less(data: Data, defaults: Data) -> Data:
    return {key: value for key, value in data.items() if key not in defaults or value != defaults[key]}


def _given(data: Data) -> Data:
    return {key: value for key, value in data.items() if value}
