"""What a person is told when a file does not fit its schema."""

import pytest

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import Step
from sessionkit.store.documents import read_document
from tests.store.samples import (
    CLAIMS,
    FINDINGS,
    LEDGER,
    PLAN,
    SEALED_CLAIMS,
    SHORT_CLAIMS,
    faults_of,
)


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
        (7, "done_when[1].name: `a` is a duplicate of the name on line 6. Give each its own."),
        (7, "done_when[1].timeout: 0 is too small. Write 1 or more."),
        (7, "done_when[1]: it needs `run` or `manual`. Fill in one of them."),
    ]
    for (line, message), (expected_line, start) in zip(faults_of(text, "plan"), expected, strict=True):
        assert (line, message[: len(start)]) == (expected_line, start)


def test_a_problem_ends_with_a_command_that_can_be_pasted():
    assert read_document(b"format: 1\nenforce: wran\n", "it's.yaml", "policy").problems == (
        Problem(
            rule="invalid-record",
            message="enforce: `wran` is not allowed here. Did you mean `warn`? Write `refuse` or `warn`.",
            fix=Cure("sessionkit check", "it's.yaml"),
            advice="Correct it, then check it again:",
            path="it's.yaml",
            line=2,
            step=Step("repair"),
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
        ("record", SHORT_CLAIMS.replace("Uploads are retried.", "[a]"), 3, "summary: a leading `[` makes"),
        (
            "record",
            SHORT_CLAIMS.replace("7d2m", "7"),
            7,
            "sealed.session: `7` is not in the right form. Expected",
        ),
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
    assert faults_of("quorum: !n 2\nformat: 3\nenforce: [later]\n", "policy") == [
        (
            2,
            "format: a newer sessionkit wrote this in format 3. This one reads up to format 2. "
            "Upgrade sessionkit.",
        )
    ]


def test_thousands_of_errors_are_cut_short_and_it_says_so():
    faults = faults_of("format: 1\n" + "".join(f"key{n}: a\n" for n in range(1000)), "policy")
    assert len(faults) == 201
    assert faults[-1] == (201, "There may be more errors than these. Correct them first.")


@pytest.mark.parametrize(
    ("typed", "count"),
    [
        ("exempt: [" + "''," * 500 + "]", 201),
        ("checkers: [" + "{name: a, run: b}," * 400 + "]", 201),
        ("checkers: [" + "{}," * 500 + "]", 201),
        ("checkers: [{name: a, run: b}, {name: b, run: b}, {name: a, run: b}, {name: a, run: b}]", 2),
    ],
    ids=["blanks", "duplicates", "missing keys", "a few"],
)
def test_each_item_gets_its_own_fault_up_to_the_limit(typed, count):
    assert len(faults_of(f"format: 1\n{typed}\n", "policy")) == count


def test_a_misspelt_key_is_not_called_missing_as_well():
    assert faults_of(PLAN.replace("run:", "rn:"), "plan") == [
        (13, "done_when[0].rn: unknown key. Did you mean `run`?")
    ]
