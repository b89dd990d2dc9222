"""The files and commits that commands write, in real repositories."""

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from ruamel.yaml import YAML

from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from tests.team import APP, PLAN, POLICY, once


@once
def small_fix(team, *flags):
    builder = team.found().branch("typo")
    builder.commit({"src/app.txt": APP.replace("line 7\n", "line seven\n")})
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


@pytest.mark.slow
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

    assert [subject.partition(": ")[2] for subject in subjects(builder) if subject.startswith("chore")] == [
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


@pytest.mark.slow_after(1)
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


def test_a_policy_of_format_1_gets_format_2_with_all_its_fields(team):
    builder = team.found(POLICY.replace("format: 2", "format: 1")).branch("retry")
    builder.hand_off(f"{PLAN}tasks: [Add a loop]\n", "--title", "Retry", "--reason", "It is known.")

    [file] = builder.records()
    assert "\nformat: 2\n" in file.read_text()
    assert "Add a loop" in file.read_text()


@pytest.mark.slow
def test_a_flood_of_notes_and_a_very_large_change_still_fit(team, monkeypatch):
    monkeypatch.setattr("sessionkit.store.records._MOST_LINES_PER_FILE", 3)
    monkeypatch.setattr("sessionkit.store.records._MOST_FINGERPRINTS_PER_FILE", 3)
    builder = team.found(POLICY).branch("many")
    builder.run("start", "execution", "--title", "Add files", "--reason", "It is small.")
    for number in range(7):
        builder.run("note", f"Note {number}")
    builder.commit({f"src/{number}": "new\n" for number in range(7)})
    builder.run("claim", "Seven files are added.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    assert builder.gate().status == 0
    assert len(builder.run("log", "--kind", "note", "--format", "json").json["lines"]) == 7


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
