"""Files as people save them, and the limits on them."""

import json
import subprocess
import sys
from random import Random

import pytest
import yaml

from tests.store.samples import (
    BEFORE_SUMMARY,
    CLAIMS,
    PLAN,
    POLICY,
    SAMPLES,
    awkward_text,
    data_of,
    faults_of,
    read,
)

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "no final newline": str.rstrip,
    "document markers": lambda text: f"%YAML 1.2\n---\n{text}...\n",
    "a closing ---": lambda text: f"---\n{text}---\n",
    "comments": lambda text: "# Read me\n" + text.replace("\n", " # a note\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "indented": lambda text: "".join(f"  {line}\n" for line in text.splitlines()),
    "flow style": lambda text: yaml.safe_dump(data_as_text(text), default_flow_style=True, width=30),
    "block style": lambda text: yaml.safe_dump(data_as_text(text), default_flow_style=False, width=30),
    "JSON": lambda text: json.dumps(data_as_text(text), separators=(",", ":")),
    "JSON with tabs": lambda text: json.dumps(data_as_text(text), indent="\t"),
}


def data_as_text(text):
    return yaml.load(text, yaml.BaseLoader)


@pytest.mark.parametrize("saving", SAVED_AS)
def test_however_a_file_is_saved_it_reads_the_same(saving):
    for schema, text in SAMPLES:
        assert data_of(text, schema)
        assert read(SAVED_AS[saving](text), schema) == read(text, schema)


def test_anchors_and_merge_keys_are_expanded_and_own_keys_win():
    text = """\
format: 1
x-slow: &slow {timeout: 900, when: merge}
x-quick: &quick {timeout: 5, run: &lint make lint}
checkers:
  - {name: a, <<: [*slow, *quick]}
  - {timeout: 7, <<: *slow, name: b, run: *lint}
"""
    assert data_of(text, "policy")["checkers"] == [
        {"name": "a", "run": "make lint", "timeout": 900, "when": ["merge"]},
        {"name": "b", "run": "make lint", "timeout": 7, "when": ["merge"]},
    ]


@pytest.mark.parametrize(
    ("typed", "summary"),
    [
        *((text, text) for text in ("no", "1.10", "2026-01-02", "012", "null", "1e3", "C# and F#", "a\tb")),
        *((f"{style}\n  One line.\n\n", "One line.") for style in ("|", ">", "|+", "|-")),
        ('"fixes #12"', "fixes #12"),
        ("|\n  fixes #12: yes", "fixes #12: yes"),
        ("Some sentence. # the validator answers it", "Some sentence."),
        ("Retry uploads # to be reworded", "Retry uploads"),
        ("Retry uploads  #todo", "Retry uploads"),
        ("Wrapped over\n  two lines\n#1 comment", "Wrapped over two lines"),
    ],
)
def test_text_stays_as_typed(typed, summary):
    assert data_of(f"{BEFORE_SUMMARY}summary: {typed}\n", "claims")["summary"] == summary


def test_a_list_takes_what_only_one_of_the_two_parsers_accepts():
    text = f"{CLAIMS}context: [Is it ok?, http://host/x, t.py::test_a, 'one, and two']\n"
    assert data_of(text, "claims")["context"] == [
        "Is it ok?",
        "http://host/x",
        "t.py::test_a",
        "one, and two",
    ]


def test_latin_1_is_named_with_its_line():
    assert faults_of("format: 1\r\nsetup: café\r\n".encode("latin-1"), "policy") == [
        (2, "The byte 0xE9 is not UTF-8; the file may be in Latin-1 or Windows-1252. Save it as UTF-8.")
    ]


@pytest.mark.parametrize("text", ["", "\n", "# Only this\n", "---\n", "\ufeff"])
def test_an_empty_file_says_so(text):
    assert faults_of(text, "policy") == [(1, "The file is empty, or holds only comments. Write its fields.")]


def nested(levels):
    return "[" * levels + "]" * levels


def laughs(levels):
    lists = (f"x-{n + 1}: &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]\n" for n in range(levels))
    return "x-0: &n0 ha\n" + "".join(lists)


LIMITS = {
    "size": ("#" * (2**20 - 10), "#" * (2**20 - 9), "1 MiB"),
    "depth": (f"x-a: {nested(31)}", f"x-a: {nested(32)}", "32 levels"),
    "depth of dashes": ("x-a:\n" + "- " * 31, "x-a:\n" + "- " * 400_000, "32 levels"),
    "depth by alias": (f"x-a: &a {nested(30)}\nx-b: [*a]", f"x-a: &a {nested(30)}\nx-b: [[*a]]", "32 levels"),
    "nodes": (f"x-a: [{'a,' * 99_995}]", f"x-a: [{'a,' * 99_996}]", "100,000 nodes"),
    "nodes that are lists": (f"x-a: [{'[],' * 99_995}]", f"x-a: [{'[],' * 99_996}]", "100,000 nodes"),
    "empty documents": ("---\n" * 1000, "---\n" * 250_000, "100,000 nodes"),
    "nodes by alias": (laughs(5), laughs(30), "100,000 nodes"),
    "size by alias": (f"x-a: [&a {'a' * 400_000}, *a]", f"x-a: [&a {'a' * 400_000}, *a, *a]", "1 MiB"),
}


SLOW_LIMITS = ("nodes", "nodes that are lists", "empty documents", "nodes by alias")


@pytest.mark.parametrize(
    "limit",
    [pytest.param(limit, marks=pytest.mark.slow) if limit in SLOW_LIMITS else limit for limit in LIMITS],
)
def test_a_limit_is_refused_by_name_and_just_under_it_passes(limit):
    under, over, name = LIMITS[limit]
    assert data_of(f"format: 1\n{under}", "policy")
    [(_, message)] = faults_of(f"format: 1\n{over}", "policy")
    assert name in message


def test_an_alias_bomb_is_refused_before_it_is_expanded():
    [(_, message)] = faults_of(f"format: 1\n{laughs(30)}", "policy")
    assert "100,000 nodes" in message


def test_the_libraries_are_loaded_only_when_a_file_is_read_and_jsonschema_only_if_it_is_invalid():
    code = (
        "import sys\nfrom sessionkit.store.documents import read_document\n"
        "assert not {'ruamel.yaml', 'jsonschema_rs'} & set(sys.modules)\n"
        f"assert read_document({POLICY.encode()}, '', 'policy').data\n"
        f"assert read_document({PLAN.encode()}, '', 'plan').data\n"
        "assert 'jsonschema_rs' in sys.modules and 'jsonschema' not in sys.modules\n"
        "assert read_document(b'format: none', '', 'policy').problems and 'jsonschema' in sys.modules\n"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("count", [100, 500])
def test_a_mangled_file_gives_data_or_harmless_messages_and_never_an_exception(count):
    random, outcomes = Random(4), set()
    for _ in range(count):
        schema, text = random.choice(SAMPLES)
        for _ in range(random.randint(1, 3)):
            offset = random.randrange(len(text))
            text = text[:offset] + awkward_text(random) + text[offset + random.choice([0, 1, 9]) :]
        document = read(text, schema)
        outcomes.add(document.data is None)
        assert (document.data is None) == bool(document.problems)
        for problem in document.problems:
            assert 1 <= problem.line <= text.count("\n") + text.count("\r") + 1
            assert problem.message.isprintable()
    assert outcomes == {True, False}
