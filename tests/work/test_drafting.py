"""These tests cover the parts of `work` that need no repository: naming, numbering and merging."""

import pytest

from sessionkit.discipline.handoffs import Check, Choice, Contract, Finding, Findings
from sessionkit.discipline.ledger import Note
from sessionkit.work.fan_in import merged_checks
from sessionkit.work.findings import numbered
from sessionkit.work.handoffs import commit_subject_for
from sessionkit.work.streams import stream_name, title_from
from sessionkit.work.templates import choice_from, scope_patterns


def finding(disposition="fix", **fields):
    return Finding("The delay is not capped.", "It slept for an hour.", disposition, **fields)


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Retry uploads, für immer!", "retry-uploads-fur-immer"),
        ("Retry failed uploads with a capped backoff", "retry-failed-uploads-with-a"),
        ("x" * 40, "x" * 32),
        ("再試行", "work"),
    ],
)
def test_a_streams_name_is_whole_words_of_its_title_and_a_random_end(title, slug):
    assert stream_name(title).rpartition("-")[0] == slug
    assert stream_name(title) != stream_name(title)


def test_a_title_is_the_first_line_and_at_most_72_characters():
    assert title_from("\n Retry uploads\nThey time out.") == "Retry uploads"
    assert title_from("x" * 72) == "x" * 72
    assert title_from("x" * 73) == "x" * 69 + "..."


def test_a_new_finding_takes_the_first_id_that_is_neither_used_nor_withdrawn():
    findings = numbered([finding(), finding(id="F2"), finding()], retired_ids={"F1"})
    assert [finding.id for finding in findings] == ["F3", "F2", "F4"]


@pytest.mark.parametrize(
    ("findings", "withdraws", "subject"),
    [
        ((), (), "accept"),
        ((finding("accept"),), (), "accept"),
        ((finding(), finding()), (), "2 findings"),
        ((finding(source="aaaaaa/F1"), finding()), (), "1 finding"),
        ((), ("aaaaaa/F1",), "withdraw 1 finding, accept"),
        ((finding(source="aaaaaa/F2"),), ("aaaaaa/F1",), "withdraw 1 finding"),
    ],
)
def test_a_commits_subject_counts_only_new_findings(findings, withdraws, subject):
    review = Findings(summary="Read it.", examined=(), findings=findings, withdraws=withdraws)
    assert commit_subject_for(review) == subject


def test_merging_contracts_keeps_both_checks_of_one_name_unless_they_are_the_same():
    lint = Check("lint", "ruff check")
    first = Contract(stream="retry", session="aaaaaa", checks=(lint, Check("tests", "pytest a")))
    second = Contract(stream="retry", session="bbbbbb", checks=(lint, Check("tests", "pytest b")))

    assert merged_checks([first, second]) == (
        lint,
        Check("tests", "pytest a"),
        Check("tests-bbbbbb", "pytest b"),
    )


@pytest.mark.parametrize(
    ("note", "choice"),
    [
        (Note(text="A queue: later", why="It is simple."), Choice("A queue: later", "It is simple.")),
        (Note(text="A queue, because it is simple"), Choice("A queue", "it is simple")),
        (Note(text="A queue"), Choice("A queue", "TODO: why")),
    ],
)
def test_a_note_becomes_what_was_chosen_and_why(note, choice):
    assert choice_from(note) == choice


def test_a_scope_names_a_few_files_and_the_folders_of_many():
    assert scope_patterns(["src/b.py", "src/a.py"]) == ("src/a.py", "src/b.py")
    assert scope_patterns([*(f"src/{number}.py" for number in range(12)), "lib/a.py"]) == ("lib/**", "src/**")
