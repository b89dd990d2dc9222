"""Packing records into one file of format 2, and unpacking them. No repository is needed."""

import pytest

from sessionkit.discipline.handoffs import AT_THAT_LINE
from sessionkit.store.codec import line_digest
from sessionkit.store.documents import digest_of
from sessionkit.store.format_2 import Parts, default_claims_scope, packed, unpacked
from sessionkit.store.schemas import load_schema
from sessionkit.store.yaml_writer import to_yaml
from tests.store.samples import SHORT_CLAIMS, data_of

STREAM, ANN, TEN_O_CLOCK = "retry-k3x9", "ann@example.com", "2026-01-02T10:00:00Z"
BY_ANN = {"by": ANN, "at": TEN_O_CLOCK}
SUMMARY = "Uploads are retried."
DIGEST = "d" * 64

# The three files that format 1 needs for what SHORT_CLAIMS says.
HEADER = {"format": 1, "stream": STREAM, "title": SUMMARY, "target": "main", **BY_ANN}
OPEN_LINE = {"event": "open", "id": "7d2m00", "after": [digest_of(HEADER)], **BY_ANN}
SEAL_LINE = {"event": "seal", "id": "7d2m01", "handoff": DIGEST, **BY_ANN}
BATCH = {
    "format": 1,
    "stream": STREAM,
    "session": "7d2m",
    "mode": "execution",
    "lines": [OPEN_LINE, SEAL_LINE],
}
SEALED = {"stream": STREAM, "session": "7d2m", "opening": line_digest(BATCH, OPEN_LINE), **BY_ANN}
CLAIMS = {
    "format": 1,
    "kind": "claims",
    "summary": SUMMARY,
    "does": [SUMMARY],
    "does_not": [],
    "scope": "No governed file is changed.",
    "sealed": SEALED | {"authors": [ANN]},
}


def packed_and_read_back(parts):
    """Return the file's data, once it is shown to unpack to the same header, contract, handoff and lines."""

    def line_digests(batches):
        return sorted(line_digest(batch, line) for batch in batches for line in batch["lines"])

    file = packed(STREAM, parts)
    # A reader turns a single link back into a list of one.
    links = {key: [file["sealed"][key]] for key in ("after", "receives") if key in file["sealed"]}
    again = unpacked(file | {"sealed": file["sealed"] | links})
    assert again[:3] == parts[:3]
    assert line_digests(again.batches) == line_digests(parts.batches)
    return file


def test_one_short_file_unpacks_to_the_three_of_format_1():
    assert unpacked(data_of(SHORT_CLAIMS, "record")) == Parts(HEADER, None, CLAIMS, [BATCH])
    for data, schema in [(HEADER, "stream"), (CLAIMS, "claims"), (BATCH, "ledger")]:
        assert data_of(to_yaml(data), schema) == data


def test_those_three_pack_into_the_short_file():
    assert packed_and_read_back(Parts(HEADER, None, CLAIMS, [BATCH])) == data_of(SHORT_CLAIMS, "record")


def test_what_differs_from_its_default_is_written():
    claims = CLAIMS | {"does": ["Retries three times"], "sealed": SEALED | {"authors": ["bob@example.com"]}}
    file = packed_and_read_back(Parts(HEADER, None, claims, [BATCH]))
    assert (file["does"], file["sealed"]["authors"]) == (["Retries three times"], ["bob@example.com"])
    assert "does_not" not in file


def test_a_session_that_opened_earlier_keeps_its_open_line_and_its_notes():
    open_line = OPEN_LINE | {"at": "2026-01-02T09:00:00Z"}
    note = {"event": "note", "id": "a1b2", "text": "Three tries", **BY_ANN}
    batch = BATCH | {"lines": [open_line, note, SEAL_LINE]}
    claims = CLAIMS | {"sealed": CLAIMS["sealed"] | {"opening": line_digest(batch, open_line)}}

    file = packed_and_read_back(Parts(None, None, claims, [batch]))
    assert file["ledger"] == [{"session": "7d2m", "mode": "execution", "lines": [open_line, note]}]
    assert file["sealed"]["opening"] == claims["sealed"]["opening"]


def test_a_finding_loses_its_usual_id_evidence_and_disposition():
    usual = {"id": "F1", "what": "No cap.", "evidence": AT_THAT_LINE, "disposition": "fix"}
    unusual = {"id": "cap", "what": "Slow.", "evidence": "It took a minute.", "disposition": "accept"}
    batch = BATCH | {"mode": "validation"}
    findings = {"format": 1, "kind": "findings", "summary": "Two things.", "examined": ["Two things."]}
    findings |= {"findings": [usual, unusual], "sealed": SEALED | {"opening": line_digest(batch, OPEN_LINE)}}

    file = packed_and_read_back(Parts(None, None, findings, [batch]))
    assert file["findings"] == [{"what": "No cap."}, unusual]
    assert file["sealed"]["after"] == digest_of(HEADER)


def test_a_command_with_no_handoff_packs_its_header_contract_and_lines():
    contract = {"format": 1, "stream": STREAM, "session": "7d2m", "checks": [{"name": "a", "run": "make"}]}
    file = packed_and_read_back(Parts(HEADER, contract, None, [BATCH | {"lines": [OPEN_LINE]}]))
    assert list(file) == ["format", "kind", "title", "done_when", "ledger", "sealed"]
    assert (file["kind"], file["sealed"]["contract"]) == ("ledger", {"session": "7d2m"})


def test_the_default_scope_names_at_most_five_paths():
    assert default_claims_scope("ba") == "The changes to a, b."
    assert default_claims_scope("gfedcba") == "The changes to a, b, c, d, e and 2 more."


@pytest.mark.parametrize("kind", ["synthesis", "plan", "claims", "findings", "remediation"])
def test_the_records_schema_has_every_field_of_a_draft(kind):
    cases = {
        case["if"]["properties"]["kind"]["const"]: case["then"] for case in load_schema("record")["allOf"]
    }
    assert load_schema(kind)["properties"].keys() <= cases[kind]["properties"].keys()
