"""What is written reads back the same in any loader, and linters and formatters leave it alone."""

import shutil
import subprocess
import sys
from random import Random

import pytest
import yaml
from ruamel.yaml import YAML

from sessionkit.store.documents import digest_of, record_digest
from sessionkit.store.yaml_writer import scalar, to_yaml
from tests.store.samples import LEDGER, SAMPLES, awkward_text, awkward_value, data_of, faults_of, read


def awkward_records(seed, count):
    random = Random(seed)
    for _ in range(count):
        ledger = data_of(LEDGER, "ledger")
        ledger["lines"][1] |= {"text": "Said " + awkward_text(random), "x-more": awkward_value(random)}
        yield "ledger", ledger
        texts = [text for text in (awkward_text(random) for _ in range(6)) if text.strip()] or ["Retries"]
        claims = {"summary": texts[0], "does": texts, "does_not": [], "scope": texts[-1]}
        yield "claims", claims | {"x-more": awkward_value(random)}


@pytest.fixture
def written(tmp_path):
    """Files on disk, each with its schema and digest."""
    records = [*awkward_records(2, 20), *((schema, data_of(text, schema)) for schema, text in SAMPLES)]
    files = {tmp_path / f"{number}.yaml": record for number, record in enumerate(records)}
    for path, (_, data) in files.items():
        path.write_bytes(to_yaml(data, "Written by sessionkit.\n\nLeave it as it is."))
    return {path: (schema, digest_of(data)) for path, (schema, data) in files.items()}


def assert_same_digests(files):
    for path, (schema, digest) in files.items():
        assert record_digest(read(path.read_bytes(), schema).data) == digest, path.read_text()


def test_a_record_is_block_yaml_with_one_line_for_each_event():
    data = {
        "format": 1,
        "summary": "First line.\n\nThen: more.",
        "scope": {"in": ["Retries, capped"], "out": []},
        "decided": [{"what": "no", "why": "012"}],
        "lines": [{"event": "open", "with": ["a@example.com"], "fan_in": True}, {"text": "one\ntwo"}],
    }
    assert to_yaml(data, "A comment.").decode() == (
        "# A comment.\n---\nformat: 1\nsummary: |-\n  First line.\n\n  Then: more.\n"
        "scope:\n  in:\n    - Retries, capped\n  out: []\n"
        'decided:\n  - what: "no"\n    why: "012"\n'
        "# prettier-ignore\n"
        'lines:\n  - {event: open, with: [a@example.com], fan_in: true}\n  - {text: "one\\ntwo"}\n'
    )


@pytest.mark.parametrize("text", ["src/**", "Is it capped, or not?", "2 retries", "café 😀", "a:b", "C#"])
def test_ordinary_text_is_not_quoted(text):
    assert scalar(text) == text


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("count", [15, 80])
def test_any_text_reads_back_in_our_reader_and_in_yaml_1_1_and_1_2(count):
    for schema, data in awkward_records(1, count):
        content = to_yaml(data)
        assert data_of(content, schema) == data
        assert yaml.safe_load(content) == data
        assert YAML(typ="safe", pure=True).load(content) == data


def test_a_scalar_is_one_line_that_reads_back():
    random = Random(3)
    for text in (awkward_text(random) for _ in range(300)):
        assert len(scalar(text).splitlines()) == 1
        both = f"format: 1\nx-a: {scalar(text)}\nx-b: [{scalar(text, in_brackets=True)}]\n"
        assert data_of(both, "policy") == yaml.safe_load(both) == {"format": 1, "x-a": text, "x-b": [text]}


def test_a_key_too_long_for_yaml_to_guess_is_marked_as_one():
    key = "x-" + "k" * 2000
    data = {"format": 1, key: ["a"], "x-b": [{key: "b"}], "x-c": {"lines": [{key: "c"}]}}
    assert data_of(to_yaml(data), "policy") == yaml.safe_load(to_yaml(data)) == data


def test_a_byte_that_was_not_utf_8_is_written_and_then_refused_by_name():
    [(line, message)] = faults_of(to_yaml({"format": 1, "setup": "caf\udce9"}), "policy")
    assert line == 3
    assert "UTF-8" in message


@pytest.mark.slow
def test_records_pass_yamllint_with_no_configuration(written, tmp_path):
    lint = [sys.executable, "-m", "yamllint", "--strict", "-f", "parsable", *written]
    done = subprocess.run(lint, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("fixer", ["trailing_whitespace_fixer", "end_of_file_fixer", "mixed_line_ending"])
def test_pre_commits_fixers_find_nothing_to_fix(written, fixer):
    assert subprocess.run([sys.executable, "-m", f"pre_commit_hooks.{fixer}", *written]).returncode == 0
    assert_same_digests(written)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("prettier"), reason="prettier is not on PATH")
@pytest.mark.parametrize("options", [[], ["--single-quote", "--prose-wrap=always", "--print-width=40"]])
def test_prettier_leaves_every_digest_as_it_was(written, tmp_path, options):
    for number, (schema, text) in enumerate(SAMPLES):
        (tmp_path / f"typed-{number}.yaml").write_text(text)
        written[tmp_path / f"typed-{number}.yaml"] = (schema, record_digest(read(text, schema).data))
    before = [path.read_bytes() for path in written]
    subprocess.run([shutil.which("prettier"), "--write", *options, "."], cwd=tmp_path, check=True)
    assert [path.read_bytes() for path in written] != before
    assert_same_digests(written)
