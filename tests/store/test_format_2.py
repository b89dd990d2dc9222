import json

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from ruamel.yaml import YAML

from sessionkit import read_streams
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from tests.team import PLAN, POLICY

POLICY_FILE = ".sessionkit/policy.yaml"


def small_fix(team, *flags, policy=POLICY):
    builder = team.found(policy).branch("typo")
    builder.commit(
        {"src/app.txt": (builder.path / "src/app.txt").read_text().replace("line 7\n", "line seven\n")}
    )
    builder.run("claim", "The seventh line is spelled out.", *flags)
    return builder


def subjects(clone):
    return clone.git("log", "--reverse", "--format=%s", "main..").splitlines()


def test_a_small_fix_is_two_commits_and_two_files_of_at_most_forty_short_lines(team):
    builder = small_fix(team, "--amend")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    lines = [line for file in builder.records() for line in file.read_text().splitlines()]
    assert subjects(builder) == ["Change the app", "chore(sessionkit): accept"]
    assert (len(builder.records()), builder.gate().status) == (2, 0)
    assert len(lines) <= 40 and max(map(len, lines)) <= 80, "\n".join(lines)
    assert lines[:4] == ["---", "format: 2", "kind: claims", "summary: The seventh line is spelled out."]


def test_a_planned_change_with_a_round_of_fixes_is_five_files_that_any_validator_of_schemas_passes(team):
    builder = team.found(POLICY).branch("retry")
    reviewer = builder.acting_as("reviewer")
    builder.hand_off(PLAN, "--title", "Retry uploads", "--reason", "The cause is known.")
    builder.run("note", "--kind", "decision", "Three tries", "--why", "More would hide an outage.")
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried on a timeout.")
    reviewer.run("finding", "A 503 is not retried.", "--evidence", "Only TimeoutError is caught.")
    builder.edit("line 2", "retry 503")
    builder.run("claim", "A 503 is retried too.")
    reviewer.run("accept", "Read the diff, and ran an upload.")

    assert [each.partition(": ")[2] for each in subjects(builder) if each.startswith("chore")] == [
        *("plan", "claim", "1 finding", "answer 1 finding", "accept")
    ]
    assert [file.name.split("-")[:2] for file in builder.records()] == [
        *(["01", "plan"], ["02", "claims"], ["03", "findings"], ["04", "remediation"], ["05", "findings"])
    ]
    assert builder.gate().status == 0
    registry = Registry().with_resources(
        (name + SUFFIX, Resource.from_contents(load_schema(name))) for name in schema_names()
    )
    for file in builder.records():
        Draft202012Validator(load_schema("record"), registry=registry).validate(YAML(typ="safe").load(file))


def test_both_formats_give_the_same_data(team, tmp_path):
    def data(policy, name):
        (tmp_path / name).mkdir()
        [stream] = read_streams(small_fix(type(team)(tmp_path / name), policy=policy).path)
        varies = ("id", "at", "stream", "session", "opening", "after", "handoff", "head")
        text = json.dumps([stream.title, stream.handoffs, stream.ledger])
        return json.loads(text, object_hook=lambda each: {**each, **dict.fromkeys(each.keys() & varies)})

    assert data(POLICY, "one") == data(POLICY, "two")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("is spelled", "was spelled", "rewritten-record"),
        ("target: main", "target: main\n    poc: true", "rewritten-record"),
        ("by: builder", "by: other", "rewritten-record"),
        ("[exploration, planning]", "[exploration, planning, validation]", "rewritten-record"),
        ("lines: 2", "lines: 1", "rewritten-record"),
        ("kind: claims", "kind: findings", "invalid-record"),
        ("  digest: ", "  x: ", "invalid-record"),
        ("kind: claims", "# A comment.\nkind:   'claims'", None),
    ],
)
def test_any_edit_but_formatting_breaks_the_seal_and_can_be_put_back(team, old, new, rule):
    builder = small_fix(team)
    [file] = builder.records()
    assert old in file.read_text()
    builder.commit({str(file.relative_to(builder.path)): file.read_text().replace(old, new)})

    verdict = builder.gate("--for", "push")
    assert verdict.errors == ({rule} if rule else set())
    if rule:
        builder.paste(verdict.fix)
        assert builder.gate("--for", "push").status == 0


@pytest.mark.parametrize(("first", "then"), [(POLICY), (POLICY, POLICY)], ids=["up", "down"])
def test_a_stream_may_begin_in_one_format_and_end_in_the_other(team, first, then):
    builder = team.found(first).branch("retry")
    builder.plan()
    builder.run("note", "Begun under the other format.")
    written = {file: file.read_bytes() for file in builder.records()}
    operator = team.clone("operator")
    operator.commit({POLICY_FILE: then})
    operator.push()
    builder.git("fetch", "-q")
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried on a timeout.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    assert builder.gate().status == 0
    assert "Begun under the other format." in builder.run("log").out
    assert all(file.read_bytes() == content for file, content in written.items())
    assert all(f"\n{then[:9]}\n" in file.read_text() for file in builder.records() if file not in written)


@pytest.mark.parametrize(("policy", "status"), [(POLICY, 2), (POLICY, 0)], ids=["1", "2"])
def test_format_1_writes_nothing_that_the_first_release_would_refuse(team, policy, status):
    builder = team.found(policy).branch("retry")
    outcome = builder.attempt(
        "handoff",
        "--title",
        "Retry",
        "--reason",
        "It is known.",
        "--file",
        "-",
        stdin=f"{PLAN}tasks: [Add a loop]\n",
    )
    assert (outcome.status, bool(builder.records())) == (status, not status)
    assert ("no `tasks`" in outcome.err and "format: 2" in outcome.err) == bool(status)


def test_a_flood_of_notes_and_a_very_large_change_still_fit(team, monkeypatch):
    monkeypatch.setattr("sessionkit.store.records._LINES_PER_FILE", 3)
    monkeypatch.setattr("sessionkit.store.records._FINGERPRINTS_PER_FILE", 3)
    builder = team.found(POLICY).branch("many")
    builder.run("start", "execution", "--title", "Add files", "--reason", "It is small.")
    for number in range(7):
        builder.run("note", f"Note {number}")
    builder.commit({f"src/{number}": "new\n" for number in range(7)})
    builder.run("claim", "Seven files are added.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    assert builder.gate().status == 0
    assert len(builder.run("log", "--kind", "note", "--format", "json").json["lines"]) == 7


@pytest.mark.parametrize("kind", ["synthesis", "plan", "claims", "findings", "remediation"])
def test_the_records_schema_has_every_field_of_a_draft(kind):
    cases = {
        case["if"]["properties"]["kind"]["const"]: case["then"] for case in load_schema("record")["allOf"]
    }
    assert load_schema(kind)["properties"].keys() <= cases[kind]["properties"].keys()


@pytest.mark.parametrize("why_not", ["pushed", "another's"])
def test_a_commit_that_is_pushed_or_anothers_is_never_amended(team, why_not):
    builder = team.found(POLICY).branch("typo")
    builder.acting_as("author" if why_not == "another's" else "builder").edit("line 1", "retry")
    if why_not == "pushed":
        builder.push()
    before = builder.git("rev-parse", "HEAD")

    assert "a commit of its own" in builder.run("claim", "Uploads are retried.", "--amend").out
    assert builder.git("rev-parse", "HEAD^") == before


def test_amending_keeps_the_message_and_leaves_staged_work_staged(team):
    builder = team.found(POLICY).branch("typo")
    builder.commit({"src/new.txt": "retry\n"}, "Retry\n\n# Not a comment.")
    builder.write({"docs/staged.md": "Mine.\n"})
    builder.git("add", "docs")
    builder.run("claim", "Uploads are retried.", "--amend", "--reason", "It is small.")

    assert builder.git("log", "--format=%B", "main..") == "Retry\n\n# Not a comment."
    assert builder.git("status", "--porcelain") == "A  docs/staged.md"
