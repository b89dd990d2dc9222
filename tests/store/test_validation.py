"""Normalisation, digests, and what a person is told when a file does not fit its schema."""

import copy
import hashlib
import json
import shutil
from random import Random

import pytest

from sessionkit.discipline.problems import Problem
from sessionkit.store import schemas
from sessionkit.store.documents import read_document
from sessionkit.store.schema_validator import schema_named
from sessionkit.store.yaml_writer import to_yaml
from tests.store.samples import (
    CLAIMS,
    FINDINGS,
    LEDGER,
    PLAN,
    SAMPLES,
    SEALED_CLAIMS,
    data_of,
    faults_of,
    read,
)


def test_the_digest_is_sha_256_of_canonical_json():
    canonical = '{"exempt":["café/"],"format":1,"x-n":{"a":null,"b":"012"}}'
    document = read("x-n: {b: 012, a: }\nformat: '1'\nexempt: ./café/\nsetup:\n", "policy")
    assert document.digest == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_signature_is_kept_and_is_no_part_of_the_digest():
    signed = read(SEALED_CLAIMS + "  signature: abc\n", "claims")
    assert signed.data["sealed"]["signature"] == "abc"
    assert signed.digest == read(SEALED_CLAIMS, "claims").digest
    assert signed.digest != read(SEALED_CLAIMS.replace("7d2m", "7d2n"), "claims").digest


@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        ("enforce: WARN", {"enforce": "warn"}),
        ("small_change: 030", {"small_change": 30}),
        ("protect: 1.10", {"protect": ["1.10"]}),
        ("may_skip: Planning", {"may_skip": ["planning"]}),
        ("exempt: [./docs/, '!././docs/api/', 'a, b']", {"exempt": ["docs/", "!docs/api/", "a, b"]}),
        ("checkers: {name: 1, run: true}", {"checkers": [{"name": "1", "run": "true"}]}),
        ("rules: {late-plan: Off}", {"rules": {"late-plan": "off"}}),
        ("signatures: {}", {"signatures": {}}),
        ("rules:\nexempt: null\nsetup: ' '\nsmall_change: ~", {}),
        ("x-a: [1, no, {b: 'null'}]", {"x-a": ["1", "no", {"b": "null"}]}),
    ],
)
def test_the_schema_decides_what_a_value_becomes(typed, fields):
    assert data_of(f"format: 1\n{typed}\n", "policy") == {"format": 1, **fields}


def test_a_ledger_line_is_fitted_to_its_event():
    lines = data_of(LEDGER.replace("open", "Open").replace("true", "yes"), "ledger")["lines"]
    assert (lines[0]["event"], lines[0]["fan_in"], lines[2]["deadline"]) == ("open", True, "2026-02-28")


def test_every_error_comes_at_once_in_the_order_of_the_file():
    text = """\
sumary: Retry uploads.
assumptions:
scope: {in: [], out: [], paths: ../src}
deferred: []
done_when:
  - {name: a, run: make, manual: Look., timeout: 2m}
  - {name: a, timeout: 0}
"""
    expected = [
        (1, "sumary: unknown key. Did you mean `summary`?"),
        (1, "invalid_if: this field is missing. Add it: What would make this plan wrong. Write [] for none."),
        (2, "assumptions: it is empty. Fill it in: What the plan takes to be true. Write [] for none."),
        (3, "scope.in: the list needs at least one item. Add to it: What will be done."),
        (3, "scope.paths: `../src` is not a pattern that a path can match. Write it from the top"),
        (6, "done_when[0].timeout: `2m` is not a whole number. Expected: Seconds"),
        (6, "done_when[0]: it has both `run` and `manual`. Keep only one."),
        (7, "done_when[1].timeout: 0 is too small. Write 1 or more."),
        (7, "done_when[1]: it needs `run` or `manual`. Fill in one of them."),
        (7, "done_when[1].name: `a` is a duplicate of the name on line 6. Give each its own."),
    ]
    for (line, message), (expected_line, start) in zip(faults_of(text, "plan"), expected, strict=True):
        assert (line, message[: len(start)]) == (expected_line, start)


def test_a_problem_ends_with_a_command_that_can_be_pasted():
    assert read_document(b"format: 1\nenforce: wran\n", "it's.yaml", "policy").problems == (
        Problem(
            rule="invalid-record",
            message="enforce: `wran` is not allowed here. Did you mean `warn`? Write `refuse` or `warn`.",
            fix="sessionkit check 'it'\"'\"'s.yaml'",
            advice="Correct it, then check it again:",
            path="it's.yaml",
            line=2,
        ),
    )


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("signatures:", "Write {} to turn it on"),
        ("may_skip:", "Write [] for none, or delete the line for the default, [exploration]"),
        ("protect: null", "Write [] for none"),
        ("govern: src/**, lib/**", "write a list: [src/**, lib/**]"),
        ("govern: [src/**\n  lib/**]", "read as one item"),
        ("may_skip: planning, exploration", "write a list"),
        ("govern: src\\upload", "with `/`"),
        ("govern: ./", "Write `**`"),
        ("govern: '#notes'", "leading `#`"),
        ("govern: '[z-a]'", "as in .gitignore"),
        ("validator: person", "If it belongs to `fresh_context`"),
        ("colour: red", "begin a key of your own with `x-`"),
        ("fresh_context: person", "not a mapping"),
        ("fresh_context: {rest: 12 hours}", "such as 90m, 12h or 2d"),
        ('fresh_context: {rest: "12h\\n"}', "not in the right form"),
        ("small_change: ٣٠", "not a whole number"),
        ("checkers: [{name: a, run: b}, {name: a, run: c}]", "duplicate of the name"),
        ("checkers: [{name: a, run: ' '}]", "run: it is empty"),
    ],
)
def test_a_policy_is_never_silently_other_than_it_looks(typed, cause):
    [(line, message)] = faults_of(f"format: 1\n{typed}\n", "policy")
    assert cause in message
    assert line == 2


@pytest.mark.parametrize(
    ("schema", "text", "line", "start"),
    [
        (
            "ledger",
            LEDGER.replace("02-28", "02-30"),
            8,
            "lines[2].deadline: `2026-02-30` is not on the calendar",
        ),
        (
            "ledger",
            LEDGER.replace("10:00:01", "25:00:01"),
            7,
            "lines[1].at: `2026-01-02T25:00:01Z` is not on",
        ),
        (
            "ledger",
            LEDGER.replace("event: note", "event: notes"),
            7,
            "lines[1].event: `notes` is not allowed",
        ),
        ("ledger", LEDGER.replace(", text: Cap it", ""), 7, "lines[1].text: this field is missing"),
        ("ledger", LEDGER.replace("fan_in", "deadline"), 6, "lines[0].deadline: unknown key"),
        ("claims", SEALED_CLAIMS.replace("kind: claims\n", ""), 1, "kind: this field is missing"),
        ("claims", CLAIMS + "context:\n  -\n", 6, "context[0]: it is empty"),
        ("claims", "- " + CLAIMS.replace("\n", "\n  "), 1, "The file holds a list"),
        ("plan", PLAN.partition("done_when")[0], 1, "done_when: this field is missing"),
        ("plan", PLAN.partition("done_when")[0] + "done_when:\n", 11, "done_when: it is empty"),
        (
            "findings",
            FINDINGS + "  - {id: F1, what: a, evidence: b, disposition: Fix}",
            9,
            "findings[1].id: `F1`",
        ),
    ],
)
def test_one_slip_in_a_record_gives_one_message(schema, text, line, start):
    [(found, message)] = faults_of(text, schema)
    assert (found, message[: len(start)]) == (line, start)


def test_a_newer_format_gets_one_message():
    assert faults_of("quorum: !n 2\nformat: 2\nenforce: [later]\n", "policy") == [
        (2, "format: a newer sessionkit wrote this in format 2. This one reads format 1. Upgrade sessionkit.")
    ]


def test_thousands_of_errors_are_cut_short_and_it_says_so():
    faults = faults_of("format: 1\n" + "".join(f"key{n}: a\n" for n in range(5000)), "policy")
    assert len(faults) == 201
    assert faults[-1] == (201, "There may be more errors than these. Correct them first.")


def test_jsonschema_checks_the_keywords_that_the_walk_does_not(tmp_path, monkeypatch):
    shutil.copytree(schemas.schema_folder(), tmp_path / "schemas")
    tags = {"$ref": "common.schema.json#/$defs/texts", "uniqueItems": True}
    step = {"description": "A multiple of five.", "type": "integer", "multipleOf": 5}
    extra = {"type": "object", "properties": {"tags": tags, "steps": {"type": "array", "items": step}}}
    (tmp_path / "schemas/extra.schema.json").write_text(json.dumps(extra))
    monkeypatch.setattr(schemas, "schema_folder", lambda: str(tmp_path / "schemas"))

    assert data_of("tags: [a, b]\nsteps: 10\n", "extra") == {"tags": ["a", "b"], "steps": [10]}
    assert faults_of("tags: [a, a]\nsteps: 11\n", "extra") == [
        (1, "tags: the list has the same item twice. Delete one."),
        (2, "steps: it breaks the schema's rule `multipleOf: 5`. Expected: A multiple of five."),
    ]


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_the_walk_and_jsonschema_agree_on_altered_records():
    random, verdicts = Random(5), []
    originals = [(schema, data_of(text, schema)) for schema, text in SAMPLES]
    lists = {key for _, data in originals for holder, key in places(data) if isinstance(holder[key], list)}
    for _ in range(1000):
        schema, data = copy.deepcopy(random.choice(originals))
        (holder, key), (other, other_key) = random.sample(list(places(data)), 2)
        value = copy.deepcopy(random.choice([other[other_key], "", "word", 0, 10**6, [], {}, True]))
        if isinstance(holder, dict) and random.random() < 0.3:
            key = str(other_key)
        # The schemas say less about one string than about the list that it stands for.
        holder[key] = [value] if key in lists and isinstance(value, str) else value
        if random.random() < 0.3:
            del holder[key]
        document = read(to_yaml(data), schema)
        verdicts.append(document.data is not None)
        if document.data is not None:
            schema_named(schema).validator.validate(document.data)
            assert read(to_yaml(document.data), schema) == document
        elif schema_named(schema).validator.is_valid(data):
            assert "duplicate" in document.problems[0].message
    assert 200 < sum(verdicts) < 800
