"""What a value becomes, its digest, and that the schemas' keywords alone decide what is valid."""

import copy
import hashlib
import json
from pathlib import Path
from random import Random

import jsonschema_rs
import pytest
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

from sessionkit.store import schema_validators, schemas
from sessionkit.store.documents import record_digest
from sessionkit.store.schema_errors import faults_for
from sessionkit.store.yaml_limits import MAX_FAULTS
from sessionkit.store.yaml_reader import parse
from sessionkit.store.yaml_writer import to_yaml
from tests.store.samples import CLAIMS, LEDGER, SAMPLES, SEALED_CLAIMS, data_of, faults_of, read


def test_the_digest_is_sha_256_of_canonical_json():
    canonical = '{"exempt":["café/"],"format":1,"x-n":{"a":null,"b":"012"}}'
    document = read("x-n: {b: 012, a: }\nformat: '1'\nexempt: ./café/\nsetup:\n", "policy")
    assert record_digest(document.data) == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_signature_is_kept_and_is_no_part_of_the_digest():
    signed = read(SEALED_CLAIMS + "  signature: abc\n", "claims")
    assert signed.data["sealed"]["signature"] == "abc"
    assert record_digest(signed.data) == record_digest(read(SEALED_CLAIMS, "claims").data)
    assert record_digest(signed.data) != record_digest(
        read(SEALED_CLAIMS.replace("7d2m", "7d2n"), "claims").data
    )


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


@pytest.fixture
def edit_schemas(tmp_path, monkeypatch):
    """Puts in force the schemas as a function changes them, given all of them by name."""

    def forget():
        validators = (schema_validators._quick_validator, schema_validators._deciding_validator)
        for cached in (schemas.load_schema, schemas.schema_at, *validators):
            cached.cache_clear()

    def edit(change):
        files = {
            name: Path(schemas.schema_folder(), name + schemas.SUFFIX) for name in schemas.schema_names()
        }
        sources = {name: json.loads(file.read_bytes()) for name, file in files.items()}
        change(sources)
        for name, source in sources.items():
            Path(tmp_path, name + schemas.SUFFIX).write_text(json.dumps(source))
        monkeypatch.setattr(schemas, "schema_folder", lambda: str(tmp_path))
        forget()

    yield edit
    forget()


def test_a_new_schema_needs_no_code(edit_schemas):
    tags = {"$ref": "common.schema.json#/$defs/texts", "uniqueItems": True}
    step = {"description": "A multiple of five.", "type": "integer", "multipleOf": 5}
    extra = {"type": "object", "properties": {"tags": tags, "steps": {"type": "array", "items": step}}}
    edit_schemas(lambda sources: sources.update(extra=extra))

    assert data_of("tags: [a, b]\nsteps: 10\n", "extra") == {"tags": ["a", "b"], "steps": [10]}
    assert faults_of("tags: [a, a]\nsteps: 11\n", "extra") == [
        (1, "tags: the list has the same item twice. Delete one."),
        (2, "steps: it breaks the schema's rule `multipleOf: 5`. Expected: A multiple of five."),
    ]


@pytest.mark.parametrize(
    ("pointer", "rule", "line", "start"),
    [
        ("ledger", {"maxProperties": 4}, 1, "The file: it breaks the schema's rule `maxProperties: 4`"),
        ("ledger", {"propertyNames": {"pattern": "^[^m]"}}, 1, "The file: "),
        ("ledger", {"allOf": [{"additionalProperties": False}]}, 1, "format: unknown key"),
        ("ledger/properties/lines", {"contains": {"required": ["why"]}}, 6, "lines: it breaks"),
        ("ledger/properties/mode", {"enum": ["planning", "x"], "not": {"const": "planning"}}, 4, "mode: it"),
        ("ledger/properties/session", {"pattern": "^7", "minLength": 5}, 3, "session: it is too short"),
        ("ledger/$defs/note", {"dependentSchemas": {"kind": {"required": ["why"]}}}, 7, "lines[1].why: this"),
        ("ledger/$defs/note/properties/text", {"format": "email"}, 7, "lines[1].text: it breaks"),
        ("common/$defs/date", {"anyOf": [{"pattern": "^2027"}]}, 8, "lines[2].deadline: it breaks"),
    ],
)
def test_any_constraint_added_to_a_schema_is_enforced(edit_schemas, pointer, rule, line, start):
    def constrain(schema):
        for step in pointer.split("/"):
            schema = schema[step]
        schema.update(rule)

    assert data_of(LEDGER, "ledger")
    edit_schemas(constrain)
    found, message = faults_of(LEDGER, "ledger")[0]
    assert (found, message[: len(start)]) == (line, start)


def test_a_keyword_beside_a_reference_does_not_replace_the_one_behind_it(edit_schemas):
    edit_schemas(lambda sources: sources["ledger"]["properties"]["session"].update(pattern="^7"))
    assert data_of(LEDGER, "ledger")
    assert faults_of(LEDGER.replace("7d2m", "8d2m"), "ledger")
    assert faults_of(LEDGER.replace("7d2m", "7D2M"), "ledger")


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def altered_records(count):
    random = Random(5)
    originals = [(schema, data_of(text, schema)) for schema, text in SAMPLES]
    lists = {key for _, data in originals for holder, key in places(data) if isinstance(holder[key], list)}
    for _ in range(count):
        schema, data = copy.deepcopy(random.choice(originals))
        (holder, key), (other, other_key) = random.sample(list(places(data)), 2)
        value = copy.deepcopy(random.choice([other[other_key], "", "word", 0, 10**6, [], {}, True]))
        if isinstance(holder, dict) and random.random() < 0.3:
            key = str(other_key)
        # The schemas say less about one string than about the list that it stands for.
        holder[key] = [value] if key in lists and isinstance(value, str) else value
        if random.random() < 0.3:
            del holder[key]
        yield schema, data


@pytest.mark.parametrize("prose", ["", "A unique shell command. Write {} or []."])
def test_rewording_every_description_changes_no_verdict_and_no_data(edit_schemas, prose):
    def reword(sources):
        for holder, key in places(sources):
            if key in ("description", "title") and isinstance(holder[key], str):
                holder[key] = prose

    def outcomes():
        documents = (read(text, schema) for schema, text in files)
        return [(document.data, [problem.line for problem in document.problems]) for document in documents]

    policies = [
        "signatures:",
        "lanes:",
        "setup: make #2 is slow",
        "checkers: [{name: a, run: b}, {name: a, run: c}]",
        "checkers: [{name: a, run: b}, {name: c, run: b}]",
    ]
    files = [
        *SAMPLES,
        *(("policy", f"format: 1\n{typed}\n") for typed in policies),
        ("claims", CLAIMS.replace("retried.", "retried #12")),
        *((schema, to_yaml(data)) for schema, data in altered_records(40)),
    ]
    before = outcomes()
    edit_schemas(reword)
    assert schemas.load_schema("policy")["properties"]["signatures"]["description"] == prose
    assert outcomes() == before


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("count", [60, 400])
def test_the_reader_agrees_with_plain_jsonschema_on_the_published_schemas(count):
    sources = {name: schemas.load_schema(name) for name in schemas.schema_names()}
    resources = [(name + schemas.SUFFIX, Resource.from_contents(source)) for name, source in sources.items()]
    registry = Registry().with_resources(resources).crawl()
    verdicts = []
    for schema, data in altered_records(count):
        plain = Draft202012Validator(sources[schema], registry=registry, format_checker=FormatChecker())
        document = read(to_yaml(data), schema)
        verdicts.append(document.data is not None)
        if document.data is not None:
            plain.validate(document.data)
            assert read(to_yaml(document.data), schema) == document
        elif plain.is_valid(data):
            assert "duplicate" in document.problems[0].message
    assert 0.2 < sum(verdicts) / count < 0.8


@pytest.mark.parametrize(
    ("schema", "text", "is_valid"),
    [
        ("policy", 'format: 1\nprotect: "a\\u00a0b"', True),
        ("policy", 'format: 1\nprotect: "a\\vb"', False),
        ("policy", 'format: 1\nprotect: "ab\\n"', False),
        ("ledger", LEDGER.replace("2026-02-28", "\u0662026-02-28"), False),
        ("policy", "format: 1\nsignatures: {allowed_signers: keys/a$}", True),
        ("policy", "format: 1\nsignatures: {allowed_signers: keys/..}", False),
        ("ledger", LEDGER.replace("7d2m", '"7d2m\\n"'), False),
        ("ledger", LEDGER.replace("2026-02-28", "0000-02-28"), False),
    ],
)
def test_spaces_and_digits_in_a_pattern_are_ascii_as_in_the_first_release(schema, text, is_valid):
    assert (read(text, schema).data is not None) == is_valid


def test_every_error_is_reported_however_large_the_file_is():
    small = "format: 1\nprotect:\n" + "- a b\n" * 10
    assert len(faults_of(small, "policy")) == 10
    assert faults_of(small + "#" * 500_000, "policy") == faults_of(small, "policy")


def test_jsonschema_has_the_last_word_when_the_quick_validator_says_no(monkeypatch):
    expected = [read(text, schema) for schema, text in SAMPLES]
    refuses_everything = jsonschema_rs.Draft202012Validator(False)
    monkeypatch.setattr(schema_validators, "_quick_validator", lambda name: refuses_everything)
    assert [read(text, schema) for schema, text in SAMPLES] == expected


def test_the_two_validators_agree():
    """A yes from the quick one is final, so it must never pass what jsonschema would refuse."""
    for schema, data in altered_records(200):
        validators = schema_validators._quick_validator(schema), schema_validators._deciding_validator(schema)
        assert len({validator.is_valid(data) for validator in validators}) == 1, data


def test_the_search_for_errors_stops_at_the_limit():
    seen = []

    def watched(violations):
        for violation in violations:
            seen.append(violation)
            yield violation

    tree = parse(b"format: 1\nprotect:\n" + b"- a b\n" * 2000)
    violations = schema_validators.violations_of({"format": 1, "protect": ["a b"] * 2000}, "policy")
    faults = list(faults_for(watched(violations), tree.root, schemas.schema_at("policy.schema.json")))
    assert len(faults) == len(seen) == MAX_FAULTS + 1
