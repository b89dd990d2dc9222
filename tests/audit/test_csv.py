"""`audit --format csv`, and the days that it is asked for."""

import csv
import io

import pytest

from sessionkit.audit.csv_output import as_plain_cell
from tests.audit.landings import direct, hotfix, land, small_fix
from tests.team import POLICY


def rows(clone, *words):
    return list(csv.DictReader(io.StringIO(clone.attempt("audit", "--format", "csv", *words).out)))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+cmd", "'+cmd"),
        ("-2", "'-2"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("a;=1+1", "a;'=1+1"),
        ("\uff1d1+1", "'\uff1d1+1"),
        ("a = b, and c-d", "a = b, and c-d"),
    ],
)
def test_no_cell_is_a_formula(text, cell):
    assert as_plain_cell(text) == cell


@pytest.mark.parametrize("text", [" =1", "\t=1", "\r=1", "a\n=1", '"=1'])
def test_nor_behind_a_space_or_a_line_break(text):
    cell = as_plain_cell(text)
    assert not cell.lstrip(' "').startswith("=") and cell.isprintable()


def test_a_row_says_who_wrote_and_approved_each_landing_and_what_was_overridden(team):
    builder = team.found(POLICY + "checkers: [{name: tests, run: 'true'}]\n")
    small_fix(builder, "fix")
    land(builder, "fix", "merge")
    hotfix(builder, "outage")
    land(builder, "outage", "merge")
    direct(builder, {"src/x.txt": "x\n"}, message='=HYPERLINK("x"), really')
    _, fix, outage, bypass = rows(builder)
    assert (fix["authors"], fix["approvers"], fix["checks"]) == (
        builder.email,
        "reviewer@example.com",
        "tests",
    )
    assert fix["approved_at"].endswith("Z") and not fix["override_by"]
    assert (outage["approvers"], outage["override_by"], outage["override_reviewed"]) == (
        "",
        "operator@example.com",
        "no",
    )
    assert (bypass["outcome"], bypass["subject"]) == ("bypassed", '\'=HYPERLINK("x"), really')


def test_both_days_are_included(team):
    builder = team.found()
    for moment in (
        "2040-03-01T23:59:59Z",
        "2040-03-02T00:00:00Z",
        "2040-03-03T23:59:59Z",
        "2040-03-04T00:00:00Z",
    ):
        builder.acting_as(GIT_COMMITTER_DATE=moment).commit({"docs/day.md": moment})
    builder.push()
    within = rows(builder, "--since", "2040-03-02", "--until", "2040-03-03")
    assert [row["landed_at"] for row in within] == ["2040-03-02T00:00:00Z", "2040-03-03T23:59:59Z"]
    assert "Swap" in builder.attempt("audit", "--since", "2040-03-03", "--until", "2040-03-02").err
